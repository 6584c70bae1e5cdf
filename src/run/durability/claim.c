#include "run/durability/claim.h"

#include <stdio.h>

#include "run/durability/answer_store.h"
#include "run/journal/earlier.h"

void claim_free(struct run_claim *claim)
{
    run_key_free(&claim->key);
    run_key_free(&claim->retried);
    buf_free(&claim->answers);
    buf_free(&claim->idempotency_key);
    buf_free(&claim->settings);
    buf_free(&claim->preview);
    buf_free(&claim->earlier);
    snapshot_free(&claim->snapshot);
}

static bool read_retried(struct run_claim *claim, struct database *database, struct error *error)
{
    struct snapshot *snapshot = &claim->snapshot;
    if (!snapshot_find(snapshot, database, &claim->retried, false, error))
        return false;
    if (snapshot->state != STORED_ENDED)
        return error_as(error, ERROR_CONFLICT,
                        "run %s has not ended, so it cannot be retried: resume it instead",
                        claim->retried.id);
    if (!snapshot_load(snapshot, database, error))
        return false;
    buf_free(&claim->earlier);
    earlier_collect(&snapshot->history, &claim->earlier);
    return !claim->earlier.failed || error_no_memory(error);
}

static bool store_new_run(struct run_claim *claim, struct database *database, struct error *error)
{
    struct run_row *row = &claim->snapshot.row;
    struct new_run run = {
        claim->key.id,
        claim->key.tenant,
        buf_span(&claim->preview),
        claim->idempotency_key.size ? buf_span(&claim->idempotency_key) : SPAN_NONE,
        claim->fingerprint,
        claim->fence,
    };
    if (!rows_create(database, &run, row, error))
        return false;
    if (strcmp(row->id, claim->key.id) != 0) {
        claim->verdict = VERDICT_FOLLOW;
        return strcmp(row->fingerprint, claim->fingerprint) == 0 ||
               error_as(error, ERROR_CONFLICT, "that idempotency key was used for another request");
    }
    return row->parts > 0 ||
           (rows_add_to_journal(database, row, buf_span(&claim->settings), error) &&
            rows_add_to_journal(database, row, buf_span(&claim->earlier), error) &&
            rows_update(database, row, error));
}

static bool take_turn(struct run_claim *claim, struct database *database, struct error *error)
{
    bool must_wait;
    if (!session_take_turn(database, &claim->session, &claim->key, &claim->session_row, &must_wait,
                           error))
        return false;
    if (!must_wait)
        return true;
    /* The failure undoes the run's new row. */
    claim->verdict = VERDICT_WAIT;
    return error_as(error, ERROR_CONFLICT, "another run of the session has the turn");
}

bool claim_start(void *data, struct database *database, struct error *error)
{
    struct run_claim *claim = data;
    claim->verdict = VERDICT_START;
    return (!claim->retried.id[0] || read_retried(claim, database, error)) &&
           (!claim->is_stored_first || store_new_run(claim, database, error)) &&
           (!claim->session.id[0] || claim->verdict != VERDICT_START ||
            take_turn(claim, database, error));
}

/* Whether a replay would only end up waiting for the same calls again. */
static bool still_waits(const struct run_claim *claim)
{
    const struct history *history = &claim->snapshot.history;
    bool waits = false;
    for (size_t i = 0; i < history->call_count; i++) {
        const struct past_call *call = &history->calls[i];
        enum call_wait wait = past_call_open_wait(call);
        if (wait != past_call_unanswered_wait(call) || (wait == WAIT_APPROVAL && claim->can_decide))
            return false;
        waits |= wait != WAIT_NONE;
    }
    return waits;
}

/* For a run that nobody holds. */
static bool take_run(struct run_claim *claim, struct database *database, struct error *error)
{
    struct snapshot *snapshot = &claim->snapshot;
    const struct past_call *unknown = history_find_unknown(&snapshot->history);
    if (snapshot->row.cancelled)
        return snapshot_abort(snapshot, database, error);
    if (snapshot->state == STORED_PENDING && still_waits(claim))
        return true;
    if (unknown)
        return snapshot_end_as_unknown(snapshot, database, unknown, error);
    if (snapshot->history.is_full)
        return snapshot_end(snapshot, database, RUN_ERROR, "JournalFull",
                            "The run was interrupted, and had read too much to be replayed.",
                            error);
    claim->verdict = VERDICT_CONTINUE;
    snapshot->row.fence = claim->fence;
    snprintf(snapshot->row.status, sizeof snapshot->row.status, ROW_RUNNING);
    return rows_update(database, &snapshot->row, error);
}

/* Stores only the clients' results: each tells of a call that has been made, whatever follows. */
static bool hold_back_decisions(struct run_claim *claim, struct database *database,
                                struct error *error)
{
    struct span staged = answer_store_staged(&claim->snapshot);
    for (struct entry answer; entry_take(&staged, &answer);)
        if (wait_kind_of(&answer) == FOR_CLIENT &&
            !answer_store_add(database, claim->key.id, &answer, error))
            return false;
    return true;
}

static bool has_decision(struct span answers)
{
    for (struct entry answer; entry_take(&answers, &answer);)
        if (wait_kind_of(&answer) == FOR_APPROVAL)
            return true;
    return false;
}

bool claim_resume(void *data, struct database *database, struct error *error)
{
    struct run_claim *claim = data;
    struct snapshot *snapshot = &claim->snapshot;
    if (!snapshot_find(snapshot, database, &claim->key, true, error))
        return false;
    /* The run has our fence already if an earlier try of this job was committed. */
    bool is_theirs = snapshot->state == STORED_RUNNING && snapshot->row.fence != claim->fence;
    claim->verdict = is_theirs ? VERDICT_WAIT : VERDICT_REPORT;
    if (is_theirs && !claim->answers.size)
        return true;
    if (!snapshot_load(snapshot, database, error) ||
        !answer_store_stage(snapshot, database, buf_span(&claim->answers), error) ||
        (!is_theirs && snapshot->state != STORED_ENDED && !take_run(claim, database, error)))
        return false;
    claim->has_unstored_decision =
        claim->verdict == VERDICT_CONTINUE && has_decision(answer_store_staged(snapshot));
    /* A second commit then follows before anything is sent or reported, and flushes both. */
    claim->job.may_flush_later = claim->has_unstored_decision;
    return claim->has_unstored_decision ? hold_back_decisions(claim, database, error)
                                        : answer_store_write(snapshot, database, error);
}

bool claim_store_decisions(void *data, struct database *database, struct error *error)
{
    struct run_claim *claim = data;
    struct snapshot *snapshot = &claim->snapshot;
    claim->has_unstored_decision = false;
    if (!snapshot_find(snapshot, database, &claim->key, true, error))
        return false;
    if (snapshot->row.fence != claim->fence)
        return error_as(error, ERROR_CONFLICT, "run %s was taken over or cancelled meanwhile",
                        claim->key.id);
    snapshot->state = STORED_RUNNING; /* even if the lease has run out, since nobody has taken it */
    return snapshot_load_answers(snapshot, database, error) &&
           answer_store_stage(snapshot, database, buf_span(&claim->answers), error) &&
           answer_store_write(snapshot, database, error);
}
