#include "run/journal/hold.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "run/journal/inbox.h"

/* How soon a holder hears of a cancellation, or of an answer from another process. */
#define LISTEN_EVERY_MS 400
#define RENEW_AFTER_MS (LEASE_MS / 4)

/* One commit. It belongs to the store's thread while it is under way. */
struct commit {
    struct store_job job;
    struct buf entries, proposals;
    bool wants_answers;
    const char *status; /* NULL but for the last */

    struct snapshot snapshot;
    struct buf answers;
    bool is_lost;
};

struct hold {
    struct store *store;
    const struct hold_handler *handler;
    void *owner;
    struct timer *timer;
    struct run_key key;
    struct buf preview;
    int64_t fence, parts, retention_ms;

    /* For the next commit. */
    double due_at;
    struct buf proposals;
    const char *status;

    struct commit commit;
    bool is_committing;
    uint64_t started, committed;
    bool has_failed, is_lost;
    struct error failure;
};

bool hold_draw_fence(int64_t *fence, struct error *error)
{
    uint64_t bits;
    if (!random_fill(&bits, sizeof bits, error))
        return false;
    *fence = (int64_t)(bits >> 1 | 1); /* never 0, which no holder has */
    return true;
}

struct span hold_preview(struct span code)
{
    return code.size ? utf8_prefix(code, STORED_PREVIEW_SIZE) : SPAN("");
}

static struct hold *hold_of(struct store_job *job)
{
    return CONTAINER_OF(job, struct hold, commit.job);
}

static bool find_row(struct hold *hold, struct database *database, struct error *error)
{
    struct run_row *row = &hold->commit.snapshot.row;
    struct new_run run = {hold->key.id, hold->key.tenant, buf_span(&hold->preview),
                          .fence = hold->fence, .retention_ms = hold->retention_ms};
    return hold->parts ? rows_find(database, hold->key.id, true, row, error)
                       : rows_create(database, &run, row, error);
}

static bool write_row(struct hold *hold, struct database *database, struct error *error)
{
    struct commit *commit = &hold->commit;
    struct run_row *row = &commit->snapshot.row;
    /* The count of parts has moved on if an earlier try of this commit did get through. */
    if (row->parts == hold->parts &&
        !rows_add_to_journal(database, row, buf_span(&commit->entries), error))
        return false;
    if (commit->status)
        snprintf(row->status, sizeof row->status, "%s", commit->status);
    if (row->cancelled && strcmp(row->status, ROW_PENDING) == 0)
        return snapshot_load(&commit->snapshot, database, error) &&
               snapshot_abort(&commit->snapshot, database, hold->retention_ms, error);
    bool has_changed = commit->entries.size || commit->status || row->idle_ms > RENEW_AFTER_MS;
    return !has_changed || rows_update(database, row, hold->retention_ms, error);
}

static bool do_commit(struct store_job *job, struct database *database, struct error *error)
{
    struct hold *hold = hold_of(job);
    struct commit *commit = &hold->commit;
    if (!find_row(hold, database, error))
        return false;
    commit->is_lost = commit->snapshot.row.fence != hold->fence;
    if (commit->is_lost)
        return true;
    if (!write_row(hold, database, error))
        return false;
    struct entry answer;
    for (struct span rest = buf_span(&commit->proposals); entry_take(&rest, &answer);)
        if (!inbox_add(database, hold->key.id, &answer, error))
            return false;
    buf_free(&commit->answers);
    return !commit->wants_answers ||
           rows_read_answers(database, hold->key.id, &commit->answers, error);
}

static void clear_commit(struct commit *commit)
{
    buf_free(&commit->entries);
    buf_free(&commit->proposals);
    buf_free(&commit->answers);
    snapshot_free(&commit->snapshot);
    *commit = (struct commit){0};
}

static void schedule(struct hold *hold)
{
    if (!hold->is_committing)
        timer_start(hold->timer, hold->due_at - clock_steady_ms());
}

