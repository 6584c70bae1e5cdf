#include "run/durability/persist.h"

#include "base/log.h"
#include "run/calls/calls.h"
#include "run/durability/answer_store.h"
#include "run/durability/lists.h"
#include "run/durability/run_lease.h"
#include "run/journal/settings.h"
#include "run/sessions/session.h"

/* Long enough for an outcome to share a commit with the call that follows it. */
#define SOON_MS 2

enum collection {
    COLLECT_NOTHING, /* the run is still opening, or has ended without beginning */
    COLLECT_PROGRESS,
    COLLECT_OUTCOME,
};

struct persistence {
    struct run *run;
    struct run_lease *lease; /* NULL until there is a reason to store the run */
    enum collection collection;
    struct buf answers;
    bool is_retaking;
    bool was_told_to_keep; /* the request had `keep`, so a failure to store is its error */

    /* What the store has, or has been sent. */
    bool has_settings;
    size_t journal_size;
    struct buf has_list; /* a bool for each namespace */
};

struct persistence *persist_new(struct run *run)
{
    struct persistence *persistence = malloc(sizeof *persistence);
    if (persistence)
        *persistence = (struct persistence){run, .was_told_to_keep = run->request.keep};
    return persistence;
}

void persist_free(struct persistence *persistence)
{
    if (!persistence)
        return;
    run_lease_free(persistence->lease);
    buf_free(&persistence->answers);
    buf_free(&persistence->has_list);
    free(persistence);
}

/* A list never changes once the guest has it, so its place in the journal does not matter. */
static void collect_lists(struct persistence *persistence, struct buf *entries)
{
    const struct run *run = persistence->run;
    struct buf *has_list = &persistence->has_list;
    while (has_list->size < run->request.provider_count && !has_list->failed)
        buf_append_char(has_list, false);
    entries->failed |= has_list->failed;
    for (uint32_t i = 0; i < has_list->size; i++)
        if (!has_list->data[i])
            has_list->data[i] = (char)lists_append(entries, run->functions, i);
}

static uint32_t collect(void *owner, struct buf *entries)
{
    struct persistence *persistence = owner;
    struct run *run = persistence->run;
    if (persistence->collection == COLLECT_NOTHING)
        return 0;
    if (!persistence->has_settings)
        settings_append(entries, &run->request, run->seed);
    persistence->has_settings = true;
    collect_lists(persistence, entries);
    struct span journal = journal_entries(run);
    buf_append(entries, span_after(journal, persistence->journal_size));
    persistence->journal_size = journal_drop_if_full(run) ? 0 : journal.size;
    entries->failed |= journal_has_failed(run);

    bool is_last = persistence->collection == COLLECT_OUTCOME;
    if (!is_last)
        execution_update_stats(run->execution);
    double used_ms = (double)run->request.caps.timeout_ms - run_clock_time_left(&run->clock);
    if (entries->size || is_last)
        history_append_usage(entries, &run->result.stats, used_ms);
    if (is_last && run->result.status != RUN_PENDING)
        history_append_end(entries, &run->result);
    return calls_first_unanswered(run->calls);
}

static void end_as_cancelled(struct run *run)
{
    run_overrule(run, RUN_ABORTED, "AbortError", "The run was cancelled");
}

static void fail_closed(struct run *run, const struct commit_result *result)
{
    if (result->is_cancelled)
        end_as_cancelled(run);
    else
        run_overrule(run, RUN_ERROR, result->is_lost ? "RunTakenOver" : "StoreFailure", "%s",
                     result->failure->message);
}

static void on_last_failure(struct persistence *persistence, const struct commit_result *result)
{
    struct run *run = persistence->run;
    bool has_outcome = persistence->collection == COLLECT_OUTCOME;
    bool is_reported = span_is(buf_span(&run->result.error.name), "StoreFailure");
    if (result->is_lost || (has_outcome && run->result.status == RUN_PENDING))
        fail_closed(run, result);
    else if (has_outcome && !is_reported && (persistence->was_told_to_keep || run->session))
        run_overrule(run, RUN_ERROR, "StoreFailure",
                     "The run ended as %s, and its calls were made, but it was not stored: %s",
                     run_status_name(run->result.status), result->failure->message);
    else if (!is_reported)
        log_notice("run %s was not stored: %s", run->result.id, result->failure->message);
    if (run_lease_outlive_owner(persistence->lease, has_outcome ? run->result.status : RUN_PENDING))
        persistence->lease = NULL;
}

static void on_last_commit(struct persistence *persistence, const struct commit_result *result)
{
    struct run *run = persistence->run;
    if (result->failure)
        on_last_failure(persistence, result);
    else if (result->is_cancelled && run->result.status == RUN_PENDING &&
             persistence->collection == COLLECT_OUTCOME)
        end_as_cancelled(run);
    run_post(run, EVENT_STORED);
}

