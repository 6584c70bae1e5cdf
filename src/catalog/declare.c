#include "catalog/declare.h"

#include "base/emit.h"
#include "base/scan.h"
#include "base/texts.h"
#include "catalog/comment.h"
#include "catalog/schema.h"
#include "catalog/typescript.h"

#define MAX_PROBLEM_BYTES 300
#define FULL_DEPTH 24
/* In bytes read. Schemas share a budget, since references can make a short one costly. */
#define SCHEMA_BUDGET (64 * MIB)
#define SELECTION_BUDGET (256 * MIB)
#define VIEW_BUDGET (4096 * MIB)

static const struct detail_style {
    size_t function_bytes, input_bytes, output_bytes; /* of each comment */
    size_t enum_bytes;
    unsigned input_depth, output_depth;
    bool input_aliases, output_aliases;
} styles[DETAIL_COUNT] = {
    [DETAIL_FULL] = {8000, 4000, 4000, 64 * KIB, FULL_DEPTH, FULL_DEPTH, true, true},
    [DETAIL_BRIEF] = {320, 160, 0, 2 * KIB, 6, 5, true, true},
    [DETAIL_SHALLOW] = {240, 120, 0, 2 * KIB, 6, 2, true, false},
    [DETAIL_BARE] = {140, 0, 0, KIB, 6, 2, true, false},
    [DETAIL_OUTLINE] = {100, 0, 0, 200, 1, 1, false, false},
};

/* Globals of a guest, or of the DOM and Node types that a compiler may load beside these. */
static const char taken_globals[] =
    "Array ArrayBuffer Atomics Audio BigInt Blob Boolean Buffer Cache Clipboard Comment Crypto "
    "CSS DataView Date Document Element Error Event File FileSystem FormData Function "
    "Geolocation Headers History Image Infinity Intl Iterator JSON Location Map Math NaN "
    "Navigator Node Notification Number Object Option Performance Promise Proxy Range Reflect "
    "RegExp Report Request Response Screen Selection Set Storage String Symbol Text TextDecoder "
    "TextEncoder URL URLSearchParams Uint8Array WeakMap WeakSet WebAssembly WebSocket Window "
    "Worker alert atob blur btoa caches clearInterval clearTimeout close closed confirm console "
    "crypto decodeURI document encodeURI escape event exports external fetch focus frames global "
    "globalThis history hutch indexedDB input isFinite isNaN length localStorage location module "
    "name navigator open opener origin parent parseFloat parseInt performance print process "
    "prompt queueMicrotask require scheduler screen scroll sdk self sessionStorage setInterval "
    "setTimeout status stop structuredClone toolbar top unescape window";

static const char discovery_declaration[] =
    "declare const hutch: {\n"
    "  /** The functions that best match a task, best first. */\n"
    "  search(query: string, limit?: number): { name: string; fn: string; description: string "
    "}[];\n"
    "  /** The declaration of a function, or the list of a namespace's functions. */\n"
    "  describe(name: string): string;\n"
    "  /** The whole value of an earlier run that was stored, or whose reply was cut. */\n"
    "  result(runId: string): Promise<any>;\n"
    "  /** A server's resources, and its templates for more. */\n"
    "  resources(namespace: string): Promise<{ name: string; uri?: string; uriTemplate?: string; "
    "description?: string; mimeType?: string }[]>;\n"
    "  /** A resource, or what a result's link leads to. One of several parts is an array. */\n"
    "  read(namespace: string, uri: string | { uri: string }): Promise<string | Uint8Array | "
    "(string | Uint8Array)[]>;\n"
    "};\n";

struct declaration_writer {
    struct buf *out, *warnings;
    const struct view *view;
    const struct detail_style *style;
    size_t budget; /* for each schema */
    struct aliases aliases;
};

/* A function, and the part of its path that is yet to be written. */
struct function_leaf {
    struct view_function function;
    struct span path;     /* absent once it has all been written */
    size_t index, branch; /* for group_branches: its position, and that of its group's first */
};

static void write_members(struct declaration_writer *writer, struct function_leaf *leaves,
                          size_t count, unsigned level);

static bool needs_input(struct span json)
{
    struct schema schema = schema_read(json);
    return scan_has_items(schema.required) || schema.ref.data || schema.all_of.data ||
           schema.any_of.data || schema.one_of.data ||
           (schema.type.data && !schema_has_type(&schema, "object"));
}

