#include "base/members.h"
#include "base/utf8.h"
#include "front/cli/doctor.h"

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

/* Any of the report's objects. A member that it lacks is absent. */
struct finding {
    struct span name, layer, check, detail, problem, asks_about;
    int tools, need_approval, denied;
    bool ok, required;
};

/* Reads a finding, and starts its line with the verdict. */
static struct finding begin_line(struct buf *out, struct span json)
{
    struct finding it = {.tools = -1, .required = true};
    MEMBERS_PICK(json, MEMBER("ok", &it.ok), MEMBER("holds", &it.ok),
                 MEMBER("required", &it.required), MEMBER("name", &it.name),
                 MEMBER("layer", &it.layer), MEMBER("check", &it.check),
                 MEMBER("detail", &it.detail), MEMBER("problem", &it.problem),
                 MEMBER("tools", &it.tools), MEMBER("needApproval", &it.need_approval),
                 MEMBER("denied", &it.denied), MEMBER("asksAbout", &it.asks_about));
    append_verdict(out, it.ok ? "ok" : it.required ? "FAIL" : "off");
    return it;
}

static void append_protection(struct buf *out, struct span json)
{
    struct finding protection = begin_line(out, json);
    append_string(out, "", protection.layer);
    append_string(out, ": a worker ", protection.check);
    append_string(out, " - ", protection.detail);
}

static void append_jail(struct buf *out, struct span json)
{
    struct finding jail = begin_line(out, json);
    buf_append_text(out, "bubblewrap, for ws:container and ws:git");
    append_string(out, ": ", jail.problem);
    buf_append_char(out, '\n');
}

/* A part of hutch, or a server with its tools. */
static void append_outcome(struct buf *out, struct span json)
{
    struct finding it = begin_line(out, json);
    append_string(out, "", it.name);
    append_string(out, ": ", it.problem);
    if (it.tools >= 0)
        buf_printf(out, ": %d tool%s (%d behind approval), %d denied", it.tools,
                   it.tools == 1 ? "" : "s", it.need_approval, it.denied);
    const char *before = "\n        hutch asks before it calls: ";
    struct scan_cursor cursor = scan_enter(it.asks_about);
    for (struct span name; scan_next_item(&cursor, &name); before = ", ")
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

void doctor_append_text(struct buf *out, struct span report)
{
    struct span version = SPAN_NONE, config = SPAN_NONE, jail = SPAN_NONE, servers = SPAN_NONE;
    bool ok = false;
    MEMBERS_PICK(report, MEMBER("version", &version), MEMBER("config", &config),
                 MEMBER("jail", &jail), MEMBER("servers", &servers), MEMBER("ok", &ok));
    append_string(out, "hutch ", version);
    append_string(out, ", with the config ", config);
    buf_printf(out, "%s\n\nProtections\n", config.data ? "" : ", with no config");
    append_lines(out, report, "protections", append_protection);
    buf_append_text(out, "\nParts\n");
    append_lines(out, report, "parts", append_outcome);
    append_jail(out, jail);
    buf_append_text(out, "\nServers\n");
    if (span_is(servers, "[]"))
        buf_append_text(out, "  None. `hutch init FILE` imports those of an MCP client.\n");
    append_lines(out, report, "servers", append_outcome);
    append_lines(out, report, "skipped", append_skipped);
    append_lines(out, report, "unmatchedPatterns", append_pattern);
    buf_printf(out, "\n%s\n", ok ? "Everything required works." : "See the lines marked FAIL.");
}