static void keep_answers(struct persistence *persistence, struct span answers, enum run_event event)
{
    buf_free(&persistence->answers);
    buf_append(&persistence->answers, answers);
    run_post(persistence->run, event);
}

static void on_commit(void *owner, const struct commit_result *result)
{
    struct persistence *persistence = owner;
    struct run *run = persistence->run;
    if (result->is_last) {
        on_last_commit(persistence, result);
    } else if (run_has_ended(run)) {
        return;
    } else if (persistence->is_retaking) {
        persistence->is_retaking = false;
        if (result->failure)
            run_refuse(run, result->failure);
        else
            keep_answers(persistence, result->answers, EVENT_WOKEN);
    } else if (result->failure) {
        /* A run that only reads has no need of the store, and goes on without it. */
        if (result->is_lost || calls_await_commit(run->calls))
            fail_closed(run, result);
    } else if (result->is_cancelled) {
        run_abort(run);
    } else if (result->answers.data) {
        keep_answers(persistence, result->answers, EVENT_ANSWERS_READ);
    } else {
        run_post(run, EVENT_CALLS_CHANGED);
    }
}

bool persist_take_lease(struct persistence *persistence, int64_t fence, int64_t parts,
                        struct error *error)
{
    static const struct run_lease_handler handler = {collect, on_commit};
    persistence->has_settings = parts > 0;
    persistence->lease =
        run_lease_new(persistence->run, fence, parts, &handler, persistence, error);
    return persistence->lease;
}

bool run_is_stored(const struct run *run)
{
    return run->persistence->lease != NULL;
}

void persist_mark_stored(struct persistence *persistence, struct buf *answers)
{
    AUTO_BUF struct buf known = {0};
    collect_lists(persistence, &known);
    persistence->journal_size = journal_entries(persistence->run).size;
    persistence->answers = buf_move(answers);
}

void persist_begin(struct persistence *persistence)
{
    persistence->collection = COLLECT_PROGRESS;
}

/* NULL if there is no store, or if the run has now failed. */
static struct run_lease *need_lease(struct persistence *persistence)
{
    struct error error;
    int64_t fence;
    if (!persistence->lease && persistence->run->context->store &&
        !(run_lease_draw_fence(&fence, &error) &&
          persist_take_lease(persistence, fence, 0, &error)))
        run_overrule(persistence->run, RUN_ERROR, "StoreFailure", "%s", error.message);
    return persistence->lease;
}

uint64_t persist_now(struct persistence *persistence)
{
    return need_lease(persistence) ? run_lease_commit(persistence->lease, 0) : 0;
}

bool persist_has_committed(const struct persistence *persistence, uint64_t number)
{
    return number == 0 || run_lease_has_committed(persistence->lease, number);
}

void persist_soon(struct persistence *persistence)
{
    if (persistence->lease)
        run_lease_commit(persistence->lease, SOON_MS);
}

void persist_propose(struct persistence *persistence, const struct answer *decision)
{
    if (need_lease(persistence)) {
        run_lease_propose(persistence->lease, decision);
        return;
    }
    answer_store_encode(&persistence->answers, decision);
    if (persistence->answers.failed)
        run_exceed(persistence->run, LIMIT_MEMORY);
    run_post(persistence->run, EVENT_ANSWERS_READ);
}

struct span persist_answers(const struct persistence *persistence)
{
    return buf_span(&persistence->answers);
}

static bool is_worth_keeping(const struct run *run)
{
    enum run_status status = run->result.status;
    bool has_failed = status == RUN_ERROR || status == RUN_LIMIT;
    bool has_calls_for_retry = !list_empty(&run->result.calls) || run->earlier;
    return status == RUN_PENDING || run->request.keep || (has_failed && has_calls_for_retry);
}

bool persist_finish(struct persistence *persistence, bool never_began)
{
    const struct run *run = persistence->run;
    if (!never_began && is_worth_keeping(run))
        need_lease(persistence);
    if (!persistence->lease)
        return false;
    persistence->collection = never_began ? COLLECT_NOTHING : COLLECT_OUTCOME;
    struct session_turn turn;
    bool ends_turn = !never_began && session_turn_of(run->session, &turn);
    run_lease_release(persistence->lease, never_began ? RUN_PENDING : run->result.status,
                      ends_turn ? &turn : NULL);
    return true;
}

void persist_retake(struct persistence *persistence, const struct answers *results,
                    double waited_ms)
{
    persistence->collection = COLLECT_PROGRESS;
    persistence->is_retaking = true;
    run_lease_retake(persistence->lease);
    for (size_t i = 0; i < results->count; i++) {
        struct answer result = results->items[i];
        result.ms = result.ms > 0 ? result.ms : waited_ms;
        run_lease_propose(persistence->lease, &result);
    }
}

struct run_version run_version_for(const struct run *run, const uint32_t *seqs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!calls_await_client(run->calls, seqs[i]) || (i && seqs[i - 1] >= seqs[i]))
            return (struct run_version){0};
    return run_lease_version(run->persistence->lease);
}
