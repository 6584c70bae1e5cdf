#include "config/section.h"

#include "base/fields.h"
#include "base/scan.h"
#include "config/jsonc.h"

bool section_check_keys(struct span object, const char *const *keys, struct error *error)
{
    enum scan_kind kind = scan_kind(object);
    if (kind != SCAN_OBJECT && kind != SCAN_ABSENT && kind != SCAN_NULL)
        return error_as(error, ERROR_INVALID, "it must be an object");
    struct span key, value;
    for (struct scan_cursor cursor = scan_enter(object); scan_next_member(&cursor, &key, &value);) {
        const char *const *known = keys;
        while (*known && !scan_is(key, *known))
            known++;
        if (!*known)
            return fields_refuse_key(key, keys, error);
        if (scan_member(object, *known).data != value.data)
            return error_as(error, ERROR_INVALID, "\"%s\" is given twice", *known);
    }
    return true;
}

bool section_count(struct span object, const char *key, size_t least, size_t most, size_t *value,
                   struct error *error)
{
    struct span json = jsonc_member(object, key);
    if (!json.data)
        return true;
    double number;
    if (!scan_number(json, &number) || !(number >= (double)least && number <= (double)most) ||
        (double)(size_t)number != number)
        return error_as(error, ERROR_INVALID, "\"%s\" must be a whole number from %zu to %zu", key,
                        least, most);
    *value = (size_t)number;
    return true;
}

bool section_text(struct span object, const char *key, char **value, struct error *error)
{
    struct span json = jsonc_member(object, key);
    if (!json.data)
        return true;
    char *text = scan_is(json, "") ? NULL : scan_text(json);
    if (!text)
        return error_as(error, ERROR_INVALID, "\"%s\" must be a string that is not empty", key);
    *value = text;
    return true;
}

bool section_texts(struct span object, const char *key, struct texts *values, struct error *error)
{
    struct span json = jsonc_member(object, key), item;
    bool valid = !json.data || scan_kind(json) == SCAN_ARRAY;
    for (struct scan_cursor cursor = scan_enter(json); valid && scan_next_item(&cursor, &item);) {
        AUTO_FREE char *text = scan_text(item);
        valid = text && *text;
        texts_add(values, span_of(text));
    }
    if (!valid)
        return error_as(error, ERROR_INVALID, "\"%s\" must be a list of strings, none empty", key);
    return !values->failed || error_no_memory(error);
}
