#include "catalog/catalog.h"

#include <stdatomic.h>

#include "base/array.h"
#include "base/members.h"
#include "catalog/index.h"

struct catalog {
    atomic_size_t references;
    enum tool_naming naming;
    struct tool *tools;
    size_t count, capacity;
    const struct tool **by_name, **by_ident; /* sorted; one allocation, made by catalog_seal */
    struct index *index; /* NULL until the first search, or until `indexing` is done */
    struct {
        uv_work_t work; /* its data is set once it has begun */
        struct index *index;
    } indexing;
};

struct catalog *catalog_new(enum tool_naming naming)
{
    struct catalog *catalog = calloc(1, sizeof *catalog);
    if (!catalog)
        return NULL;
    atomic_init(&catalog->references, 1);
    catalog->naming = naming;
    return catalog;
}

struct catalog *catalog_retain(struct catalog *catalog)
{
    atomic_fetch_add(&catalog->references, 1);
    return catalog;
}

/* The name starts one allocation that holds all of a tool's texts but its identifier. */
static void free_tool(struct tool *tool)
{
    free(tool->name);
    free(tool->ident);
}

void catalog_release(struct catalog *catalog)
{
    if (!catalog || atomic_fetch_sub(&catalog->references, 1) > 1)
        return;
    for (size_t index = 0; index < catalog->count; index++)
        free_tool(&catalog->tools[index]);
    free(catalog->tools);
    free(catalog->by_name);
    index_free(catalog->index);
    free(catalog);
}

/* Copies `text` to `*room` and moves that on. A NUL would hide the rest, so it becomes a space. */
static char *place_text(char **room, struct span text)
{
    char *copy = *room;
    if (text.size)
        memcpy(copy, text.data, text.size);
    for (char *nul = copy; (nul = memchr(nul, '\0', text.size - (size_t)(nul - copy)));)
        *nul = ' ';
    copy[text.size] = '\0';
    *room += text.size + 1;
    return copy;
}

static char *place_optional(char **room, struct span text)
{
    return text.size ? place_text(room, text) : NULL;
}

bool catalog_add(struct catalog *catalog, const struct tool_spec *spec, struct error *error)
{
    struct span name = spec->name;
    if (name.size == 0 && catalog->naming != NAMING_DOTTED)
        return error_as(error, ERROR_INVALID, "a tool has no name");
    if (name.size > NAME_MAX_BYTES || (name.size && memchr(name.data, '\0', name.size)))
        return error_as(error, ERROR_INVALID, "a tool's name is over %d bytes, or holds a NUL",
                        NAME_MAX_BYTES);

    size_t size = name.size + spec->description.size + spec->title.size + spec->input_schema.size +
                  spec->output_schema.size + spec->annotations.size + 6;
    bool has_slot = array_reserve(&catalog->tools, &catalog->capacity, catalog->count + 1,
                                  sizeof *catalog->tools);
    char *room = has_slot ? malloc(size) : NULL;
    if (!room)
        return error_no_memory(error);
    struct tool *tool = &catalog->tools[catalog->count];
    *tool = (struct tool){.flags = spec->flags, .position = catalog->count++};
    tool->name = place_text(&room, name);
    tool->description = place_text(&room, spec->description);
    tool->title = place_optional(&room, spec->title);
    tool->input_schema = place_optional(&room, spec->input_schema);
    tool->output_schema = place_optional(&room, spec->output_schema);
    tool->annotations = place_optional(&room, spec->annotations);
    return true;
}

/* The defaults are MCP's: a tool that says nothing may destroy data, anywhere in the world. */
static unsigned flags_of(struct span annotations)
{
    bool reads = false, open_world = true;
    struct span destroys = SPAN_NONE;
    MEMBERS_PICK(annotations, MEMBER("readOnlyHint", &reads), MEMBER("openWorldHint", &open_world),
                 MEMBER("destructiveHint", &destroys, .kind = SCAN_BOOLEAN));
    if (scan_is_true(destroys))
        return TOOL_DURABLE | TOOL_GATED;
    if (reads)
        return TOOL_READ_ONLY;
    return destroys.data && !open_world ? TOOL_DURABLE : TOOL_DURABLE | TOOL_GATED;
}

static struct span as_schema(struct span json)
{
    enum scan_kind kind = scan_kind(json);
    return kind == SCAN_OBJECT || kind == SCAN_BOOLEAN ? json : SPAN_NONE;
}

static bool is_visible_to_model(struct span visibility)
{
    struct span item;
    for (struct scan_cursor cursor = scan_enter(visibility); scan_next_item(&cursor, &item);)
        if (scan_is(item, "model"))
            return true;
    return !visibility.data || scan_is(visibility, "model");
}

