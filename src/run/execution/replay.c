#include "run/execution/replay.h"

#include "base/scan.h"
#include "base/timer.h"
#include "run/execution/execution.h"

/* The entry under the cursor, and the offset after it. At the end, one of no kind. */
static struct entry peek(const struct run *run, size_t *next)
{
    struct span journal = {journal_entries(run).data, run->replay.end};
    struct span rest = span_after(journal, run->replay.at);
    struct entry entry = {0};
    entry_take(&rest, &entry);
    *next = journal.size - rest.size;
    return entry;
}

static bool is_failed_list(const struct entry *entry)
{
    return entry->kind == ENTRY_LIST && (entry->flags & ENTRY_IS_ERROR);
}

static void finish(struct run *run)
{
    timer_free(take_pointer(&run->replay.deadline));
    run_clock_unpause(&run->clock);
    run_catch_up(run);
}

/* From `offset` on, sends what the worker was sent, up to the next thing that it must do itself. */
static void advance(struct run *run, size_t offset)
{
    while (!run_has_ended(run)) {
        run->replay.at = offset;
        struct entry entry = peek(run, &offset);
        if (!entry.kind && !run->is_replay_only)
            finish(run);
        if (!entry.kind || entry.kind == ENTRY_CALL || is_failed_list(&entry))
            return;
        if (entry.kind == ENTRY_SETTLE)
            execution_settle_call(run->execution, entry.call, entry.flags & ENTRY_IS_ERROR,
                                  entry.value);
        else if (entry.kind == ENTRY_TICK)
            execution_send(run->execution, &(struct frame){FRAME_TICK});
        else if (entry.kind == ENTRY_FINISH)
            execution_send(run->execution, &(struct frame){FRAME_FINISH});
    }
}

/* Ends the run. `action` completes the sentence "the code ...". */
static void diverge(struct run *run, const char *action)
{
    size_t next;
    struct entry expected = peek(run, &next);
    if (expected.kind == ENTRY_CALL)
        run_fail(run, "ReplayMismatch",
                 "On replay the code %s, where it had made call %u (%.*s). Nothing more was sent.",
                 action, expected.call, SPAN_ARGS(expected.name));
    else
        run_fail(run, "ReplayMismatch",
                 "On replay the code %s, which it had not done before. Nothing more was sent.",
                 action);
}

static bool is_same_input(struct value recorded, struct value input)
{
    AUTO_BUF struct buf json = {0};
    scan_compact(input.json, &json);
    return recorded.tagged == input.tagged && span_equals(recorded.json, buf_span(&json)) &&
           span_equals(recorded.bytes, input.bytes);
}

/* The recorded outcome stands, whatever fault the worker finds with the input by now. */
static void on_call(struct run *run, const struct call_request *request)
{
    size_t next;
    struct entry entry = peek(run, &next);
    if (entry.kind != ENTRY_CALL || entry.call != request->seq ||
        !function_is_called_by(request->function, &entry))
        diverge(run, "called another function");
    else if (!is_same_input(entry.value, request->input))
        diverge(run, "passed other arguments");
    else
        advance(run, next);
}

static void on_list(struct run *run, uint32_t namespace)
{
    size_t next;
    struct entry entry = peek(run, &next);
    if (is_failed_list(&entry) && entry.number == namespace) {
        execution_reply(run->execution, true, entry.value);
        advance(run, next);
    } else if (!functions_send_list(run->functions, namespace)) {
        diverge(run, "used another namespace");
    }
}

static void on_idle(struct run *run)
{
    diverge(run, "came to a halt");
}

static void on_done(struct run *run, const struct frame *done)
{
    if (run->is_replay_only && run->replay.at == run->replay.end &&
        (done->flags & FRAME_AWAITS_START))
        finish(run);
    else
        diverge(run, "ended");
}

static void on_deadline(void *run)
{
    run_exceed(run, LIMIT_TIMEOUT);
}

bool replay_start(struct run *run, struct error *error)
{
    static const struct execution_listener listener = {on_call, on_list, on_idle, on_done};
    run->replay = (struct replay){timer_new(run->context->loop, on_deadline, run),
                                  .end = journal_entries(run).size};
    if (!run->replay.deadline)
        return error_no_memory(error);
    timer_start(run->replay.deadline, (double)run->request.caps.timeout_ms);
    run_clock_pause(&run->clock);
    execution_listen(run->execution, &listener);
    if (!execution_start(run->execution, error))
        return false;
    advance(run, 0);
    return true;
}

bool replay_is_active(const struct run *run)
{
    return run->replay.deadline != NULL;
}

void replay_free(struct replay *replay)
{
    timer_free(replay->deadline);
}
