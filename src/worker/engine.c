#include "worker/engine.h"

#include <sys/resource.h>

#include "worker/arena.h"
#include "worker/codec.h"
#include "worker/hooks.h"
#include "worker/layout.h"
#include "worker/modules.h"
#include "worker/port.h"
#include "worker/units.h"

/* Reference counts free all but cycles, so a run that stays below this never needs a collection. */
#define FIRST_COLLECTION_BYTES (64 * MIB)
/* A dynamic worker outlives its requests, so its garbage must not pile up that far. */
#define FIRST_COLLECTION_BYTES_IF_DYNAMIC (2 * MIB)
/* A run's first blocks lie side by side in the arena. The engine's pools are quicker, but each
 * size takes a page of its own. */
#define SMALL_RUN_BLOCKS 4000
#define HEAP_BYTES_PER_JSON_BYTE 3
#define TOUCHED_STACK_BYTES (28 * KIB)

static JSRuntime *runtime;
static JSContext *context;

static void *engine_calloc(void *unused, size_t count, size_t size)
{
    (void)unused;
    return arena_allocate_zeroed(count * size); /* the engine has checked the product */
}

static void *engine_malloc(void *unused, size_t size)
{
    (void)unused;
    return arena_allocate(size);
}

static void engine_free(void *unused, void *memory)
{
    (void)unused;
    arena_free(memory);
}

static void *engine_realloc(void *unused, void *memory, size_t size)
{
    (void)unused;
    return arena_resize(memory, size);
}

/* The language alone. The engine's `performance` would read a clock that no replay can repeat. */
static JSContext *new_context(void)
{
    static int (*const intrinsics[])(JSContext *) = {
        JS_AddIntrinsicBaseObjects, JS_AddIntrinsicDate,        JS_AddIntrinsicEval,
        JS_AddIntrinsicRegExp,      JS_AddIntrinsicJSON,        JS_AddIntrinsicProxy,
        JS_AddIntrinsicMapSet,      JS_AddIntrinsicTypedArrays, JS_AddIntrinsicPromise,
        JS_AddIntrinsicWeakRef,
    };
    JS_DeferPooling(runtime, SIZE_MAX);
    JSContext *js = JS_NewContextRaw(runtime);
    for (size_t i = 0; js && i < COUNT_OF(intrinsics); i++)
        if (intrinsics[i](js) != 0)
            return NULL;
    return js;
}

static void track_rejection(JSContext *js, JSValueConst promise, JSValueConst reason, bool handled,
                            void *unused)
{
    (void)unused;
    JSValue arguments[] = {promise, reason, JS_NewBool(js, handled)};
    JSValue outcome = hook_call(js, HOOK_TRACK_REJECTION, COUNT_OF(arguments), arguments);
    /* Only a full stack fails the hook, and the engine expects no exception from here. */
    JS_FreeValue(js, JS_IsException(outcome) ? JS_GetException(js) : outcome);
}

/* Frees the outcome of a call into the guest runtime, which catches all that a guest throws. */
static bool succeeded(JSValue outcome, struct error *error)
{
    if (!JS_IsException(outcome)) {
        JS_FreeValue(context, outcome);
        return true;
    }
    const char *message = JS_ToCString(context, JS_GetException(context));
    return error_set(error, "the guest runtime failed: %s", message ? message : "no reason given");
}

static JSValue run_sample(void)
{
    struct frame sample = {.value = {SPAN("[{\"id\":\"a\",\"total\":1.5}]"), SPAN("text")}};
    JSValue frame = codec_decode_frame(context, &sample);
    JSValue outcome = hook_call(context, HOOK_WARM_UP, 1, &frame);
    JS_FreeValue(context, frame);
    return outcome;
}

/* The last eighth of the real stack is for C code that does not check. */
static size_t guest_stack_bytes(void)
{
    struct rlimit limit = {.rlim_cur = MIB};
    getrlimit(RLIMIT_STACK, &limit);
    return limit.rlim_cur / 8 * 7;
}

bool engine_boot(enum flavor flavor, struct error *error)
{
    static const JSMallocFunctions allocator = {engine_calloc, engine_malloc, engine_free,
                                                engine_realloc, arena_usable_size};
    if (flavor == FLAVOR_PLAIN)
        layout_begin();
    runtime = JS_NewRuntime2(&allocator, NULL);
    context = runtime ? new_context() : NULL;
    if (!context)
        return error_no_memory(error);
    JS_SetMaxStackSize(runtime, guest_stack_bytes());
    JS_SetHostPromiseRejectionTracker(runtime, track_rejection, NULL);
    modules_install(runtime);
    codec_prepare(context);
    port_prepare();
    if (!succeeded(units_load(context, flavor_name(flavor)), error) ||
        !succeeded(run_sample(), error))
        return false;
    JS_RunGC(runtime);
    arena_end_boot();
    JS_DeferPooling(runtime, SMALL_RUN_BLOCKS);
    size_t room =
        flavor == FLAVOR_WORKERS ? FIRST_COLLECTION_BYTES_IF_DYNAMIC : FIRST_COLLECTION_BYTES;
    JS_SetGCThreshold(runtime, arena_peak() + room);
    return true;
}

/* The parser recurses deeply enough to reach pages of the stack that nothing else has. */
__attribute__((noinline)) static void touch_stack(void)
{
    volatile char room[TOUCHED_STACK_BYTES];
    for (size_t i = sizeof room; i > 0; i -= KIB)
        room[i - 1] = 0;
}

void engine_warm_up(void)
{
    struct error error;
    touch_stack();
    if (!succeeded(run_sample(), &error))
        port_exit_broken(error.message);
}

/* A collection cannot start inside an allocation; this makes the next new object start one. */
static void collect_soon(void)
{
    JS_SetGCThreshold(runtime, 0);
}

void engine_limit_memory(size_t bytes)
{
    arena_limit(&(struct arena_limits){
        .growth = bytes,
        .on_low_memory = collect_soon,
        .on_no_memory = port_exit_out_of_memory,
    });
}

void engine_handle_next_frame(void)
{
    struct error error;
    struct frame frame = port_peek();
    arena_expect(frame.value.json.size * HEAP_BYTES_PER_JSON_BYTE);
    JSValue decoded = codec_decode_frame(context, &frame);
    port_consume();
    JSValue outcome =
        JS_IsException(decoded) ? decoded : hook_call(context, HOOK_FRAME, 1, &decoded);
    if (!succeeded(outcome, &error))
        port_exit_broken(error.message);
    JS_FreeValue(context, decoded);
}
