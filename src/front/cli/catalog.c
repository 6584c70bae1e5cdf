/* hutch types and hutch search, of the config's API or of a saved list of tools. */
#include "base/log.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "catalog/declare.h"
#include "catalog/lookup.h"
#include "catalog/search.h"
#include "front/cli/commands.h"
#include "front/cli/main_loop.h"

#define MAX_LIST_BYTES (256 * MIB)

/* clang-format off */
#define TOOLS_FLAG {"tools", "FILE", "Use a saved {\"tools\": [...]} list, as the namespace `tools`"}
/* clang-format on */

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
    if (!command_read_input(path, MAX_LIST_BYTES, &text, error))
        return false;
    struct view_namespace space = {"tools", "tools", .catalog = catalog_new(NAMING_FLAT)};
    if (!space.catalog)
        return error_no_memory(error);
    bool is_filled = fill_catalog(space.catalog, buf_span(&text), error);
    if (is_filled)
        write(out, &(struct view){&space, 1}, owner);
    catalog_release(space.catalog);
    return is_filled || error_as(error, ERROR_INVALID, "%s: %s", path, error->message);
}

static bool write_live(struct buf *out, struct config *config, view_writer *write,
                       const void *owner, struct error *error)
{
    struct main_loop main;
    config->pool.size = 0; /* nothing will run */
    if (!main_loop_open(&main, config, error))
        return false;
    struct api_timeouts timeouts = {.most_ms = 30000, .straggler_ms = 10000, .needs_fresh = true};
    struct run_request request = main_loop_await_servers(&main, timeouts);
    AUTO_VIEW struct view view = {0};
    bool has_view = api_view(&request, &view, error);
    if (has_view)
        write(out, &view, owner);
    main_loop_close(&main);
    return has_view;
}

static int print_view(const struct args *args, view_writer *write, const void *owner)
{
    struct error error;
    AUTO_BUF struct buf out = {0};
    const char *path = args_flag(args, "tools");
    struct config *config = path ? NULL : args_load_config(args, &error);
    bool written = path ? write_saved(&out, path, write, owner, &error)
                        : config && write_live(&out, config, write, owner, &error);
    config_free(config);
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

static int types_main(const struct args *args)
{
    return print_view(args, write_types, NULL);
}

const struct command command_types = {
    .name = "types",
    .summary = "Print TypeScript declarations of everything that a program can call",
    .flags = (const struct flag[]){TOOLS_FLAG, {0}},
    .takes_config = true,
    .main = types_main,
};

struct search_terms {
    struct span text;
    int64_t limit;
    bool as_json;
};

static void write_matches(struct buf *out, const struct view *view, const void *owner)
{
    const struct search_terms *query = owner;
    if (query->as_json) {
        lookup_search_json(out, view, query->text, (size_t)query->limit);
        buf_append_char(out, '\n');
    } else {
        lookup_search(out, view, query->text, (size_t)query->limit);
    }
}

static int search_main(const struct args *args)
{
    AUTO_BUF struct buf text = {0};
    for (size_t at = 0; at < args->operand_count; at++)
        buf_printf(&text, "%s%s", at ? " " : "", args->operands[at]);
    struct search_terms query = {buf_span(&text), LOOKUP_DEFAULT_LIMIT, args_flag(args, "json")};
    struct error error;
    if (!args_number(args, "limit", 1, SEARCH_MAX_LIMIT, &query.limit, &error))
        return command_fail(&error);
    return print_view(args, write_matches, &query);
}

const struct command command_search = {
    .name = "search",
    .operands = "QUERY...",
    .summary = "Find functions, as the gateway's search does",
    .flags =
        (const struct flag[]){
            TOOLS_FLAG,
            {"limit", "N", "How many matches to give (default: 6)"},
            {"json", NULL, "Print [{name, fn, description}], best first"},
            {0},
        },
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .takes_config = true,
    .main = search_main,
};
