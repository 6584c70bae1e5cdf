#include "front/cli/doctor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/emit.h"
#include "base/file.h"
#include "base/members.h"
#include "base/spawn.h"
#include "pool/locate.h"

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

bool doctor_check_protections(struct buf *report)
{
    struct error error;
    AUTO_BUF struct buf lines = {0};
    bool sound = run_probe(&lines, &error), explained = false;
    emit_key(report, "protections");
    buf_append_char(report, '[');
    for (const char *at = buf_text(&lines), *end; (end = strchr(at, '\n')); at = end + 1) {
        struct span check = span_between(at, end);
        if (!scan_validate(check, 0, &error)) {
            sound = error_wrap(&error, "the probe's output");
            break;
        }
        emit_item(report);
        buf_append(report, check);
        bool required = false, holds = false;
        MEMBERS_PICK(check, MEMBER("required", &required), MEMBER("holds", &holds));
        explained |= required && !holds;
    }
    if (!sound && !explained) {
        emit_item(report);
        buf_append_text(report, "{\"layer\":\"process\",\"check\":\"can be probed\","
                                "\"required\":true,\"holds\":false");
        emit_text_field(report, "detail", error.message);
        buf_append_char(report, '}');
    }
    buf_append_char(report, ']');
    return sound && !explained;
}

static void emit_tools(struct buf *report, const struct policy *policy,
                       const struct provider *provider)
{
    int64_t counts[POLICY_DENY + 1] = {0};
    emit_key(report, "asksAbout");
    buf_append_char(report, '[');
    for (size_t i = 0; i < catalog_count(provider->catalog); i++) {
        const struct tool *tool = catalog_tool(provider->catalog, i);
        enum policy_rule rule = policy_judge(policy, provider, tool);
        counts[rule] += !(tool->flags & TOOL_BUILT_IN);
        if (rule == POLICY_ASK) {
            emit_text_item(report, tool->name);
        }
    }
    buf_append_char(report, ']');
    emit_integer_field(report, "tools", counts[POLICY_FREE] + counts[POLICY_ASK]);
    emit_integer_field(report, "needApproval", counts[POLICY_ASK]);
    emit_integer_field(report, "denied", counts[POLICY_DENY]);
}

static bool emit_server(struct buf *report, const struct policy *policy,
                        const struct provider *provider)
{
    bool up = provider->state == PROVIDER_UP && provider->catalog;
    emit_item(report);
    buf_append_char(report, '{');
    emit_text_field(report, "name", provider->name);
    emit_boolean_field(report, "ok", up);
    if (up)
        emit_tools(report, policy, provider);
    else
        emit_text_field(report, "problem",
                        *provider->problem ? provider->problem : "it did not answer in time");
    buf_append_char(report, '}');
    return up;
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
static void emit_unmatched_patterns(struct buf *report, const struct supervisor *supervisor)
{
    const struct policy *policy = &supervisor->config->policy;
    char *const *lists[] = {policy->require, policy->allow, policy->deny};
    emit_key(report, "unmatchedPatterns");
    buf_append_char(report, '[');
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (char *const *pattern = lists[i]; *pattern; pattern++) {
            if (matches_a_tool(supervisor, *pattern))
                continue;
            emit_text_item(report, *pattern);
        }
    }
    buf_append_char(report, ']');
}

bool doctor_check_servers(struct buf *report, const struct supervisor *supervisor)
{
    const struct config *config = supervisor->config;
    bool all_up = true;
    emit_key(report, "servers");
    buf_append_char(report, '[');
    /* The supervisor adds the servers first, in the config's order. */
    for (size_t i = 0; i < config->server_count; i++)
        all_up &= emit_server(report, &config->policy, supervisor->providers[i]);
    buf_append_text(report, "],\"skipped\":[");
    for (char **note = config->skipped; *note; note++) {
        emit_text_item(report, *note);
    }
    buf_append_char(report, ']');
    emit_unmatched_patterns(report, supervisor);
    return all_up;
}
