#include "base/scan.h"
#include "base/utf8.h"
#include "front/cli/checkup.h"

/* Names and problems come from servers, so they may hold a terminal's control codes. */
static void append_string(struct buf *out, const char *before, struct span json)
{
    AUTO_BUF struct buf text = {0};
    if (!scan_string(json, &text))
        return;
    buf_append_text(out, before);
    utf8_append_visible(out, buf_span(&text));
}

static void append_verdict(struct buf *out, const char *verdict)
{
    buf_printf(out, "  %-5s ", verdict);
}

static void append_protection(struct buf *out, struct span check)
{
    const char *failure = scan_is_true(scan_member(check, "required")) ? "FAIL" : "off";
    append_verdict(out, scan_is_true(scan_member(check, "holds")) ? "ok" : failure);
    append_string(out, "", scan_member(check, "layer"));
    append_string(out, ": a worker ", scan_member(check, "check"));
    append_string(out, " - ", scan_member(check, "detail"));
}

static void append_outcome(struct buf *out, struct span outcome)
{
    append_verdict(out, scan_is_true(scan_member(outcome, "ok")) ? "ok" : "FAIL");
    append_string(out, "", scan_member(outcome, "name"));
    append_string(out, ": ", scan_member(outcome, "problem"));
}

static void append_jail(struct buf *out, struct span jail)
{
    const char *failure = scan_is_true(scan_member(jail, "required")) ? "FAIL" : "off";
    append_verdict(out, scan_is_true(scan_member(jail, "ok")) ? "ok" : failure);
    buf_append_text(out, "bubblewrap, for ws:container and ws:git");
    append_string(out, ": ", scan_member(jail, "problem"));
    buf_append_char(out, '\n');
}

static void append_server(struct buf *out, struct span server)
{
    append_outcome(out, server);
    struct span tools = scan_member(server, "tools"), name;
    if (!tools.data)
        return;
    struct span gated = scan_member(server, "needApproval"), denied = scan_member(server, "denied");
    buf_printf(out, ": %.*s tool%s (%.*s behind approval), %.*s denied", SPAN_ARGS(tools),
               span_is(tools, "1") ? "" : "s", SPAN_ARGS(gated), SPAN_ARGS(denied));
    const char *before = "\n        These have no annotations, so they run without approval: ";
    struct scan_cursor cursor = scan_enter(scan_member(server, "unannotated"));
    for (; scan_next_item(&cursor, &name); before = ", ")
        append_string(out, before, name);
}

static void append_skipped(struct buf *out, struct span note)
{
    append_verdict(out, "skip");
    append_string(out, "", note);
}

static void append_pattern(struct buf *out, struct span pattern)
{
    append_verdict(out, "warn");
    append_string(out, "no tool matches the approval pattern ", pattern);
}

static void append_lines(struct buf *out, struct span report, const char *key,
                         void (*append)(struct buf *out, struct span item))
{
    struct span item;
    for (struct scan_cursor at = scan_enter(scan_member(report, key));
         scan_next_item(&at, &item);) {
        append(out, item);
        buf_append_char(out, '\n');
    }
}

void checkup_append_text(struct buf *out, struct span report)
{
    struct span config = scan_member(report, "config");
    append_string(out, "hutch ", scan_member(report, "version"));
    append_string(out, ", with the config ", config);
    buf_printf(out, "%s\n\nProtections\n", config.data ? "" : ", with no config");
    append_lines(out, report, "protections", append_protection);
    buf_append_text(out, "\nParts\n");
    append_lines(out, report, "parts", append_outcome);
    append_jail(out, scan_member(report, "jail"));
    buf_append_text(out, "\nServers\n");
    if (span_is(scan_member(report, "servers"), "[]"))
        buf_append_text(out, "  None. `hutch init FILE` imports those of an MCP client.\n");
    append_lines(out, report, "servers", append_server);
    append_lines(out, report, "skipped", append_skipped);
    append_lines(out, report, "unmatchedPatterns", append_pattern);
    bool ok = scan_is_true(scan_member(report, "ok"));
    buf_printf(out, "\n%s\n", ok ? "Everything required works." : "See the lines marked FAIL.");
}
