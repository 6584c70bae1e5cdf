#include "catalog/typescript.h"

#include "base/emit.h"
#include "base/scan.h"
#include "catalog/comment.h"
#include "catalog/writer.h"

/* The deepest nesting of schemas of any kind. It bounds our stack, and the compiler's. */
#define MAX_NESTING 96
#define MAX_LITERAL_BYTES 256
#define MAX_TAG_BYTES 60
#define MAX_PATTERN_BYTES 300
#define MAX_SAFE_BOUND 1e15

static void warn(struct writer *writer, const char *fault, struct span detail)
{
    struct buf *warning = writer->options->warning;
    if (!warning || warning->size)
        return;
    buf_append_text(warning, fault);
    comment_append_tidy(warning, detail, 100, false);
}

/* `false`, or `{"not": {}}`, which is how zod writes the `undefined` of an optional value. */
static bool admits_nothing(struct span json, const struct schema *schema)
{
    struct scan_cursor negated = scan_enter(schema->negated);
    struct span keyword;
    return span_is(json, "false") || scan_is_true(schema->negated) ||
           (scan_kind(schema->negated) == SCAN_OBJECT && !scan_next_item(&negated, &keyword));
}

static enum form write_list(struct writer *writer, struct buf *out, struct span schemas,
                            enum form kind, struct place place)
{
    struct type_expression expression = {.kind = kind};
    struct span item;
    for (struct scan_cursor cursor = scan_enter(schemas); scan_next_item(&cursor, &item);) {
        AUTO_BUF struct buf part = {0};
        enum form form = writer_commented_type(writer, &part, item, place);
        if (kind != FORM_UNION || !span_is(buf_span(&part), "never"))
            type_expression_add(&expression, &part, form);
    }
    return type_expression_finish(&expression, out);
}

/* A JSON value is already a TypeScript literal type. */
static enum form write_literal(struct buf *out, struct span json)
{
    AUTO_BUF struct buf text = {0};
    if (scan_string(json, &text))
        emit_string(out, buf_span(&text));
    else if (json.size <= MAX_LITERAL_BYTES)
        scan_compact(json, out);
    else
        return form_unknown(out);
    return FORM_ATOM;
}

static enum form write_choices(struct buf *out, struct span choices)
{
    struct type_expression expression = {.kind = FORM_UNION};
    struct span item;
    for (struct scan_cursor cursor = scan_enter(choices); scan_next_item(&cursor, &item);) {
        AUTO_BUF struct buf part = {0};
        type_expression_add(&expression, &part, write_literal(&part, item));
    }
    return type_expression_finish(&expression, out);
}

static void add_tag(struct buf *comment, const char *tag, struct span json, size_t most_bytes)
{
    double number;
    /* Schema libraries give every integer the bounds of a double, which tell a reader nothing. */
    if (!json.data || json.size > most_bytes ||
        (scan_number(json, &number) && (number > MAX_SAFE_BOUND || number < -MAX_SAFE_BOUND)))
        return;
    buf_printf(comment, "%s@%s ", comment->size ? " " : "", tag);
    comment_append_tidy(comment, json, 2 * most_bytes, false);
}

static void add_tags(struct buf *comment, const struct schema *schema)
{
    const struct {
        const char *name;
        struct span json;
    } tags[] = {
        {"format", schema->format},
        {"minimum", schema->minimum},
        {"exclusiveMinimum", schema->exclusive_minimum},
        {"maximum", schema->maximum},
        {"exclusiveMaximum", schema->exclusive_maximum},
        {"multipleOf", schema->multiple_of},
        {"minLength", schema->min_length},
        {"maxLength", schema->max_length},
        {"minItems", schema->min_items},
        {"maxItems", schema->max_items},
        {"uniqueItems", schema->unique_items},
        {"minProperties", schema->min_properties},
        {"maxProperties", schema->max_properties},
        {"default", schema->fallback},
    };
    for (size_t at = 0; at < COUNT_OF(tags); at++)
        add_tag(comment, tags[at].name, tags[at].json, MAX_TAG_BYTES);
    /* A long pattern beside a format only spells that format out. */
    add_tag(comment, "pattern", schema->pattern,
            schema->format.data ? MAX_TAG_BYTES : MAX_PATTERN_BYTES);
    if (scan_is_true(schema->deprecated))
        buf_append_text(comment, comment->size ? " @deprecated" : "@deprecated");
}

