#include "loader/telemetry.h"

#include <stdio.h>

#include "base/emit.h"
#include "base/utf8.h"
#include "run/result.h"

#define MAX_PRINTED_BYTES (4 * MIB) /* for one frame */

void telemetry_log(const char *name, const struct frame *frame)
{
    if (frame->target >= LOG_LEVEL_COUNT)
        return;
    struct span text = frame->value.bytes;
    AUTO_BUF struct buf out = {0};
    do {
        struct span line = span_take_field(&text, "\n");
        buf_append_char(&out, '[');
        utf8_append_visible(&out, span_of(name));
        buf_append_text(&out, "] ");
        if (frame->target == LOG_LEVEL_WARN || frame->target == LOG_LEVEL_ERROR)
            buf_printf(&out, "%s: ", log_level_name(frame->target));
        utf8_append_visible(&out, line);
        buf_append_char(&out, '\n');
    } while (text.size && out.size < MAX_PRINTED_BYTES);
    fputs(buf_text(&out), stderr);
}

void telemetry_trace(const struct worker_plan *plan, struct span trace, size_t weight,
                     unsigned depth)
{
    if (!plan->tail_count)
        return;
    AUTO_BUF struct buf json = {0};
    buf_printf(&json, "{\"path\":[\"tail\"],\"args\":[[[%.*s]]]}", SPAN_ARGS(trace));
    struct message call = {
        .operation = OPERATION_CALL, .payload = buf_span(&json), .weight = weight};
    for (size_t i = 0; i < plan->tail_count && !json.failed; i++)
        object_notify(plan->start.objects[plan->start.object_count + i], &call, depth);
}

void telemetry_stop(const struct worker_plan *plan, const struct invocations *invocations,
                    const char *outcome, const char *why)
{
    if (!plan->tail_count)
        return;
    AUTO_BUF struct buf trace = {0};
    buf_printf(&trace, "{\"outcome\":\"%s\",\"event\":null,\"logs\":[],\"exceptions\":[{", outcome);
    emit_text_field(&trace, "name", "Error");
    emit_text_field(&trace, "message", why);
    buf_append_text(&trace, "}]}");
    LIST_EACH(link, &invocations->open) {
        const struct invocation *invocation = CONTAINER_OF(link, struct invocation, link);
        if (!invocation->left && !trace.failed)
            telemetry_trace(plan, buf_span(&trace), 0, invocation->depth);
    }
}