/* Returns false unless it is a closed tuple, whose items have `title`s that can name parameters. */
static bool write_named_parameters(struct buf *out, const struct schema *tuple,
                                   const struct typescript_options *options)
{
    if (scan_kind(tuple->prefix_items) != SCAN_ARRAY || !span_is(tuple->items, "false"))
        return false;
    AUTO_BUF struct buf list = {0};
    int64_t count = 0, least = INT64_MAX;
    scan_integer(tuple->min_items, &least);
    struct span item;
    for (struct scan_cursor at = scan_enter(tuple->prefix_items); scan_next_item(&at, &item);) {
        AUTO_FREE char *name = scan_text(scan_member(item, "title"));
        if (!name || !*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz")] ||
            name_is_reserved(span_of(name)) || strstr(buf_text(&list), name))
            return false;
        buf_printf(&list, "%s%s%s: ", count ? ", " : "", name, count < least ? "" : "?");
        typescript_append(&list, item, options);
        count++;
    }
    buf_append_buf(out, &list);
    return true;
}

static void write_parameters(struct buf *out, const struct tool *tool,
                             const struct typescript_options *options)
{
    struct span input = span_of(tool->input_schema);
    if (!(tool->flags & TOOL_POSITIONAL)) {
        buf_append_text(out, needs_input(input) ? "input: " : "input?: ");
        typescript_append(out, input, options);
        return;
    }
    struct schema schema = schema_read(input);
    if (!strstr(input.data ? input.data : "", "$ref") &&
        write_named_parameters(out, &schema, options))
        return;
    /* A rest parameter must have an array type. */
    AUTO_BUF struct buf type = {0};
    if (scan_is(schema.type, "array") && !schema.ref.data && !schema.all_of.data &&
        !schema.any_of.data && !schema.one_of.data)
        typescript_append(&type, input, options);
    bool is_array = type.size && type.data[type.size - 1] == ']';
    buf_printf(out, "...args: %s", is_array ? buf_text(&type) : "unknown[]");
}

/* Returns whether the result's type is one that was observed. */
static bool write_signature(struct declaration_writer *writer, struct buf *out,
                            struct view_function function, unsigned level, struct buf *warning)
{
    const struct detail_style *style = writer->style;
    struct typescript_options options = {
        .comment_bytes = style->input_bytes,
        .budget = writer->budget,
        .enum_bytes = style->enum_bytes,
        .depth = style->input_depth,
        .level = level,
        .aliases = style->input_aliases ? &writer->aliases : NULL,
        .warning = warning,
    };
    buf_append_char(out, '(');
    write_parameters(out, function.tool, &options);

    AUTO_BUF struct buf observed = {0};
    if (!function.tool->output_schema && writer->view->observed)
        writer->view->observed(writer->view, function, &observed);
    options.comment_bytes = observed.size ? 0 : style->output_bytes;
    options.depth = style->output_depth;
    options.aliases = style->output_aliases ? &writer->aliases : NULL;
    buf_append_text(out, "): Promise<");
    typescript_append(
        out, observed.size ? buf_span(&observed) : span_of(function.tool->output_schema), &options);
    buf_append_text(out, ">;\n");
    return observed.size > 0;
}

static void add_remark(struct buf *comment, const char *remark)
{
    buf_printf(comment, "%s%s", comment->size ? "\n" : "", remark);
}

/* `head` is what stands before the parameters. */
static void write_function(struct declaration_writer *writer, struct view_function function,
                           struct span head, unsigned level)
{
    AUTO_BUF struct buf signature = {0}, comment = {0}, warning = {0};
    bool observed = write_signature(writer, &signature, function, level, &warning);

    const struct tool *tool = function.tool;
    struct span text = span_of(*tool->description ? tool->description : tool->title);
    bool is_terse = writer->style->input_bytes == 0;
    comment_append_tidy(&comment, is_terse ? comment_first_sentence(text) : text,
                        writer->style->function_bytes, !is_terse);
    if (view_judge(writer->view, function) == VIEW_GATED)
        buf_append_text(&comment, comment.size ? " (Needs approval.)" : "(Needs approval.)");
    if (observed)
        add_remark(&comment, "@returns A type observed in earlier results, and not promised.");
    if (warning.size) {
        add_remark(&comment, "Warning: ");
        buf_append(&comment, buf_span(&warning));
    }
    if (warning.size && writer->warnings) {
        view_append_path(writer->warnings, function);
        buf_printf(writer->warnings, ": %s\n", buf_text(&warning));
    }
    comment_append_block(writer->out, buf_span(&comment), level);
    comment_indent(writer->out, level);
    buf_append(writer->out, head);
    buf_append_buf(writer->out, &signature);
}

static struct span next_segment(const struct function_leaf *leaf)
{
    struct span path = leaf->path;
    return name_take_segment(&path);
}

static bool share_branch(const struct function_leaf *a, const struct function_leaf *b)
{
    return a->path.data && b->path.data && span_equals(next_segment(a), next_segment(b));
}

