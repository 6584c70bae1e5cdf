#include "run/journal/snapshot.h"

#include <stdio.h>

#include "base/scan.h"
#include "base/utf8.h"

#define SHOWN_ID_SIZE 40

static bool no_such_run(const char *id, struct error *error)
{
    AUTO_BUF struct buf shown = {0};
    utf8_append_visible(&shown, utf8_prefix(span_of(id), SHOWN_ID_SIZE));
    return error_as(
        error, ERROR_MISSING,
        "there is no stored run \"%s\": it may have expired, or have had nothing to keep",
        buf_text(&shown));
}

bool run_key_init(struct run_key *key, struct stored_scope scope, const char *id,
                  struct error *error)
{
    size_t size = strlen(id);
    if (size != RUN_ID_SIZE - 1 || strspn(id, "0123456789abcdef") != size)
        return no_such_run(id, error);
    memcpy(key->id, id, RUN_ID_SIZE);
    key->tenant = scope.every_tenant ? NULL : strdup(scope.tenant ? scope.tenant : "");
    return scope.every_tenant || key->tenant || error_no_memory(error);
}

void run_key_free(struct run_key *key)
{
    free(key->tenant);
    key->tenant = NULL;
}

void snapshot_free(struct snapshot *snapshot)
{
    run_row_free(&snapshot->row);
    history_free(&snapshot->history);
}

bool snapshot_state_of(struct database *database, const struct run_row *row,
                       enum stored_state *state, struct error *error)
{
    bool interrupted;
    if (!rows_is_interrupted(database, row, &interrupted, error))
        return false;
    if (strcmp(row->status, ROW_RUNNING) == 0)
        *state = interrupted ? STORED_INTERRUPTED : STORED_RUNNING;
    else
        *state = strcmp(row->status, ROW_PENDING) == 0 ? STORED_PENDING : STORED_ENDED;
    return true;
}

bool snapshot_find(struct snapshot *snapshot, struct database *database, const struct run_key *key,
                   bool lock, struct error *error)
{
    struct run_row *row = &snapshot->row;
    if (!rows_find(database, key->id, lock, row, error))
        return false;
    if (!row->id[0] || (key->tenant && !span_is(buf_span(&row->tenant), key->tenant)))
        return no_such_run(key->id, error);
    return snapshot_state_of(database, row, &snapshot->state, error);
}

static bool load_answers(struct snapshot *snapshot, struct database *database, struct error *error)
{
    struct history *history = &snapshot->history;
    buf_free(&history->answers);
    return rows_read_answers(database, snapshot->row.id, &history->answers, error) &&
           history_parse(history, snapshot->row.id, error);
}

bool snapshot_load(struct snapshot *snapshot, struct database *database, struct error *error)
{
    history_free(&snapshot->history);
    return rows_read_journal(database, snapshot->row.id, &snapshot->history.journal, error) &&
           load_answers(snapshot, database, error);
}

void snapshot_encode_answer(struct buf *entries, const struct answer *answer)
{
    static const unsigned flags[] = {
        [ANSWER_APPROVE] = ENTRY_APPROVED,
        [ANSWER_REJECT] = ENTRY_REJECTED,
        [ANSWER_RESULT] = ENTRY_FROM_CLIENT,
        [ANSWER_ERROR] = ENTRY_FROM_CLIENT | ENTRY_IS_ERROR,
    };
    struct entry entry = {ENTRY_ANSWER, flags[answer->kind], .call = answer->seq};
    AUTO_BUF struct buf json = {0};
    if (entry.flags & ENTRY_FROM_CLIENT) {
        scan_compact(answer->value.json, &json);
        entry.value = answer->value;
        entry.value.json = buf_span(&json);
    }
    entry_append(entries, &entry);
    entries->failed |= json.failed;
}

bool snapshot_encode_answers(struct buf *entries, const struct answers *answers,
                             struct error *error)
{
    for (size_t i = 0; answers && i < answers->count; i++)
        snapshot_encode_answer(entries, &answers->items[i]);
    return !entries->failed || error_no_memory(error);
}

