#include "catalog/typescript.h"

#include "base/emit.h"
#include "base/scan.h"
#include "catalog/comment.h"
#include "catalog/names.h"
#include "catalog/schema.h"

#define MAX_NESTING \
    96 /* of schemas of every kind: this bounds the stack, ours and the compiler's */
#define MAX_REFS 512
#define MAX_LITERAL_BYTES 256
#define MAX_SAFE_BOUND 1e15

/* How tightly a type's text binds, loosest first. */
enum form {
    FORM_UNKNOWN,
    FORM_UNION,
    FORM_INTERSECTION,
    FORM_ATOM,
};

struct reference {
    struct span ref, target;
    struct alias *alias; /* NULL if it leads nowhere */
};

struct writer {
    const struct typescript_options *options;
    struct schema_document document;
    struct reference references[MAX_REFS];
    size_t reference_count;
};

struct place {
    unsigned level, depth, nesting;
    bool in_alias;
    bool exposed; /* within an alias and outside any object or array, where a cycle is an error */
};

/* A union or an intersection in the making. */
struct joint {
    enum form kind, form;
    struct buf text;
    size_t count;
    bool has_unknown;
};

static enum form write_type(struct writer *writer, struct buf *out, struct span json,
                            struct place place);

static enum form write_atom(struct buf *out, const char *text)
{
    buf_append_text(out, text);
    return FORM_ATOM;
}

static enum form write_unknown(struct buf *out)
{
    buf_append_text(out, "unknown");
    return FORM_UNKNOWN;
}

static void warn(struct writer *writer, const char *fault, struct span detail)
{
    struct buf *warning = writer->options->warning;
    if (!warning || warning->size)
        return;
    buf_append_text(warning, fault);
    comment_append_tidy(warning, detail, 100, false);
}

static void joint_add(struct joint *joint, const struct buf *part, enum form form)
{
    joint->text.failed = joint->text.failed || part->failed;
    joint->has_unknown = joint->has_unknown || form == FORM_UNKNOWN;
    if (form == FORM_UNKNOWN || span_equals(buf_span(part), buf_span(&joint->text)))
        return;
    if (joint->count == 1 && joint->form < joint->kind) {
        AUTO_FREE char *first = buf_take(&joint->text);
        buf_printf(&joint->text, "(%s)", first ? first : "unknown");
    }
    if (joint->count)
        buf_append_text(&joint->text, joint->kind == FORM_UNION ? " | " : " & ");
    buf_printf(&joint->text, joint->count && form < joint->kind ? "(%s)" : "%s", buf_text(part));
    joint->form = joint->count++ ? joint->kind : form;
}

static enum form joint_finish(struct joint *joint, struct buf *out)
{
    AUTO_BUF struct buf text = joint->text;
    out->failed = out->failed || text.failed;
    if (joint->has_unknown && (joint->kind == FORM_UNION || joint->count == 0))
        return write_unknown(out);
    if (joint->count == 0)
        return joint->kind == FORM_UNION ? write_atom(out, "never") : write_unknown(out);
    buf_append(out, buf_span(&text));
    return joint->form;
}

static enum form write_list(struct writer *writer, struct buf *out, struct span schemas,
                            enum form kind, struct place place)
{
    struct joint joint = {.kind = kind};
    struct span item;
    for (struct scan_cursor cursor = scan_enter(schemas); scan_next_item(&cursor, &item);) {
        AUTO_BUF struct buf part = {0};
        joint_add(&joint, &part, write_type(writer, &part, item, place));
    }
    return joint_finish(&joint, out);
}

/* JSON is a TypeScript type as it stands. */
static enum form write_literal(struct buf *out, struct span json)
{
    AUTO_BUF struct buf text = {0};
    if (scan_string(json, &text))
        emit_string(out, buf_span(&text));
    else if (json.size <= MAX_LITERAL_BYTES)
        scan_compact(json, out);
    else
        return write_unknown(out);
    return FORM_ATOM;
}

