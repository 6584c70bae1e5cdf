#include "providers/openapi/schemas.h"

#include <ctype.h>

#include "base/emit.h"
#include "base/members.h"
#include "base/utf8.h"

#define MAX_DEPTH 48
#define MAX_NAME_BYTES 100
/* With the references in the last definition, this stays below what declarations can follow. */
#define MAX_DEFINITIONS 256

#define FILE_BRANCHES                                                              \
    "[" SCHEMA_OF_TEXT "," SCHEMA_OF_BYTES ",{\"type\":\"object\",\"properties\":" \
    "{\"data\":" SCHEMA_OF_TEXT_OR_BYTES ",\"filename\":" SCHEMA_OF_TEXT           \
    ",\"type\":" SCHEMA_OF_TEXT "},\"required\":[\"data\"]}]"

/* A node that a reference points to, as converted for one use. */
struct definition {
    const struct node *node;
    char *name;
    bool is_converted;
    struct buf json, reached;
    size_t round; /* the last in which it was emitted */
};

/* Where a schema is written, and the references in it are noted. */
struct conversion {
    struct schemas *schemas;
    struct buf *out, *reached;
    enum schema_use use;
};

/* Other keywords, such as `example` and extensions, say nothing of a type and are dropped. */
static const char plain_keywords[] =
    "type description format enum const default nullable deprecated readOnly writeOnly title "
    "pattern minLength maxLength minItems maxItems uniqueItems multipleOf minProperties "
    "maxProperties";
static const char schema_keywords[] = "items allOf anyOf oneOf additionalProperties prefixItems "
                                      "not if then else unevaluatedProperties propertyNames";
static const char map_keywords[] = "properties patternProperties dependentSchemas";

static void convert(const struct conversion *conversion, struct span json, struct span description,
                    unsigned depth);

static size_t definition_count(const struct schemas *schemas)
{
    return schemas->definitions.size / sizeof(struct definition);
}

/* Valid until the next definition is added. */
static struct definition *definition_at(const struct schemas *schemas, size_t index)
{
    return (struct definition *)(void *)schemas->definitions.data + index;
}

void schemas_free(struct schemas *schemas)
{
    for (size_t i = 0; i < definition_count(schemas); i++) {
        struct definition *definition = definition_at(schemas, i);
        free(definition->name);
        buf_free(&definition->json);
        buf_free(&definition->reached);
    }
    buf_free(&schemas->definitions);
    buf_free(&schemas->reached);
}

/* A component keeps its name. Any other gets a number after a `$`, which no component's has. */
static char *name_definition(const struct node *node, struct span ref, size_t number)
{
    AUTO_BUF struct buf name = {0}, component = {0};
    struct span key = utf8_prefix(span_of(node->key), MAX_NAME_BYTES);
    for (size_t i = 0; i < key.size; i++)
        if (isalnum((unsigned char)key.data[i]) || strchr("._-", key.data[i]))
            buf_append_char(&name, key.data[i]);
    buf_printf(&component, "#/components/schemas/%s", buf_text(&name));
    if (!name.size || !scan_is(ref, buf_text(&component)))
        buf_printf(&name, "$%zu", number);
    return buf_take(&name);
}

/* Adds one definition for each use, side by side. */
static bool add_definitions(struct schemas *schemas, struct node *node, struct span ref)
{
    size_t first = definition_count(schemas);
    for (int use = 0; use < USE_COUNT; use++) {
        struct definition definition = {node, name_definition(node, ref, first / USE_COUNT)};
        if (definition.name)
            buf_append_bytes(&schemas->definitions, &definition, sizeof definition);
        if (!document_check_memory(schemas->document,
                                   definition.name && !schemas->definitions.failed)) {
            free(definition.name);
            return false;
        }
    }
    node->definition = first + 1;
    return true;
}

static void convert_reference(const struct conversion *conversion, struct span ref)
{
    struct schemas *schemas = conversion->schemas;
    struct node *node = document_find(schemas->document, ref);
    if (!node) {
        /* Declarations warn of it. It is dropped if it could match a part of the new schema. */
        if (scan_kind(ref) == SCAN_STRING &&
            (ref.data[1] != '#' || span_starts_with(ref, SPAN("\"#/components/"))))
            emit_json_field(conversion->out, "$ref", ref);
        return;
    }
    if (!node->definition && !add_definitions(schemas, node, ref))
        return;
    size_t index = node->definition - 1 + conversion->use;
    buf_append_bytes(conversion->reached, &index, sizeof index);
    emit_key(conversion->out, "$ref");
    buf_printf(conversion->out, "\"#/$defs/%s\"", definition_at(schemas, index)->name);
}

