#include "run/answers.h"

#include "base/fields.h"
#include "base/utf8.h"

#define SHOWN_ID_SIZE 64

void answers_free(struct answers *answers)
{
    free(answers->items);
    *answers = (struct answers){0};
}

bool answers_add(struct answers *answers, struct answer answer, struct error *error)
{
    if (answers->count == answers->capacity) {
        size_t capacity = answers->capacity ? answers->capacity * 2 : 8;
        struct answer *items = reallocarray(answers->items, capacity, sizeof *items);
        if (!items)
            return error_no_memory(error);
        answers->items = items;
        answers->capacity = capacity;
    }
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

static bool read_decisions(struct answers *answers, const char *run_id, struct span json,
                           enum answer_kind kind, struct error *error)
{
    const char *key = kind == ANSWER_APPROVE ? "approve" : "reject";
    struct span ids = scan_member(json, key), id;
    if (!scan_is_unset(ids) && scan_kind(ids) != SCAN_ARRAY)
        return error_as(error, ERROR_INVALID, "%s must be an array of call ids", key);
    for (struct scan_cursor cursor = scan_enter(ids); scan_next_item(&cursor, &id);) {
        struct answer answer = {.kind = kind};
        if (!answers_read_call_id(id, run_id, &answer.seq, error) ||
            !answers_add(answers, answer, error))
            return false;
    }
    return true;
}

/* An item of `results`. */
struct result {
    struct span call_id, value, error, ms;
    bool tagged;
};

static const struct field result_fields[] = {
    {"callId", FIELD_JSON, offsetof(struct result, call_id), .required = true},
    {"value", FIELD_JSON, offsetof(struct result, value)},
    {"tagged", FIELD_BOOLEAN, offsetof(struct result, tagged)},
    {"error", FIELD_JSON, offsetof(struct result, error)},
    {"ms", FIELD_JSON, offsetof(struct result, ms)},
    {0},
};

static bool read_result(struct answers *answers, const char *run_id, struct span item,
                        struct error *error)
{
    /* fields_read passes over a null, which as a value is not the same as none. */
    struct result result = {.value = scan_member(item, "value")};
    if (!fields_read(item, result_fields, &result, error))
        return error_wrap(error, "an item of results");
    struct answer answer = {.kind = ANSWER_RESULT,
                            .value = {result.value, .tagged = result.tagged}};
    if (result.ms.data &&
        !(scan_number(result.ms, &answer.ms) && answer.ms >= 0 && answer.ms <= INT32_MAX))
        return error_as(error, ERROR_INVALID, "a result's ms must be a number from 0 to %d",
                        INT32_MAX);
    if (result.error.data) {
        if (scan_kind(scan_member(result.error, "message")) != SCAN_STRING)
            return error_as(error, ERROR_INVALID,
                            "a result's error must be an object with a message");
        answer.kind = ANSWER_ERROR;
        answer.value = (struct value){result.error};
    }
    return answers_read_call_id(result.call_id, run_id, &answer.seq, error) &&
           answers_add(answers, answer, error);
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
        if (!answers_read_call_id(id, run_id, &answer.seq, error) ||
            !answers_add(answers, answer, error))
            return false;
    }
    return true;
}

bool answers_read(struct answers *answers, const char *run_id, struct span json,
                  struct error *error)
{
    return read_decisions(answers, run_id, json, ANSWER_APPROVE, error) &&
           read_decisions(answers, run_id, json, ANSWER_REJECT, error) &&
           read_results(answers, run_id, scan_member(json, "results"), error);
}
