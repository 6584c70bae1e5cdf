#include "catalog/schema.h"

#include <ctype.h>

#include "base/scan.h"

#define MAX_SCHEMA_BYTES MIB
#define BUDGET_PER_BYTE 256
#define MAX_REACHED 256
#define MAX_SCOPE_DEPTH 32

/* clang-format off */
#define KEYWORD(key, field) {{"\"" key "\"", sizeof(key) + 1}, offsetof(struct schema, field)}
/* clang-format on */

/* Not a table for base/members.h: comparing keys by their size first is faster for so many rows. */
static const struct {
    struct span key; /* with its quotes */
    size_t offset;
} keywords[] = {
    KEYWORD("type", type),
    KEYWORD("description", description),
    KEYWORD("properties", properties),
    KEYWORD("required", required),
    KEYWORD("items", items),
    KEYWORD("enum", enum_values),
    KEYWORD("$ref", ref),
    KEYWORD("const", constant),
    KEYWORD("anyOf", any_of),
    KEYWORD("oneOf", one_of),
    KEYWORD("allOf", all_of),
    KEYWORD("nullable", nullable),
    KEYWORD("instanceof", instance_of),
    KEYWORD("additionalProperties", additional_properties),
    KEYWORD("patternProperties", pattern_properties),
    KEYWORD("prefixItems", prefix_items),
    KEYWORD("additionalItems", additional_items),
    KEYWORD("minItems", min_items),
    KEYWORD("maxItems", max_items),
    KEYWORD("title", title),
    KEYWORD("default", default_value),
    KEYWORD("format", format),
    KEYWORD("minimum", minimum),
    KEYWORD("maximum", maximum),
    KEYWORD("deprecated", deprecated),
    KEYWORD("not", negated),
    KEYWORD("exclusiveMinimum", exclusive_minimum),
    KEYWORD("exclusiveMaximum", exclusive_maximum),
    KEYWORD("multipleOf", multiple_of),
    KEYWORD("minLength", min_length),
    KEYWORD("maxLength", max_length),
    KEYWORD("pattern", pattern),
    KEYWORD("uniqueItems", unique_items),
    KEYWORD("minProperties", min_properties),
    KEYWORD("maxProperties", max_properties),
};

struct schema schema_read(struct span json)
{
    struct schema schema = {0};
    if (scan_kind(json) != SCAN_OBJECT)
        return schema;
    struct span key, value;
    for (struct scan_cursor cursor = scan_enter(json); scan_next_member(&cursor, &key, &value);) {
        for (size_t index = 0; index < COUNT_OF(keywords); index++) {
            if (span_equals(key, keywords[index].key)) {
                memcpy((char *)&schema + keywords[index].offset, &value, sizeof value);
                break;
            }
        }
    }
    return schema;
}

bool schema_has_type(const struct schema *schema, const char *name)
{
    struct span item;
    for (struct scan_cursor cursor = scan_enter(schema->type); scan_next_item(&cursor, &item);)
        if (scan_is(item, name))
            return true;
    return scan_is(schema->type, name);
}

struct schema_document schema_open(struct span json, size_t most_budget)
{
    struct error ignored;
    if (json.size > MAX_SCHEMA_BYTES ||
        !scan_validate(json, SCAN_UNIQUE_KEYS | SCAN_ANY_BYTES, &ignored))
        return (struct schema_document){0};
    size_t budget = json.size * BUDGET_PER_BYTE;
    return (struct schema_document){json, budget < most_budget ? budget : most_budget};
}

bool schema_spend(struct schema_document *document, size_t bytes)
{
    document->budget = bytes < document->budget ? document->budget - bytes : 0;
    return document->budget > 0;
}

const char *schema_take_step(const char *at, struct buf *step)
{
    for (; *at && *at != '/'; at++) {
        if (at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            char digits[] = {at[1], at[2], '\0'};
            buf_append_char(step, (char)strtol(digits, NULL, 16));
            at += 2;
        } else if (at[0] == '~' && (at[1] == '0' || at[1] == '1')) {
            buf_append_char(step, *++at == '0' ? '~' : '/');
        } else {
            buf_append_char(step, *at);
        }
    }
    return at;
}

