#include "run/execution/replay.h"

#include "base/scan.h"
#include "base/timer.h"
#include "run/clock.h"
#include "run/durability/journal.h"
#include "run/execution/execution.h"

struct replay {
    struct run *run;
    void (*on_end)(struct run *run);
    struct timer *deadline; /* the run has paid for this work once, so the replay has its own */
    bool to_the_end;
    size_t at, end; /* offsets in the journal, which may grow and move */
};

/* The entry under the cursor, and the offset after it. At the end, one of no kind. */
static struct entry peek(const struct replay *replay, size_t *next)
{
    struct span journal = {journal_entries(replay->run->journal).data, replay->end};
    struct span rest = span_after(journal, replay->at);
    struct entry entry = {0};
    entry_take(&rest, &entry);
    *next = replay->end - rest.size;
    return entry;
}

static bool is_failed_list(const struct entry *entry)
{
    return entry->kind == ENTRY_LIST && (entry->flags & ENTRY_IS_ERROR);
}

void replay_advance(struct replay *replay)
{
    struct run *run = replay->run;
    for (size_t next; !run_has_ended(run); replay->at = next) {
        struct entry entry = peek(replay, &next);
        if (!entry.kind && !replay->to_the_end)
            replay->on_end(run);
        if (!entry.kind || entry.kind == ENTRY_CALL || is_failed_list(&entry))
            return;
        if (entry.kind == ENTRY_SETTLE)
            execution_answer_call(run->execution, entry.call, entry.flags & ENTRY_IS_ERROR,
                                  entry.value);
        else if (entry.kind == ENTRY_TICK || entry.kind == ENTRY_FINISH)
            execution_resend(run->execution, entry.kind == ENTRY_TICK ? FRAME_TICK : FRAME_FINISH);
    }
}

/* Ends the run. `deed` completes "the code ...". */
static void diverge(const struct replay *replay, const char *deed)
{
    size_t next;
    struct entry expected = peek(replay, &next);
    if (expected.kind == ENTRY_CALL)
        run_fail(replay->run, "ReplayMismatch",
                 "On replay the code %s, where it had made call %u (%.*s). Nothing more was sent.",
                 deed, expected.call, SPAN_ARGS(expected.name));
    else
        run_fail(replay->run, "ReplayMismatch",
                 "On replay the code %s, which it had not done before. Nothing more was sent.",
                 deed);
}

static bool is_same_input(struct value recorded, struct value input)
{
    AUTO_BUF struct buf json = {0};
    scan_compact(input.json, &json);
    return recorded.tagged == input.tagged && span_equals(recorded.json, buf_span(&json)) &&
           span_equals(recorded.bytes, input.bytes);
}

/* The recorded outcome stands, whatever fault the worker finds with the input by now. */
static void on_call(void *owner, const struct call_request *request)
{
    struct replay *replay = owner;
    size_t next;
    struct entry entry = peek(replay, &next);
    if (entry.kind != ENTRY_CALL || entry.call != request->seq ||
        !function_is_called_by(request->function, &entry)) {
        diverge(replay, "called another function");
    } else if (!is_same_input(entry.value, request->input)) {
        diverge(replay, "passed other arguments");
    } else {
        replay->at = next;
        replay_advance(replay);
    }
}

static void on_list(void *owner, uint32_t namespace)
{
    struct replay *replay = owner;
    size_t next;
    struct entry entry = peek(replay, &next);
    if (is_failed_list(&entry) && entry.number == namespace) {
        execution_answer_list(replay->run->execution, true, entry.value);
        replay->at = next;
        replay_advance(replay);
    } else if (!functions_send_list(replay->run->functions, namespace)) {
        diverge(replay, "used another namespace");
    }
}

static void on_idle(void *replay)
{
    diverge(replay, "came to a halt");
}

static void on_done(void *owner, const struct frame *done)
{
    struct replay *replay = owner;
    if (replay->to_the_end && replay->at == replay->end && (done->flags & FRAME_AWAITS_START))
        replay->on_end(replay->run);
    else
        diverge(replay, "ended");
}

static void on_deadline(void *run)
{
    run_exceed(run, LIMIT_TIMEOUT);
}

struct replay *replay_new(struct run *run, bool to_the_end, void (*on_end)(struct run *run))
{
    static const struct execution_listener listener = {on_call, on_list, on_idle, on_done};
    AUTO_FREE struct replay *replay = malloc(sizeof *replay);
    struct timer *deadline = replay ? timer_new(run->context->loop, on_deadline, run) : NULL;
    if (!deadline)
        return NULL;
    *replay = (struct replay){run, on_end, deadline, to_the_end,
                              .end = journal_entries(run->journal).size};
    timer_start(deadline, (double)run->request.caps.timeout_ms);
    run_clock_pause(run->clock);
    execution_listen(run->execution, &listener, replay);
    return take_pointer(&replay);
}

void replay_free(struct replay *replay)
{
    if (!replay)
        return;
    run_clock_unpause(replay->run->clock);
    timer_free(replay->deadline);
    free(replay);
}
