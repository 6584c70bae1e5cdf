/*
 * The bytecode of npm packages. guest/packages/bytecode.ts documents each function.
 *
 * The engine trusts bytecode blindly, and a program can tamper with whatever JavaScript holds. So
 * bytecode goes from the supervisor's frame to the engine without ever being a JavaScript value.
 */
#include "worker/codec.h"
#include "worker/modules.h"
#include "worker/natives/natives.h"
#include "worker/port.h"

/* One file's bytecode, in the engine's heap so that it counts against the cap. */
struct piece {
    uint8_t *data; /* NULL once it has been read */
    size_t size;
};

static struct buf pieces;

static size_t piece_count(void)
{
    return pieces.size / sizeof(struct piece);
}

static JSValue compile(JSContext *js, NATIVE_ARGUMENTS)
{
    JSValue imports = argv[2];
    int type = JS_IsArray(imports) ? JS_EVAL_TYPE_MODULE : JS_EVAL_TYPE_GLOBAL;
    modules_defer_imports(imports);
    JSValue code = natives_evaluate(js, argv[0], argv[1], type | JS_EVAL_FLAG_COMPILE_ONLY);
    modules_follow_imports();
    if (JS_IsException(code))
        return code;
    size_t size;
    uint8_t *bytes = JS_WriteObject(js, &size, code, JS_WRITE_OBJ_BYTECODE);
    JSValue result = bytes ? JS_NewArrayBufferCopy(js, bytes, size) : JS_EXCEPTION;
    js_free(js, bytes);
    JS_FreeValue(js, code);
    return result;
}

static void keep_pieces(JSContext *js, struct span code)
{
    for (uint32_t size; code.size >= sizeof size; code = span_after(code, size)) {
        memcpy(&size, code.data, sizeof size);
        code = span_after(code, sizeof size);
        if (size > code.size)
            port_exit_broken("a package's code was cut short");
        struct piece piece = {js_malloc(js, size + 1), size};
        buf_append_bytes(&pieces, &piece, sizeof piece);
        if (!piece.data || pieces.failed)
            port_exit_out_of_memory();
        memcpy(piece.data, code.data, size);
    }
}

static JSValue fetch(JSContext *js, NATIVE_ARGUMENTS)
{
    AUTO_BUF struct buf json = {0};
    uint32_t function;
    if (JS_ToUint32(js, &function, argv[0]) != 0 || !codec_encode(js, argv[1], &json))
        return JS_EXCEPTION;
    /* No guest code runs from here until the reply is consumed, so the reply is to this frame. */
    port_send(&(struct frame){FRAME_CODE, .target = function, .value.json = buf_span(&json)});
    struct frame reply = port_peek_reply();
    JSValue parts[] = {JS_NewUint32(js, (uint32_t)piece_count()), JS_UNDEFINED};
    keep_pieces(js, reply.value.bytes);
    buf_truncate(&json, 0);
    buf_append(&json, reply.value.json);
    port_consume();
    parts[1] = codec_decode(js, buf_span(&json));
    return JS_IsException(parts[1]) ? JS_EXCEPTION : JS_NewArrayFrom(js, COUNT_OF(parts), parts);
}

static JSValue read_piece(JSContext *js, JSValueConst number)
{
    uint32_t position;
    if (JS_ToUint32(js, &position, number) != 0)
        return JS_EXCEPTION;
    struct piece *all = (void *)pieces.data;
    if (position >= piece_count() || !all[position].data)
        return JS_ThrowReferenceError(js, "the module has failed to load before");
    struct piece piece = {take_pointer(&all[position].data), all[position].size};
    modules_defer_imports(JS_UNDEFINED);
    JSValue code = JS_ReadObject(js, piece.data, piece.size, JS_READ_OBJ_BYTECODE);
    modules_follow_imports();
    js_free(js, piece.data);
    return code;
}

static JSValue load(JSContext *js, NATIVE_ARGUMENTS)
{
    JSValue code = read_piece(js, argv[0]);
    if (JS_IsException(code))
        return code;
    if (JS_VALUE_GET_TAG(code) != JS_TAG_MODULE)
        return JS_EvalFunction(js, code);
    /* A module that fails here stays in the context's list, which owns it. */
    if (!modules_set_meta(js, code, argv[1]) || JS_ResolveModule(js, code) != 0)
        return JS_EXCEPTION;
    return code;
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("compile", 3, compile),
    JS_CFUNC_DEF("fetch", 2, fetch),
    JS_CFUNC_DEF("load", 2, load),
};

const struct native_group natives_bytecode = {"bytecode", functions, COUNT_OF(functions)};
