#include "worker/natives/handle.h"

#include "worker/arena.h"

struct handle {
    const struct handle_kind *kind;
    void *object;
};

static JSClassID handle_class;

static void finalize(__attribute__((unused)) JSRuntime *runtime, JSValueConst value)
{
    struct handle *handle = JS_GetOpaque(value, handle_class);
    handle->kind->close(handle->object);
    arena_free(handle);
}

/* A worker ends when its memory does, so nothing here can fail. */
JSValue handle_new(JSContext *js, const struct handle_kind *kind, void *object)
{
    static const JSClassDef definition = {.class_name = "Handle", .finalizer = finalize};
    if (!handle_class)
        JS_NewClass(JS_GetRuntime(js), JS_NewClassID(JS_GetRuntime(js), &handle_class),
                    &definition);
    struct handle *handle = arena_allocate(sizeof *handle);
    *handle = (struct handle){kind, object};
    JSValue value = JS_NewObjectClass(js, handle_class);
    JS_SetOpaque(value, handle);
    return value;
}

void *handle_get(JSContext *js, JSValueConst handle, const struct handle_kind *kind)
{
    const struct handle *held = JS_GetOpaque(handle, handle_class);
    if (held && held->kind == kind)
        return held->object;
    JS_ThrowTypeError(js, "not a handle of the right kind");
    return NULL;
}
