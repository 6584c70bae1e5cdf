/* The natives of the guest runtime's core. guest/core/host.ts documents each function. */
#include "worker/clock.h"
#include "worker/codec.h"
#include "worker/entropy.h"
#include "worker/hooks.h"
#include "worker/natives/natives.h"
#include "worker/port.h"

static JSValue set_hooks(JSContext *js, NATIVE_ARGUMENTS)
{
    hooks_set(js, argv[0]);
    return JS_UNDEFINED;
}

static uint32_t to_number(JSContext *js, JSValueConst value)
{
    uint32_t number = 0;
    JS_ToUint32(js, &number, value);
    return number;
}

static JSValue send(JSContext *js, NATIVE_ARGUMENTS)
{
    AUTO_BUF struct buf json = {0};
    if (!codec_encode(js, argv[4], &json))
        return JS_EXCEPTION;
    struct frame frame = {
        .kind = to_number(js, argv[0]),
        .flags = to_number(js, argv[1]),
        .id = to_number(js, argv[2]),
        .target = to_number(js, argv[3]),
        .value.json = buf_span(&json),
    };
    struct span *bytes = &frame.value.bytes;
    const char *text = NULL;
    if (JS_IsString(argv[5]))
        bytes->data = text = JS_ToCStringLen(js, &bytes->size, argv[5]);
    else if (!JS_IsUndefined(argv[5]) && !natives_get_bytes(js, argv[5], bytes))
        return JS_EXCEPTION;

    if (json.size > FRAME_MAX_PART || bytes->size > FRAME_MAX_PART)
        port_exit_out_of_memory();
    if (frame.kind == FRAME_DONE)
        port_report_usage();
    port_send(&frame);
    JS_FreeCString(js, text);
    return JS_UNDEFINED;
}

static JSValue flush(JSContext *js, NATIVE_ARGUMENTS)
{
    (void)js;
    port_flush();
    return JS_UNDEFINED;
}

static JSValue await_reply(JSContext *js, NATIVE_ARGUMENTS)
{
    struct frame frame = port_peek_reply();
    JSValue reply = codec_decode_frame(js, &frame);
    port_consume();
    return reply;
}

static JSValue is_plain(JSContext *js, NATIVE_ARGUMENTS)
{
    return JS_NewBool(js, codec_is_plain(js, argv[0]));
}

static JSValue through_json(JSContext *js, NATIVE_ARGUMENTS)
{
    AUTO_BUF struct buf json = {0};
    return codec_encode(js, argv[0], &json) ? codec_decode(js, buf_span(&json)) : JS_EXCEPTION;
}

static JSValue as_json_value(JSContext *js, NATIVE_ARGUMENTS)
{
    return codec_is_plain(js, argv[0]) ? JS_DupValue(js, argv[0])
                                       : through_json(js, self, argc, argv);
}

static JSValue decode_text(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span bytes;
    if (!natives_get_bytes(js, argv[0], &bytes))
        return JS_EXCEPTION;
    return JS_NewStringLen(js, bytes.data, bytes.size);
}

static JSValue run_jobs(JSContext *js, NATIVE_ARGUMENTS)
{
    JSContext *failed;
    int status;
    while ((status = JS_ExecutePendingJob(JS_GetRuntime(js), &failed)) > 0)
        continue;
    return status < 0 ? JS_EXCEPTION : JS_UNDEFINED;
}

static JSValue run_job(JSContext *js, int count, JSValueConst *arguments)
{
    (void)count;
    return JS_Call(js, arguments[0], JS_UNDEFINED, 0, NULL);
}

static JSValue enqueue_job(JSContext *js, NATIVE_ARGUMENTS)
{
    return JS_EnqueueJob(js, run_job, 1, argv) == 0 ? JS_UNDEFINED : JS_EXCEPTION;
}

static JSValue evaluate(JSContext *js, NATIVE_ARGUMENTS)
{
    return natives_evaluate(js, argv[0], argv[1], JS_EVAL_TYPE_GLOBAL);
}

static JSValue now(JSContext *js, NATIVE_ARGUMENTS)
{
    return JS_NewFloat64(js, guest_clock_now());
}

static JSValue time_origin(JSContext *js, NATIVE_ARGUMENTS)
{
    return JS_NewFloat64(js, guest_clock_origin());
}