static enum form write_choices(struct buf *out, struct span choices)
{
    struct joint joint = {.kind = FORM_UNION};
    struct span item;
    for (struct scan_cursor cursor = scan_enter(choices); scan_next_item(&cursor, &item);) {
        AUTO_BUF struct buf part = {0};
        joint_add(&joint, &part, write_literal(&part, item));
    }
    return joint_finish(&joint, out);
}

static void add_tag(struct buf *comment, const char *tag, struct span json)
{
    double number;
    /* Schema libraries give every integer the bounds of a double, which tell a reader nothing. */
    if (!json.data || json.size > 60 ||
        (scan_number(json, &number) && (number > MAX_SAFE_BOUND || number < -MAX_SAFE_BOUND)))
        return;
    buf_printf(comment, "%s%s ", comment->size ? " " : "", tag);
    comment_append_tidy(comment, json, 80, false);
}

static void write_comment(struct writer *writer, struct buf *out, struct span json, unsigned level)
{
    size_t limit = writer->options->comment_bytes;
    if (limit == 0 || !schema_spend(&writer->document, json.size))
        return;
    struct schema schema = schema_read(json);
    AUTO_BUF struct buf text = {0}, comment = {0};
    scan_string(schema.description, &text);
    comment_append_tidy(&comment, buf_span(&text), limit, true);
    add_tag(&comment, "@format", schema.format);
    add_tag(&comment, "@minimum", schema.minimum);
    add_tag(&comment, "@maximum", schema.maximum);
    add_tag(&comment, "@default", schema.fallback);
    if (scan_is_true(schema.deprecated))
        buf_append_text(&comment, comment.size ? " @deprecated" : "@deprecated");
    comment_append_block(out, buf_span(&comment), level);
}

static void write_alias(struct writer *writer, const struct reference *reference, unsigned nesting)
{
    AUTO_BUF struct buf body = {0};
    struct place place = {.level = 1, .nesting = nesting, .in_alias = true, .exposed = true};
    reference->alias->state = ALIAS_BEING_WRITTEN;
    write_type(writer, &body, reference->target, place);
    reference->alias->state = ALIAS_WRITTEN;
    /* References can overlap, so the text that they yield is paid for too. */
    schema_spend(&writer->document, body.size * 16);

    struct buf *out = &writer->options->aliases->text;
    write_comment(writer, out, reference->target, 1);
    buf_printf(out, "  type %s = %s;\n", reference->alias->name, buf_text(&body));
    out->failed = out->failed || body.failed;
}

static const struct reference *find_reference(struct writer *writer, struct span ref)
{
    for (size_t index = 0; index < writer->reference_count; index++)
        if (span_equals(writer->references[index].ref, ref))
            return &writer->references[index];
    if (writer->reference_count == MAX_REFS)
        return NULL;

    AUTO_BUF struct buf name = {0};
    struct reference *reference = &writer->references[writer->reference_count++];
    *reference = (struct reference){ref, schema_resolve(&writer->document, ref, &name), NULL};
    if (reference->target.data) {
        uint64_t fingerprint = schema_fingerprint(&writer->document, reference->target);
        reference->alias = aliases_get(writer->options->aliases,
                                       fingerprint ^ span_hash(buf_span(&name)), buf_span(&name));
    } else if (writer->document.budget) {
        warn(writer, "its schema refers to a part that it does not hold: ", ref);
    }
    return reference;
}

/* An exposed reference is followed at once, so that a cycle of them is seen and cut. */
static enum form write_reference(struct writer *writer, struct buf *out, struct span ref,
                                 struct place place)
{
    const struct reference *reference =
        writer->options->aliases ? find_reference(writer, ref) : NULL;
    struct alias *alias = reference ? reference->alias : NULL;
    if (!alias || (place.exposed && alias->state == ALIAS_BEING_WRITTEN))
        return write_unknown(out);
    if (place.exposed && alias->state == ALIAS_NAMED)
        write_alias(writer, reference, place.nesting);
    buf_printf(out, "%s%s", place.in_alias ? "" : ALIAS_HOME ".", alias->name);
    return FORM_ATOM;
}

