/*
 * A call whose server answers with a task. In the legacy era one request, `tasks/result`, waits for
 * the outcome. In the modern one the task is polled, and may bring questions on the way.
 */
#include <math.h>

#include "base/emit.h"
#include "base/members.h"
#include "base/timer.h"
#include "providers/mcp/upstream_call.h"

enum {
    USUAL_POLL_MS = 1000,
    LEAST_POLL_MS = 20,
    MOST_POLL_MS = 60000,
    CANCEL_MS = 10000,
};

static void take_step(struct upstream_call *record, enum call_step step)
{
    buf_free(&record->continuation);
    record->step = step;
    upstream_calls_send_again(record);
}

static void on_poll_timer(void *owner)
{
    struct upstream_call *record = owner;
    take_step(record, STEP_POLL_TASK);
    upstream_calls_dispatch(record->upstream);
}

static void poll_later(struct upstream_call *record, struct span task)
{
    double delay = USUAL_POLL_MS;
    MEMBERS_PICK(task, MEMBER("pollIntervalMs", &delay));
    if (!record->poll_timer)
        record->poll_timer = timer_new(record->upstream->loop, on_poll_timer, record);
    if (record->poll_timer)
        timer_start(record->poll_timer, fmin(fmax(delay, LEAST_POLL_MS), MOST_POLL_MS));
    else
        upstream_calls_throw(record, SPAN("out of memory"));
}

bool tasks_begin(struct upstream_call *record, struct span result)
{
    bool is_modern = mcp_client_is_modern(record->upstream->client);
    if (is_modern ? !scan_is(scan_member(result, "resultType"), "task")
                  : !(call_tool(record->call)->flags & TOOL_NEEDS_TASK))
        return false;
    struct span task = is_modern ? result : scan_member(result, "task");
    if (!(record->task_id = scan_text(scan_member(task, "taskId"))))
        return false;
    if (is_modern && scan_is(scan_member(task, "status"), "working"))
        poll_later(record, task);
    else
        take_step(record, is_modern ? STEP_POLL_TASK : STEP_AWAIT_TASK);
    return true;
}

/* A poll may still show a question that has been answered. */
static bool has_new_question(const struct upstream_call *record, struct span requests)
{
    struct span key, request;
    for (struct scan_cursor at = scan_enter(requests); scan_next_member(&at, &key, &request);)
        if (!texts_contain(&record->asked_keys, key))
            return true;
    return false;
}

static void throw_failure(struct upstream_call *record, struct span task, const char *status)
{
    struct span error = scan_member(task, "error");
    AUTO_BUF struct buf message = {0};
    if (!scan_string(scan_member(error, "message"), &message) &&
        !scan_string(scan_member(task, "statusMessage"), &message))
        buf_printf(&message, "the server's task %s", status);
    tasks_end(record, true);
    if (error.data)
        upstream_calls_throw_refusal(record, buf_span(&message), error);
    else
        upstream_calls_throw(record, buf_span(&message));
}

void tasks_advance(struct upstream_call *record, struct span result)
{
    struct span status = SPAN_NONE, outcome = SPAN("{}"), requests = SPAN_NONE;
    AUTO_BUF struct buf message = {0};
    MEMBERS_PICK(result, MEMBER("status", &status), MEMBER("statusMessage", &message),
                 MEMBER("result", &outcome, .kind = SCAN_OBJECT),
                 MEMBER("inputRequests", &requests, .kind = SCAN_OBJECT));
    if (record->step == STEP_UPDATE_TASK) {
        take_step(record, STEP_POLL_TASK);
    } else if (scan_is(status, "completed")) {
        tasks_end(record, true);
        record->step = STEP_CALL_TOOL;
        upstream_calls_take_result(record, outcome);
    } else if (scan_is(status, "failed") || scan_is(status, "cancelled")) {
        throw_failure(record, result, scan_is(status, "failed") ? "failed" : "was cancelled");
    } else if (scan_is(status, "input_required") && has_new_question(record, requests)) {
        buf_free(&record->continuation);
        record->step = STEP_UPDATE_TASK;
        questions_ask(record, requests);
    } else {
        AUTO_BUF struct buf redacted = {0};
        config_redact(record->upstream->config, buf_span(&message), &redacted);
        if (redacted.size)
            call_report_progress(record->call,
                                 &(struct call_progress){.message = buf_span(&redacted)});
        poll_later(record, result);
    }
}

static void cancel_task(struct mcp_client *client, const char *task_id)
{
    static const struct mcp_reply_handler no_handler = {0};
    AUTO_BUF struct buf members = {0};
    struct error ignored;
    emit_text_field(&members, "taskId", task_id);
    struct mcp_query query = {"tasks/cancel", buf_span(&members), CANCEL_MS, task_id};
    mcp_client_ask(client, &query, &no_handler, NULL, &ignored);
}

void tasks_end(struct upstream_call *record, bool has_ended)
{
    const struct upstream *upstream = record->upstream;
    if (record->task_id && !has_ended && upstream->client &&
        upstream->provider.state == PROVIDER_UP)
        cancel_task(upstream->client, record->task_id);
    free(take_pointer(&record->task_id));
    timer_free(take_pointer(&record->poll_timer));
    texts_free(&record->asked_keys);
}
