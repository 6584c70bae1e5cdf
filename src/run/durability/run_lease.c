#include "run/durability/run_lease.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "run/durability/answer_store.h"
#include "run/internal.h"
#include "run/sessions/records.h"

/* A holder commits this often, to learn of a cancellation or an answer from another process. */
#define LISTEN_EVERY_MS 400
#define RENEW_AFTER_MS (LISTEN_EVERY_MS / 2)

/* One commit. It belongs to the store's thread while it is under way. */
struct commit {
    struct store_job job;
    struct buf entries, proposals;
    uint32_t first_unanswered; /* 0 if no answers are wanted */
    bool retakes;
    const char *status; /* NULL except in the last commit */

    struct snapshot snapshot;
    struct buf answers;
    bool is_lost;
};

struct run_lease {
    struct store *store;
    const struct run_lease_handler *handler; /* NULL once the lease has outlived its owner */
    void *owner;
    struct timer *timer;
    struct run_key key;
    struct buf preview;
    int64_t fence, parts;

    /* For the next commit. */
    double due_at;
    struct buf proposals;
    struct buf late_entries; /* what was left to collect when the owner went */
    const char *status;
    struct session_turn turn; /* for the last commit; its key is empty outside a session */
    bool retakes;

    struct commit commit;
    bool is_committing;
    uint64_t started, committed;
    bool has_failed;
    bool must_repeat; /* the commit met an outage, and may or may not have got through */
    struct error failure;
};

bool run_lease_draw_fence(int64_t *fence, struct error *error)
{
    uint64_t bits;
    if (!random_fill(&bits, sizeof bits, error))
        return false;
    *fence = (int64_t)(bits >> 1 | 1); /* never 0, which no holder has */
    return true;
}

struct span run_lease_preview(struct span code)
{
    return code.size ? utf8_prefix(code, STORED_PREVIEW_SIZE) : SPAN("");
}

static bool find_row(struct run_lease *lease, struct database *database, struct error *error)
{
    struct run_row *row = &lease->commit.snapshot.row;
    struct new_run run = {lease->key.id, lease->key.tenant, buf_span(&lease->preview),
                          .fence = lease->fence};
    return lease->parts ? rows_find(database, lease->key.id, true, row, error)
                        : rows_create(database, &run, row, error);
}

static bool write_row(struct run_lease *lease, struct database *database, struct error *error)
{
    struct commit *commit = &lease->commit;
    struct run_row *row = &commit->snapshot.row;
    /* The count of parts has moved on if an earlier try of this commit did get through. */
    if (row->parts == lease->parts &&
        !rows_add_to_journal(database, row, buf_span(&commit->entries), error))
        return false;
    const char *status = commit->retakes && !commit->status ? ROW_RUNNING : commit->status;
    if (status)
        snprintf(row->status, sizeof row->status, "%s", status);
    if (row->cancelled && strcmp(row->status, ROW_PENDING) == 0)
        return snapshot_load(&commit->snapshot, database, error) &&
               snapshot_abort(&commit->snapshot, database, error);
    bool has_changed = commit->entries.size || status || row->idle_ms > RENEW_AFTER_MS;
    return !has_changed || rows_update(database, row, error);
}

/* Whether any of the answers, which are in the order of their calls, is for a proposal's call. */
static bool overlap(struct span answers, struct span proposals)
{
    struct entry answer, proposal = {0};
    while (entry_take(&answers, &answer)) {
        while (proposal.call < answer.call && entry_take(&proposals, &proposal))
            continue;
        if (answer.kind == ENTRY_ANSWER && (answer.flags & ENTRY_FROM_CLIENT) &&
            answer.call == proposal.call)
            return true;
    }
    return false;
}

/*
 * A dormant run is lost if another process has stored a result for one of the proposed calls. If it
 * is no longer pending, yet has our fence, an earlier try of this commit has retaken it.
 */
static bool check_retake(struct run_lease *lease, struct database *database, struct error *error)
{
    struct commit *commit = &lease->commit;
    if (!commit->retakes || commit->is_lost ||
        strcmp(commit->snapshot.row.status, ROW_PENDING) != 0)
        return true;
    buf_free(&commit->answers);
    if (!rows_read_answers(database, lease->key.id, commit->first_unanswered, &commit->answers,
                           error))
        return false;
    commit->is_lost = overlap(buf_span(&commit->answers), buf_span(&commit->proposals));
    return true;
}

