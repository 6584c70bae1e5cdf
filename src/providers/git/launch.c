#include "providers/git/launch.h"

#include "base/utf8.h"
#include "run/run.h"

/* These outrank a repository's own config. */
static const char *const forced_settings[][2] = {
    {"core.hooksPath", "/dev/null"},
    {"core.fsmonitor", "false"},
    /* A guest could write a bare repository, config and all, with node:fs. */
    {"safe.bareRepository", "explicit"},
    /* Other users' files have no owner in the jail, and git would refuse them. */
    {"safe.directory", "*"},
    /* Background maintenance would be killed with the jail, and leave its locks behind. */
    {"gc.auto", "0"},
    {"maintenance.auto", "false"},
    {"commit.gpgSign", "false"},
    {"tag.gpgSign", "false"},
    {"core.quotePath", "false"},
    {"init.defaultBranch", "main"},
};

static const char *const variables[][2] = {
    {"GIT_TERMINAL_PROMPT", "0"},
    {"TMPDIR", "/dev/shm"},
    {"GIT_EDITOR", "true"},
    {"GIT_OPTIONAL_LOCKS", "0"},
    {"GIT_NO_LAZY_FETCH", "1"},
    /* The last resort for an author, along with the name of the jail's user. */
    {"EMAIL", "hutch@localhost"},
};

/* A setting goes in the environment, which other users cannot read. The caller adds its value. */
static void begin_setting(struct texts *arguments, size_t index, const char *key)
{
    TEXTS_ADD(arguments, "--setenv");
    texts_printf(arguments, "GIT_CONFIG_KEY_%zu", index);
    TEXTS_ADD(arguments, key, "--setenv");
    texts_printf(arguments, "GIT_CONFIG_VALUE_%zu", index);
}

void git_begin(struct jail_call *job, const struct texts *headers)
{
    struct texts *arguments = &job->command.arguments;
    size_t count = 0;
    for (; count < COUNT_OF(forced_settings); count++) {
        begin_setting(arguments, count, forced_settings[count][0]);
        TEXTS_ADD(arguments, forced_settings[count][1]);
    }
    for (size_t i = 0; headers && i + 1 < headers->count; i += 2) {
        begin_setting(arguments, count++, "http.extraHeader");
        texts_printf(arguments, "%s: %s", headers->items[i], headers->items[i + 1]);
    }
    TEXTS_ADD(arguments, "--setenv", "GIT_CONFIG_COUNT");
    texts_printf(arguments, "%zu", count);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        TEXTS_ADD(arguments, "--setenv", variables[i][0], variables[i][1]);
    TEXTS_ADD(arguments, "--setenv", "GIT_ALLOW_PROTOCOL",
              job->jail->settings.allow_network ? "file:http:https:git" : "file");

    /* Otherwise `init /tmp/x` would succeed, and what it made would vanish. */
    TEXTS_ADD(arguments, "--remount-ro", "/tmp");

    job->command.max_output = (size_t)call_request(job->call)->caps.max_output_bytes;
    TEXTS_ADD(&job->command.argv, "git");
}

bool git_may_reach(struct jail_call *job, const char *url)
{
    struct span text = span_of(url);
    const char *colon = strchr(url, ':'), *at = strchr(url, '@');
    bool has_scheme = strstr(url, "://") && !span_starts_with(text, SPAN("file://"));
    bool is_ssh_shorthand =
        at && colon && at < colon && at[1] != '{' && !memchr(url, '/', (size_t)(colon - url));
    if (job->jail->settings.allow_network || !(has_scheme || is_ssh_shorthand))
        return true;
    return error_set(&job->error,
                     "network access is not allowed: that address needs \"allowNetwork\": "
                     "true in this module's settings");
}

void git_add_clone(struct jail_call *job, const char *branch, int64_t depth)
{
    struct texts *argv = &job->command.argv;
    /* A local copy would share files with its source, and ignore the depth. */
    TEXTS_ADD(argv, "clone", "--quiet", "--no-local");
    if (branch)
        texts_printf(argv, "--branch=%s", branch);
    if (depth)
        texts_printf(argv, "--depth=%lld", (long long)depth);
}

bool git_finished(struct jail_call *job)
{
    const struct outcome *outcome = job->outcome;
    if (outcome->output.total_bytes > outcome->output.max_bytes)
        return fault_set(&job->fault, EOVERFLOW, NULL);
    return !outcome->stopped || error_set(&job->error, "git was killed at the jail's limit on %s",
                                          stop_cause_name(outcome->stopped));
}

bool git_succeeded(struct jail_call *job)
{
    const struct outcome *outcome = job->outcome;
    struct span said =
        utf8_prefix(tail_last_lines(&outcome->errors, 8), sizeof job->error.message - 64);
    return git_finished(job) &&
           (outcome->exit_code == 0 || error_set(&job->error, "git exited with %d: %.*s",
                                                 outcome->exit_code, SPAN_ARGS(said)));
}
