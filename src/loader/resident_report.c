/* What others are told of a worker: its logs on stderr, and its traces to its tails. */
#include <stdio.h>

#include "base/emit.h"
#include "base/log.h"
#include "base/utf8.h"
#include "loader/resident_internal.h"
#include "run/result.h"

/* From one invocation to the next. */
#define MAX_LOGGED_BYTES (4 * MIB)

/* Every line bears the worker's name, so that none can pass for another's, or for hutch's own. */
void resident_on_log(struct resident *resident, const struct frame *frame)
{
    struct span text = frame->value.bytes;
    resident->logged_bytes += text.size + sizeof resident->name;
    if (frame->target >= LOG_LEVEL_COUNT || resident->logged_bytes > MAX_LOGGED_BYTES)
        return;
    AUTO_BUF struct buf out = {0};
    do {
        const char *end = text.size ? memchr(text.data, '\n', text.size) : NULL;
        struct span line = end ? span_between(text.data, end) : text;
        text = span_after(text, line.size + 1);
        buf_append_char(&out, '[');
        utf8_append_visible(&out, span_of(resident->name));
        buf_append_text(&out, "] ");
        if (frame->target == LOG_LEVEL_WARN || frame->target == LOG_LEVEL_ERROR)
            buf_printf(&out, "%s: ", log_level_name(frame->target));
        utf8_append_visible(&out, line);
        buf_append_char(&out, '\n');
    } while (text.size && out.size < MAX_LOGGED_BYTES);
    fputs(buf_text(&out), stderr);
}

void resident_tell_tails(struct resident *resident, struct span trace, size_t weight,
                         unsigned depth)
{
    const struct resident_plan *plan = &resident->plan;
    if (!plan->tail_count)
        return;
    AUTO_BUF struct buf json = {0};
    buf_printf(&json, "{\"path\":[\"tail\"],\"args\":[[[%.*s]]]}", SPAN_ARGS(trace));
    struct message call = {
        .operation = OPERATION_CALL, .payload = buf_span(&json), .weight = weight};
    for (size_t i = 0; i < plan->tail_count && !json.failed; i++)
        object_notify(resident->objects[plan->start.object_count + i], &call, depth);
}

/* What the worker logged is lost with it, but its tails still hear how each invocation ended. */
void resident_report_stop(struct resident *resident, enum outcome outcome, const char *why)
{
    static const char *const names[] = {"canceled", "exceededCpu", "exceededMemory", "exception",
                                        "exception"};
    if (outcome != OUTCOME_EVICTED && outcome != OUTCOME_START_FAILED)
        log_notice("stopped %s. %s", resident->name, why);
    if (!resident->plan.tail_count)
        return;
    AUTO_BUF struct buf trace = {0};
    buf_printf(&trace, "{\"outcome\":\"%s\",\"event\":null,\"logs\":[],\"exceptions\":[{",
               names[outcome]);
    emit_text_field(&trace, "name", "Error");
    emit_text_field(&trace, "message", why);
    buf_append_text(&trace, "}]}");
    LIST_EACH(link, &resident->peer.invocations) {
        const struct invocation *invocation = CONTAINER_OF(link, struct invocation, link);
        if (!invocation->left && !trace.failed)
            resident_tell_tails(resident, buf_span(&trace), 0, invocation->depth);
    }
}
