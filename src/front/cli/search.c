/* hutch search */
#include "catalog/search.h"
#include "catalog/lookup.h"
#include "front/cli/commands.h"
#include "front/cli/surface.h"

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
    return surface_print(invocation, write_matches, &query);
}

const struct command command_search = {
    .name = "search",
    .arguments = "QUERY...",
    .summary = "Find functions, as the gateway's search does",
    .flags =
        (const struct flag[]){
            SURFACE_FLAG,
            {"limit", "N", "How many matches to give (default: 6)"},
            {"json", NULL, "Print [{name, fn, description}], best first"},
            {0},
        },
    .least_arguments = 1,
    .most_arguments = SIZE_MAX,
    .takes_config = true,
    .main = search_main,
};
