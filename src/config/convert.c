#include "config/convert.h"

#include "base/emit.h"
#include "base/loop.h"
#include "base/timer.h"
#include "pool/pool.h"
#include "run/run.h"

#define PROGRAM "import { parse } from 'hutch:formats'; export default (input) => parse(input);"
#define POLL_MS 20

struct parser_run {
    uv_loop_t loop;
    struct run *run; /* until it is done */
    const atomic_bool *cancelled;
    struct timer *poll;
    struct buf *json;
    struct error *error;
    bool succeeded;
};

static void on_done(void *owner, const struct run_result *result)
{
    struct parser_run *conversion = owner;
    if (result->status == RUN_OK) {
        buf_append(conversion->json, result->value.json);
        conversion->succeeded = !conversion->json->failed || error_no_memory(conversion->error);
    } else {
        error_as(conversion->error, result->status == RUN_ERROR ? ERROR_INVALID : ERROR_FAILED,
                 "%s", buf_text(&result->error.message));
    }
    conversion->run = NULL;
    timer_stop(conversion->poll);
    uv_stop(&conversion->loop);
}

static void on_poll(void *owner)
{
    struct parser_run *conversion = owner;
    if (conversion->cancelled && *conversion->cancelled)
        run_abort(conversion->run);
    else
        timer_start(conversion->poll, POLL_MS);
}

static void run_parser(struct parser_run *conversion, const struct run_context *context,
                       const char *format, struct span text)
{
    static const struct run_observer observer = {.on_done = on_done};
    AUTO_BUF struct buf input = {0};
    buf_append_char(&input, '{');
    emit_text_field(&input, "format", format);
    emit_string_field(&input, "text", text);
    buf_append_char(&input, '}');
    if (input.failed || !conversion->poll) {
        error_no_memory(conversion->error);
        return;
    }
    struct run_request request = {.code = SPAN(PROGRAM),
                                  .input.json = buf_span(&input),
                                  .caps = caps_default(),
                                  .observer = &observer,
                                  .owner = conversion};
    /* The largest API descriptions have tens of megabytes. */
    request.caps.max_input_bytes = request.caps.max_output_bytes = 128 * MIB;
    request.caps.memory_mb = 2048;
    request.caps.busy_ms = request.caps.timeout_ms;
    conversion->run = run_start(context, &request, conversion->error);
    if (conversion->run)
        timer_start(conversion->poll, POLL_MS);
    while (conversion->run)
        uv_run(&conversion->loop, UV_RUN_DEFAULT);
}

bool convert_now(const char *format, struct span text, const atomic_bool *cancelled,
                 struct buf *json, struct error *error)
{
    struct parser_run conversion = {.cancelled = cancelled, .json = json, .error = error};
    uv_loop_t *loop = &conversion.loop;
    if (!loop_init(loop, error))
        return false;
    conversion.poll = timer_new(loop, on_poll, &conversion);
    struct pool_options options = {.max = 1, .queue = 1};
    struct run_context context = {loop, pool_open(loop, &options, error)};
    if (context.pool)
        run_parser(&conversion, &context, format, text);
    timer_free(conversion.poll);
    pool_close(context.pool);
    while (uv_run(loop, UV_RUN_DEFAULT))
        continue;
    uv_loop_close(loop);
    return conversion.succeeded;
}
