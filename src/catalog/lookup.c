#include "catalog/lookup.h"

#include "base/emit.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "catalog/comment.h"
#include "catalog/declare.h"
#include "catalog/main_tools.h"
#include "catalog/search.h"

#define MAX_PROBLEMS 10
/* What is left for declarations, once the problems and a closing line have had their share. */
#define BODY_BYTES (LOOKUP_MAX_BYTES - 6500)
#define BYTES_PER_MATCH 1500
#define LEAST_DECLARATION_BYTES 30
#define LAST_LINE_BYTES 64
#define BUILT_IN_ABOUT_BYTES 500
#define RESOURCE_NAMES_BYTES 100
#define HINT_LINE_BYTES 300
#define PURPOSE_BYTES 160
#define LEAST_PURPOSE_BYTES 30

/* The size of the text as a JSON string, which is how a client counts it. SIZE_MAX on failure. */
static size_t quoted_size(const struct buf *text)
{
    AUTO_BUF struct buf quoted = {0};
    emit_string(&quoted, buf_span(text));
    return text->failed || quoted.failed ? SIZE_MAX : quoted.size - 2;
}

/* Appends the declarations in as much detail as fits, from `most` to `least`. */
static bool declare_within(struct buf *out, const struct view *view, const struct selection *chosen,
                           enum detail most, enum detail least, size_t size)
{
    for (enum detail detail = most; detail <= least; detail++) {
        AUTO_BUF struct buf text = {0};
        declare_selection(&text, view, chosen, detail);
        if (quoted_size(&text) <= size) {
            buf_append(out, buf_span(&text));
            return true;
        }
    }
    return false;
}

/* Appends a line for each function, with as much of its first sentence as there is room for. */
static void list_functions(struct buf *out, const struct selection *chosen)
{
    size_t end = out->size + BODY_BYTES, room = BODY_BYTES / (chosen->count + 1);
    for (size_t at = 0; at < chosen->count; at++) {
        if (out->size > end) {
            buf_printf(out, "// And %zu more: search by keywords.\n", chosen->count - at);
            return;
        }
        struct span summary = comment_first_sentence(span_of(chosen->items[at].tool->description));
        buf_append_text(out, "// ");
        view_append_path(out, chosen->items[at]);
        if (summary.size && room > 90) {
            buf_append_text(out, ": ");
            comment_append_tidy(out, summary, room < 160 ? room - 60 : 100, false);
        }
        buf_append_char(out, '\n');
    }
}

/* Says how to read the resources of one namespace, or with NULL of all, if there are any. */
static void write_resources(struct buf *out, const struct view *view,
                            const struct view_namespace *only)
{
    AUTO_BUF struct buf names = {0};
    for (const struct view_namespace *space = view->namespaces;
         space < view->namespaces + view->count; space++)
        if ((!only || space == only) && view_has_resources(view, space))
            buf_printf(&names, "%s%s", names.size ? ", " : "", space->ident);
    if (!names.size)
        return;
    buf_append_text(out, "// await hutch.resources(namespace) lists resources, and hutch.read("
                         "namespace, uri) gives one as text or bytes, for: ");
    comment_append_tidy(out, buf_span(&names), RESOURCE_NAMES_BYTES, false);
    buf_append_char(out, '\n');
}

static void describe_namespace(struct buf *out, const struct view *view,
                               const struct view_namespace *space)
{
    AUTO_SELECTION struct selection all = {0};
    view_select(view, space, &all);
    out->failed |= all.failed;
    if (all.count && all.count < 40 &&
        declare_within(out, view, &all, DETAIL_BRIEF, DETAIL_BARE, BODY_BYTES / 2))
        return;
    buf_printf(out, "// %s", space->ident);
    if (space->catalog)
        buf_printf(out, " has %zu functions. Search for a name to see its declaration.", all.count);
    buf_append_char(out, ' ');
    comment_append_tidy(out, span_of(space->about), 1000, false);
    buf_append_char(out, '\n');
    list_functions(out, &all);
}

/* Appends `text` if it fits in `*size`, and subtracts its size from that. */
static bool append_within(struct buf *out, const struct buf *text, size_t *size)
{
    size_t needed = quoted_size(text);
    out->failed |= needed == SIZE_MAX;
    if (needed > *size)
        return false;
    buf_append(out, buf_span(text));
    *size -= needed;
    return true;
}