static void report_failure(struct hold *hold)
{
    struct hold_news news = {&hold->failure, hold->is_lost, .is_last = hold->status != NULL};
    hold->handler->on_news(hold->owner, &news);
}

static void on_committed(struct store_job *job, const struct error *error)
{
    struct hold *hold = hold_of(job);
    struct commit *commit = &hold->commit;
    hold->is_committing = false;
    hold->is_lost = !error && commit->is_lost;
    hold->has_failed = error || hold->is_lost;
    if (error)
        hold->failure = *error;
    else if (hold->is_lost)
        error_set(&hold->failure,
                  "this process was thought dead, and the run is no longer its own");
    if (hold->has_failed) {
        report_failure(hold);
        return;
    }
    hold->parts = commit->snapshot.row.parts;
    hold->committed = hold->started;
    schedule(hold);
    struct hold_news news = {
        .is_cancelled = commit->snapshot.row.cancelled,
        .is_last = commit->status != NULL,
        .answers = commit->wants_answers ? buf_span(&commit->answers) : SPAN_NONE,
    };
    hold->handler->on_news(hold->owner, &news);
}

static bool start_commit(struct hold *hold, struct error *error)
{
    struct commit *commit = &hold->commit;
    clear_commit(commit);
    commit->job =
        (struct store_job){hold->parts ? JOB_HOLDS : JOB_CREATES, do_commit, on_committed};
    commit->status = hold->status;
    commit->proposals = hold->proposals;
    hold->proposals = (struct buf){0};
    commit->wants_answers = hold->handler->collect(hold->owner, &commit->entries);
    if (commit->entries.failed || commit->proposals.failed)
        return error_no_memory(error);
    hold->started++;
    hold->due_at = clock_steady_ms() + LISTEN_EVERY_MS;
    return store_submit(hold->store, &commit->job, error);
}

/* Commits start from a timer, so that all the calls of one turn of the loop share one. */
static void on_timer(void *owner)
{
    struct hold *hold = owner;
    hold->is_committing = !hold->has_failed && start_commit(hold, &hold->failure);
    hold->has_failed = !hold->is_committing;
    if (hold->has_failed)
        report_failure(hold);
}

struct hold *hold_new(uv_loop_t *loop, struct store *store, const struct hold_claim *claim,
                      const struct hold_handler *handler, void *owner, struct error *error)
{
    struct hold *hold = malloc(sizeof *hold);
    if (!hold) {
        error_no_memory(error);
        return NULL;
    }
    *hold = (struct hold){
        .store = store,
        .handler = handler,
        .owner = owner,
        .timer = timer_new(loop, on_timer, hold),
        .fence = claim->fence,
        .parts = claim->parts,
        .retention_ms = store_retention_ms(store),
        .due_at = clock_steady_ms() + LISTEN_EVERY_MS,
    };
    buf_append(&hold->preview, hold_preview(claim->code));
    if (!(hold->timer || error_no_memory(error)) ||
        !run_key_init(&hold->key, (struct stored_scope){claim->tenant}, claim->id, error)) {
        hold_free(hold);
        return NULL;
    }
    schedule(hold);
    return hold;
}

void hold_free(struct hold *hold)
{
    if (!hold)
        return;
    timer_free(hold->timer);
    clear_commit(&hold->commit);
    buf_free(&hold->proposals);
    buf_free(&hold->preview);
    run_key_free(&hold->key);
    free(hold);
}

uint64_t hold_commit(struct hold *hold, double delay_ms)
{
    double due_at = clock_steady_ms() + delay_ms;
    if (due_at < hold->due_at)
        hold->due_at = due_at;
    schedule(hold);
    return hold->started + 1;
}

bool hold_has_committed(const struct hold *hold, uint64_t ticket)
{
    return hold->committed >= ticket;
}

void hold_propose(struct hold *hold, const struct answer *answer)
{
    inbox_encode(&hold->proposals, answer);
    hold_commit(hold, 0);
}

void hold_release(struct hold *hold, enum run_status status)
{
    hold->status = run_status_name(status);
    hold_commit(hold, 0);
}