static int compare_segments(const void *first, const void *second)
{
    const struct function_leaf *a = first, *b = second;
    int order = span_compare(next_segment(a), next_segment(b));
    return order ? order : a->index < b->index ? -1 : 1;
}

static int compare_branches(const void *first, const void *second)
{
    const struct function_leaf *a = first, *b = second;
    return (a->branch != b->branch ? a->branch < b->branch : a->index < b->index) ? -1 : 1;
}

/* Moves the leaves that share their next path segment up to the first of them, in their order. */
static void group_branches(struct function_leaf *leaves, size_t count)
{
    if (count < 2 || catalog_naming(leaves[0].function.space->catalog) != NAMING_DOTTED)
        return;
    for (size_t at = 0; at < count; at++)
        leaves[at].index = leaves[at].branch = at;
    qsort(leaves, count, sizeof *leaves, compare_segments);
    for (size_t at = 1; at < count; at++)
        if (share_branch(&leaves[at - 1], &leaves[at]))
            leaves[at].branch = leaves[at - 1].branch;
    qsort(leaves, count, sizeof *leaves, compare_branches);
}

/* Removes the next path segment from the first group of leaves, and returns how many they are. */
static size_t take_branch(struct function_leaf *leaves, size_t count, struct span *segment)
{
    bool is_flat = catalog_naming(leaves[0].function.space->catalog) != NAMING_DOTTED;
    size_t taken = 1;
    while (!is_flat && taken < count && share_branch(&leaves[0], &leaves[taken]))
        taken++;
    for (size_t at = 0; at < taken; at++)
        *segment = name_take_segment(&leaves[at].path);
    return taken;
}

/* Writes `head(...)` for a lone function, or else `head: {...}`. */
static void write_branch(struct declaration_writer *writer, struct span head,
                         struct function_leaf *leaves, size_t count, unsigned level)
{
    /* Without quotes, `new` would declare a constructor. */
    if (span_is(head, "new"))
        head = SPAN("\"new\"");
    if (count == 1 && !leaves[0].path.data) {
        write_function(writer, leaves[0].function, head, level);
        return;
    }
    comment_indent(writer->out, level);
    buf_printf(writer->out, "%.*s: {\n", SPAN_ARGS(head));
    write_members(writer, leaves, count, level + 1);
    comment_indent(writer->out, level);
    buf_append_text(writer->out, "};\n");
}

static void write_members(struct declaration_writer *writer, struct function_leaf *leaves,
                          size_t count, unsigned level)
{
    group_branches(leaves, count);
    for (size_t at = 0, taken; at < count; at += taken) {
        struct span segment = SPAN("");
        taken = leaves[at].path.data ? take_branch(leaves + at, count - at, &segment) : 1;
        write_branch(writer, segment, leaves + at, taken, level);
    }
}

static void write_exports(struct declaration_writer *writer, struct function_leaf *leaves,
                          size_t count)
{
    group_branches(leaves, count);
    for (size_t at = 0, taken; at < count; at += taken) {
        struct span name = SPAN("default");
        taken = leaves[at].path.data ? take_branch(leaves + at, count - at, &name) : 1;
        bool is_function = taken == 1 && !leaves[at].path.data,
             is_reserved = name_is_reserved(name);
        AUTO_BUF struct buf head = {0};
        buf_printf(&head, "%s%s %.*s%s", is_reserved ? "" : "export ",
                   is_function ? "function" : "const", SPAN_ARGS(name), is_reserved ? "$" : "");
        write_branch(writer, buf_span(&head), leaves + at, taken, 1);
        if (is_reserved)
            buf_printf(writer->out, "  export { %.*s$ as %.*s };\n", SPAN_ARGS(name),
                       SPAN_ARGS(name));
    }
}

static void write_about(struct declaration_writer *writer, const struct view_namespace *space,
                        unsigned level)
{
    AUTO_BUF struct buf comment = {0};
    comment_append_tidy(&comment, span_of(space->about), writer->style->function_bytes * 2, true);
    comment_append_block(writer->out, buf_span(&comment), level);
}

static void write_namespace(struct declaration_writer *writer, const struct view_namespace *space,
                            const struct selection *selection)
{
    AUTO_FREE struct function_leaf *leaves = calloc(selection->count + 1, sizeof *leaves);
    writer->out->failed |= !leaves;
    size_t count = 0;
    for (size_t at = 0; leaves && at < selection->count; at++) {
        struct view_function function = selection->items[at];
        if (function.space != space)
            continue;
        /* A module exports a function under its own name, even if that is a reserved word. */
        bool keeps_name = space->is_module && name_is_member(span_of(function.tool->name));
        const char *ident = keeps_name ? function.tool->name : function.tool->ident;
        leaves[count++] = (struct function_leaf){function, *ident ? span_of(ident) : SPAN_NONE};
    }
    write_about(writer, space, space->is_module ? 0 : 1);
    if (!space->is_module) {
        write_branch(writer, span_of(space->ident), leaves, count, 1);
        return;
    }
    buf_append_text(writer->out, "declare module ");
    emit_string(writer->out, span_of(space->name));
    buf_append_text(writer->out, " {\n");
    write_exports(writer, leaves, count);
    buf_append_text(writer->out, "}\n");
}

