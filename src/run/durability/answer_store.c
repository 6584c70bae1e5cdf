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

static bool check_answers(const struct history *history, struct span answers, struct error *error)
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
    }
    return true;
}

/* A run that has a holder is stopped by that holder, which soon reads the answer. */
static bool stop_if_told(struct snapshot *snapshot, struct database *database, struct error *error)
{
    const struct history *history = &snapshot->history;
    for (size_t i = 0; i < history->call_count && snapshot->state != STORED_RUNNING; i++) {
        const struct past_call *call = &history->calls[i];
        if (!(call->answers[FOR_APPROVAL].flags & ENTRY_STOPS))
            continue;
        AUTO_BUF struct buf message = {0};
        answer_store_describe_stop(&message, call->fn, &call->answers[FOR_APPROVAL]);
        return snapshot_end(snapshot, database, RUN_ABORTED, "ApprovalRejected", buf_text(&message),
                            error);
    }
    return true;
}

/* Completes an answer with what only the store knows. False if its call has an answer already. */
static bool complete_if_new(const struct snapshot *snapshot, struct entry *answer)
{
    const struct past_call *call = history_find(&snapshot->history, answer->call);
    if (wait_kind_of(answer) == FOR_CLIENT && answer->ms == 0)
        answer->ms = (double)snapshot->row.idle_ms;
    if (answer->number == SCOPE_ALWAYS)
        answer->value.json = call->question;
    return !call->answers[wait_kind_of(answer)].kind;
}

bool answer_store_stage(struct snapshot *snapshot, struct database *database, struct span answers,
                        struct error *error)
{
    struct history *history = &snapshot->history;
    if (!check_answers(history, answers, error))
        return false;
    struct entry answer;
    for (struct span rest = answers; snapshot->state != STORED_ENDED && entry_take(&rest, &answer);)
        if (complete_if_new(snapshot, &answer))
            entry_append(&history->answers, &answer);
    if (!history_parse_answers(history, error))
        return false;
    /* The answers agreed with the store, so any conflict now is among themselves. */
    if (!check_answers(history, answers, error))
        return error_as(error, ERROR_INVALID, "one call was given two different answers");
    return !answer_store_staged(snapshot).size || stop_if_told(snapshot, database, error);
}

struct span answer_store_staged(const struct snapshot *snapshot)
{
    return span_after(buf_span(&snapshot->history.answers), snapshot->stored_answers_size);
}

bool answer_store_write(struct snapshot *snapshot, struct database *database, struct error *error)
{
    struct span staged = answer_store_staged(snapshot);
    if (!staged.size)
        return true;
    for (struct entry answer; entry_take(&staged, &answer);)
        if (!answer_store_add(database, snapshot->row.id, &answer, error))
            return false;
    /* Read back, they are in the order of their calls, which is the order in which those go on. */
    return snapshot_load_answers(snapshot, database, error);
}
