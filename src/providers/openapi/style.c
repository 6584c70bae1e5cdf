#include "providers/openapi/style.h"

#include <ctype.h>

#define MAX_DEPTH 32
/* What `allowReserved` lets through. Not & # + =, which would end or change a value. */
#define HARMLESS_RESERVED ":/?[]@!$'()*,;"

/* The expansions of RFC 6570, and OpenAPI's additions to them. */
static const struct expansion {
    const char *prefix;
    bool is_named;
    const char *separator; /* between the items of an exploded value */
    const char *delimiter; /* between those of any other */
} expansions[] = {
    [STYLE_SIMPLE] = {"", false, ",", ","},
    [STYLE_LABEL] = {".", false, ".", ","},
    [STYLE_MATRIX] = {";", true, ";", ","},
    [STYLE_FORM] = {"", true, "&", ","},
    [STYLE_SPACE_DELIMITED] = {"", true, "&", "%20"},
    [STYLE_PIPE_DELIMITED] = {"", true, "&", "%7C"},
    [STYLE_DEEP_OBJECT] = {"", true, "&", ","},
};

void style_append_keeping(struct buf *out, struct span text, const char *kept)
{
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (isalnum(byte) || (byte && (strchr("-._~", byte) || strchr(kept, byte))))
            buf_append_char(out, (char)byte);
        else
            buf_append_bytes(out, (char[]){'%', digits[byte >> 4], digits[byte & 15]}, 3);
    }
    out->failed |= out->size > STYLE_MAX_BYTES;
}

void style_append_encoded(struct buf *out, struct span text)
{
    style_append_keeping(out, text, "");
}

void style_append_text(struct buf *out, struct span json)
{
    if (!scan_string(json, out) && scan_kind(json) != SCAN_NULL)
        buf_append(out, json);
}

static void append_raw(struct buf *out, const struct parameter *parameter, struct span text)
{
    if (parameter->location == IN_HEADER)
        buf_append(out, text);
    else
        style_append_keeping(out, text, parameter->allows_reserved ? HARMLESS_RESERVED : "");
}

static void append_value(struct buf *out, const struct parameter *parameter, struct span json)
{
    AUTO_BUF struct buf text = {0};
    style_append_text(&text, json);
    append_raw(out, parameter, buf_span(&text));
    out->failed |= text.failed;
}

static void append_name(struct buf *out, const struct parameter *parameter, bool has_value)
{
    if (!expansions[parameter->style].is_named)
        return;
    style_append_encoded(out, span_of(parameter->name));
    if (has_value || parameter->style != STYLE_MATRIX)
        buf_append_char(out, '=');
}

/* Nested values get a pair of brackets for each step, as in `a[b][0]=1`. */
static void append_deep(struct buf *out, size_t start, const struct parameter *parameter,
                        struct buf *path, struct span json, unsigned depth)
{
    enum scan_kind kind = scan_kind(json);
    if (kind < SCAN_ARRAY || depth == MAX_DEPTH) {
        buf_append_text(out, out->size > start ? "&" : "");
        style_append_encoded(out, buf_span(path));
        buf_append_char(out, '=');
        append_value(out, parameter, json);
        out->failed |= path->failed;
        return;
    }
    struct scan_cursor at = scan_enter(json);
    struct span key, value;
    for (size_t index = 0, size = path->size;
         !out->failed &&
         (kind == SCAN_ARRAY ? scan_next_item(&at, &value) : scan_next_member(&at, &key, &value));
         index++) {
        buf_append_char(path, '[');
        if (kind == SCAN_ARRAY)
            buf_printf(path, "%zu", index);
        else
            scan_string(key, path);
        buf_append_char(path, ']');
        append_deep(out, start, parameter, path, value, depth + 1);
        buf_truncate(path, size);
    }
}

static void append_container(struct buf *out, const struct parameter *parameter, struct span json)
{
    const struct expansion *expansion = &expansions[parameter->style];
    const char *separator = parameter->location == IN_COOKIE ? "; " : expansion->separator;
    bool is_array = scan_kind(json) == SCAN_ARRAY, explodes = parameter->explodes;
    struct scan_cursor at = scan_enter(json);
    struct span key, value;
    for (bool is_first = true; !out->failed && (is_array ? scan_next_item(&at, &value)
                                                         : scan_next_member(&at, &key, &value));
         is_first = false) {
        if (is_first)
            buf_append_text(out, expansion->prefix);
        else
            buf_append_text(out, explodes ? separator : expansion->delimiter);
        if (explodes ? is_array : is_first)
            append_name(out, parameter, true);
        if (!is_array) {
            append_value(out, parameter, key);
            buf_append_text(out, explodes ? "=" : expansion->delimiter);
        }
        append_value(out, parameter, value);
    }
}

void style_append(struct buf *out, const struct parameter *parameter, struct span json)
{
    if (parameter->is_json || scan_kind(json) < SCAN_ARRAY) {
        buf_append_text(out, expansions[parameter->style].prefix);
        append_name(out, parameter, !scan_is(json, ""));
        if (parameter->is_json)
            append_raw(out, parameter, json);
        else
            append_value(out, parameter, json);
    } else if (parameter->style == STYLE_DEEP_OBJECT) {
        AUTO_BUF struct buf path = {0};
        buf_append_text(&path, parameter->name);
        append_deep(out, out->size, parameter, &path, json, 0);
    } else {
        append_container(out, parameter, json);
    }
}
