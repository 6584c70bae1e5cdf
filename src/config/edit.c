#include "config/edit.h"

#include "base/emit.h"
#include "base/scan.h"
#include "config/jsonc.h"
#include "config/text_file.h"

#define BLANKS " \t"

/* How the lines of a new value are indented. */
struct indentation {
    struct span margin; /* of its first line */
    struct span step;   /* for each level inside it */
};

/* Brings the JSON up to date with a change to the text. */
static bool reparse(struct jsonc_document *document, struct error *error)
{
    buf_truncate(&document->json, 0);
    return document->text.failed ? error_no_memory(error)
                                 : jsonc_parse(buf_span(&document->text), &document->json, error);
}

bool document_read(struct jsonc_document *document, const char *path, struct error *error)
{
    if (path && !text_file_read(path, &document->text, error) && error->kind != ERROR_MISSING)
        return false;
    if (strspn(buf_text(&document->text), BLANKS "\n") == document->text.size)
        buf_append_text(&document->text, "{}\n");
    return (reparse(document, error) &&
            (scan_kind(buf_span(&document->json)) == SCAN_OBJECT ||
             error_as(error, ERROR_INVALID, "a config must be a JSON object"))) ||
           error_wrap(error, "%s", path ? path : "the new config");
}

void document_free(struct jsonc_document *document)
{
    buf_free(&document->text);
    buf_free(&document->json);
}

/* The place in the text that a pointer into the JSON stands for. */
static const char *in_text(const struct jsonc_document *document, const char *in_json)
{
    return document->text.data + (in_json - document->json.data);
}

static const char *line_start(const struct jsonc_document *document, const char *at)
{
    const char *end = memrchr(document->text.data, '\n', (size_t)(at - document->text.data));
    return end ? end + 1 : document->text.data;
}

static struct span margin_at(const struct jsonc_document *document, const char *at)
{
    const char *start = line_start(document, at);
    return (struct span){start, strspn(start, BLANKS)};
}

/* The comma that follows a value which ends at `at`, or NULL. Only comments can come between. */
static const char *comma_after(const struct jsonc_document *document, const char *at)
{
    const char *end = document->text.data + document->text.size;
    for (size_t size = 1; size; at += size) {
        at = scan_skip_space(at, end);
        size = jsonc_comment_size(span_between(at, end));
    }
    return *at == ',' ? at : NULL;
}

static void new_line(struct buf *out, struct indentation layout, size_t depth)
{
    buf_printf(out, "\n%.*s", SPAN_ARGS(layout.margin));
    while (depth--)
        buf_append(out, layout.step);
}

/* An object has a line for each member. An array, such as `args`, stays on one line. */
static void append_indented(struct buf *out, struct span json, struct indentation layout,
                            size_t depth)
{
    struct scan_cursor cursor = scan_enter(json);
    struct span key = SPAN_NONE, item;
    bool is_object = scan_kind(json) == SCAN_OBJECT;
    if (!cursor.at || json.size == 2) {
        buf_append(out, json);
        return;
    }
    buf_append_char(out, json.data[0]);
    for (const char *comma = "";
         is_object ? scan_next_member(&cursor, &key, &item) : scan_next_item(&cursor, &item);
         comma = is_object ? "," : ", ") {
        buf_append_text(out, comma);
        if (is_object) {
            new_line(out, layout, depth + 1);
            buf_printf(out, "%.*s: ", SPAN_ARGS(key));
        }
        append_indented(out, item, layout, depth + is_object);
    }
    if (is_object)
        new_line(out, layout, depth);
    buf_append_char(out, json.data[json.size - 1]);
}

/* The new member goes on a line of its own, after any comments that follow the last one. */
static bool insert(struct jsonc_document *document, struct span container, const char *key,
                   struct span json, struct error *error)
{
    struct span last = SPAN_NONE;
    for (struct scan_cursor at = scan_enter(container); scan_next_item(&at, &last);)
        continue;
    const char *text = document->text.data, *open = in_text(document, container.data);
    const char *close = open + container.size - 1, *place = close;
    while (strchr(BLANKS "\n", place[-1]))
        place--;
    const char *last_end = last.data ? in_text(document, last.data + last.size) : place;
    bool has_comma = last.data && comma_after(document, last_end);

