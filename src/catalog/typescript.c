#include "catalog/typescript.h"

#include "base/emit.h"
#include "base/scan.h"
#include "catalog/comment.h"
#include "catalog/names.h"
#include "catalog/schema.h"
#include "catalog/type_expression.h"

/* The deepest nesting of schemas of any kind. It bounds our stack, and the compiler's. */
#define MAX_NESTING 96
#define MAX_REFS 512
#define MAX_LITERAL_BYTES 256

/* A `$ref` that has been followed. */
struct resolved_ref {
    struct span ref;
    struct schema_target target;
    struct alias *alias; /* NULL if it leads nowhere */
};

struct type_writer {
    const struct typescript_options *options;
    struct schema_document document;
    struct resolved_ref references[MAX_REFS];
    size_t reference_count;
};

/* Where in a declaration a type is being written. */
struct type_place {
    unsigned level;   /* of indentation */
    unsigned depth;   /* in objects */
    unsigned nesting; /* in schemas of any kind */
    bool in_alias;
    bool at_alias_top; /* in an alias and outside any object or array, where a cycle is an error */
};

/* Each `write` function that returns a form appends a type of that form. */
static enum form write_type(struct type_writer *writer, struct buf *out, struct span json,
                            struct type_place place);

static void warn(struct type_writer *writer, const char *fault, struct span detail)
{
    struct buf *warning = writer->options->warning;
    if (!warning || warning->size)
        return;
    buf_append_text(warning, fault);
    comment_append_tidy(warning, detail, 100, false);
}

/* Comments */

static void make_comment(struct type_writer *writer, struct buf *comment, struct span json,
                         bool keep_lines)
{
    size_t limit = writer->options->comment_bytes;
    if (limit && schema_spend(&writer->document, json.size))
        comment_append_schema(comment, json, limit, keep_lines);
}

static void write_comment(struct type_writer *writer, struct buf *out, struct span json,
                          unsigned level)
{
    AUTO_BUF struct buf comment = {0};
    make_comment(writer, &comment, json, true);
    comment_append_block(out, buf_span(&comment), level);
}

/* For an item, a branch or a map's values, which have no line of their own for a comment. */
static enum form write_commented_type(struct type_writer *writer, struct buf *out, struct span json,
                                      struct type_place place)
{
    AUTO_BUF struct buf comment = {0};
    make_comment(writer, &comment, json, false);
    comment_append_inline(out, buf_span(&comment));
    return write_type(writer, out, json, place);
}

/* Arrays and objects */

/* Writes a type that `[]` or `?` may follow, in parentheses if it needs them. */
static void write_operand(struct type_writer *writer, struct buf *out, struct span json,
                          struct type_place place)
{
    AUTO_BUF struct buf part = {0};
    enum form form = write_commented_type(writer, &part, json, place);
    bool is_loose = form == FORM_UNION || form == FORM_INTERSECTION ||
                    span_starts_with(buf_span(&part), SPAN("/**"));
    buf_printf(out, is_loose ? "(%s)" : "%s", buf_text(&part));
    out->failed |= part.failed;
}

static enum form write_array(struct type_writer *writer, struct buf *out,
                             const struct schema *schema, struct type_place place)
{
    place.at_alias_top = false;
    bool old_tuple = scan_kind(schema->items) == SCAN_ARRAY;
    struct span heads = old_tuple ? schema->items : schema->prefix_items, item;
    struct span rest = old_tuple ? schema->additional_items : schema->items;
    if (scan_kind(heads) != SCAN_ARRAY) {
        write_operand(writer, out, rest, place);
        return form_atom(out, "[]");
    }

    /* A tuple that gives no bounds is nearly always meant to have just its listed items. */
    int64_t count = 0, least = INT64_MAX, most = INT64_MAX;
    scan_integer(schema->min_items, &least);
    scan_integer(schema->max_items, &most);
    buf_append_char(out, '[');
    for (struct scan_cursor cursor = scan_enter(heads); scan_next_item(&cursor, &item); count++) {
        buf_append_text(out, count ? ", " : "");
        write_operand(writer, out, item, place);
        buf_append_text(out, count < least ? "" : "?");
    }
    if (count < most && (scan_kind(rest) == SCAN_OBJECT || scan_is_true(rest))) {
        buf_append_text(out, count ? ", ..." : "...");
        write_operand(writer, out, rest, place);
        buf_append_text(out, "[]");
    }
    return form_atom(out, "]");
}

static bool is_listed(struct type_writer *writer, struct span names, const char *name)
{
    struct span item;
    struct scan_cursor cursor = scan_enter(names);
    if (scan_kind(names) == SCAN_ARRAY && schema_spend(&writer->document, names.size))
        while (scan_next_item(&cursor, &item))
            if (scan_is(item, name))
                return true;
    return false;
}

