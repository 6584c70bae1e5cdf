/* hutch runs, and hutch cancel */
#include "base/clock.h"
#include "base/emit.h"
#include "base/log.h"
#include "base/utf8.h"
#include "front/cli/commands.h"
#include "front/cli/store_command.h"

#define CODE_COLUMN 48

static void append_age(struct buf *out, int64_t since_ms)
{
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    int64_t seconds = ((int64_t)clock_epoch_ms() - since_ms) / 1000;
    size_t i = 0;
    while (i + 1 < COUNT_OF(units) && seconds < units[i].seconds)
        i++;
    buf_printf(out, "%3lld %-3s", (long long)(seconds > 0 ? seconds / units[i].seconds : 0),
               units[i].name);
}

/* On one line, with each run of white space as one space. */
static void append_preview(struct buf *out, struct span code)
{
    AUTO_BUF struct buf line = {0};
    for (size_t i = 0; i < code.size; i++) {
        if (!code.data[i] || !strchr(" \t\r\n", code.data[i]))
            buf_append_char(&line, code.data[i]);
        else if (line.size && line.data[line.size - 1] != ' ')
            buf_append_char(&line, ' ');
    }
    utf8_append_visible(out, utf8_prefix(buf_span(&line), CODE_COLUMN));
    buf_append_text(out, line.size > CODE_COLUMN ? "...\n" : "\n");
}

static void append_table(struct buf *out, const struct stored_page *page)
{
    if (page->count)
        buf_printf(out, "%-*s  %-11s  %-7s  CODE\n", RUN_ID_SIZE - 1, "RUN", "STATUS", "AGE");
    for (const struct stored_summary *run = page->runs; run < page->runs + page->count; run++) {
        buf_printf(out, "%s  %-11s  ", run->id, run->status);
        append_age(out, run->created_ms);
        buf_append_text(out, "  ");
        if (run->tenant) {
            buf_append_char(out, '[');
            utf8_append_visible(out, span_of(run->tenant));
            buf_append_text(out, "] ");
        }
        append_preview(out, run->preview);
    }
}

static void append_json(struct buf *out, const struct stored_page *page)
{
    buf_append_char(out, '[');
    for (size_t i = 0; i < page->count; i++) {
        emit_item(out);
        stored_summary_emit(out, &page->runs[i]);
    }
    buf_append_text(out, "]\n");
}

static void on_page(void *owner, const struct stored_page *page, const struct error *error)
{
    struct store_command *store = owner;
    if (!store_command_finish(store, error))
        return;
    AUTO_BUF struct buf out = {0};
    (store->as_json ? append_json : append_table)(&out, page);
    store->status = command_print(&out);
    if (page->next)
        log_notice("for older runs, add --after %s", page->next);
    else if (!page->count && !store->as_json)
        log_notice("no stored runs");
}

static bool query_runs(struct store_command *store, struct error *error)
{
    int64_t limit = 0;
    if (!args_number(store->args, "limit", 1, STORED_MAX_PAGE, &limit, error))
        return false;
    struct stored_filter filter = {args_flag(store->args, "status"),
                                   args_flag(store->args, "after"), (size_t)limit};
    return stored_list(&store->context, store->scope, &filter, on_page, store, error);
}

static int runs_main(const struct args *args)
{
    return store_command_run(args, query_runs, NULL);
}

const struct command command_runs = {
    .name = "runs",
    .summary = "List the stored runs, newest first",
    .flags =
        (const struct flag[]){
            {"status", "STATUS", "Only pending, running, interrupted, ok, error, limit or aborted"},
            {"tenant", "NAME", "Only this tenant's"},
            {"limit", "N", "At most this many (default: 50)"},
            {"after", "CURSOR", "Go on from where an earlier listing ended"},
            {"json", NULL, "Print a JSON array"},
            {0},
        },
    .loads_config = true,
    .main = runs_main,
};

static void on_cancelled(void *owner, const struct stored_run *run, const struct error *error)
{
    struct store_command *store = owner;
    if (!store_command_finish(store, error))
        return;
    if (run->summary.state == STORED_RUNNING) {
        log_notice("run %s will stop in a moment", run->summary.id);
    } else if (run->result->status == RUN_ABORTED) {
        log_notice("run %s is cancelled", run->summary.id);
    } else {
        log_notice("run %s had already ended, as %s", run->summary.id, run->summary.status);
        store->status = EXIT_ERROR;
    }
}

static bool query_cancel(struct store_command *store, struct error *error)
{
    return stored_cancel(&store->context, store->scope, store->args->operands[0], on_cancelled,
                         store, error);
}

static int cancel_main(const struct args *args)
{
    return store_command_run(args, query_cancel, NULL);
}

const struct command command_cancel = {
    .name = "cancel",
    .operands = "ID",
    .summary = "End a stored run that is waiting or running",
    .least_operands = 1,
    .most_operands = 1,
    .loads_config = true,
    .main = cancel_main,
};
