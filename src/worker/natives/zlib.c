/* Compression. guest/web/zlib.ts documents each function, and has the rules around them. */
#define ZLIB_CONST
#include <zlib.h>

#include "worker/arena.h"
#include "worker/natives/handle.h"

/* The allocator needs no context, so a stream's `opaque` is free to say whether it compresses. */
static void close_stream(z_stream *stream)
{
    (stream->opaque ? deflateEnd : inflateEnd)(stream);
    arena_free(stream);
}

HANDLE_KIND(zlib_stream, close_stream);

static void *allocate(__attribute__((unused)) void *compresses, unsigned count, unsigned size)
{
    return arena_allocate((size_t)count * size);
}

static void release(__attribute__((unused)) void *compresses, void *block)
{
    arena_free(block);
}

static JSValue open_stream(JSContext *js, NATIVE_ARGUMENTS)
{
    int32_t bits, level, memory, strategy;
    if (JS_ToInt32(js, &bits, argv[1]) || JS_ToInt32(js, &level, argv[2]) ||
        JS_ToInt32(js, &memory, argv[3]) || JS_ToInt32(js, &strategy, argv[4]))
        return JS_EXCEPTION;
    z_stream *stream = arena_allocate(sizeof *stream);
    *stream = (z_stream){
        .zalloc = allocate, .zfree = release, .opaque = JS_ToBool(js, argv[0]) ? stream : NULL};
    if ((stream->opaque ? deflateInit2(stream, level, Z_DEFLATED, bits, memory, strategy)
                        : inflateInit2(stream, bits)) == Z_OK)
        return handle_new(js, &zlib_stream, stream);
    arena_free(stream);
    return JS_ThrowRangeError(js, "zlib does not take these options");
}

static JSValue step(JSContext *js, NATIVE_ARGUMENTS)
{
    z_stream *stream = handle_get(js, argv[0], &zlib_stream);
    int32_t flush;
    struct span input, output;
    if (!stream || JS_ToInt32(js, &flush, argv[3]) || !natives_get_bytes(js, argv[1], &input) ||
        !natives_get_bytes(js, argv[2], &output))
        return JS_EXCEPTION;
    stream->next_in = (const Bytef *)input.data;
    stream->avail_in = (uInt)input.size;
    stream->next_out = (Bytef *)output.data;
    stream->avail_out = (uInt)output.size;
    int status = (stream->opaque ? deflate : inflate)(stream, flush);
    JSValue results[] = {JS_NewInt32(js, status),
                         JS_NewUint32(js, (uInt)input.size - stream->avail_in),
                         JS_NewUint32(js, (uInt)output.size - stream->avail_out),
                         JS_NewString(js, stream->msg ? stream->msg : "")};
    return JS_NewArrayFrom(js, COUNT_OF(results), results);
}

static JSValue set_dictionary(JSContext *js, NATIVE_ARGUMENTS)
{
    z_stream *stream = handle_get(js, argv[0], &zlib_stream);
    struct span bytes;
    if (!stream || !natives_get_bytes(js, argv[1], &bytes))
        return JS_EXCEPTION;
    return JS_NewBool(js, (stream->opaque ? deflateSetDictionary : inflateSetDictionary)(
                              stream, (const Bytef *)bytes.data, (uInt)bytes.size) == Z_OK);
}

static JSValue checksum(JSContext *js, NATIVE_ARGUMENTS)
{
    uint32_t value;
    struct span bytes;
    if (JS_ToUint32(js, &value, argv[1]) || !natives_get_bytes(js, argv[0], &bytes))
        return JS_EXCEPTION;
    return JS_NewUint32(js, (uint32_t)crc32_z(value, (const Bytef *)bytes.data, bytes.size));
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("open", 5, open_stream),
    JS_CFUNC_DEF("step", 4, step),
    JS_CFUNC_DEF("setDictionary", 2, set_dictionary),
    JS_CFUNC_DEF("crc32", 2, checksum),
};

const struct native_group natives_zlib = {"zlib", functions, COUNT_OF(functions)};