static JSValue set_alarm(JSContext *js, NATIVE_ARGUMENTS)
{
    double at;
    if (JS_ToFloat64(js, &at, argv[0]) != 0)
        return JS_EXCEPTION;
    guest_clock_set_alarm(at);
    return JS_UNDEFINED;
}

static JSValue random_fraction(JSContext *js, NATIVE_ARGUMENTS)
{
    return JS_NewFloat64(js, entropy_fraction());
}

static JSValue fill_random(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span bytes;
    if (!natives_get_bytes(js, argv[0], &bytes))
        return JS_EXCEPTION;
    entropy_fill((uint8_t *)bytes.data, bytes.size);
    return JS_UNDEFINED;
}

/* The engine calls it every few thousand steps. A killed worker could not report them later. */
static int report_dropped_logs(JSContext *js, void *unused)
{
    (void)unused;
    JS_SetInterruptHandler(JS_GetRuntime(js), NULL, NULL);
    port_report_usage();
    port_flush();
    return 0;
}

static JSValue count_dropped_log(JSContext *js, NATIVE_ARGUMENTS)
{
    JS_SetInterruptHandler(JS_GetRuntime(js), report_dropped_logs, NULL);
    port_count_dropped_log();
    return JS_UNDEFINED;
}

enum lazy_part {
    LAZY_TARGET,
    LAZY_KEY,
    LAZY_MAKE,
    LAZY_PARTS,
};

/* Both accessors of a lazy property. Only the setter is called with an argument. */
static JSValue settle_lazy(JSContext *js, NATIVE_ARGUMENTS, int flags, JSValue *parts)
{
    JSValue value = argc ? JS_DupValue(js, argv[0])
                         : JS_Call(js, parts[LAZY_MAKE], JS_UNDEFINED, 1, &parts[LAZY_KEY]);
    if (JS_IsException(value))
        return value;
    /* This fails without an exception on an object that has since been frozen. */
    JSAtom key = JS_ValueToAtom(js, parts[LAZY_KEY]);
    JS_DefinePropertyValue(js, parts[LAZY_TARGET], key, JS_DupValue(js, value),
                           flags | JS_PROP_WRITABLE);
    JS_FreeAtom(js, key);
    return value;
}

static JSValue define_lazy(JSContext *js, NATIVE_ARGUMENTS)
{
    int flags = JS_PROP_CONFIGURABLE | (JS_ToBool(js, argv[LAZY_PARTS]) ? JS_PROP_ENUMERABLE : 0);
    JSValue accessor = JS_NewCFunctionData(js, settle_lazy, 0, flags, LAZY_PARTS, argv);
    JSAtom key = JS_ValueToAtom(js, argv[LAZY_KEY]);
    int status = JS_DefinePropertyGetSet(js, argv[LAZY_TARGET], key, accessor,
                                         JS_DupValue(js, accessor), flags);
    JS_FreeAtom(js, key);
    return status < 0 ? JS_EXCEPTION : JS_UNDEFINED;
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("setHooks", 1, set_hooks),
    JS_CFUNC_DEF("send", 6, send),
    JS_CFUNC_DEF("flush", 0, flush),
    JS_CFUNC_DEF("awaitReply", 0, await_reply),
    JS_CFUNC_DEF("isPlain", 1, is_plain),
    JS_CFUNC_DEF("throughJson", 1, through_json),
    JS_CFUNC_DEF("asJsonValue", 1, as_json_value),
    JS_CFUNC_DEF("decodeText", 1, decode_text),
    JS_CFUNC_DEF("runJobs", 0, run_jobs),
    JS_CFUNC_DEF("enqueueJob", 1, enqueue_job),
    JS_CFUNC_DEF("evaluate", 2, evaluate),
    JS_CFUNC_DEF("defineLazy", 4, define_lazy),
    JS_CFUNC_DEF("now", 0, now),
    JS_CFUNC_DEF("timeOrigin", 0, time_origin),
    JS_CFUNC_DEF("setAlarm", 1, set_alarm),
    JS_CFUNC_DEF("random", 0, random_fraction),
    JS_CFUNC_DEF("fillRandom", 1, fill_random),
    JS_CFUNC_DEF("countDroppedLog", 0, count_dropped_log),
};

const struct native_group natives_host = {"host", functions, COUNT_OF(functions)};