static void convert_schema_or_list(const struct conversion *conversion, struct span json,
                                   unsigned depth)
{
    if (scan_kind(json) != SCAN_ARRAY) {
        convert(conversion, json, SPAN_NONE, depth);
        return;
    }
    struct span item;
    buf_append_char(conversion->out, '[');
    for (struct scan_cursor at = scan_enter(json); scan_next_item(&at, &item);) {
        emit_item(conversion->out);
        convert(conversion, item, SPAN_NONE, depth);
    }
    buf_append_char(conversion->out, ']');
}

static void convert_map(const struct conversion *conversion, struct span json, unsigned depth)
{
    struct span key, value;
    buf_append_char(conversion->out, '{');
    for (struct scan_cursor at = scan_enter(json); scan_next_member(&at, &key, &value);) {
        emit_item(conversion->out);
        buf_append(conversion->out, key);
        buf_append_char(conversion->out, ':');
        convert(conversion, value, SPAN_NONE, depth);
    }
    buf_append_char(conversion->out, '}');
}

/* Appends the quoted name of each property that never travels in this direction, as a span. */
static void find_one_way_properties(const struct conversion *conversion, struct span properties,
                                    struct buf *names)
{
    const char *flag = conversion->use == USE_RESPONSE ? "writeOnly" : "readOnly";
    struct api_document *document = conversion->schemas->document;
    struct span key, value;
    for (struct scan_cursor at = scan_enter(properties); scan_next_member(&at, &key, &value);) {
        const struct node *target = document_find(document, scan_member(value, "$ref"));
        if (scan_is_true(scan_member(value, flag)) ||
            (target && document_spend(document, target->json.size) &&
             scan_is_true(scan_member(target->json, flag))))
            buf_append_bytes(names, &key, sizeof key);
    }
    document_check_memory(document, !names->failed);
}

static void convert_required(const struct conversion *conversion, struct span schema,
                             struct span required)
{
    AUTO_BUF struct buf one_way = {0};
    find_one_way_properties(conversion, scan_member(schema, "properties"), &one_way);
    const struct span *names = (const void *)one_way.data;
    struct span name;
    emit_key(conversion->out, "required");
    buf_append_char(conversion->out, '[');
    for (struct scan_cursor at = scan_enter(required); scan_next_item(&at, &name);) {
        bool applies = document_spend(conversion->schemas->document, one_way.size);
        for (size_t i = 0; applies && i < one_way.size / sizeof *names; i++)
            applies = !span_equals(names[i], name);
        if (applies) {
            emit_item(conversion->out);
            buf_append(conversion->out, name);
        }
    }
    buf_append_char(conversion->out, ']');
}

/* In OpenAPI 3.0 the exclusive keyword is a boolean beside the bound, and in 3.1 it is a bound. */
static void emit_bound(struct buf *out, const char *key, struct span bound,
                       const char *exclusive_key, struct span exclusive)
{
    emit_json_field(out, scan_is_true(exclusive) ? exclusive_key : key, bound);
    if (scan_kind(exclusive) == SCAN_NUMBER)
        emit_json_field(out, exclusive_key, exclusive);
}

static void convert_bounds(struct buf *out, struct span json)
{
    struct span least = SPAN_NONE, above = SPAN_NONE, most = SPAN_NONE, below = SPAN_NONE;
    MEMBERS_PICK(json, MEMBER("minimum", &least), MEMBER("exclusiveMinimum", &above),
                 MEMBER("maximum", &most), MEMBER("exclusiveMaximum", &below));
    emit_bound(out, "minimum", least, "exclusiveMinimum", above);
    emit_bound(out, "maximum", most, "exclusiveMaximum", below);
}

