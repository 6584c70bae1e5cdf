/* hutch types */
#include "base/log.h"
#include "catalog/declare.h"
#include "front/cli/commands.h"
#include "front/cli/surface.h"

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
    return surface_print(invocation, write_types, NULL);
}

const struct command command_types = {
    .name = "types",
    .summary = "Print TypeScript declarations of everything that a program can call",
    .flags = (const struct flag[]){SURFACE_FLAG, {0}},
    .takes_config = true,
    .main = types_main,
};
