#include "base/members.h"

#include <inttypes.h>
#include <limits.h>

#include "base/nearest.h"
#include "base/utf8.h"

#define MAX_ROWS 64
#define SHOWN_KEY_SIZE 80

enum read_outcome {
    VALUE_STORED,
    VALUE_MISMATCH,
    VALUE_NO_MEMORY
};

static void *variable_of(const struct member *row, void *record)
{
    return row->variable ? row->variable : (char *)record + row->offset;
}

static int64_t max_of(const struct member *row)
{
    return row->max ? row->max : row->type == MEMBER_TYPE_INT ? INT_MAX : MEMBER_MAX;
}

static void free_variable(enum member_type type, void *variable)
{
    if (type == MEMBER_TYPE_TEXT)
        free(take_pointer(variable));
    else if (type == MEMBER_TYPE_BUF)
        buf_free(variable);
    else if (type == MEMBER_TYPE_TEXTS)
        texts_free(variable);
    else if (type == MEMBER_TYPE_TEXT_ARRAY)
        texts_free_array(take_pointer(variable));
}

void members_free(const struct member *rows, void *record)
{
    for (const struct member *row = rows; row->key; row++) {
        if (row->rows)
            members_free(row->rows, record);
        else
            free_variable(row->type, variable_of(row, record));
    }
}

static bool parse_double(const struct member *row, struct span value, double *number)
{
    return scan_number(value, number) && *number >= (double)row->min &&
           *number <= (double)max_of(row);
}

/* The integer that a name, a boolean or a number stands for. */
static bool parse_integer(const struct member *row, struct span value, int64_t *integer)
{
    if (row->names) {
        for (*integer = 0; row->names[*integer]; ++*integer)
            if (scan_is(value, row->names[*integer]))
                return true;
        return false;
    }
    if (row->type == MEMBER_TYPE_BOOL) {
        *integer = scan_is_true(value);
        return scan_kind(value) == SCAN_BOOLEAN;
    }
    if (scan_integer(value, integer))
        return *integer >= row->min && *integer <= max_of(row);

    /* Such as 1e3 or 2.0. The second bound keeps the conversion defined. */
    double number;
    if (!parse_double(row, value, &number) || number >= 0x1p63)
        return false;
    *integer = (int64_t)number;
    return row->truncates || (double)*integer == number;
}

static enum read_outcome read_number(const struct member *row, struct span value, void *variable)
{
    int64_t integer;
    double number;
    if (row->type == MEMBER_TYPE_DOUBLE) {
        if (!parse_double(row, value, &number))
            return VALUE_MISMATCH;
        *(double *)variable = number;
    } else if (!parse_integer(row, value, &integer)) {
        return VALUE_MISMATCH;
    } else if (row->type == MEMBER_TYPE_BOOL) {
        *(bool *)variable = integer;
    } else if (row->type == MEMBER_TYPE_INT) {
        *(int *)variable = (int)integer;
    } else {
        *(int64_t *)variable = integer;
    }
    return VALUE_STORED;
}

static enum read_outcome parse_string(const struct member *row, struct span value, struct buf *text)
{
    if (row->as_json)
        buf_append(text, value);
    else if (!scan_string(value, text))
        return VALUE_MISMATCH;
    if (text->failed)
        return VALUE_NO_MEMORY;
    bool has_nul = row->type != MEMBER_TYPE_BUF && strlen(buf_text(text)) != text->size;
    return has_nul || (row->not_empty && !text->size) ? VALUE_MISMATCH : VALUE_STORED;
}

static enum read_outcome read_string(const struct member *row, struct span value, void *variable)
{
    struct buf text = {0};
    enum read_outcome outcome = parse_string(row, value, &text);
    /* So that a caller of members_pick, which reports nothing, does not take it for absent. */
    if (outcome == VALUE_NO_MEMORY && row->type == MEMBER_TYPE_BUF)
        ((struct buf *)variable)->failed = true;
    if (outcome != VALUE_STORED) {
        buf_free(&text);
        return outcome;
    }
    free_variable(row->type, variable);
    if (row->type == MEMBER_TYPE_TEXT)
        return (*(char **)variable = buf_take(&text)) ? VALUE_STORED : VALUE_NO_MEMORY;
    *(struct buf *)variable = text;
    return VALUE_STORED;
}

