#include "mcp/param_headers.h"

#include <strings.h>

#include "base/scan.h"
#include "http/headers.h"
#include "mcp/protocol.h"

#define MARK "x-mcp-header"

enum {
    MAX_DEPTH = 64,
    MAX_HEADERS = 64,
};

struct mark_check {
    struct texts names;
    struct error *error;
};

static bool has_mark(struct span json)
{
    return json.size && memmem(json.data, json.size, MARK, strlen(MARK));
}

static bool reads_as(struct span json, const char *words)
{
    AUTO_BUF struct buf text = {0};
    return scan_string(json, &text) && is_one_of(buf_span(&text), words);
}

/* Whether `type` is string, integer or boolean, by itself or in a list with "null". */
static bool fits_a_header(struct span type)
{
    if (scan_kind(type) != SCAN_ARRAY)
        return reads_as(type, "string integer boolean");
    struct span item;
    for (struct scan_cursor items = scan_enter(type); scan_next_item(&items, &item);)
        if (!reads_as(item, "string integer boolean null"))
            return false;
    return true;
}

static bool check_mark(struct mark_check *check, struct span mark, struct span schema,
                       bool reachable)
{
    AUTO_FREE char *name = scan_text(mark);
    if (!reachable || !fits_a_header(scan_member(schema, "type")))
        return error_set(check->error, MARK " is not on a string, integer or boolean property");
    if (!name || !http_is_token(span_of(name)))
        return error_set(check->error, MARK " is not a valid header name");
    for (size_t i = 0; i < check->names.count; i++)
        if (strcasecmp(check->names.items[i], name) == 0)
            return error_set(check->error, MARK " names the header %s twice", name);
    texts_add(&check->names, span_of(name));
    return check->names.count <= MAX_HEADERS ||
           error_set(check->error, MARK " names too many headers");
}

static bool check_schema(struct mark_check *check, struct span schema, bool reachable, int depth);

/* `schemas` is an array of schemas, or an object of them. */
static bool check_each(struct mark_check *check, struct span schemas, bool reachable, int depth)
{
    struct span item;
    for (struct scan_cursor items = scan_enter(schemas); scan_next_item(&items, &item);)
        if (!check_schema(check, item, reachable, depth + 1))
            return false;
    return true;
}

/* `reachable` says that only `properties` lie between the root and this schema. */
static bool check_schema(struct mark_check *check, struct span schema, bool reachable, int depth)
{
    if (scan_kind(schema) != SCAN_OBJECT || !has_mark(schema))
        return true;
    if (depth > MAX_DEPTH)
        return error_set(check->error, MARK " lies too deep");
    struct span key, value;
    bool sound = true;
    for (struct scan_cursor at = scan_enter(schema);
         sound && scan_next_member(&at, &key, &value);) {
        if (scan_is(key, MARK))
            sound = check_mark(check, value, schema, reachable && depth > 0);
        else if (reads_as(key, "const default enum examples"))
            continue;
        else if (scan_is(key, "properties"))
            sound = check_each(check, value, reachable, depth);
        else if (reads_as(key, "$defs definitions patternProperties dependentSchemas") ||
                 scan_kind(value) == SCAN_ARRAY)
            sound = check_each(check, value, false, depth);
        else
            sound = check_schema(check, value, false, depth + 1);
    }
    return sound;
}

bool mcp_param_headers_check(struct span schema, struct error *error)
{
    struct mark_check check = {.error = error};
    bool sound = check_schema(&check, schema, true, 0);
    texts_free(&check.names);
    return sound;
}

static void add_header(struct texts *headers, const char *prefix, const char *name,
                       struct span value)
{
    struct buf line = {0};
    buf_printf(&line, "%s%s: ", prefix, name);
    mcp_header_encode(&line, value);
    texts_take(headers, buf_take(&line));
}

static void add_params(struct texts *headers, struct span schema, struct span value)
{
    enum scan_kind kind = scan_kind(value);
    if (!has_mark(schema) || kind == SCAN_ABSENT || kind == SCAN_NULL || kind == SCAN_ARRAY)
        return;
    if (kind != SCAN_OBJECT) {
        AUTO_FREE char *name = scan_text(scan_member(schema, MARK));
        AUTO_BUF struct buf text = {0};
        if (name)
            add_header(headers, "Mcp-Param-", name,
                       scan_string(value, &text) ? buf_span(&text) : value);
        headers->failed |= text.failed;
        return;
    }
    struct span key, property;
    struct scan_cursor properties = scan_enter(scan_member(schema, "properties"));
    while (scan_next_member(&properties, &key, &property)) {
        AUTO_FREE char *name = has_mark(property) ? scan_text(key) : NULL;
        if (name)
            add_params(headers, property, scan_member(value, name));
    }
}

void mcp_call_headers(struct texts *headers, const char *name, struct span schema,
                      struct span arguments)
{
    add_header(headers, "Mcp-", "Name", span_of(name));
    add_params(headers, schema, arguments);
}
