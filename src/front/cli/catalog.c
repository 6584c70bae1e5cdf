/* hutch types and hutch search, of the config's API or of a saved list of tools. */
#include "base/file.h"
#include "base/log.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "catalog/declare.h"
#include "catalog/lookup.h"
#include "catalog/search.h"
#include "front/cli/commands.h"
#include "front/cli/main_loop.h"

#define MAX_LIST_BYTES (256 * MIB)

#define TOOLS_FLAG                                                                       \
    {                                                                                    \
        "tools", "FILE", "Use a saved {\"tools\": [...]} list, as the namespace `tools`" \
    }

typedef void view_writer(struct buf *out, const struct view *view, const void *owner);

static bool fill_catalog(struct catalog *catalog, struct span text, struct error *error)
{
    struct span json = utf8_without_bom(text), tool;
    if (!scan_validate(json, 0, error))
        return false;
    /* People also save the whole reply to `tools/list`, or only its array. */
    struct span result = scan_member(json, "result");
    struct span tools = scan_member(result.data ? result : json, "tools");
    tools = tools.data ? tools : json;
    if (scan_kind(tools) != SCAN_ARRAY)
        return error_set(error, "it has no \"tools\" array");

    size_t number = 1;
    for (struct scan_cursor cursor = scan_enter(tools); scan_next_item(&cursor, &tool); number++) {
        if (catalog_add_mcp(catalog, tool, error))
            continue;
        if (error->kind != ERROR_INVALID)
            return false;
        log_notice("skipped item %zu: %s", number, error->message);
    }
    return catalog_seal(catalog, error);
}

static bool write_saved(struct buf *out, const char *path, view_writer *write, const void *owner,
                        struct error *error)
{
    AUTO_BUF struct buf text = {0};
    bool read = strcmp(path, "-") == 0 ? file_read_fd(STDIN_FILENO, MAX_LIST_BYTES, &text, error)
                                       : file_read(path, MAX_LIST_BYTES, &text, error);
    struct view_namespace space = {"tools", "tools", .catalog = catalog_new(NAMING_FLAT)};
    if (!space.catalog)
        return error_no_memory(error);
    bool filled = read && (fill_catalog(space.catalog, buf_span(&text), error) ||
                           error_wrap(error, "%s", path));
    if (filled)
        write(out, &(struct view){&space, 1}, owner);
    else
        error->kind = ERROR_INVALID;
    catalog_release(space.catalog);
    return filled;
}

static bool write_live(struct buf *out, struct config *config, view_writer *write,
                       const void *owner, struct error *error)
{
    struct main_loop main;
    config->pool.size = 0; /* nothing will run */
    if (!main_loop_open(&main, config, error))
        return false;
    struct run_request request = supervisor_request(main.service->supervisor);
    struct api_patience patience = {.most_ms = 30000, .straggler_ms = 10000, .needs_fresh = true};
    if (api_wait_start(&main.loop, &request, patience, main_loop_stop, &main))
        main_loop_run(&main);

    AUTO_VIEW struct view view = {0};
    bool viewed = api_view(&request, &view, error);
    if (viewed)
        write(out, &view, owner);
    main_loop_close(&main);
    return viewed;
}

static int print_view(const struct invocation *invocation, view_writer *write, const void *owner)
{
    struct error error;
    AUTO_BUF struct buf out = {0};
    const char *path = invocation_flag(invocation, "tools");
    struct config *config = path ? NULL : invocation_config(invocation, &error);
    bool written = path ? write_saved(&out, path, write, owner, &error)
                        : config && write_live(&out, config, write, owner, &error);
    return written ? command_print(&out) : command_fail(&error);
}

static void write_types(struct buf *out, const struct view *view, const void *owner)
{
    (void)owner;
    AUTO_BUF struct buf warnings = {0};
    declare_view(out, view, &warnings);
    for (const char *line = buf_text(&warnings), *end; (end = strchr(line, '\n')); line = end + 1)
        log_notice("warning: %.*s", SPAN_ARGS(span_between(line, end)));
}

static int types_main(const struct invocation *invocation)
{
    return print_view(invocation, write_types, NULL);
}

const struct command command_types = {
    .name = "types",
    .summary = "Print TypeScript declarations of everything that a program can call",
    .flags = (const struct flag[]){TOOLS_FLAG, {0}},
    .takes_config = true,
    .main = types_main,
};

struct query {
    struct span text;
    int64_t limit;
    bool as_json;
};

static void write_matches(struct buf *out, const struct view *view, const void *owner)
{
    const struct query *query = owner;
    if (query->as_json) {
        lookup_search_json(out, view, query->text, (size_t)query->limit);
        buf_append_char(out, '\n');
    } else {
        lookup_search(out, view, query->text, (size_t)query->limit);
    }
}

static int search_main(const struct invocation *invocation)
{
    AUTO_BUF struct buf text = {0};
    for (size_t at = 0; at < invocation->argument_count; at++)
        buf_printf(&text, "%s%s", at ? " " : "", invocation->arguments[at]);
    struct query query = {buf_span(&text), LOOKUP_DEFAULT_LIMIT,
                          invocation_flag(invocation, "json")};
    struct error error;
    if (!invocation_number(invocation, "limit", 1, SEARCH_MAX_LIMIT, &query.limit, &error))
        return command_fail(&error);
    return print_view(invocation, write_matches, &query);
}

const struct command command_search = {
    .name = "search",
    .arguments = "QUERY...",
    .summary = "Find functions, as the gateway's search does",
    .flags =
        (const struct flag[]){
            TOOLS_FLAG,
            {"limit", "N", "How many matches to give (default: 6)"},
            {"json", NULL, "Print [{name, fn, description}], best first"},
            {0},
        },
    .least_arguments = 1,
    .most_arguments = SIZE_MAX,
    .takes_config = true,
    .main = search_main,
};