bool catalog_add_mcp(struct catalog *catalog, struct span tool, struct error *error)
{
    AUTO_BUF struct buf name = {0}, description = {0}, title = {0};
    struct tool_spec spec = {0};
    struct span visibility = SPAN_NONE, task_support = SPAN_NONE;
    bool is_interactive = false;
    MEMBERS_PICK(
        tool, MEMBER("name", &name), MEMBER("description", &description), MEMBER("title", &title),
        MEMBER("inputSchema", &spec.input_schema), MEMBER("outputSchema", &spec.output_schema),
        MEMBER("annotations", &spec.annotations, .kind = SCAN_OBJECT),
        MEMBER_OBJECT("execution", MEMBER("taskSupport", &task_support)),
        MEMBER_OBJECT("_meta", MEMBER("anthropic/requiresUserInteraction", &is_interactive),
                      MEMBER_OBJECT("ui", MEMBER("visibility", &visibility))));
    if (!title.size)
        MEMBERS_PICK(spec.annotations, MEMBER("title", &title));
    if (name.failed || description.failed || title.failed)
        return error_no_memory(error);
    spec.name = buf_span(&name);
    spec.description = buf_span(&description);
    spec.title = buf_span(&title);
    spec.input_schema = as_schema(spec.input_schema);
    spec.output_schema = as_schema(spec.output_schema);
    spec.flags = flags_of(spec.annotations) | (is_interactive ? TOOL_GATED | TOOL_INTERACTIVE : 0);
    spec.flags |= scan_is(task_support, "required") ? TOOL_NEEDS_TASK : 0;
    return !is_visible_to_model(visibility) || catalog_add(catalog, &spec, error);
}

static const struct tool *tool_at(const void *slot)
{
    return *(const struct tool *const *)slot;
}

static int compare_names(const void *first, const void *second)
{
    const struct tool *a = tool_at(first), *b = tool_at(second);
    int order = strcmp(a->name, b->name);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static int compare_idents(const void *first, const void *second)
{
    return strcmp(tool_at(first)->ident, tool_at(second)->ident);
}

static void sort_tools(const struct catalog *catalog, const struct tool **sorted,
                       int (*compare)(const void *, const void *))
{
    for (size_t index = 0; index < catalog->count; index++)
        sorted[index] = &catalog->tools[index];
    qsort(sorted, catalog->count, sizeof(struct tool *), compare);
}

/* Keeps the first tool of each name, and leaves `by_name` sorted. */
static void drop_repeats(struct catalog *catalog)
{
    sort_tools(catalog, catalog->by_name, compare_names);
    for (size_t index = catalog->count; index-- > 1;) {
        struct tool *tool = &catalog->tools[catalog->by_name[index]->position];
        if (strcmp(tool->name, catalog->by_name[index - 1]->name) == 0) {
            free_tool(tool);
            tool->name = NULL;
        }
    }
    size_t added = catalog->count;
    catalog->count = 0;
    for (size_t index = 0; index < added; index++)
        if (catalog->tools[index].name)
            catalog->tools[catalog->count++] = catalog->tools[index];
    if (catalog->count < added)
        sort_tools(catalog, catalog->by_name, compare_names);
}

static bool assign_idents(struct catalog *catalog, struct error *error)
{
    AUTO_FREE const char **names = calloc(catalog->count + 1, sizeof *names);
    AUTO_FREE char **idents = calloc(catalog->count + 1, sizeof *idents);
    if (!names || !idents)
        return error_no_memory(error);
    for (size_t index = 0; index < catalog->count; index++)
        names[index] = catalog->tools[index].name;
    if (!names_assign(names, catalog->count, catalog->naming, idents, error))
        return false;
    for (size_t index = 0; index < catalog->count; index++)
        catalog->tools[index].ident = idents[index];
    return true;
}

bool catalog_seal(struct catalog *catalog, struct error *error)
{
    if (catalog->count == 0)
        return true;
    catalog->by_name = calloc(catalog->count * 2, sizeof(struct tool *));
    if (!catalog->by_name)
        return error_no_memory(error);
    catalog->by_ident = catalog->by_name + catalog->count;
    drop_repeats(catalog);
    if (!assign_idents(catalog, error))
        return false;
    sort_tools(catalog, catalog->by_ident, compare_idents);
    return true;
}

enum tool_naming catalog_naming(const struct catalog *catalog)
{
    return catalog->naming;
}

size_t catalog_count(const struct catalog *catalog)
{
    return catalog->count;
}

const struct tool *catalog_tool(const struct catalog *catalog, size_t index)
{
    return &catalog->tools[index];
}

static int compare_to_name(const void *wanted, const void *slot)
{
    return span_compare(*(const struct span *)wanted, span_of(tool_at(slot)->name));
}

static int compare_to_ident(const void *wanted, const void *slot)
{
    return span_compare(*(const struct span *)wanted, span_of(tool_at(slot)->ident));
}

const struct tool *catalog_find(const struct catalog *catalog, struct span name)
{
    if (catalog->count == 0)
        return NULL;
    size_t size = sizeof(struct tool *);
    const void *slot = bsearch(&name, catalog->by_name, catalog->count, size, compare_to_name);
    if (!slot)
        slot = bsearch(&name, catalog->by_ident, catalog->count, size, compare_to_ident);
    return slot ? tool_at(slot) : NULL;
}

const struct index *catalog_index(struct catalog *catalog)
{
    if (!catalog->index)
        catalog->index = index_build(catalog);
    return catalog->index;
}

static void build_index(uv_work_t *work)
{
    struct catalog *catalog = work->data;
    catalog->indexing.index = index_build(catalog);
}

static void on_index_built(uv_work_t *work, int status)
{
    (void)status;
    struct catalog *catalog = work->data;
    if (catalog->index)
        index_free(catalog->indexing.index); /* a search has built its own meanwhile */
    else
        catalog->index = catalog->indexing.index;
    catalog_release(catalog);
}

void catalog_index_ahead(struct catalog *catalog, uv_loop_t *loop)
{
    uv_work_t *work = &catalog->indexing.work;
    if (catalog->index || work->data)
        return;
    work->data = catalog;
    if (uv_queue_work(loop, work, build_index, on_index_built) == 0)
        catalog_retain(catalog);
}