bool snapshot_add_answer(struct database *database, const char *id, const struct entry *answer,
                         struct error *error)
{
    AUTO_BUF struct buf bytes = {0};
    entry_append(&bytes, answer);
    const char *kind = wait_kind_of(answer) == FOR_CLIENT ? "call" : "approval";
    return bytes.failed
               ? error_no_memory(error)
               : rows_add_answer(database, id, answer->call, kind, buf_span(&bytes), error);
}

static bool is_same_answer(const struct entry *a, const struct entry *b)
{
    return a->flags == b->flags && span_equals(a->value.json, b->value.json) &&
           span_equals(a->value.bytes, b->value.bytes);
}

static bool check_agreement(const struct past_call *call, const struct entry *answer,
                            struct error *error)
{
    if (wait_kind_of(answer) == FOR_CLIENT) {
        const struct entry *first = &call->answers[FOR_CLIENT];
        return !first->kind || is_same_answer(first, answer) ||
               error_as(error, ERROR_CONFLICT, "call %u (%s) already has another result",
                        answer->call, call->fn);
    }
    bool approves = answer->flags & ENTRY_APPROVED;
    return call->record.decision != (approves ? DECISION_REJECTED : DECISION_APPROVED) ||
           error_as(error, ERROR_CONFLICT, "call %u (%s) was already %s", answer->call, call->fn,
                    approves ? "rejected" : "approved");
}

/* Sets `*is_new` if any of them is not yet stored. */
static bool check_answers(const struct history *history, struct span answers, bool *is_new,
                          struct error *error)
{
    for (struct entry answer; entry_take(&answers, &answer);) {
        int kind = wait_kind_of(&answer);
        const struct past_call *call = history_find(history, answer.call);
        if (!call || !call->waited[kind])
            return error_as(error, ERROR_INVALID, "call %u of run %s does not wait for %s",
                            answer.call, history->result.id,
                            kind == FOR_CLIENT ? "a result" : "approval");
        if (!check_agreement(call, &answer, error))
            return false;
        *is_new |= !call->answers[kind].kind;
    }
    return true;
}

bool snapshot_answer(struct snapshot *snapshot, struct database *database, struct span answers,
                     struct error *error)
{
    bool is_new = false;
    if (!check_answers(&snapshot->history, answers, &is_new, error))
        return false;
    if (!is_new || snapshot->state == STORED_ENDED)
        return true;
    struct entry answer;
    for (struct span rest = answers; entry_take(&rest, &answer);)
        if (!snapshot_add_answer(database, snapshot->row.id, &answer, error))
            return false;
    if (!load_answers(snapshot, database, error))
        return false;
    /* They agreed with the store, so any conflict now is among themselves. */
    return check_answers(&snapshot->history, answers, &is_new, error) ||
           error_as(error, ERROR_INVALID, "one call was given two different answers");
}

bool snapshot_end(struct snapshot *snapshot, struct database *database, enum run_status status,
                  const char *name, const char *message, int64_t retention_ms, struct error *error)
{
    struct history *history = &snapshot->history;
    struct run_result *result = &history->result;
    result->status = status;
    buf_append_text(&result->error.name, name);
    buf_append_text(&result->error.message, message);
    size_t old_size = history->journal.size;
    history_append_end(&history->journal, result);

    struct run_row *row = &snapshot->row;
    snprintf(row->status, sizeof row->status, "%s", run_status_name(status));
    row->fence = 0;
    snapshot->state = STORED_ENDED;
    return history_parse(history, row->id, error) &&
           rows_add_to_journal(database, row, span_after(buf_span(&history->journal), old_size),
                               error) &&
           rows_update(database, row, retention_ms, error);
}

bool snapshot_abort(struct snapshot *snapshot, struct database *database, int64_t retention_ms,
                    struct error *error)
{
    return snapshot_end(snapshot, database, RUN_ABORTED, "AbortError", "The run was cancelled",
                        retention_ms, error);
}
