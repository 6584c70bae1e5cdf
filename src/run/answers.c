#include "run/answers.h"

#include "base/array.h"
#include "base/members.h"
#include "base/utf8.h"

#define SHOWN_ID_SIZE 64

const char *const approval_mode_names[] = {"deny", "all", "pause", "later", NULL};
const char *const approval_scope_names[] = {"call", "run", "connection", "always", NULL};

bool approval_mode_read(struct span json, enum approval_mode *mode)
{
    for (enum approval_mode each = 0; approval_mode_names[each]; each++) {
        if (scan_is(json, approval_mode_names[each])) {
            *mode = each;
            return true;
        }
    }
    return false;
}

void answers_free(struct answers *answers)
{
    buf_free(&answers->reason);
    free(answers->items);
    *answers = (struct answers){0};
}

bool answers_add(struct answers *answers, struct answer answer, struct error *error)
{
    if (answer.reason.size > MAX_REASON_BYTES)
        return error_as(error, ERROR_INVALID, "a reason may have %d bytes at most",
                        MAX_REASON_BYTES);
    if (!array_reserve(&answers->items, &answers->capacity, answers->count + 1, sizeof answer))
        return error_no_memory(error);
    answers->items[answers->count++] = answer;
    return true;
}

bool answers_decide(const struct answers *answers)
{
    for (size_t i = 0; i < answers->count; i++)
        if (answers->items[i].kind == ANSWER_APPROVE || answers->items[i].kind == ANSWER_REJECT)
            return true;
    return false;
}

bool answers_read_call_id(struct span json, const char *run_id, uint32_t *seq, struct error *error)
{
    AUTO_FREE char *given = scan_text(json);
    const char *dash = given ? strrchr(given, '-') : NULL;
    char expected[CALL_ID_SIZE];
    *seq = dash ? (uint32_t)strtoul(dash + 1, NULL, 10) : 0;
    call_id_format(expected, run_id, *seq);
    if (*seq && strcmp(given, expected) == 0)
        return true;
    struct span shown = utf8_prefix(json, SHOWN_ID_SIZE);
    return error_as(error, ERROR_INVALID, "%.*s is not the callId of a call of run %s",
                    SPAN_ARGS(shown), run_id);
}

/* Adds the answer for the call whose id is that JSON. */
static bool add_for(struct answers *answers, const char *run_id, struct span id,
                    struct answer answer, struct error *error)
{
    return answers_read_call_id(id, run_id, &answer.seq, error) &&
           answers_add(answers, answer, error);
}

static bool read_decisions(struct answers *answers, const char *run_id, struct span ids,
                           struct answer answer, struct error *error)
{
    struct span id;
    for (struct scan_cursor cursor = scan_enter(ids); scan_next_item(&cursor, &id);)
        if (!add_for(answers, run_id, id, answer, error))
            return false;
    return true;
}

static bool read_invalid(struct answers *answers, const char *run_id, struct span faults,
                         struct error *error)
{
    struct span id;
    struct answer answer = {.kind = ANSWER_INVALID};
    struct span *why = &answer.value.json;
    for (struct scan_cursor cursor = scan_enter(faults); scan_next_member(&cursor, &id, why);) {
        if (scan_kind(*why) != SCAN_STRING || why->size > MAX_REASON_BYTES)
            return error_as(error, ERROR_INVALID, "invalid must hold strings of %d bytes at most",
                            MAX_REASON_BYTES);
        if (!add_for(answers, run_id, id, answer, error))
            return false;
    }
    return true;
}

static bool read_result(struct answers *answers, const char *run_id, struct span item,
                        struct error *error)
{
    struct answer answer = {.kind = ANSWER_RESULT};
    struct span id = SPAN_NONE, thrown = SPAN_NONE;
    if (!MEMBERS_READ(item, MEMBERS_STRICT, error, MEMBER("callId", &id, .required = true),
                      MEMBER("value", &answer.value.json, .keeps_null = true),
                      MEMBER("tagged", &answer.value.tagged), MEMBER("error", &thrown),
                      MEMBER("ms", &answer.ms, .max = INT32_MAX)))
        return error_wrap(error, "an item of results");
    if (thrown.data) {
        if (scan_kind(scan_member(thrown, "message")) != SCAN_STRING)
            return error_as(error, ERROR_INVALID,
                            "a result's error must be an object with a message");
        answer.kind = ANSWER_ERROR;
        answer.value = (struct value){thrown};
    }
    return add_for(answers, run_id, id, answer, error);
}

static bool read_results(struct answers *answers, const char *run_id, struct span results,
                         struct error *error)
{
    struct scan_cursor cursor = scan_enter(results);
    struct span id, item;
    if (scan_kind(results) == SCAN_ARRAY) {
        while (scan_next_item(&cursor, &item))
            if (!read_result(answers, run_id, item, error))
                return false;
        return true;
    }
    if (!scan_is_unset(results) && scan_kind(results) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "results must be an array or an object");
    while (scan_next_member(&cursor, &id, &item)) {
        struct answer answer = {.kind = ANSWER_RESULT, .value.json = item};
        if (!add_for(answers, run_id, id, answer, error))
            return false;
    }
    return true;
}

bool answers_read(struct answers *answers, const char *run_id, struct span json,
                  struct error *error)
{
    struct answer approval = {.kind = ANSWER_APPROVE}, rejection = {.kind = ANSWER_REJECT};
    struct span approved = SPAN_NONE, rejected = SPAN_NONE, invalid = SPAN_NONE,
                results = SPAN_NONE;
    if (!MEMBERS_READ(
            json, MEMBERS_LENIENT, error, MEMBER("approve", &approved, .kind = SCAN_ARRAY),
            MEMBER("scope", &approval.scope, .names = approval_scope_names),
            MEMBER("reject", &rejected, .kind = SCAN_ARRAY), MEMBER("reason", &answers->reason),
            MEMBER("stop", &rejection.stops), MEMBER("invalid", &invalid, .kind = SCAN_OBJECT),
            MEMBER("results", &results)))
        return false;
    rejection.reason = buf_span(&answers->reason);
    size_t count = answers->count;
    /* Rejections go first, or an approval's scope could cover the calls that they name. */
    if (!read_decisions(answers, run_id, rejected, rejection, error))
        return false;
    if (rejection.stops && answers->count == count)
        return error_as(error, ERROR_INVALID, "stop needs a call in reject");
    return read_invalid(answers, run_id, invalid, error) &&
           read_decisions(answers, run_id, approved, approval, error) &&
           read_results(answers, run_id, results, error);
}