/* The members of one object type. */
struct object_members {
    struct type_writer *writer;
    struct buf *out;
    struct type_place place;
    size_t count;
};

static void start_member(struct object_members *members, struct span json)
{
    if (members->writer->options->comment_bytes == 0) {
        buf_append_text(members->out, members->count++ ? "; " : " ");
        return;
    }
    buf_append_text(members->out, members->count++ ? ";\n" : "\n");
    write_comment(members->writer, members->out, json, members->place.level);
    comment_indent(members->out, members->place.level);
}

static void write_property(struct object_members *members, struct span name, struct span json,
                           bool required)
{
    start_member(members, json);
    if (name_is_member(name))
        buf_append(members->out, name);
    else
        emit_string(members->out, name);
    buf_append_text(members->out, required ? ": " : "?: ");
    write_type(members->writer, members->out, json, members->place);
}

/* For a schema with `required` and no `properties`, as in `anyOf: [{required: ["id"]}, {required:
 * ["url"]}]`. */
static void write_required_alone(struct object_members *members, const struct schema *schema)
{
    struct span item;
    struct scan_cursor cursor = scan_enter(schema->required);
    while (scan_kind(schema->required) == SCAN_ARRAY && scan_next_item(&cursor, &item)) {
        AUTO_FREE char *name = scan_text(item);
        struct span earlier = span_between(schema->required.data, item.data);
        if (name && !is_listed(members->writer, earlier, name) && members->writer->document.budget)
            write_property(members, span_of(name), SPAN_NONE, true);
    }
}

/* Writes an object of which only the values are described. */
static enum form write_map(struct type_writer *writer, struct buf *out, const struct schema *schema,
                           struct type_place place)
{
    struct span values = schema->additional_properties, pattern, other;
    struct scan_cursor patterns = scan_enter(schema->pattern_properties);
    if (scan_next_member(&patterns, &pattern, &values) && scan_next_item(&patterns, &other))
        values = SPAN_NONE;
    if (span_is(values, "false"))
        return form_atom(out, "Record<string, never>");
    if (!scan_has_items(values))
        return form_atom(out, "Record<string, unknown>");
    /* Unlike Record, an index signature may be recursive. */
    buf_append_text(out, "{ [key: string]: ");
    write_commented_type(writer, out, values, place);
    return form_atom(out, " }");
}

static enum form write_object(struct type_writer *writer, struct buf *out,
                              const struct schema *schema, struct type_place place)
{
    place.at_alias_top = false;
    if (place.depth++ >= writer->options->depth)
        return form_atom(out, "object");
    bool has_properties =
        scan_kind(schema->properties) == SCAN_OBJECT && scan_has_items(schema->properties);
    if (!has_properties && !scan_has_items(schema->required))
        return write_map(writer, out, schema, place);

    struct object_members members = {writer, out, place, 0};
    members.place.level++;
    buf_append_char(out, '{');
    struct span key, value;
    struct scan_cursor cursor = scan_enter(schema->properties);
    while (has_properties && scan_next_member(&cursor, &key, &value)) {
        AUTO_BUF struct buf name = {0};
        scan_string(key, &name);
        out->failed |= name.failed;
        write_property(&members, buf_span(&name), value,
                       is_listed(writer, schema->required, buf_text(&name)));
    }
    if (!has_properties)
        write_required_alone(&members, schema);

    /*
     * An index signature must admit every property's type, so beside any property it can only be
     * `unknown`.
     */
    struct span extras = schema->additional_properties;
    if (scan_is_true(extras) || scan_kind(extras) == SCAN_OBJECT ||
        scan_has_items(schema->pattern_properties) || (!has_properties && schema->type.data)) {
        start_member(&members, SPAN_NONE);
        buf_append_text(out, "[key: string]: unknown");
    }
    if (writer->options->comment_bytes == 0 || members.count == 0)
        return form_atom(out, " }");
    buf_append_text(out, ";\n");
    comment_indent(out, place.level);
    return form_atom(out, "}");
}

/* References */

static void write_alias(struct type_writer *writer, const struct resolved_ref *reference,
                        unsigned nesting)
{
    AUTO_BUF struct buf body = {0};
    struct type_place place = {
        .level = 1, .nesting = nesting, .in_alias = true, .at_alias_top = true};
    reference->alias->state = ALIAS_BEING_WRITTEN;
    write_type(writer, &body, reference->target.json, place);
    reference->alias->state = ALIAS_WRITTEN;
    /* References can overlap, so the text that they yield is charged to the budget too. */
    schema_spend(&writer->document, body.size * 16);

    struct buf *out = &writer->options->aliases->text;
    write_comment(writer, out, reference->target.json, 1);
    buf_printf(out, "  type %s = %s;\n", reference->alias->name, buf_text(&body));
    out->failed |= body.failed;
}

