#include "run/durability/answer_store.h"

#include "base/scan.h"
#include "run/grants.h"

void answer_store_encode(struct buf *entries, const struct answer *answer)
{
    static const unsigned flags[] = {
        [ANSWER_APPROVE] = ENTRY_APPROVED,
        [ANSWER_REJECT] = ENTRY_REJECTED,
        [ANSWER_INVALID] = ENTRY_REJECTED | ENTRY_IS_ERROR,
        [ANSWER_RESULT] = ENTRY_FROM_CLIENT,
        [ANSWER_ERROR] = ENTRY_FROM_CLIENT | ENTRY_IS_ERROR,
    };
    struct entry entry = {
        .kind = ENTRY_ANSWER,
        .flags = flags[answer->kind] | (answer->stops ? ENTRY_STOPS : 0),
        .call = answer->seq,
        .number = answer->scope,
        .ms = answer->ms,
        .name = answer->reason,
        .value = answer->value,
    };
    AUTO_BUF struct buf json = {0};
    scan_compact(answer->value.json, &json);
    entry.value.json = buf_span(&json);
    entry_append(entries, &entry);
    entries->failed |= json.failed;
}

void answer_store_describe_stop(struct buf *message, const char *fn, const struct entry *rejection)
{
    buf_printf(message, "A person rejected %s, and stopped the run%s%.*s", fn,
               rejection->name.size ? ": " : "", SPAN_ARGS(rejection->name));
}

bool answer_store_encode_all(struct buf *entries, const struct answers *answers,
                             struct error *error)
{
    for (size_t i = 0; answers && i < answers->count; i++)
        answer_store_encode(entries, &answers->items[i]);
    return !entries->failed || error_no_memory(error);
}

bool answer_store_add(struct database *database, const char *id, const struct entry *answer,
                      struct error *error)
{
    AUTO_BUF struct buf bytes = {0};
    entry_append(&bytes, answer);
    const char *kind = wait_kind_of(answer) == FOR_CLIENT ? "call" : "approval";
    bool is_first = false;
    if (bytes.failed)
        return error_no_memory(error);
    if (!rows_add_answer(database, id, answer->call, kind, buf_span(&bytes), &is_first, error))
        return false;
    return !is_first || answer->number != SCOPE_ALWAYS ||
           grant_store(database, id, answer->value.json, error);
}

bool answer_store_withdraw(struct database *database, const char *id, const struct entry *decision,
                           struct error *error)
{
    struct statement remove = {
        "DELETE FROM hutch_answers WHERE run_id = $1 AND seq = $2 AND kind = 'approval'",
        {SQL_TEXT(id), SQL_INTEGER(decision->call)}};
    return database_run(database, &remove, error) &&
           (decision->number != SCOPE_ALWAYS ||
            grant_withdraw(database, decision->value.json, error));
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

/* A run that has a holder is stopped by that holder, which soon reads the answer. */
static bool stop_if_told(struct snapshot *snapshot, struct database *database, int64_t retention_ms,
                         struct error *error)
{
    const struct history *history = &snapshot->history;
    for (size_t i = 0; i < history->call_count && snapshot->state != STORED_RUNNING; i++) {
        const struct past_call *call = &history->calls[i];
        if (!(call->answers[FOR_APPROVAL].flags & ENTRY_STOPS))
            continue;
        AUTO_BUF struct buf message = {0};
        answer_store_describe_stop(&message, call->fn, &call->answers[FOR_APPROVAL]);
        return snapshot_end(snapshot, database, RUN_ABORTED, "ApprovalRejected", buf_text(&message),
                            retention_ms, error);
    }
    return true;
}

bool answer_store_accept(struct snapshot *snapshot, struct database *database, struct span answers,
                         int64_t retention_ms, struct buf *new_decisions, struct error *error)
{
    bool is_new = false;
    if (!check_answers(&snapshot->history, answers, &is_new, error))
        return false;
    if (!is_new || snapshot->state == STORED_ENDED)
        return true;
    struct entry answer;
    for (struct span rest = answers; entry_take(&rest, &answer);) {
        if (wait_kind_of(&answer) == FOR_CLIENT && answer.ms == 0)
            answer.ms = (double)snapshot->row.idle_ms;
        const struct past_call *call = history_find(&snapshot->history, answer.call);
        if (answer.number == SCOPE_ALWAYS)
            answer.value.json = call->question;
        if (new_decisions && wait_kind_of(&answer) == FOR_APPROVAL &&
            !call->answers[FOR_APPROVAL].kind)
            entry_append(new_decisions, &answer);
        if (!answer_store_add(database, snapshot->row.id, &answer, error))
            return false;
    }
    if (!snapshot_load_answers(snapshot, database, error))
        return false;
    /* They agreed with the store, so any conflict now is among themselves. */
    if (!check_answers(&snapshot->history, answers, &is_new, error))
        return error_as(error, ERROR_INVALID, "one call was given two different answers");
    return stop_if_told(snapshot, database, retention_ms, error);
}