static bool do_commit(void *data, struct database *database, struct error *error)
{
    struct run_lease *lease = data;
    struct commit *commit = &lease->commit;
    if (!find_row(lease, database, error))
        return false;
    commit->is_lost = commit->snapshot.row.fence != lease->fence;
    if (!check_retake(lease, database, error))
        return false;
    if (commit->is_lost)
        return true;
    if (!write_row(lease, database, error))
        return false;
    if (commit->status && lease->turn.key.id[0] &&
        !session_end_turn(database, &lease->turn, lease->key.id, error))
        return false;
    struct entry answer;
    for (struct span rest = buf_span(&commit->proposals); entry_take(&rest, &answer);)
        if (!answer_store_add(database, lease->key.id, &answer, error))
            return false;
    buf_free(&commit->answers);
    return !commit->first_unanswered ||
           rows_read_answers(database, lease->key.id, commit->first_unanswered, &commit->answers,
                             error);
}

static void clear_commit(struct commit *commit)
{
    buf_free(&commit->entries);
    buf_free(&commit->proposals);
    buf_free(&commit->answers);
    snapshot_free(&commit->snapshot);
    *commit = (struct commit){0};
}

static void schedule(struct run_lease *lease)
{
    if (!lease->is_committing)
        timer_start(lease->timer, lease->due_at - clock_steady_ms());
}

/*
 * A run that the store has as aborted, with no fence, was cancelled while it had no holder: by
 * another process, or by an earlier try of this very commit.
 */
static void report_failure(struct run_lease *lease)
{
    const struct run_row *row = &lease->commit.snapshot.row;
    bool is_lost = lease->commit.is_lost;
    struct commit_result result = {
        .failure = &lease->failure,
        .is_lost = is_lost,
        .is_cancelled =
            is_lost && !row->fence && strcmp(row->status, run_status_name(RUN_ABORTED)) == 0,
        .is_last = lease->status != NULL,
    };
    lease->handler->on_commit(lease->owner, &result);
}

static void note_failure(struct run_lease *lease, const struct error *error)
{
    lease->commit.is_lost = !error;
    lease->must_repeat = error && error->kind == ERROR_BUSY && store_outage(lease->store);
    lease->has_failed = !lease->must_repeat;
    if (error)
        lease->failure = *error;
    else
        error_set(&lease->failure,
                  "this process was thought dead, and the run is no longer its own");
}

static void continue_alone(struct run_lease *lease);

static void on_committed(void *data, const struct error *error)
{
    struct run_lease *lease = data;
    struct commit *commit = &lease->commit;
    lease->is_committing = lease->must_repeat = false;
    if (error || commit->is_lost)
        note_failure(lease, error);
    else
        lease->parts = commit->snapshot.row.parts;
    if (!lease->handler) {
        continue_alone(lease);
        return;
    }
    if (error || commit->is_lost) {
        if (lease->must_repeat && !lease->status)
            timer_start(lease->timer, LISTEN_EVERY_MS);
        report_failure(lease);
        return;
    }
    lease->committed = lease->started;
    if (!commit->status)
        schedule(lease);
    struct commit_result result = {
        .is_cancelled = commit->snapshot.row.cancelled,
        .is_last = commit->status != NULL,
        .answers = commit->first_unanswered ? buf_span(&commit->answers) : SPAN_NONE,
    };
    lease->handler->on_commit(lease->owner, &result);
}

