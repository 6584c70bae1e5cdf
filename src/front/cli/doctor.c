/* hutch doctor. Each finding is written as text, and as the JSON that docs/config.md describes. */
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/emit.h"
#include "base/file.h"
#include "base/members.h"
#include "base/spawn.h"
#include "base/utf8.h"
#include "front/cli/commands.h"
#include "front/cli/main_loop.h"
#include "pool/locate.h"
#include "providers/jail/probe.h"
#include "providers/workspace/workspace.h"
#include "run/stored.h"

#define DEFAULT_WAIT_MS 30000

struct doctor {
    struct main_loop main;
    const struct config *config;
    struct buf json, text;
    bool has_failed;
};

/* The word that starts a finding's line. A required one that does not hold fails the command. */
static const char *verdict_of(struct doctor *doctor, bool holds, bool is_required)
{
    doctor->has_failed |= is_required && !holds;
    return holds ? "ok" : is_required ? "FAIL" : "off";
}

/* Names and problems come from servers, so they may hold a terminal's control codes. */
PRINTF_LIKE(3, 4)
static void add_finding(struct doctor *doctor, const char *verdict, const char *format, ...)
{
    AUTO_BUF struct buf line = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&line, format, arguments);
    va_end(arguments);
    buf_printf(&doctor->text, "  %-5s ", verdict);
    utf8_append_visible(&doctor->text, buf_span(&line));
    buf_append_char(&doctor->text, '\n');
}

/* The protections of a worker */

/* Fails unless the probe itself finds that every required protection holds. */
static bool run_probe(struct buf *lines, struct error *error)
{
    AUTO_FREE char *worker = locate_worker(error);
    int ends[2];
    if (!worker || (pipe2(ends, O_CLOEXEC) != 0 && !error_errno(error, "cannot make a pipe")))
        return false;
    AUTO_CLOSE int from_probe = ends[0];
    struct process_options options = {.argv = (const char *[]){worker, "probe", NULL},
                                      .fds = (const int[]){-1, ends[1], STDERR_FILENO},
                                      .fd_count = 3};
    pid_t pid = spawn(&options, error);
    close(ends[1]);
    if (pid < 0)
        return false;
    if (!file_read_fd(from_probe, MIB, lines, error)) {
        spawn_abort(pid);
        return false;
    }
    int status = -1;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return (status == 0 && lines->size) || error_set(error, "the probe did not pass");
}

static void add_protection(struct doctor *doctor, struct span json)
{
    AUTO_BUF struct buf layer = {0}, check = {0}, detail = {0};
    bool is_required = true, holds = false;
    MEMBERS_PICK(json, MEMBER("layer", &layer), MEMBER("check", &check), MEMBER("detail", &detail),
                 MEMBER("required", &is_required), MEMBER("holds", &holds));
    emit_item(&doctor->json);
    buf_append(&doctor->json, json);
    add_finding(doctor, verdict_of(doctor, holds, is_required), "%s: a worker %s%s%s",
                buf_text(&layer), buf_text(&check), detail.size ? " - " : "", buf_text(&detail));
}

static void check_protections(struct doctor *doctor)
{
    struct error error;
    AUTO_BUF struct buf lines = {0}, failure = {0};
    bool has_passed = run_probe(&lines, &error);
    buf_append_text(&doctor->text, "\nProtections\n");
    emit_json_field(&doctor->json, "protections", SPAN("["));
    for (const char *at = buf_text(&lines), *end; (end = strchr(at, '\n')); at = end + 1) {
        if (!scan_validate(span_between(at, end), 0, &error)) {
            has_passed = error_wrap(&error, "the probe's output");
            break;
        }
        add_protection(doctor, span_between(at, end));
    }
    /* A probe that failed without naming a protection gets a finding of its own. */
    if (!has_passed && !doctor->has_failed) {
        buf_append_text(&failure, "{\"layer\":\"process\",\"check\":\"can be probed\","
                                  "\"required\":true,\"holds\":false");
        emit_text_field(&failure, "detail", error.message);
        buf_append_char(&failure, '}');
        doctor->json.failed |= failure.failed;
        add_protection(doctor, buf_span(&failure));
    }
    buf_append_char(&doctor->json, ']');
}

/* The parts of hutch */

/* Starts the JSON object of a part or a server. `problem` is NULL if it works. */
static void begin_outcome(struct doctor *doctor, const char *name, const char *problem)
{
    emit_item(&doctor->json);
    buf_append_char(&doctor->json, '{');
    emit_text_field(&doctor->json, "name", name);
    emit_boolean_field(&doctor->json, "ok", !problem);
    emit_text_field(&doctor->json, "problem", problem);
}

