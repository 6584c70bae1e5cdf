/* The types of arrays, tuples and objects. */
#include "base/emit.h"
#include "base/scan.h"
#include "catalog/comment.h"
#include "catalog/names.h"
#include "catalog/writer.h"

static void write_operand(struct writer *writer, struct buf *out, struct span json,
                          struct place place)
{
    AUTO_BUF struct buf part = {0};
    enum form form = writer_commented_type(writer, &part, json, place);
    bool is_loose = form == FORM_UNION || form == FORM_INTERSECTION ||
                    span_starts_with(buf_span(&part), SPAN("/**"));
    buf_printf(out, is_loose ? "(%s)" : "%s", buf_text(&part));
    out->failed = out->failed || part.failed;
}

enum form writer_array(struct writer *writer, struct buf *out, const struct schema *schema,
                       struct place place)
{
    place.exposed = false;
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
    writer_comment(members->writer, members->out, json, members->place.level);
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
    writer_type(members->writer, members->out, json, members->place);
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
        return form_atom(out, "Record<string, never>");
    if (!has_items(values))
        return form_atom(out, "Record<string, unknown>");
    /* Unlike Record, an index signature may be recursive. */
    buf_append_text(out, "{ [key: string]: ");
    writer_commented_type(writer, out, values, place);
    return form_atom(out, " }");
}

enum form writer_object(struct writer *writer, struct buf *out, const struct schema *schema,
                        struct place place)
{
    place.exposed = false;
    if (place.depth++ >= writer->options->depth)
        return form_atom(out, "object");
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
        has_items(schema->pattern_properties) || (!has_properties && schema->type.data)) {
        start_member(&members, SPAN_NONE);
        buf_append_text(out, "[key: string]: unknown");
    }
    if (writer->options->comment_bytes == 0 || members.count == 0)
        return form_atom(out, " }");
    buf_append_text(out, ";\n");
    comment_indent(out, place.level);
    return form_atom(out, "}");
}