static bool start_commit(struct run_lease *lease, struct error *error)
{
    struct commit *commit = &lease->commit;
    if (lease->must_repeat)
        return store_submit(lease->store, &commit->job, error);
    clear_commit(commit);
    commit->job =
        (struct store_job){lease->parts ? JOB_HOLDS : JOB_CREATES, do_commit, on_committed, lease};
    commit->status = lease->status;
    commit->retakes = lease->retakes;
    lease->retakes = false;
    commit->proposals = buf_move(&lease->proposals);
    commit->entries = buf_move(&lease->late_entries);
    if (lease->handler)
        commit->first_unanswered = lease->handler->collect(lease->owner, &commit->entries);
    if (commit->entries.failed || commit->proposals.failed)
        return error_no_memory(error);
    /*
     * No effect depends on a renewal, or on the only commit of a session's run. The loss of a
     * session's first run, though, would leave it silently empty.
     */
    bool only_renews = !commit->entries.size && !commit->proposals.size && !commit->status;
    commit->job.may_flush_later = only_renews || (lease->turn.has_earlier_runs && !lease->started);
    lease->started++;
    lease->due_at = clock_steady_ms() + LISTEN_EVERY_MS;
    return store_submit(lease->store, &commit->job, error);
}

/* For a lease without an owner: commits again, or frees it once there is nothing more to try. */
static void continue_alone(struct run_lease *lease)
{
    bool lacks_last = !lease->commit.status || lease->late_entries.size;
    bool has_work = lease->must_repeat || (!lease->has_failed && lacks_last);
    if (!has_work || !start_commit(lease, &lease->failure))
        run_lease_free(lease);
}

/* Commits start from a timer, so that all the calls of one turn of the loop share one. */
static void on_timer(void *owner)
{
    struct run_lease *lease = owner;
    lease->is_committing = !lease->has_failed && start_commit(lease, &lease->failure);
    lease->has_failed = !lease->is_committing;
    if (lease->has_failed)
        report_failure(lease);
}

struct run_lease *run_lease_new(const struct run *run, int64_t fence, int64_t parts,
                                const struct run_lease_handler *handler, void *owner,
                                struct error *error)
{
    struct run_lease *lease = malloc(sizeof *lease);
    if (!lease) {
        error_no_memory(error);
        return NULL;
    }
    *lease = (struct run_lease){
        .store = run->context->store,
        .handler = handler,
        .owner = owner,
        .timer = timer_new(run->context->loop, on_timer, lease),
        .fence = fence,
        .parts = parts,
        .due_at = clock_steady_ms() + LISTEN_EVERY_MS,
    };
    buf_append(&lease->preview, run_lease_preview(run->request.code));
    struct stored_scope scope = {run->request.tenant};
    if (!(lease->timer || error_no_memory(error)) ||
        !run_key_init(&lease->key, scope, run->result.id, error)) {
        run_lease_free(lease);
        return NULL;
    }
    schedule(lease);
    return lease;
}

void run_lease_free(struct run_lease *lease)
{
    if (!lease)
        return;
    timer_free(lease->timer);
    clear_commit(&lease->commit);
    buf_free(&lease->proposals);
    buf_free(&lease->late_entries);
    buf_free(&lease->preview);
    run_key_free(&lease->key);
    free(lease);
}

uint64_t run_lease_commit(struct run_lease *lease, double delay_ms)
{
    double due_at = clock_steady_ms() + delay_ms;
    if (due_at < lease->due_at)
        lease->due_at = due_at;
    schedule(lease);
    return lease->started + 1;
}

bool run_lease_has_committed(const struct run_lease *lease, uint64_t number)
{
    return lease->committed >= number;
}

void run_lease_propose(struct run_lease *lease, const struct answer *answer)
{
    answer_store_encode(&lease->proposals, answer);
    run_lease_commit(lease, 0);
}

void run_lease_release(struct run_lease *lease, enum run_status status,
                       const struct session_turn *turn)
{
    if (turn)
        lease->turn = *turn;
    lease->status = run_status_name(status);
    run_lease_commit(lease, 0);
}

bool run_lease_outlive_owner(struct run_lease *lease, enum run_status status)
{
    if (!lease->must_repeat || lease->has_failed || !lease->parts)
        return false;
    const char *attempted = lease->commit.status;
    if (!attempted || strcmp(attempted, ROW_PENDING) == 0)
        lease->handler->collect(lease->owner, &lease->late_entries);
    lease->status = run_status_name(status);
    lease->handler = NULL;
    timer_stop(lease->timer);
    continue_alone(lease);
    return true;
}

void run_lease_retake(struct run_lease *lease)
{
    lease->status = NULL;
    lease->retakes = true;
}

struct run_version run_lease_version(const struct run_lease *lease)
{
    return (struct run_version){lease->fence, lease->parts};
}
