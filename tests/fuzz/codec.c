/* The worker's JSON decoder and encoder, judged by the engine's parser. The input is JSON. */
#include "worker/codec.h"

#include "fuzz.h"
#include "worker/hooks.h"
#include "worker/port.h"

static JSContext *context;
static bool has_bigint;

/* In place of the guest runtime. JSON holds no function, so a `toJSON` member changes nothing. */
JSValue hook_call(JSContext *js, enum hook hook, int count, JSValueConst *arguments)
{
    if (hook == HOOK_TO_PLAIN)
        return JS_DupValue(js, arguments[0]);
    REQUIRE(hook == HOOK_TO_BIGINT);
    has_bigint = true;
    JSValue convert = JS_Eval(js, "BigInt", strlen("BigInt"), "hook", JS_EVAL_TYPE_GLOBAL);
    JSValue bigint = JS_Call(js, convert, JS_UNDEFINED, count, arguments);
    JS_FreeValue(js, convert);
    return bigint;
}

void port_exit_out_of_memory(void)
{
    abort();
}

/* Takes the value. False if it is nested too deeply to leave. */
static bool encode(JSValue value, struct buf *json)
{
    REQUIRE(!JS_IsException(value));
    codec_is_plain(context, value);
    bool encoded = codec_encode(context, value, json);
    JS_FreeValue(context, value);
    JS_FreeValue(context, JS_GetException(context));
    return encoded;
}

static void check_against_engine(struct span input, struct span encoded)
{
    AUTO_FREE char *text = span_dup(input);
    JSValue parsed = JS_ParseJSON(context, text, input.size, "input");
    AUTO_BUF struct buf wanted = {0};
    REQUIRE(encode(parsed, &wanted) && span_equals(buf_span(&wanted), encoded));
}

FUZZ_TARGET(input)
{
    if (!context) {
        context = JS_NewContext(JS_NewRuntime());
        JS_SetMaxStackSize(JS_GetRuntime(context), 0);
        codec_prepare(context);
    }
    has_bigint = false;
    AUTO_BUF struct buf once = {0}, twice = {0};
    if (!fuzz_is_json(input, SCAN_ANY_BYTES) || !encode(codec_decode(context, input), &once))
        return;
    REQUIRE(fuzz_is_json_line(buf_span(&once), 0));
    if (!fuzz_is_json(input, 0))
        return;
    REQUIRE(fuzz_is_json(buf_span(&once), SCAN_UNIQUE_KEYS));
    if (!has_bigint)
        check_against_engine(input, buf_span(&once));
    REQUIRE(encode(codec_decode(context, buf_span(&once)), &twice));
    REQUIRE(span_equals(buf_span(&once), buf_span(&twice)));
}