static void convert_keywords(const struct conversion *conversion, struct span json,
                             bool skips_description, unsigned depth)
{
    struct span key, value;
    bool has_bounds = false, has_required = false;
    for (struct scan_cursor at = scan_enter(json); scan_next_member(&at, &key, &value);) {
        struct span word = {key.data + 1, key.size - 2};
        bool is_plain = is_one_of(word, plain_keywords);
        if (is_plain && skips_description && span_is(word, "description"))
            continue;
        if (is_plain || is_one_of(word, schema_keywords) || is_one_of(word, map_keywords)) {
            emit_item(conversion->out);
            buf_append(conversion->out, key);
            buf_append_char(conversion->out, ':');
            if (is_plain)
                buf_append(conversion->out, value);
            else if (is_one_of(word, map_keywords))
                convert_map(conversion, value, depth);
            else
                convert_schema_or_list(conversion, value, depth);
        } else if (span_is(word, "$ref")) {
            convert_reference(conversion, value);
        } else if (span_is(word, "required") && scan_kind(value) == SCAN_ARRAY && !has_required) {
            convert_required(conversion, json, value);
            has_required = true;
        } else {
            has_bounds |= is_one_of(word, "minimum maximum exclusiveMinimum exclusiveMaximum");
        }
    }
    if (has_bounds)
        convert_bounds(conversion->out, json);
}

static void convert(const struct conversion *conversion, struct span json, struct span description,
                    unsigned depth)
{
    if (scan_kind(json) == SCAN_BOOLEAN) {
        buf_append(conversion->out, json);
        return;
    }
    buf_append_char(conversion->out, '{');
    if (conversion->use == USE_UPLOAD && schema_is_binary(json)) {
        description = description.data ? description : scan_member(json, "description");
        emit_json_field(conversion->out, "anyOf", SPAN(FILE_BRANCHES));
    } else if (scan_kind(json) == SCAN_OBJECT && depth < MAX_DEPTH) {
        convert_keywords(conversion, json, description.data != NULL, depth + 1);
    }
    emit_json_field(conversion->out, "description", description);
    buf_append_char(conversion->out, '}');
}

void schemas_emit(struct schemas *schemas, struct buf *out, struct span json, enum schema_use use,
                  struct span description)
{
    convert(&(struct conversion){schemas, out, &schemas->reached, use}, json, description, 0);
}

static const struct definition *converted(struct schemas *schemas, size_t index)
{
    struct definition done = *definition_at(schemas, index);
    if (!done.is_converted && document_spend(schemas->document, done.node->json.size)) {
        struct conversion conversion = {schemas, &done.json, &done.reached, index % USE_COUNT};
        convert(&conversion, done.node->json, SPAN_NONE, 0);
        document_check_memory(schemas->document, !done.json.failed && !done.reached.failed);
        done.is_converted = true;
        *definition_at(schemas, index) = done;
    }
    return definition_at(schemas, index);
}

/* One schema has each node's definition once, even if it was reached for two uses. */
static bool is_new_in_round(struct schemas *schemas, size_t index)
{
    struct definition *first = definition_at(schemas, index - index % USE_COUNT);
    bool is_new = first->round != schemas->round;
    first->round = schemas->round;
    return is_new;
}

void schemas_emit_definitions(struct schemas *schemas, struct buf *out, size_t limit)
{
    struct buf *queue = &schemas->reached;
    if (!document_check_memory(schemas->document, !queue->failed) || !queue->size)
        return;
    schemas->round++;
    emit_key(out, "$defs");
    buf_append_char(out, '{');
    for (size_t at = 0, count = 0, index; at < queue->size; at += sizeof index) {
        memcpy(&index, queue->data + at, sizeof index);
        if (!is_new_in_round(schemas, index))
            continue;
        const struct definition *definition = converted(schemas, index);
        bool fits = count++ < MAX_DEFINITIONS && out->size + definition->json.size <= limit;
        emit_json_field(out, definition->name, fits ? buf_span(&definition->json) : SPAN("{}"));
        if (fits)
            buf_append(queue, buf_span(&definition->reached));
    }
    buf_append_char(out, '}');
    document_check_memory(schemas->document, !queue->failed);
    buf_truncate(queue, 0);
}

bool schema_is_binary(struct span json)
{
    struct span type = SPAN_NONE, format = SPAN_NONE, media = SPAN_NONE, encoding = SPAN_NONE;
    MEMBERS_PICK(json, MEMBER("type", &type), MEMBER("format", &format),
                 MEMBER("contentMediaType", &media), MEMBER("contentEncoding", &encoding));
    return scan_is(format, "binary") || scan_is(type, "file") || (media.data && !encoding.data);
}
