#include "config/convert.h"

#include "base/emit.h"
#include "base/loop.h"
#include "pool/pool.h"

#define PROGRAM "import { parse } from 'hutch:formats'; export default (input) => parse(input);"

struct conversion {
    convert_handler *done;
    void *owner;
};

static void on_done(void *owner, const struct run_result *result)
{
    AUTO_FREE struct conversion *conversion = owner;
    if (result->status == RUN_OK) {
        conversion->done(conversion->owner, result->value.json, NULL);
        return;
    }
    struct error error;
    error_as(&error, result->status == RUN_ERROR ? ERROR_INVALID : ERROR_FAILED, "%s",
             buf_text(&result->error.message));
    conversion->done(conversion->owner, SPAN_NONE, &error);
}

struct run *convert_start(const struct run_context *context, const char *format, struct span text,
                          convert_handler *done, void *owner, struct error *error)
{
    static const struct run_observer observer = {.on_done = on_done};
    AUTO_BUF struct buf input = {0};
    buf_append_char(&input, '{');
    emit_text_field(&input, "format", format);
    emit_string_field(&input, "text", text);
    buf_append_char(&input, '}');
    struct conversion *conversion = input.failed ? NULL : malloc(sizeof *conversion);
    if (!conversion) {
        error_no_memory(error);
        return NULL;
    }
    *conversion = (struct conversion){done, owner};
    struct run_request request = {.code = SPAN(PROGRAM),
                                  .input.json = buf_span(&input),
                                  .caps = caps_default(),
                                  .observer = &observer,
                                  .owner = conversion};
    /* The largest API descriptions have tens of megabytes. */
    request.caps.max_input_bytes = request.caps.max_output_bytes = 128 * MIB;
    request.caps.memory_mb = 2048;
    request.caps.busy_ms = request.caps.timeout_ms;
    struct run *run = run_start(context, &request, error);
    if (!run)
        free(conversion);
    return run;
}

struct waiter {
    uv_loop_t loop;
    struct buf *json;
    struct error *error;
    bool is_done, succeeded;
};

static void on_converted(void *owner, struct span json, const struct error *error)
{
    struct waiter *waiter = owner;
    buf_append(waiter->json, json);
    if (error)
        *waiter->error = *error;
    waiter->succeeded = !error && (!waiter->json->failed || error_no_memory(waiter->error));
    waiter->is_done = true;
    uv_stop(&waiter->loop);
}

bool convert_now(const char *format, struct span text, struct buf *json, struct error *error)
{
    struct waiter waiter = {.json = json, .error = error};
    if (!loop_init(&waiter.loop, error))
        return false;
    struct pool_options options = {.max = 1, .queue = 1};
    struct run_context context = {&waiter.loop, pool_open(&waiter.loop, &options, error)};
    if (context.pool && convert_start(&context, format, text, on_converted, &waiter, error))
        while (!waiter.is_done)
            uv_run(&waiter.loop, UV_RUN_DEFAULT);
    pool_close(context.pool);
    while (uv_run(&waiter.loop, UV_RUN_DEFAULT))
        continue;
    uv_loop_close(&waiter.loop);
    return waiter.succeeded;
}