static void make_comment(struct writer *writer, struct buf *comment, struct span json,
                         bool keep_lines)
{
    size_t limit = writer->options->comment_bytes;
    if (limit == 0 || !schema_spend(&writer->document, json.size))
        return;
    struct schema schema = schema_read(json);
    AUTO_BUF struct buf text = {0};
    /* Other titles mostly repeat a name, but that of a constant says what the choice means. */
    if (!scan_string(schema.description, &text) && schema.constant.data && !keep_lines)
        scan_string(schema.title, &text);
    comment_append_tidy(comment, buf_span(&text), limit, keep_lines);
    add_tags(comment, &schema);
}

void writer_comment(struct writer *writer, struct buf *out, struct span json, unsigned level)
{
    AUTO_BUF struct buf comment = {0};
    make_comment(writer, &comment, json, true);
    comment_append_block(out, buf_span(&comment), level);
}

enum form writer_commented_type(struct writer *writer, struct buf *out, struct span json,
                                struct place place)
{
    AUTO_BUF struct buf comment = {0};
    make_comment(writer, &comment, json, false);
    comment_append_inline(out, buf_span(&comment));
    return writer_type(writer, out, json, place);
}

static void write_alias(struct writer *writer, const struct reference *reference, unsigned nesting)
{
    AUTO_BUF struct buf body = {0};
    struct place place = {.level = 1, .nesting = nesting, .in_alias = true, .exposed = true};
    reference->alias->state = ALIAS_BEING_WRITTEN;
    writer_type(writer, &body, reference->target.json, place);
    reference->alias->state = ALIAS_WRITTEN;
    /* References can overlap, so the text that they yield is charged to the budget too. */
    schema_spend(&writer->document, body.size * 16);

    struct buf *out = &writer->options->aliases->text;
    writer_comment(writer, out, reference->target.json, 1);
    buf_printf(out, "  type %s = %s;\n", reference->alias->name, buf_text(&body));
    out->failed = out->failed || body.failed;
}

static const struct reference *find_reference(struct writer *writer, struct span ref)
{
    for (size_t index = 0; index < writer->reference_count; index++)
        if (span_equals(writer->references[index].ref, ref) &&
            schema_encloses(writer->references[index].target.scope, ref))
            return &writer->references[index];
    if (writer->reference_count == MAX_REFS)
        return NULL;

    AUTO_BUF struct buf name = {0};
    struct reference *reference = &writer->references[writer->reference_count++];
    *reference = (struct reference){ref, schema_resolve(&writer->document, ref, &name), NULL};
    if (reference->target.json.data) {
        uint64_t fingerprint = schema_fingerprint(&writer->document, reference->target.json);
        reference->alias = aliases_get(writer->options->aliases,
                                       fingerprint ^ span_hash(buf_span(&name)), buf_span(&name));
    } else if (writer->document.budget) {
        warn(writer, "its schema refers to a part that it does not hold: ", ref);
    }
    return reference;
}

/*
 * A reference outside any object or array is followed at once, so that a cycle of them is seen and
 * cut.
 */
static enum form write_reference(struct writer *writer, struct buf *out, struct span ref,
                                 struct place place)
{
    const struct reference *reference =
        writer->options->aliases ? find_reference(writer, ref) : NULL;
    struct alias *alias = reference ? reference->alias : NULL;
    if (!alias || (place.exposed && alias->state == ALIAS_BEING_WRITTEN))
        return form_unknown(out);
    if (place.exposed && alias->state == ALIAS_NAMED)
        write_alias(writer, reference, place.nesting);
    buf_printf(out, "%s%s", place.in_alias ? "" : ALIAS_HOME ".", alias->name);
    return FORM_ATOM;
}

static bool describes_object(const struct schema *schema)
{
    return schema->properties.data || scan_kind(schema->required) == SCAN_ARRAY ||
           scan_kind(schema->additional_properties) == SCAN_OBJECT ||
           schema->pattern_properties.data;
}

static bool describes_array(const struct schema *schema)
{
    return schema->items.data || schema->prefix_items.data;
}

/* The type that `instanceof` names, or NULL. The SDK writes that keyword for a Date and the like.
 */
static const char *class_type(const struct schema *schema)
{
    static const char *const classes[][2] = {
        {"Date", "Date"},
        {"BigInt", "bigint"},
        {"Uint8Array", "Uint8Array"},
        {"Map", "Map<unknown, unknown>"},
        {"Set", "Set<unknown>"},
    };
    for (size_t index = 0; index < COUNT_OF(classes); index++)
        if (scan_is(schema->instance_of, classes[index][0]))
            return classes[index][1];
    return NULL;
}