    const char *first =
        in_text(document, scan_skip_space(container.data + 1, container.data + container.size));
    struct span outer = margin_at(document, open), inner = margin_at(document, first);
    struct indentation layout = {outer, SPAN("  ")};
    if (inner.size > outer.size)
        layout.step = span_after(inner, outer.size);

    struct buf out = {0};
    buf_append(&out, span_between(text, last_end));
    buf_append_text(&out, last.data && !has_comma ? "," : "");
    buf_append(&out, span_between(last_end, place));
    new_line(&out, layout, 1);
    if (key) {
        emit_string(&out, span_of(key));
        buf_append_text(&out, ": ");
    }
    append_indented(&out, json, layout, 1);
    buf_append_text(&out, has_comma ? "," : "");
    new_line(&out, layout, 0);
    buf_append(&out, span_after(buf_span(&document->text), (size_t)(close - text)));
    buf_free(&document->text);
    document->text = out;
    return reparse(document, error);
}

/* The value at `path`, without the blanks that the root has around it. */
static struct span find(const struct jsonc_document *document, const char *path)
{
    struct scan_cursor cursor = {document->json.data, document->json.data + document->json.size};
    struct span root = SPAN_NONE;
    return scan_next_item(&cursor, &root) ? jsonc_find(root, path) : SPAN_NONE;
}

bool document_add(struct jsonc_document *document, const char *path, const char *key,
                  struct span json, struct error *error)
{
    if (!find(document, path).data) {
        const char *dot = strrchr(path, '.'), *name = dot ? dot + 1 : path;
        AUTO_FREE char *parent = span_dup(span_between(path, dot ? dot : path));
        if (!parent)
            return error_no_memory(error);
        /* A null would count as a second member of that name. */
        if (!document_remove(document, parent, name, error) ||
            !document_add(document, parent, name, key ? SPAN("{}") : SPAN("[]"), error))
            return false;
    }
    struct span container = find(document, path);
    if (scan_kind(container) != (key ? SCAN_OBJECT : SCAN_ARRAY))
        return error_as(error, ERROR_INVALID, "\"%s\" must be %s", path,
                        key ? "an object" : "an array");
    return insert(document, container, key, json, error);
}

/*
 * Removes a member and one comma: its own, or else that of the member which ends at `previous`.
 * A line that is left blank goes too.
 */
static bool remove_member(struct jsonc_document *document, struct span member, const char *previous,
                          struct error *error)
{
    const char *text = document->text.data;
    const char *start = in_text(document, member.data), *end = start + member.size;
    const char *own_comma = comma_after(document, end), *comma = own_comma;
    if (!comma && previous)
        comma = comma_after(document, in_text(document, previous));
    if (comma == end) {
        end++;
        comma = NULL;
    }
    struct span margin = margin_at(document, start);
    if (margin.data + margin.size == start && end[strspn(end, BLANKS)] == '\n') {
        start = margin.data;
        end += strspn(end, BLANKS) + 1;
    }
    /* The later of the two goes first, so that the offset of the other stays right. */
    if (comma && own_comma)
        buf_remove(&document->text, (size_t)(comma - text), 1);
    buf_remove(&document->text, (size_t)(start - text), (size_t)(end - start));
    if (comma && !own_comma)
        buf_remove(&document->text, (size_t)(comma - text), 1);
    return reparse(document, error);
}

bool document_remove(struct jsonc_document *document, const char *path, const char *key,
                     struct error *error)
{
    for (;;) {
        struct span object = find(document, path), name, value;
        struct scan_cursor at = scan_enter(scan_kind(object) == SCAN_OBJECT ? object : SPAN_NONE);
        const char *previous = NULL;
        bool found;
        while ((found = scan_next_member(&at, &name, &value)) && !scan_is(name, key))
            previous = at.at;
        if (!found)
            return true;
        if (!remove_member(document, span_between(name.data, at.at), previous, error))
            return false;
    }
}
