/* The strict half of the scanner: RFC 8259, a depth limit, and optionally unique keys. */
#include <ctype.h>

#include "base/scan.h"
#include "base/utf8.h"

struct validator {
    const char *at, *end;
    unsigned rules;
    unsigned depth;
    const char *problem;
    struct buf key_texts; /* the decoded keys of every open object */
    struct buf keys;      /* a `struct key_range` for each of them */
};

struct key_range {
    size_t offset, size;
};

static bool check_value(struct validator *validator);

static bool refuse(struct validator *validator, const char *problem)
{
    validator->problem = problem;
    return false;
}

static bool take(struct validator *validator, char byte)
{
    if (validator->at == validator->end || *validator->at != byte)
        return false;
    validator->at++;
    return true;
}

/* Most JSON is compact, so this tests for a space before it pays for a call. */
static inline void skip_space(struct validator *validator)
{
    if (validator->at < validator->end && *validator->at <= ' ')
        validator->at = scan_skip_space(validator->at, validator->end);
}

static inline bool take_after_space(struct validator *validator, char byte)
{
    skip_space(validator);
    return take(validator, byte);
}

static bool take_word(struct validator *validator, struct span word)
{
    if (!span_starts_with(span_between(validator->at, validator->end), word))
        return refuse(validator, "expected a value");
    validator->at += word.size;
    return true;
}

static bool take_digits(struct validator *validator)
{
    const char *start = validator->at, *at = start;
    while (at < validator->end && *at >= '0' && *at <= '9')
        at++;
    validator->at = at;
    return at > start;
}

static bool check_number(struct validator *validator)
{
    take(validator, '-');
    if (!take(validator, '0') && !take_digits(validator))
        return refuse(validator, "expected a value");
    if (take(validator, '.') && !take_digits(validator))
        return refuse(validator, "expected a digit");
    if (!take(validator, 'e') && !take(validator, 'E'))
        return true;
    if (!take(validator, '+'))
        take(validator, '-');
    return take_digits(validator) || refuse(validator, "expected a digit");
}

/* The size of the escape that starts `rest`, or 0 if it is malformed. */
static size_t escape_size(struct span rest)
{
    if (rest.size >= 2 && rest.data[1] && strchr("\"\\/bfnrt", rest.data[1]))
        return 2;
    if (rest.size < 6 || rest.data[1] != 'u')
        return 0;
    for (size_t i = 2; i < 6; i++)
        if (!isxdigit((unsigned char)rest.data[i]))
            return 0;
    return 6;
}

static size_t character_size(struct span rest, unsigned rules)
{
    uint32_t code_point;
    if (rules & SCAN_ANY_BYTES)
        return 1;
    size_t size = utf8_decode(rest, &code_point);
    return size && !utf8_is_surrogate(code_point) ? size : 0;
}

/* Checks from just after the opening quote. */
static bool check_string(struct validator *validator)
{
    for (;;) {
        const char *at = validator->at = scan_skip_plain(validator->at, validator->end);
        if (at == validator->end)
            return refuse(validator, "a string is not closed");
        if (take(validator, '"'))
            return true;
        if ((unsigned char)*at < ' ')
            return refuse(validator, "a string holds a control character");
        struct span rest = span_between(at, validator->end);
        size_t size = *at == '\\' ? escape_size(rest) : character_size(rest, validator->rules);
        if (size == 0)
            return refuse(validator, *at == '\\' ? "malformed escape" : "malformed UTF-8");
        validator->at += size;
    }
}

static void remember_key(struct validator *validator, struct span quoted)
{
    struct key_range key = {.offset = validator->key_texts.size};
    scan_string(quoted, &validator->key_texts);
    key.size = validator->key_texts.size - key.offset;
    buf_append_bytes(&validator->keys, &key, sizeof key);
}

static int compare_keys(const void *left, const void *right, void *texts)
{
    const struct key_range *a = left, *b = right;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return memcmp((char *)texts + a->offset, (char *)texts + b->offset, a->size);
}

/* Checks, then forgets, the keys from byte `first` of `keys` on. Sorting resists chosen keys. */
static bool check_keys_differ(struct validator *validator, size_t first)
{
    if (validator->keys.failed || validator->key_texts.failed)
        return refuse(validator, "out of memory");
    struct key_range *keys = (struct key_range *)(void *)(validator->keys.data + first);
    size_t count = (validator->keys.size - first) / sizeof *keys;
    size_t texts_start = keys[0].offset;
    qsort_r(keys, count, sizeof *keys, compare_keys, validator->key_texts.data);
    for (size_t i = 1; i < count; i++)
        if (compare_keys(&keys[i - 1], &keys[i], validator->key_texts.data) == 0)
            return refuse(validator, "an object repeats a key");
    buf_truncate(&validator->keys, first);
    buf_truncate(&validator->key_texts, texts_start);
    return true;
}

static bool check_member(struct validator *validator)
{
    if (!take_after_space(validator, '"'))
        return refuse(validator, "expected a key");
    const char *quote = validator->at - 1;
    if (!check_string(validator))
        return false;
    if (validator->rules & SCAN_UNIQUE_KEYS)
        remember_key(validator, span_between(quote, validator->at));
    if (!take_after_space(validator, ':'))
        return refuse(validator, "expected ':'");
    return check_value(validator);
}

static bool check_container(struct validator *validator, char closer)
{
    if (take_after_space(validator, closer))
        return true;
    if (++validator->depth > SCAN_MAX_DEPTH)
        return refuse(validator, "nested too deeply");
    bool is_object = closer == '}';
    size_t first_key = validator->keys.size;
    do {
        if (!(is_object ? check_member(validator) : check_value(validator)))
            return false;
    } while (take_after_space(validator, ','));
    if (!take(validator, closer))
        return refuse(validator, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
    validator->depth--;
    return !is_object || !(validator->rules & SCAN_UNIQUE_KEYS) ||
           check_keys_differ(validator, first_key);
}

static bool check_value(struct validator *validator)
{
    skip_space(validator);
    if (validator->at == validator->end)
        return refuse(validator, "expected a value");
    switch (*validator->at) {
    case '"':
        validator->at++;
        return check_string(validator);
    case '{':
        validator->at++;
        return check_container(validator, '}');
    case '[':
        validator->at++;
        return check_container(validator, ']');
    case 't':
        return take_word(validator, SPAN("true"));
    case 'f':
        return take_word(validator, SPAN("false"));
    case 'n':
        return take_word(validator, SPAN("null"));
    default:
        return check_number(validator);
    }
}

const char *scan_find_fault(struct span json, unsigned rules, size_t *offset)
{
    *offset = 0;
    if (json.size == 0)
        return "it is empty";
    struct validator validator = {.at = json.data, .end = json.data + json.size, .rules = rules};
    if (check_value(&validator)) {
        validator.at = scan_skip_space(validator.at, validator.end);
        if (validator.at != validator.end)
            refuse(&validator, "more follows the value");
    }
    buf_free(&validator.keys);
    buf_free(&validator.key_texts);
    *offset = (size_t)(validator.at - json.data);
    return validator.problem;
}

bool scan_validate(struct span json, unsigned rules, struct error *error)
{
    if (json.size == 0)
        return error_as(error, ERROR_INVALID, "invalid JSON: it is empty");
    size_t offset;
    const char *fault = scan_find_fault(json, rules, &offset);
    return !fault || error_as(error, ERROR_INVALID, "invalid JSON at byte %zu: %s", offset, fault);
}