static enum read_outcome read_list(const struct member *row, struct span value, void *variable)
{
    if (scan_kind(value) != (row->pairs ? SCAN_OBJECT : SCAN_ARRAY))
        return VALUE_MISMATCH;
    AUTO_TEXTS struct texts list = {0};
    struct span item;
    /* In an object, the scanner gives keys and values in turn. */
    for (struct scan_cursor cursor = scan_enter(value); scan_next_item(&cursor, &item);) {
        AUTO_BUF struct buf text = {0};
        enum read_outcome outcome = parse_string(row, item, &text);
        if (outcome != VALUE_STORED)
            return outcome;
        texts_take(&list, buf_take(&text));
    }
    if (list.failed)
        return VALUE_NO_MEMORY;
    if (row->pairs && list.count % 2)
        return VALUE_MISMATCH;
    free_variable(row->type, variable);
    if (row->type == MEMBER_TYPE_TEXT_ARRAY)
        return (*(char ***)variable = texts_release(&list)) ? VALUE_STORED : VALUE_NO_MEMORY;
    *(struct texts *)variable = list;
    list = (struct texts){0};
    return VALUE_STORED;
}

static enum read_outcome read_value(const struct member *row, struct span value, void *variable)
{
    switch (row->type) {
    case MEMBER_TYPE_TEXT:
    case MEMBER_TYPE_BUF:
        return read_string(row, value, variable);
    case MEMBER_TYPE_TEXTS:
    case MEMBER_TYPE_TEXT_ARRAY:
        return read_list(row, value, variable);
    case MEMBER_TYPE_SPAN:
        if (row->kind && scan_kind(value) != row->kind)
            return VALUE_MISMATCH;
        *(struct span *)variable = value;
        return VALUE_STORED;
    default:
        return read_number(row, value, variable);
    }
}

static void describe_number(struct buf *out, const struct member *row)
{
    bool is_whole = row->type != MEMBER_TYPE_DOUBLE && !row->truncates;
    buf_append_text(out, is_whole ? "a whole number" : "a number");
    if (!row->min && max_of(row) == MEMBER_MAX)
        buf_append_text(out, " that is not negative");
    else
        buf_printf(out, " from %" PRId64 " to %" PRId64, row->min, max_of(row));
}

static void describe_names(struct buf *out, const char *const *names)
{
    for (const char *const *name = names; *name; name++)
        buf_printf(out, "%s\"%s\"", name == names ? "" : name[1] ? ", " : " or ", *name);
}

/* Appends what the row accepts, to follow "must be". */
static void describe(struct buf *out, const struct member *row)
{
    static const char *const kinds[] = {
        [SCAN_ABSENT] = "a value",   [SCAN_NULL] = "null",       [SCAN_BOOLEAN] = "true or false",
        [SCAN_NUMBER] = "a number",  [SCAN_STRING] = "a string", [SCAN_ARRAY] = "an array",
        [SCAN_OBJECT] = "an object",
    };
    enum member_type type = row->type;
    const char *without = type == MEMBER_TYPE_BUF ? "" : " without NUL";
    if (row->names)
        describe_names(out, row->names);
    else if (type == MEMBER_TYPE_SPAN || type == MEMBER_TYPE_BOOL)
        buf_append_text(out, kinds[type == MEMBER_TYPE_BOOL ? SCAN_BOOLEAN : row->kind]);
    else if (type == MEMBER_TYPE_TEXT || type == MEMBER_TYPE_BUF)
        buf_printf(out, "a string%s", row->not_empty ? " that is not empty" : without);
    else if (type == MEMBER_TYPE_TEXTS || type == MEMBER_TYPE_TEXT_ARRAY)
        buf_printf(out, "an %s of strings%s", row->pairs ? "object" : "array",
                   row->not_empty ? ", none empty" : without);
    else
        describe_number(out, row);
}

