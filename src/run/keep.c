/* Takes a run's journal to the store, when there is a reason to, and acts on what comes back. */
#include "base/log.h"
#include "run/journal/hold.h"
#include "run/journal/settings.h"
#include "run/state.h"

/* Long enough for an outcome to share a commit with the call that follows it. */
#define SOON_MS 2

static void append_usage(struct run *run, struct buf *entries)
{
    if (run->phase != PHASE_ENDED)
        run_update_stats(run);
    double left_ms = run->replay.is_on ? run->replay.time_left : watchdog_time_left(run);
    double used_ms = (double)run->request.caps.timeout_ms - left_ms;
    history_append_usage(entries, &run->result.stats, used_ms);
}

static bool collect(void *owner, struct buf *entries)
{
    struct run *run = owner;
    struct journal *journal = &run->journal;
    if (run->is_turned_away || run->phase == PHASE_OPENING)
        return false;
    if (!journal->has_stored_settings)
        settings_append(entries, &run->request, run->seed);
    journal->has_stored_settings = true;
    lists_record(run, entries);
    buf_append(entries, span_after(buf_span(&journal->entries), journal->collected));
    journal->collected = journal->entries.size;
    entries->failed |= journal->entries.failed;
    if (entries->size || journal->is_closed)
        append_usage(run, entries);
    if (journal->is_closed && run->result.status != RUN_PENDING)
        history_append_end(entries, &run->result);
    return approvals_are_open(run);
}

static void fail_closed(struct run *run, const struct hold_news *news)
{
    run_overrule(run, RUN_ERROR, news->is_lost ? "RunTakenOver" : "StoreFailure",
                 news->failure->message);
}

static void on_last_news(struct run *run, const struct hold_news *news)
{
    bool is_pending = run->result.status == RUN_PENDING && !run->is_turned_away;
    if (news->failure && (is_pending || news->is_lost))
        fail_closed(run, news);
    else if (news->is_cancelled && is_pending)
        run_overrule(run, RUN_ABORTED, "AbortError", "The run was cancelled");
    else if (news->failure && !span_is(buf_span(&run->result.error.name), "StoreFailure"))
        log_notice("run %s was not stored: %s", run->result.id, news->failure->message);
    run_deliver(run);
}

static void on_news(void *owner, const struct hold_news *news)
{
    struct run *run = owner;
    if (news->is_last) {
        on_last_news(run, news);
    } else if (run->phase == PHASE_ENDED) {
        return;
    } else if (news->failure) {
        /* A run that only reads has no need of the store, and goes on without it. */
        if (news->is_lost || broker_has(run, STAGE_STORING) || broker_has(run, STAGE_DECIDED))
            fail_closed(run, news);
    } else if (news->is_cancelled) {
        run_abort(run);
    } else {
        if (news->answers.data)
            approvals_hear(run, news->answers);
        broker_dispatch(run);
        run_review(run);
    }
}

bool keep_take_hold(struct run *run, int64_t fence, int64_t parts, struct error *error)
{
    static const struct hold_handler handler = {collect, on_news};
    struct hold_claim claim = {run->result.id, run->request.tenant, run->request.code, fence,
                               parts};
    run->journal.has_stored_settings = parts > 0;
    run->journal.hold =
        hold_new(run->context->loop, run->context->store, &claim, &handler, run, error);
    return run->journal.hold;
}

/* NULL if there is no store, or if the run has now failed. */
static struct hold *hold_of(struct run *run)
{
    struct error error;
    int64_t fence;
    if (!run->journal.hold && run->context->store &&
        !(hold_draw_fence(&fence, &error) && keep_take_hold(run, fence, 0, &error)))
        run_overrule(run, RUN_ERROR, "StoreFailure", error.message);
    return run->journal.hold;
}

uint64_t keep_now(struct run *run)
{
    return hold_of(run) ? hold_commit(run->journal.hold, 0) : 0;
}

void keep_soon(struct run *run)
{
    if (run->journal.hold)
        hold_commit(run->journal.hold, SOON_MS);
}

bool keep_has_reached(const struct run *run, uint64_t ticket)
{
    return ticket == 0 || hold_has_committed(run->journal.hold, ticket);
}

void keep_decision(struct run *run, const struct answer *answer)
{
    if (hold_of(run))
        hold_propose(run->journal.hold, answer);
}

void run_keep(struct run *run)
{
    run->request.keep = true;
    if (run->phase != PHASE_OPENING && run->phase != PHASE_ENDED)
        keep_now(run);
}

bool run_is_stored(const struct run *run)
{
    return run->journal.hold != NULL;
}

static bool is_worth_keeping(const struct run *run)
{
    enum run_status status = run->result.status;
    bool can_be_retried = (status == RUN_ERROR || status == RUN_LIMIT) &&
                          (!list_empty(&run->result.calls) || run->earlier);
    return !run->is_turned_away && (status == RUN_PENDING || run->request.keep || can_be_retried);
}

bool keep_to_the_end(struct run *run)
{
    struct hold *hold = is_worth_keeping(run) ? hold_of(run) : run->journal.hold;
    if (!hold)
        return false;
    run->journal.is_closed = true;
    hold_release(hold, run->is_turned_away ? RUN_PENDING : run->result.status);
    return true;
}

void keep_free(struct run *run)
{
    hold_free(run->journal.hold);
    buf_free(&run->journal.entries);
    buf_free(&run->journal.answers);
}