/* Describes the guest's built-ins, such as `fetch`, which a search cannot find. */
static void write_built_ins(struct buf *out, const struct view *view, size_t *size)
{
    for (size_t at = 0; at < view->count; at++) {
        const struct view_namespace *space = &view->namespaces[at];
        if (!space->is_module || space->catalog || !space->about)
            continue;
        AUTO_BUF struct buf line = {0};
        buf_append_text(&line, "// ");
        comment_append_tidy(&line, span_of(space->about), BUILT_IN_ABOUT_BYTES, false);
        buf_append_char(&line, '\n');
        append_within(out, &line, size);
    }
}

/* The first sentence of a server's instructions, after any Markdown headings. */
static struct span purpose_of(const struct view_namespace *space)
{
    const char *text = space->about ? space->about : "", *line_end;
    while (*(text += strspn(text, " \t\r\n")) == '#' && (line_end = strchr(text, '\n')))
        text = line_end;
    return comment_first_sentence(span_of(text));
}

/* Appends as many names as fit in `room` bytes: all in their order, or else the main ones. */
static void append_names(struct buf *line, struct selection *all, size_t room)
{
    size_t total = 0, shown = 0, end = line->size + room;
    for (size_t at = 0; at < all->count; at++)
        total += strlen(all->items[at].tool->ident) + 2;
    if (total > room)
        main_tools_first(all, room);
    for (; shown < all->count; shown++) {
        const char *ident = all->items[shown].tool->ident;
        if (line->size + strlen(ident) + 2 > end)
            break;
        buf_printf(line, "%s%s", shown ? ", " : ": ", ident);
    }
    buf_append_text(line, shown && shown < all->count ? ", …" : "");
}

/* One line of the index, in about `room` bytes: the namespace, its functions and its purpose. */
static void index_namespace(struct buf *line, const struct view *view,
                            const struct view_namespace *space, size_t room)
{
    AUTO_SELECTION struct selection all = {0};
    AUTO_BUF struct buf purpose = {0};
    view_select(view, space, &all);
    buf_append_text(line, space->is_module ? "module " : "");
    comment_append_tidy(line, span_of(space->ident), NAME_MAX_BYTES, false);
    if (space->catalog)
        buf_printf(line, " (%zu%s)", all.count, space->problem ? ", unavailable" : "");
    else if (!space->is_starting)
        buf_append_text(line, " (unavailable)");

    size_t for_purpose = room / 3 < PURPOSE_BYTES ? room / 3 : PURPOSE_BYTES;
    if (for_purpose >= LEAST_PURPOSE_BYTES)
        comment_append_tidy(&purpose, purpose_of(space), for_purpose, false);
    size_t used = line->size + purpose.size + 16;
    append_names(line, &all, room > used ? room - used : 0);
    buf_printf(line, "%s%s\n", purpose.size ? " - " : "", buf_text(&purpose));
    line->failed |= all.failed;
}

static void write_hint(struct buf *out, const struct view *view, const struct search_hint *hint)
{
    for (size_t at = 0; at < SEARCH_MAX_CLOSEST && hint->closest[at]; at++) {
        AUTO_BUF struct buf line = {0};
        index_namespace(&line, view, hint->closest[at], HINT_LINE_BYTES);
        if (at == 0)
            buf_append_text(out, "// If none of these fits, search for the name of one of the "
                                 "closest namespaces:\n");
        buf_printf(out, "// %s", buf_text(&line));
        out->failed |= line.failed;
    }
}

static void describe_matches(struct buf *out, const struct view *view, struct span query,
                             size_t limit)
{
    AUTO_SELECTION struct selection found = {0};
    struct search_hint hint = search_rank(view, query, limit, &found);
    out->failed |= found.failed;
    if (found.count == 0) {
        buf_append_text(out, "// No function matches. Try other words, or a namespace's name.\n");
        lookup_overview(out, view, 3000);
        return;
    }
    size_t size = (found.count + 2) * BYTES_PER_MATCH;
    size = size < BODY_BYTES ? size : BODY_BYTES;
    if (!declare_within(out, view, &found, DETAIL_BRIEF, DETAIL_OUTLINE, size))
        list_functions(out, &found);
    buf_append_text(out, "// Search for a function's exact name to see it in full.\n");
    write_hint(out, view, &hint);
    write_built_ins(out, view, &(size_t){2 * BUILT_IN_ABOUT_BYTES});
    declare_problems(out, view, MAX_PROBLEMS);
}

/* Removes the spaces and the call's parentheses that a model may put around a name. */
static struct span trim_query(struct span query)
{
    while (query.size && strchr(" \t\r\n`", query.data[0]))
        query = span_after(query, 1);
    while (query.size && strchr(" \t\r\n`()", query.data[query.size - 1]))
        query.size--;
    return query;
}