static bool refuse_value(const struct member *row, const char *problem, struct error *error)
{
    AUTO_BUF struct buf wanted = {0};
    describe(&wanted, row);
    return error_as(error, ERROR_INVALID, "\"%s\" %smust be %s", row->key, problem,
                    buf_text(&wanted));
}

/* Names the quoted key and the nearest of the table's, or else all of them. */
static bool refuse_key(struct span key, const struct member *rows, struct error *error)
{
    const char *keys[MAX_ROWS + 1] = {0};
    for (size_t i = 0; i < MAX_ROWS && rows[i].key; i++)
        keys[i] = rows[i].key;
    AUTO_BUF struct buf name = {0}, known = {0};
    scan_string(key, &name);
    const char *meant = nearest_name(buf_span(&name), keys);
    key = utf8_prefix(key, SHOWN_KEY_SIZE);
    if (meant)
        return error_as(error, ERROR_INVALID, "unknown key %.*s; did you mean \"%s\"?",
                        SPAN_ARGS(key), meant);
    for (size_t i = 0; keys[i]; i++)
        buf_printf(&known, "%s%s", i ? ", " : "; the keys are ", keys[i]);
    return error_as(error, ERROR_INVALID, "unknown key %.*s%s", SPAN_ARGS(key), buf_text(&known));
}

/* The index of the quoted key's row, or -1. Most rows are ruled out by their first letter. */
static int find_row(const struct member *rows, struct span key)
{
    bool is_plain = key.size > 2 && key.data[1] != '\\';
    for (int i = 0; i < MAX_ROWS && rows[i].key; i++)
        if ((!is_plain || key.data[1] == rows[i].key[0]) && scan_is(key, rows[i].key))
            return i;
    return -1;
}

/* Sets `given` if the member counts as present. */
static bool read_member(const struct member *row, struct span value, void *record,
                        enum members_rule rule, bool *given, struct error *error)
{
    if (scan_is_unset(value) && !row->keeps_null)
        return true;
    if (row->rows)
        return members_read(value, row->rows, record, rule, error) ||
               error_wrap(error, "%s", row->key);
    enum read_outcome outcome = read_value(row, value, variable_of(row, record));
    if (outcome == VALUE_NO_MEMORY)
        return error_no_memory(error);
    *given = outcome == VALUE_STORED;
    return *given || rule == MEMBERS_VALID || refuse_value(row, "", error);
}

bool members_read(struct span object, const struct member *rows, void *record,
                  enum members_rule rule, struct error *error)
{
    if (scan_kind(object) != SCAN_OBJECT) {
        if (!scan_is_unset(object) && rule != MEMBERS_VALID)
            return error_as(error, ERROR_INVALID, "it must be an object");
        object = SPAN_NONE;
    }
    bool seen[MAX_ROWS] = {0}, given[MAX_ROWS] = {0};
    struct span key, value;
    for (struct scan_cursor cursor = scan_enter(object); scan_next_member(&cursor, &key, &value);) {
        int index = find_row(rows, key);
        if (index >= 0 && (!seen[index] || rule == MEMBERS_LAST)) {
            seen[index] = true;
            if (!read_member(&rows[index], value, record, rule, &given[index], error))
                return false;
        } else if (rule == MEMBERS_STRICT) {
            return index < 0
                       ? refuse_key(key, rows, error)
                       : error_as(error, ERROR_INVALID, "\"%s\" is given twice", rows[index].key);
        }
    }
    for (size_t i = 0; i < MAX_ROWS && rows[i].key; i++)
        if (rows[i].required && !given[i])
            return refuse_value(&rows[i], "is missing: it ", error);
    return true;
}

bool members_check_keys(struct span object, const char *const *keys, struct error *error)
{
    struct span unused;
    struct member rows[MAX_ROWS + 1] = {0};
    for (size_t i = 0; i < MAX_ROWS && keys[i]; i++)
        rows[i] = (struct member)MEMBER(keys[i], &unused);
    return members_read(object, rows, NULL, MEMBERS_STRICT, error);
}

void members_pick(struct span object, const struct member *rows, void *record)
{
    struct error unused;
    if (!members_read(object, rows, record, MEMBERS_VALID, &unused))
        return; /* For lack of memory. The members that follow keep their defaults. */
}