/* Writes each namespace of one kind where its first function stands. */
static void write_selected(struct declaration_writer *writer, const struct selection *selection,
                           bool modules)
{
    AUTO_FREE bool *written = calloc(writer->view->count + 1, sizeof *written);
    writer->out->failed |= !written || selection->failed;
    bool in_sdk = false;
    for (size_t at = 0; written && at < selection->count; at++) {
        const struct view_namespace *space = selection->items[at].space;
        if (space->is_module != modules || written[space - writer->view->namespaces])
            continue;
        written[space - writer->view->namespaces] = true;
        if (!modules && !in_sdk)
            buf_append_text(writer->out, "declare const sdk: {\n");
        in_sdk = !modules;
        write_namespace(writer, space, selection);
    }
    if (in_sdk)
        buf_append_text(writer->out, "};\n");
}

static void write_aliases(struct declaration_writer *writer)
{
    if (writer->aliases.text.size)
        buf_printf(writer->out, "declare namespace " ALIAS_HOME " {\n%s}\n",
                   buf_text(&writer->aliases.text));
    writer->out->failed |= writer->aliases.text.failed;
    aliases_free(&writer->aliases);
}

/* Each schema's part of `total`. A function has two schemas. */
static size_t budget_per_schema(size_t total, size_t function_count)
{
    size_t share = total / (function_count * 2 + 1);
    return share < SCHEMA_BUDGET ? share : SCHEMA_BUDGET;
}

void declare_selection(struct buf *out, const struct view *view, const struct selection *selection,
                       enum detail detail)
{
    struct declaration_writer writer = {out, NULL, view, &styles[detail],
                                        budget_per_schema(SELECTION_BUDGET, selection->count)};
    write_selected(&writer, selection, false);
    write_selected(&writer, selection, true);
    write_aliases(&writer);
}

static void write_whole_namespace(struct declaration_writer *writer,
                                  const struct view_namespace *space)
{
    AUTO_SELECTION struct selection all = {0};
    view_select(writer->view, space, &all);
    writer->out->failed |= all.failed;
    write_namespace(writer, space, &all);
}

static void write_global(struct buf *out, const char *ident)
{
    if (!is_one_of(span_of(ident), taken_globals) && !name_is_reserved(span_of(ident)))
        buf_printf(out, "declare const %s: typeof sdk.%s;\n", ident, ident);
}

/* A module without a catalog is served by the guest's built-ins, which have standard types. */
static void write_module(struct declaration_writer *writer, const struct view_namespace *space)
{
    if (space->catalog)
        write_whole_namespace(writer, space);
    else if (strcmp(space->name, DISCOVERY_NAME) == 0)
        buf_append_text(writer->out, discovery_declaration);
    else
        write_about(writer, space, 0);
}

void declare_view(struct buf *out, const struct view *view, struct buf *warnings)
{
    const struct view_namespace *end = view->namespaces + view->count, *space;
    size_t count = 0;
    for (space = view->namespaces; space < end; space++)
        count += space->catalog ? catalog_count(space->catalog) : 0;
    struct declaration_writer writer = {out, warnings, view, &styles[DETAIL_FULL],
                                        budget_per_schema(VIEW_BUDGET, count)};

    declare_problems(out, view, view->count);
    buf_append_text(out, "declare const sdk: {\n");
    for (space = view->namespaces; space < end; space++)
        if (!space->is_module)
            write_whole_namespace(&writer, space);
    buf_append_text(out, "};\n");
    for (space = view->namespaces; space < end; space++)
        if (!space->is_module)
            write_global(out, space->ident);
    for (space = view->namespaces; space < end; space++)
        if (space->is_module)
            write_module(&writer, space);
    write_aliases(&writer);
}

void declare_problems(struct buf *out, const struct view *view, size_t most)
{
    size_t count = 0;
    for (size_t at = 0; at < view->count; at++) {
        const struct view_namespace *space = &view->namespaces[at];
        if (!space->problem || count++ >= most)
            continue;
        buf_printf(out, "// %s is unavailable: ", space->ident);
        comment_append_tidy(out, span_of(space->problem), MAX_PROBLEM_BYTES, false);
        buf_append_char(out, '\n');
    }
    if (count > most)
        buf_printf(out, "// %zu more namespaces are unavailable.\n", count - most);
}
