/* The patched engine, which the sanitizers judge. The input is a script. */
#include <quickjs.h>

#include "base/attributes.h"
#include "fuzz.h"

/* The engine asks every few thousand steps. */
#define MAX_POLLS 20

static int is_out_of_time(JSContext *js, void *polls)
{
    (void)js;
    return ++*(int *)polls > MAX_POLLS;
}

FUZZ_TARGET(input)
{
    int polls = 0;
    JSRuntime *runtime = JS_NewRuntime();
    JSContext *js = JS_NewContext(runtime);
    JS_SetMemoryLimit(runtime, 64 * MIB);
    JS_SetInterruptHandler(runtime, is_out_of_time, &polls);

    AUTO_FREE char *source = span_dup(input);
    JSValue value = JS_Eval(js, source, input.size, "input", JS_EVAL_TYPE_GLOBAL);
    JS_FreeValue(js, JS_ClonePlainData(js, value));
    JS_FreeValue(js, value);
    JS_FreeValue(js, JS_GetException(js));
    JS_FreeContext(js);
    JS_FreeRuntime(runtime); /* which asserts that no object has leaked */
}
