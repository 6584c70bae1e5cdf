/* hutch show */
#include <time.h>

#include "base/utf8.h"
#include "front/cli/commands.h"
#include "front/cli/store_command.h"
#include "run/leftovers.h"
#include "service/call_text.h"

/* Indented, so that nothing in a guest's text can pass for one of our own lines. */
static void append_block(struct buf *out, struct span text)
{
    while (text.size) {
        buf_append_text(out, "  | ");
        utf8_append_visible(out, span_take_field(&text, "\n"));
        buf_append_char(out, '\n');
    }
}

static void append_section(struct buf *out, const char *title, struct span text)
{
    if (text.size)
        buf_printf(out, "\n%s:\n", title);
    append_block(out, text);
}

static void append_heading(struct buf *out, const struct stored_summary *run)
{
    time_t seconds = run->created_ms / 1000;
    struct tm parts = {0};
    char started[64];
    localtime_r(&seconds, &parts);
    strftime(started, sizeof started, "%F %T %Z", &parts);
    buf_printf(out, "Run:     %s\nStatus:  %s\nStarted: %s\n", run->id, run->status, started);
    if (!run->tenant)
        return;
    buf_append_text(out, "Tenant:  ");
    utf8_append_visible(out, span_of(run->tenant));
    buf_append_char(out, '\n');
}

static const char *call_state_name(const struct call_record *call, enum stored_state state)
{
    if (call->wait != WAIT_NONE)
        return call->wait == WAIT_APPROVAL ? "needs approval" : "needs a result";
    if (call->outcome == CALL_UNFINISHED)
        return state == STORED_RUNNING ? "in flight" : "outcome unknown";
    if (call->decision == DECISION_REJECTED)
        return "rejected";
    if (call->outcome == CALL_SUCCEEDED)
        return call->decision == DECISION_REPLAYED ? "replayed" : "done";
    if (call->outcome == CALL_FAILED)
        return "failed";
    return call->decision == DECISION_APPROVED && state != STORED_ENDED ? "approved" : "not sent";
}

static void append_calls(struct buf *out, const struct stored_run *run)
{
    if (!list_empty(&run->result->calls))
        buf_append_text(out, "\nCalls:\n");
    LIST_EACH(link, &run->result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        buf_printf(out, "%5u  %-15s  ", call->seq, call_state_name(call, run->summary.state));
        call_text_append(out, call);
        buf_append_char(out, '\n');
        if (call->outcome == CALL_FAILED)
            append_block(out, span_of(call->error));
    }
}

static void append_run(struct buf *out, const struct stored_run *run)
{
    const struct run_result *result = run->result;
    append_heading(out, &run->summary);
    append_section(out, "Code", run->code);
    append_section(out, "Input", run->input.json);
    append_calls(out, run);
    if (!list_empty(&result->logs))
        buf_append_text(out, "\nLogs:\n");
    LIST_EACH(link, &result->logs)
        append_block(out, CONTAINER_OF(link, struct log_entry, link)->text);
    append_section(out, "Value", result->value.json);
    AUTO_BUF struct buf dropped = {0};
    leftovers_list_dropped(&dropped, result->leftovers, "", "\n");
    append_section(out, "Dropped", buf_span(&dropped));
    if (result->status == RUN_OK || result->status == RUN_PENDING)
        return;
    AUTO_BUF struct buf error = {0};
    buf_append(&error, buf_span(&result->error.name));
    buf_append_text(&error, ": ");
    buf_append(&error, buf_span(&result->error.message));
    if (result->error.line)
        buf_printf(&error, " (line %lld)", (long long)result->error.line);
    append_section(out, "Error", buf_span(&error));
}

static void on_run(void *owner, const struct stored_run *run, const struct error *error)
{
    struct store_command *store = owner;
    if (!store_command_finish(store, error))
        return;
    AUTO_BUF struct buf out = {0};
    (store->as_json ? stored_run_emit : append_run)(&out, run);
    buf_append_text(&out, store->as_json ? "\n" : "");
    store->status = command_print(&out);
}

static bool query_run(struct store_command *store, struct error *error)
{
    return stored_read(&store->context, store->scope, store->args->operands[0], on_run, store,
                       error);
}

static int show_main(const struct args *args)
{
    return store_command_run(args, query_run, NULL);
}

const struct command command_show = {
    .name = "show",
    .operands = "ID",
    .summary = "Show a stored run: its code, its calls and its outcome",
    .flags = (const struct flag[]){{"json", NULL, "Print it as JSON"}, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .loads_config = true,
    .main = show_main,
};
