#include "front/cli/report.h"

#include "base/file.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "front/cli/command.h"
#include "run/leftovers.h"
#include "service/call_text.h"

/* On a terminal, a guest's escape sequences could fake a question, or hide part of a real one. */
static void append_guest_text(struct buf *out, struct span text, int fd)
{
    if (!isatty(fd)) {
        buf_append(out, text);
        return;
    }
    while (text.size) {
        utf8_append_visible(out, span_take_until(&text, "\n\t"));
        if (text.size)
            buf_append_char(out, *text.data);
        text = span_after(text, 1);
    }
}

void report_log_entry(const struct log_entry *entry)
{
    AUTO_BUF struct buf line = {0};
    append_guest_text(&line, entry->text, STDERR_FILENO);
    buf_append_char(&line, '\n');
    file_write_fd(STDERR_FILENO, buf_span(&line));
}

static void describe_error(struct buf *out, const struct run_error *error)
{
    AUTO_BUF struct buf text = {0};
    buf_append(&text, buf_span(&error->name));
    buf_append_text(&text, ": ");
    buf_append(&text, buf_span(&error->message));
    if (error->line)
        buf_printf(&text, "\n    at line %lld", (long long)error->line);
    if (error->line && error->column)
        buf_printf(&text, ", column %lld", (long long)error->column);
    append_guest_text(out, buf_span(&text), STDERR_FILENO);
    buf_append_char(out, '\n');
}

static void describe_calls(struct buf *out, const struct run_result *result)
{
    LIST_EACH(link, &result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        bool took_effect =
            result->status != RUN_OK && !call->is_read_only && call->outcome == CALL_SUCCEEDED;
        const char *label = call->wait != WAIT_NONE               ? "waiting"
                            : call->outcome == CALL_UNFINISHED    ? "unfinished"
                            : call->decision == DECISION_REPLAYED ? "replayed"
                            : took_effect                         ? "already done"
                                                                  : NULL;
        if (!label)
            continue;
        buf_printf(out, "hutch: %s: ", label);
        call_text_append(out, call);
        buf_append_char(out, '\n');
    }
}

static void describe_leftovers(struct buf *out, struct span leftovers)
{
    AUTO_BUF struct buf text = {0};
    leftovers_list_dropped(&text, leftovers, "hutch: dropped: ", "\n");
    struct span item, unread = scan_member(leftovers, "unread");
    for (struct scan_cursor at = scan_enter(unread); scan_next_item(&at, &item);) {
        buf_append_text(&text, "hutch: the program did not read the $content of ");
        scan_string(scan_member(item, "fn"), &text);
        buf_append_text(&text, "; --json shows it\n");
    }
    append_guest_text(out, buf_span(&text), STDERR_FILENO);
}

static void print_remarks(const struct run_result *result)
{
    AUTO_BUF struct buf text = {0};
    if (result->stats.logs_dropped)
        buf_printf(&text, "hutch: %llu more log lines were dropped\n",
                   (unsigned long long)result->stats.logs_dropped);
    if (result->status != RUN_OK && result->status != RUN_PENDING)
        describe_error(&text, &result->error);
    describe_calls(&text, result);
    describe_leftovers(&text, result->leftovers);
    file_write_fd(STDERR_FILENO, buf_span(&text));
}

int report_result(const struct run_result *result, bool as_json)
{
    static const int statuses[] = {
        [RUN_OK] = EXIT_OK,           [RUN_ERROR] = EXIT_ERROR,     [RUN_LIMIT] = EXIT_LIMIT,
        [RUN_ABORTED] = EXIT_ABORTED, [RUN_PENDING] = EXIT_PENDING,
    };
    AUTO_BUF struct buf out = {0}, text = {0};
    if (as_json)
        run_result_emit(&out, result);
    else
        print_remarks(result);
    if (!as_json && result->status == RUN_OK) {
        bool is_string = scan_string(result->value.json, &text);
        append_guest_text(&out, is_string ? buf_span(&text) : result->value.json, STDOUT_FILENO);
    }
    if (as_json || result->status == RUN_OK)
        buf_append_char(&out, '\n');
    out.failed |= text.failed;
    return command_print(&out) == EXIT_OK ? statuses[result->status] : EXIT_ERROR;
}
