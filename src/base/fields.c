#include "base/fields.h"

#include "base/nearest.h"

#define LARGEST_NUMBER 9007199254740991.0
#define SHOWN_KEY_SIZE 80

static const char *const expectations[] = {
    [FIELD_TEXT] = "a string without NUL",
    [FIELD_BYTES] = "a string",
    [FIELD_BOOLEAN] = "true or false",
    [FIELD_NUMBER] = "a number that is not negative",
    [FIELD_TEXTS] = "an array of strings without NUL",
    [FIELD_PAIRS] = "an object of strings without NUL",
    [FIELD_JSON] = "a value",
};

static bool read_text(struct span value, char **text)
{
    free(*text);
    *text = scan_text(value);
    return *text != NULL;
}

static bool read_number(struct span value, int64_t *target)
{
    double number;
    if (!scan_number(value, &number) || number < 0 || number > LARGEST_NUMBER)
        return false;
    *target = (int64_t)number;
    return true;
}

static bool read_texts(struct span value, struct texts *texts)
{
    struct span item;
    for (struct scan_cursor at = scan_enter(value); !texts->failed && scan_next_item(&at, &item);)
        texts_take(texts, scan_text(item));
    return !texts->failed;
}

static bool read_pairs(struct span value, struct texts *texts)
{
    struct scan_cursor at = scan_enter(value);
    for (struct span key, member; !texts->failed && scan_next_member(&at, &key, &member);) {
        texts_take(texts, scan_text(key));
        texts_take(texts, scan_text(member));
    }
    return !texts->failed;
}

static bool read_value(struct span value, enum field_kind kind, void *target)
{
    switch (kind) {
    case FIELD_TEXT:
        return read_text(value, target);
    case FIELD_BYTES:
        return scan_string(value, target) && !((struct buf *)target)->failed;
    case FIELD_BOOLEAN:
        *(bool *)target = scan_is_true(value);
        return scan_kind(value) == SCAN_BOOLEAN;
    case FIELD_NUMBER:
        return read_number(value, target);
    case FIELD_TEXTS:
        return scan_kind(value) == SCAN_ARRAY && read_texts(value, target);
    case FIELD_PAIRS:
        return scan_kind(value) == SCAN_OBJECT && read_pairs(value, target);
    case FIELD_JSON:
        *(struct span *)target = value;
        return true;
    }
    return false;
}

bool fields_refuse_key(struct span key, const char *const *keys, struct error *error)
{
    AUTO_BUF struct buf name = {0}, known = {0};
    scan_string(key, &name);
    const char *meant = nearest_name(buf_span(&name), keys);
    if (key.size > SHOWN_KEY_SIZE)
        key.size = SHOWN_KEY_SIZE;
    if (meant)
        return error_as(error, ERROR_INVALID, "unknown key %.*s; did you mean \"%s\"?",
                        SPAN_ARGS(key), meant);
    for (; *keys; keys++)
        buf_printf(&known, "%s%s", known.size ? ", " : "; the keys are ", *keys);
    return error_as(error, ERROR_INVALID, "unknown key %.*s%s", SPAN_ARGS(key), buf_text(&known));
}

static bool refuse_key(struct span key, const struct field *fields, struct error *error)
{
    AUTO_TEXTS struct texts keys = {0};
    for (; fields->key; fields++)
        texts_add(&keys, span_of(fields->key));
    if (keys.failed)
        return error_no_memory(error);
    const char *const *known = keys.items ? (const char *const *)keys.items : &fields->key;
    return fields_refuse_key(key, known, error);
}

bool fields_read(struct span object, const struct field *fields, void *target, struct error *error)
{
    if (!scan_is_unset(object) && scan_kind(object) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "expected an object, such as { %s }", fields->key);

    struct span key, value;
    for (struct scan_cursor at = scan_enter(object); scan_next_member(&at, &key, &value);) {
        const struct field *field = fields;
        while (field->key && !scan_is(key, field->key))
            field++;
        if (!field->key)
            return refuse_key(key, fields, error);
        if (!scan_is_unset(value) &&
            !read_value(value, field->kind, (char *)target + field->offset))
            return error_as(error, ERROR_INVALID, "\"%s\" must be %s", field->key,
                            expectations[field->kind]);
    }
    for (const struct field *field = fields; field->key; field++)
        if (field->required && scan_is_unset(scan_member(object, field->key)))
            return error_as(error, ERROR_INVALID, "\"%s\" is missing: it must be %s", field->key,
                            expectations[field->kind]);
    return true;
}

void fields_free(const struct field *fields, void *target)
{
    for (const struct field *field = fields; field->key; field++) {
        void *member = (char *)target + field->offset;
        if (field->kind == FIELD_TEXT) {
            free(*(char **)member);
            *(char **)member = NULL;
        } else if (field->kind == FIELD_BYTES) {
            buf_free(member);
        } else if (field->kind == FIELD_TEXTS || field->kind == FIELD_PAIRS) {
            texts_free(member);
        }
    }
}