void lookup_search(struct buf *out, const struct view *view, struct span query, size_t limit)
{
    query = trim_query(query);
    const struct view_namespace *space = query.size ? view_find_namespace(view, query) : NULL;
    AUTO_SELECTION struct selection named = {0};
    view_select_named(view, query, &named);
    out->failed |= named.failed;
    named.count = named.count < limit ? named.count : limit;

    if (query.size == 0 || span_is(query, "*")) {
        lookup_overview(out, view, BODY_BYTES / 2);
        buf_append_text(out, out->size ? "" : "// There are no functions to call.\n");
    } else if (space && (named.count == 0 || !*named.items[0].tool->ident)) {
        describe_namespace(out, view, space);
        write_resources(out, view, space);
        declare_problems(out, view, MAX_PROBLEMS);
    } else if (named.count) {
        if (!declare_within(out, view, &named, DETAIL_FULL, DETAIL_OUTLINE, BODY_BYTES))
            list_functions(out, &named);
        declare_problems(out, view, MAX_PROBLEMS);
    } else {
        describe_matches(out, view, query, limit);
    }
}

void lookup_search_json(struct buf *out, const struct view *view, struct span query, size_t limit)
{
    AUTO_SELECTION struct selection found = {0};
    search_rank(view, trim_query(query), limit, &found);
    out->failed |= found.failed;
    buf_append_char(out, '[');
    for (size_t at = 0; at < found.count; at++) {
        AUTO_BUF struct buf path = {0};
        view_append_path(&path, found.items[at]);
        emit_item(out);
        buf_append_char(out, '{');
        emit_text_field(out, "name", found.items[at].tool->name);
        emit_string_field(out, "fn", buf_span(&path));
        emit_text_field(out, "description", found.items[at].tool->description);
        buf_append_char(out, '}');
    }
    buf_append_char(out, ']');
}

/* Lists the built-ins and the unavailable namespaces, as far as `size` allows. */
static void write_notes(struct buf *out, const struct view *view, size_t size)
{
    write_built_ins(out, view, &size);
    AUTO_BUF struct buf resources = {0}, problems = {0};
    write_resources(&resources, view, NULL);
    append_within(out, &resources, &size);
    declare_problems(&problems, view, 3);
    append_within(out, &problems, &size);
}

static bool is_indexed(const struct view_namespace *space)
{
    return !space->is_module || space->catalog;
}

void lookup_index(struct buf *out, const struct view *view, size_t size)
{
    size_t left = 0, room = size - LAST_LINE_BYTES;
    for (size_t at = 0; at < view->count; at++)
        left += is_indexed(&view->namespaces[at]);
    for (const struct view_namespace *space = view->namespaces; left; space++) {
        if (!is_indexed(space))
            continue;
        AUTO_BUF struct buf line = {0};
        index_namespace(&line, view, space, room / left);
        if (!append_within(out, &line, &room))
            break;
        left--;
    }
    if (left)
        buf_printf(out, "And %zu more namespaces.\n", left);
}

bool lookup_read_limit(struct span json, size_t *limit)
{
    double number = LOOKUP_DEFAULT_LIMIT;
    if (scan_kind(json) == SCAN_STRING) {
        AUTO_FREE char *digits = scan_text(json);
        char *end = NULL;
        number = digits ? strtod(digits, &end) : 0;
        if (!end || *end)
            return false;
    } else if (!scan_is_unset(json) && !scan_number(json, &number)) {
        return false;
    }
    if (!(number >= 1))
        return false;
    *limit = number < SEARCH_MAX_LIMIT ? (size_t)number : SEARCH_MAX_LIMIT;
    return true;
}

bool lookup_overview(struct buf *out, const struct view *view, size_t size)
{
    AUTO_BUF struct buf notes = {0};
    write_notes(&notes, view, size / 2);
    size_t noted = quoted_size(&notes);
    AUTO_SELECTION struct selection all = {0};
    view_select(view, NULL, &all);
    if (noted == SIZE_MAX || all.failed) {
        out->failed = true;
        return false;
    }
    size -= noted;
    AUTO_BUF struct buf api = {0};
    bool fits = all.count * LEAST_DECLARATION_BYTES < size &&
                declare_within(&api, view, &all, DETAIL_FULL, DETAIL_BARE, size);
    if (!fits)
        lookup_index(&api, view, size);
    buf_append_buf(out, &api);
    /* The notes also get the room that the functions have left over. */
    size_t used = quoted_size(&api);
    write_notes(out, view, noted + (used < size ? size - used : 0));
    return fits;
}