static void add_outcome(struct doctor *doctor, const char *name, const char *problem)
{
    AUTO_BUF struct buf shown = {0};
    config_redact(doctor->config, span_of(problem), &shown);
    begin_outcome(doctor, name, problem ? buf_text(&shown) : NULL);
    buf_append_char(&doctor->json, '}');
    add_finding(doctor, verdict_of(doctor, !problem, true), "%s%s%s", name, problem ? ": " : "",
                buf_text(&shown));
}

static void on_run_done(void *owner, const struct run_result *result)
{
    struct doctor *doctor = owner;
    bool is_right = result->status == RUN_OK && span_is(result->value.json, "42");
    const char *why =
        result->error.message.size ? buf_text(&result->error.message) : "it gave a wrong answer";
    add_outcome(doctor, "sandbox", is_right ? NULL : why);
    main_loop_stop(&doctor->main);
}

static void check_sandbox(struct doctor *doctor)
{
    static const struct run_observer observer = {.on_done = on_run_done};
    struct error error;
    struct supervisor *supervisor = doctor->main.service->supervisor;
    struct run_request request = supervisor_request(supervisor);
    request.code = SPAN("return 6 * 7");
    request.observer = &observer;
    request.owner = doctor;
    if (run_start(&supervisor->context, &request, &error))
        main_loop_run(&doctor->main);
    else
        add_outcome(doctor, "sandbox", error.message);
}

static void on_listed(void *owner, const struct stored_page *page, const struct error *error)
{
    struct doctor *doctor = owner;
    add_outcome(doctor, "store", page ? NULL : error->message);
    main_loop_stop(&doctor->main);
}

static void check_store(struct doctor *doctor)
{
    struct error error;
    if (stored_list(&doctor->main.service->context, (struct stored_scope){0},
                    &(struct stored_filter){.limit = 1}, on_listed, doctor, &error))
        main_loop_run(&doctor->main);
    else
        add_outcome(doctor, "store", error.message);
}

static void check_workspace(struct doctor *doctor)
{
    struct error error;
    struct workspace workspace;
    bool works =
        workspace_read(&workspace, doctor->config, &error) && workspace_probe(&workspace, &error);
    workspace_free(&workspace);
    add_outcome(doctor, "workspace", works ? NULL : error.message);
}

/* The jail is shown whatever the config, since an SDK's modules are in none. */
static void add_jail(struct doctor *doctor, const char *problem)
{
    bool is_required = probe_is_needed(doctor->config);
    emit_json_field(&doctor->json, "jail", SPAN("{"));
    emit_boolean_field(&doctor->json, "ok", !problem);
    emit_boolean_field(&doctor->json, "required", is_required);
    emit_text_field(&doctor->json, "problem", problem);
    buf_append_char(&doctor->json, '}');
    add_finding(doctor, verdict_of(doctor, !problem, is_required),
                "bubblewrap, for ws:container and ws:git%s%s", problem ? ": " : "",
                problem ? problem : "");
}

static void check_parts(struct doctor *doctor)
{
    buf_append_text(&doctor->text, "\nParts\n");
    emit_json_field(&doctor->json, "parts", SPAN("["));
    check_sandbox(doctor);
    check_store(doctor);
    if (doctor->config->workspace)
        check_workspace(doctor);
    buf_append_char(&doctor->json, ']');
}

/* The servers */

static void add_working_server(struct doctor *doctor, const struct provider *provider)
{
    AUTO_BUF struct buf gated = {0};
    int counts[POLICY_DENY + 1] = {0};
    begin_outcome(doctor, provider->name, NULL);
    emit_json_field(&doctor->json, "asksAbout", SPAN("["));
    for (size_t i = 0; i < catalog_count(provider->catalog); i++) {
        const struct tool *tool = catalog_tool(provider->catalog, i);
        enum policy_rule rule = policy_judge(&doctor->config->policy, provider, tool);
        counts[rule] += !(tool->flags & TOOL_BUILT_IN);
        if (rule == POLICY_ASK) {
            emit_text_item(&doctor->json, tool->name);
            buf_printf(&gated, "%s%s", gated.size ? ", " : "", tool->name);
        }
    }
    buf_append_char(&doctor->json, ']');
    int tools = counts[POLICY_FREE] + counts[POLICY_ASK];
    emit_integer_field(&doctor->json, "tools", tools);
    emit_integer_field(&doctor->json, "needApproval", counts[POLICY_ASK]);
    emit_integer_field(&doctor->json, "denied", counts[POLICY_DENY]);
    buf_append_char(&doctor->json, '}');
    add_finding(doctor, "ok", "%s: %d tool%s (%d behind approval), %d denied", provider->name,
                tools, tools == 1 ? "" : "s", counts[POLICY_ASK], counts[POLICY_DENY]);
    if (gated.size)
        add_finding(doctor, "", "hutch asks before it calls: %s", buf_text(&gated));
}