/* What `const`, `enum`, `instanceof` or `type` says. Without `type`, other keywords imply one. */
static enum form write_own(struct writer *writer, struct buf *out, const struct schema *schema,
                           struct place place)
{
    if (schema->constant.data)
        return write_literal(out, schema->constant);
    if (scan_kind(schema->choices) == SCAN_ARRAY &&
        schema->choices.size <= writer->options->enum_bytes)
        return write_choices(out, schema->choices);
    if (class_type(schema))
        return form_atom(out, class_type(schema));

    struct type_expression expression = {.kind = FORM_UNION};
    AUTO_BUF struct buf object = {0}, array = {0};
    if (schema->type.data ? schema_has_type(schema, "object") : describes_object(schema))
        type_expression_add(&expression, &object, writer_object(writer, &object, schema, place));
    if (schema->type.data ? schema_has_type(schema, "array") : describes_array(schema))
        type_expression_add(&expression, &array, writer_array(writer, &array, schema, place));

    static const char *const scalars[][2] = {
        {"string", "string"}, {"number", "integer"}, {"boolean", "boolean"}, {"null", "null"}};
    for (size_t index = 0; index < COUNT_OF(scalars); index++) {
        AUTO_BUF struct buf part = {0};
        if (schema_has_type(schema, scalars[index][0]) ||
            schema_has_type(schema, scalars[index][1]))
            type_expression_add(&expression, &part, form_atom(&part, scalars[index][0]));
    }
    expression.has_unknown = expression.count == 0;
    return type_expression_finish(&expression, out);
}

/* A value must satisfy every keyword, so the type is their intersection. */
static enum form write_keywords(struct writer *writer, struct buf *out, const struct schema *schema,
                                struct place place)
{
    struct type_expression expression = {.kind = FORM_INTERSECTION};
    AUTO_BUF struct buf own = {0}, target = {0};
    bool says_more_than_type = describes_object(schema) || describes_array(schema) ||
                               schema->constant.data || schema->choices.data;
    if (says_more_than_type)
        type_expression_add(&expression, &own, write_own(writer, &own, schema, place));
    if (schema->ref.data)
        type_expression_add(&expression, &target,
                            write_reference(writer, &target, schema->ref, place));

    const struct span lists[] = {schema->all_of, schema->any_of, schema->one_of};
    for (size_t index = 0; index < COUNT_OF(lists); index++) {
        AUTO_BUF struct buf part = {0};
        enum form kind = index == 0 ? FORM_INTERSECTION : FORM_UNION;
        if (scan_kind(lists[index]) == SCAN_ARRAY)
            type_expression_add(&expression, &part,
                                write_list(writer, &part, lists[index], kind, place));
    }
    if (expression.count == 0 && !says_more_than_type)
        type_expression_add(&expression, &own, write_own(writer, &own, schema, place));
    return type_expression_finish(&expression, out);
}

enum form writer_type(struct writer *writer, struct buf *out, struct span json, struct place place)
{
    if (place.nesting++ >= MAX_NESTING || !schema_spend(&writer->document, json.size))
        return form_unknown(out);
    struct schema schema = schema_read(json);
    if (admits_nothing(json, &schema))
        return form_atom(out, "never");
    enum form form = write_keywords(writer, out, &schema, place);
    if (form == FORM_UNKNOWN || !scan_is_true(schema.nullable))
        return form;
    buf_append_text(out, " | null");
    return FORM_UNION;
}

void typescript_append(struct buf *out, struct span schema,
                       const struct typescript_options *options)
{
    AUTO_FREE struct writer *writer = malloc(sizeof *writer);
    if (!writer) {
        out->failed = true;
        return;
    }
    writer->options = options;
    writer->document = schema_open(schema, options->budget);
    writer->reference_count = 0;
    if (schema.size && !writer->document.root.size)
        warn(writer, "its schema is too large, or repeats a key", SPAN_NONE);

    writer_type(writer, out, writer->document.root, (struct place){.level = options->level});
    for (size_t index = 0; index < writer->reference_count; index++) {
        const struct reference *reference = &writer->references[index];
        if (reference->alias && reference->alias->state == ALIAS_NAMED)
            write_alias(writer, reference, 0);
    }
}