static void write_operand(struct writer *writer, struct buf *out, struct span json,
                          struct place place)
{
    AUTO_BUF struct buf part = {0};
    enum form form = write_type(writer, &part, json, place);
    bool is_loose = form == FORM_UNION || form == FORM_INTERSECTION;
    buf_printf(out, is_loose ? "(%s)" : "%s", buf_text(&part));
    out->failed = out->failed || part.failed;
}

static enum form write_array(struct writer *writer, struct buf *out, const struct schema *schema,
                             struct place place)
{
    place.exposed = false;
    bool old_tuple = scan_kind(schema->items) == SCAN_ARRAY;
    struct span heads = old_tuple ? schema->items : schema->prefix_items, item;
    struct span rest = old_tuple ? schema->additional_items : schema->items;
    if (scan_kind(heads) != SCAN_ARRAY) {
        write_operand(writer, out, rest, place);
        return write_atom(out, "[]");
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
    return write_atom(out, "]");
}

static bool has_items(struct span container)
{
    struct scan_cursor cursor = scan_enter(container);
    struct span item;
    return scan_next_item(&cursor, &item);
}

static bool is_listed(struct writer *writer, struct span names, const char *name)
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
struct members {
    struct writer *writer;
    struct buf *out;
    struct place place;
    size_t count;
};

static void start_member(struct members *members, struct span json)
{
    if (members->writer->options->comment_bytes == 0) {
        buf_append_text(members->out, members->count++ ? "; " : " ");
        return;
    }
    buf_append_text(members->out, members->count++ ? ";\n" : "\n");
    write_comment(members->writer, members->out, json, members->place.level);
    comment_indent(members->out, members->place.level);
}

static void write_property(struct members *members, struct span name, struct span json,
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

/* As in `anyOf: [{required: ["id"]}, {required: ["url"]}]`. */
static void write_required_alone(struct members *members, const struct schema *schema)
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

/* An object of which only the values are described. */
static enum form write_map(struct writer *writer, struct buf *out, const struct schema *schema,
                           struct place place)
{
    struct span values = schema->additional_properties, pattern, other;
    struct scan_cursor patterns = scan_enter(schema->pattern_properties);
    if (scan_next_member(&patterns, &pattern, &values) && scan_next_item(&patterns, &other))
        values = SPAN_NONE;
    if (span_is(values, "false"))
        return write_atom(out, "Record<string, never>");
    if (!has_items(values))
        return write_atom(out, "Record<string, unknown>");
    /* Unlike Record, an index signature may be recursive. */
    buf_append_text(out, "{ [key: string]: ");
    write_type(writer, out, values, place);
    return write_atom(out, " }");
}

static enum form write_object(struct writer *writer, struct buf *out, const struct schema *schema,
                              struct place place)
{
    place.exposed = false;
    if (place.depth++ >= writer->options->depth)
        return write_atom(out, "object");
    bool has_properties =
        scan_kind(schema->properties) == SCAN_OBJECT && has_items(schema->properties);
    if (!has_properties && !has_items(schema->required))
        return write_map(writer, out, schema, place);

    struct members members = {writer, out, place, 0};
    members.place.level++;
    buf_append_char(out, '{');
    struct span key, value;
    struct scan_cursor cursor = scan_enter(schema->properties);
    while (has_properties && scan_next_member(&cursor, &key, &value)) {
        AUTO_BUF struct buf name = {0};
        scan_string(key, &name);
        write_property(&members, buf_span(&name), value,
                       is_listed(writer, schema->required, buf_text(&name)));
    }
    if (!has_properties)
        write_required_alone(&members, schema);

    /* An index signature must admit every property, so beside any it can only be `unknown`. */
    struct span extras = schema->additional_properties;
    if (scan_is_true(extras) || scan_kind(extras) == SCAN_OBJECT ||
        has_items(schema->pattern_properties) || (!has_properties && schema->type.data)) {
        start_member(&members, SPAN_NONE);
        buf_append_text(out, "[key: string]: unknown");
    }
    if (writer->options->comment_bytes == 0 || members.count == 0)
        return write_atom(out, " }");
    buf_append_text(out, ";\n");
    comment_indent(out, place.level);
    return write_atom(out, "}");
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

/* What `const`, `enum` or `type` says. Without `type`, the other keywords imply one. */
static enum form write_own(struct writer *writer, struct buf *out, const struct schema *schema,
                           struct place place)
{
    if (schema->constant.data)
        return write_literal(out, schema->constant);
    if (scan_kind(schema->choices) == SCAN_ARRAY &&
        schema->choices.size <= writer->options->enum_bytes)
        return write_choices(out, schema->choices);

    struct joint joint = {.kind = FORM_UNION};
    AUTO_BUF struct buf object = {0}, array = {0};
    if (schema->type.data ? schema_has_type(schema, "object") : describes_object(schema))
        joint_add(&joint, &object, write_object(writer, &object, schema, place));
    if (schema->type.data ? schema_has_type(schema, "array") : describes_array(schema))
        joint_add(&joint, &array, write_array(writer, &array, schema, place));

    static const char *const scalars[][2] = {
        {"string", "string"}, {"number", "integer"}, {"boolean", "boolean"}, {"null", "null"}};
    for (size_t index = 0; index < COUNT_OF(scalars); index++) {
        AUTO_BUF struct buf part = {0};
        if (schema_has_type(schema, scalars[index][0]) ||
            schema_has_type(schema, scalars[index][1]))
            joint_add(&joint, &part, write_atom(&part, scalars[index][0]));
    }
    joint.has_unknown = joint.count == 0;
    return joint_finish(&joint, out);
}

/* A value must satisfy every keyword, so the type is their intersection. */
static enum form write_keywords(struct writer *writer, struct buf *out, const struct schema *schema,
                                struct place place)
{
    struct joint joint = {.kind = FORM_INTERSECTION};
    AUTO_BUF struct buf own = {0}, target = {0};
    bool says_more_than_type = describes_object(schema) || describes_array(schema) ||
                               schema->constant.data || schema->choices.data;
    if (says_more_than_type)
        joint_add(&joint, &own, write_own(writer, &own, schema, place));
    if (schema->ref.data)
        joint_add(&joint, &target, write_reference(writer, &target, schema->ref, place));

    const struct span lists[] = {schema->all_of, schema->any_of, schema->one_of};
    for (size_t index = 0; index < COUNT_OF(lists); index++) {
        AUTO_BUF struct buf part = {0};
        enum form kind = index == 0 ? FORM_INTERSECTION : FORM_UNION;
        if (scan_kind(lists[index]) == SCAN_ARRAY)
            joint_add(&joint, &part, write_list(writer, &part, lists[index], kind, place));
    }
    if (joint.count == 0 && !says_more_than_type)
        joint_add(&joint, &own, write_own(writer, &own, schema, place));
    return joint_finish(&joint, out);
}

static enum form write_type(struct writer *writer, struct buf *out, struct span json,
                            struct place place)
{
    if (span_is(json, "false"))
        return write_atom(out, "never");
    if (place.nesting++ >= MAX_NESTING || !schema_spend(&writer->document, json.size))
        return write_unknown(out);
    struct schema schema = schema_read(json);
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
    writer->document = schema_open(schema);
    writer->reference_count = 0;
    if (schema.size && !writer->document.root.data)
        warn(writer, "its schema is too large, or repeats a key", SPAN_NONE);

    write_type(writer, out, writer->document.root, (struct place){.level = options->level});
    for (size_t index = 0; index < writer->reference_count; index++) {
        const struct reference *reference = &writer->references[index];
        if (reference->alias && reference->alias->state == ALIAS_NAMED)
            write_alias(writer, reference, 0);
    }
}