static const struct resolved_ref *find_reference(struct type_writer *writer, struct span ref)
{
    for (size_t index = 0; index < writer->reference_count; index++)
        if (span_equals(writer->references[index].ref, ref) &&
            schema_encloses(writer->references[index].target.scope, ref))
            return &writer->references[index];
    if (writer->reference_count == MAX_REFS)
        return NULL;

    AUTO_BUF struct buf name = {0};
    struct resolved_ref *reference = &writer->references[writer->reference_count++];
    *reference = (struct resolved_ref){ref, schema_resolve(&writer->document, ref, &name), NULL};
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
static enum form write_reference(struct type_writer *writer, struct buf *out, struct span ref,
                                 struct type_place place)
{
    const struct resolved_ref *reference =
        writer->options->aliases ? find_reference(writer, ref) : NULL;
    struct alias *alias = reference ? reference->alias : NULL;
    if (!alias || (place.at_alias_top && alias->state == ALIAS_BEING_WRITTEN))
        return form_unknown(out);
    if (place.at_alias_top && alias->state == ALIAS_NAMED)
        write_alias(writer, reference, place.nesting);
    buf_printf(out, "%s%s", place.in_alias ? "" : ALIAS_HOME ".", alias->name);
    return FORM_ATOM;
}

/* Whole schemas */

static enum form write_list(struct type_writer *writer, struct buf *out, struct span schemas,
                            enum form kind, struct type_place place)
{
    struct type_expression expression = {.kind = kind};
    struct span item;
    for (struct scan_cursor cursor = scan_enter(schemas); scan_next_item(&cursor, &item);) {
        AUTO_BUF struct buf part = {0};
        enum form form = write_commented_type(writer, &part, item, place);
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

static enum form write_enum(struct buf *out, struct span enum_values)
{
    struct type_expression expression = {.kind = FORM_UNION};
    struct span item;
    for (struct scan_cursor cursor = scan_enter(enum_values); scan_next_item(&cursor, &item);) {
        AUTO_BUF struct buf part = {0};
        type_expression_add(&expression, &part, write_literal(&part, item));
    }
    return type_expression_finish(&expression, out);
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

/* The type that `instanceof` names, or NULL. The SDK writes that keyword, as for a Date. */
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
static enum form write_base_type(struct type_writer *writer, struct buf *out,
                                 const struct schema *schema, struct type_place place)
{
    if (schema->constant.data)
        return write_literal(out, schema->constant);
    if (scan_kind(schema->enum_values) == SCAN_ARRAY &&
        schema->enum_values.size <= writer->options->enum_bytes)
        return write_enum(out, schema->enum_values);
    if (class_type(schema))
        return form_atom(out, class_type(schema));

    struct type_expression expression = {.kind = FORM_UNION};
    AUTO_BUF struct buf object = {0}, array = {0};
    if (schema->type.data ? schema_has_type(schema, "object") : describes_object(schema))
        type_expression_add(&expression, &object, write_object(writer, &object, schema, place));
    if (schema->type.data ? schema_has_type(schema, "array") : describes_array(schema))
        type_expression_add(&expression, &array, write_array(writer, &array, schema, place));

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
static enum form write_keywords(struct type_writer *writer, struct buf *out,
                                const struct schema *schema, struct type_place place)
{
    struct type_expression expression = {.kind = FORM_INTERSECTION};
    AUTO_BUF struct buf own = {0}, target = {0};
    bool says_more_than_type = describes_object(schema) || describes_array(schema) ||
                               schema->constant.data || schema->enum_values.data;
    if (says_more_than_type)
        type_expression_add(&expression, &own, write_base_type(writer, &own, schema, place));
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
        type_expression_add(&expression, &own, write_base_type(writer, &own, schema, place));
    return type_expression_finish(&expression, out);
}

/* `false`, or `{"not": {}}`, which is how zod writes the `undefined` of an optional value. */
static bool admits_nothing(struct span json, const struct schema *schema)
{
    return span_is(json, "false") || scan_is_true(schema->negated) ||
           (scan_kind(schema->negated) == SCAN_OBJECT && !scan_has_items(schema->negated));
}

static enum form write_type(struct type_writer *writer, struct buf *out, struct span json,
                            struct type_place place)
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
    AUTO_FREE struct type_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        out->failed = true;
        return;
    }
    writer->options = options;
    writer->document = schema_open(schema, options->budget);
    writer->reference_count = 0;
    if (schema.size && !writer->document.root.size)
        warn(writer, "its schema is too large, or repeats a key", SPAN_NONE);

    write_type(writer, out, writer->document.root, (struct type_place){.level = options->level});
    for (size_t index = 0; index < writer->reference_count; index++) {
        const struct resolved_ref *reference = &writer->references[index];
        if (reference->alias && reference->alias->state == ALIAS_NAMED)
            write_alias(writer, reference, 0);
    }
}