static struct span follow_step(struct span parent, const struct buf *step)
{
    if (scan_kind(parent) != SCAN_ARRAY)
        return scan_member(parent, buf_text(step));
    int64_t index;
    struct span item;
    struct scan_cursor cursor = scan_enter(parent);
    if (scan_integer(buf_span(step), &index))
        while (scan_next_item(&cursor, &item))
            if (index-- == 0)
                return item;
    return SPAN_NONE;
}

/* Follows a JSON Pointer from `found`, and leaves its last step in `step`. */
static struct span follow_pointer(struct schema_document *document, struct span found,
                                  const char *pointer, struct buf *step)
{
    while (*pointer && found.data) {
        buf_truncate(step, 0);
        pointer = schema_take_step(pointer + 1, step);
        found = schema_spend(document, found.size) ? follow_step(found, step) : SPAN_NONE;
    }
    return found;
}

/* The member or item of `parent` that holds `part`, or an absent span. */
static struct span child_around(struct span parent, struct span part)
{
    struct span key, child;
    struct scan_cursor cursor = scan_enter(parent);
    while (scan_kind(parent) == SCAN_ARRAY ? scan_next_item(&cursor, &child)
                                           : scan_next_member(&cursor, &key, &child))
        if (schema_encloses(child, part))
            return child;
    return SPAN_NONE;
}

struct schema_target schema_resolve(struct schema_document *document, struct span ref,
                                    struct buf *name)
{
    struct schema_target target = {.scope = document->root};
    AUTO_FREE char *pointer = scan_text(ref);
    if (!pointer || pointer[0] != '#' || (pointer[1] && pointer[1] != '/'))
        return target;
    AUTO_BUF struct buf step = {0};
    struct span scope = document->root;
    for (int depth = 0; scope.data && depth < MAX_SCOPE_DEPTH; depth++) {
        struct span found = follow_pointer(document, scope, pointer + 1, &step);
        if (found.data)
            target = (struct schema_target){found, scope};
        if (found.data && name) {
            buf_truncate(name, 0);
            buf_append(name, buf_span(&step));
        }
        if ((found.data && depth == 0) || !document->budget)
            break;
        scope = child_around(scope, ref);
    }
    return target;
}

/* Takes the next `"$ref": "..."` from `rest`. One that only looks like a keyword does no harm. */
static struct span take_ref(struct span *rest)
{
    struct span key = SPAN("\"$ref\"");
    const char *end = rest->data + rest->size, *at;
    while ((at = memmem(rest->data, rest->size, key.data, key.size))) {
        struct scan_cursor cursor = {at + key.size, end};
        *rest = span_between(cursor.at, end);
        const char *colon = scan_skip_space(cursor.at, end);
        struct span ref;
        if (colon < end && *colon == ':' &&
            scan_kind(span_between(colon + 1, end)) == SCAN_STRING && scan_next_item(&cursor, &ref))
            return ref;
    }
    return SPAN_NONE;
}

static bool is_among(struct span wanted, const struct span *spans, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (span_equals(wanted, spans[index]))
            return true;
    return false;
}

uint64_t schema_fingerprint(struct schema_document *document, struct span part)
{
    /* A quarter of the remaining budget, so that some is left to write the types with. */
    struct schema_document share = {document->root, document->budget / 4};
    document->budget -= share.budget;

    struct span refs[MAX_REACHED], ref;
    uint64_t fingerprint = 0;
    size_t count = 0;
    bool is_complete = true;
    for (size_t next = 0;; part = schema_resolve(&share, refs[next++], NULL).json) {
        fingerprint = fingerprint * 31 + span_hash(part);
        while (is_complete && part.data && (ref = take_ref(&part)).data) {
            is_complete = count < MAX_REACHED && schema_spend(&share, count * 8);
            if (is_complete && !is_among(ref, refs, count))
                refs[count++] = ref;
        }
        is_complete = is_complete && share.budget > 0;
        if (!is_complete || next == count)
            break;
    }
    document->budget += share.budget;
    /* A schema that could not be followed to its end gets a fingerprint that no other shares. */
    return is_complete ? fingerprint
                       : fingerprint ^ (uintptr_t)document->root.data ^ document->budget;
}