/* A server that is still starting has failed. */
static void check_servers(struct doctor *doctor)
{
    const struct config *config = doctor->config;
    buf_append_text(&doctor->text, "\nServers\n");
    if (!config->server_count)
        buf_append_text(&doctor->text,
                        "  None. `hutch init FILE` imports those of an MCP client.\n");
    emit_json_field(&doctor->json, "servers", SPAN("["));
    /* The supervisor adds the servers first, in the config's order. */
    for (size_t i = 0; i < config->server_count; i++) {
        const struct provider *server = doctor->main.service->supervisor->providers[i];
        if (server->state == PROVIDER_UP && server->catalog)
            add_working_server(doctor, server);
        else
            add_outcome(doctor, server->name,
                        *server->problem ? server->problem : "it did not answer in time");
    }
    buf_append_char(&doctor->json, ']');
    emit_texts_field(&doctor->json, "skipped", config->skipped);
    for (char **note = config->skipped; *note; note++)
        add_finding(doctor, "skip", "%s", *note);
}

static bool matches_a_tool(const struct supervisor *supervisor, char *pattern)
{
    const struct policy alone = {.deny = (char *const[]){pattern, NULL}};
    for (size_t i = 0; i < supervisor->provider_count; i++) {
        const struct provider *provider = supervisor->providers[i];
        for (size_t j = 0; provider->catalog && j < catalog_count(provider->catalog); j++)
            if (policy_judge(&alone, provider, catalog_tool(provider->catalog, j)) == POLICY_DENY)
                return true;
    }
    return false;
}

/* A misspelt pattern under `deny` or `require` leaves a tool open, and nothing else would tell. */
static void check_patterns(struct doctor *doctor)
{
    const struct policy *policy = &doctor->config->policy;
    char *const *lists[] = {policy->require, policy->allow, policy->deny};
    emit_json_field(&doctor->json, "unmatchedPatterns", SPAN("["));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (char *const *pattern = lists[i]; *pattern; pattern++) {
            if (matches_a_tool(doctor->main.service->supervisor, *pattern))
                continue;
            emit_text_item(&doctor->json, *pattern);
            add_finding(doctor, "warn", "no tool matches the approval pattern %s", *pattern);
        }
    }
    buf_append_char(&doctor->json, ']');
}

static bool check_all(struct doctor *doctor, double wait_ms, struct error *error)
{
    const char *path = doctor->config->path;
    buf_append_text(&doctor->json, "{\"version\":\"" HUTCH_VERSION "\"");
    emit_text_field(&doctor->json, "config", path);
    buf_printf(&doctor->text, "hutch " HUTCH_VERSION ", with %s",
               path ? "the config " : "no config");
    utf8_append_visible(&doctor->text, span_of(path));
    buf_append_char(&doctor->text, '\n');
    /* The two probes block, so they come before the servers' time begins to run. */
    check_protections(doctor);
    struct error jail_error;
    bool has_jail = probe_jail(doctor->config, &jail_error);
    if (!main_loop_open(&doctor->main, doctor->config, error))
        return false;
    check_parts(doctor);
    add_jail(doctor, has_jail ? NULL : jail_error.message);
    main_loop_await_servers(&doctor->main,
                            (struct api_timeouts){wait_ms, wait_ms, .needs_fresh = true});
    check_servers(doctor);
    check_patterns(doctor);
    main_loop_close(&doctor->main);
    emit_boolean_field(&doctor->json, "ok", !doctor->has_failed);
    buf_append_text(&doctor->json, "}\n");
    buf_printf(&doctor->text, "\n%s\n",
               doctor->has_failed ? "See the lines marked FAIL." : "Everything required works.");
    return true;
}

static int doctor_main(const struct args *args)
{
    struct error error;
    struct doctor doctor = {.config = args->config};
    int64_t wait_ms = DEFAULT_WAIT_MS;
    int status = args_number(args, "wait-ms", 1, INT32_MAX, &wait_ms, &error) &&
                         check_all(&doctor, (double)wait_ms, &error)
                     ? command_print(args_flag(args, "json") ? &doctor.json : &doctor.text)
                     : command_fail(&error);
    buf_free(&doctor.json);
    buf_free(&doctor.text);
    return status == EXIT_OK && doctor.has_failed ? EXIT_ERROR : status;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Prove which protections hold here, and check that each server starts",
    .flags =
        (const struct flag[]){
            {"json", NULL, "Print the findings as JSON"},
            {"wait-ms", "N", "How long a server has to list its tools; by default 30000"},
            {0},
        },
    .loads_config = true,
    .main = doctor_main,
};
