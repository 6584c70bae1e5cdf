#include "providers/jail/probe.h"

#include "base/loop.h"
#include "providers/jail/process.h"

#define TIMEOUT_MS 10000

/* Succeeds only inside a process namespace of its own, on a root that cannot be written. */
#define PROOF "test $$ = 2 && test ! -w / && test ! -w /usr"

struct probe {
    struct jail_process *process;
    struct error *error;
    bool passed;
};

bool probe_is_needed(const struct config *config)
{
    struct scan_cursor modules = scan_enter(span_of(config->modules));
    for (struct span key, settings; scan_next_member(&modules, &key, &settings);)
        if (span_starts_with(key, SPAN("\"ws:")))
            return true;
    return false;
}

static void on_done(void *owner, const struct outcome *outcome)
{
    struct probe *probe = owner;
    struct span said = tail_last_lines(&outcome->errors, 1);
    probe->passed = !outcome->failure && outcome->exit_code == 0;
    if (said.size)
        error_set(probe->error, "%.*s", SPAN_ARGS(said));
    else if (outcome->failure)
        *probe->error = *outcome->failure;
    else
        error_set(probe->error, "the probe exited with %d", outcome->exit_code);
    jail_process_free(probe->process);
}

static bool try_jail(const struct jail *jail, struct error *error)
{
    if (!jail->program)
        return error_set(error, "there is no bwrap in PATH");
    struct probe probe = {.error = error};
    struct jail_command command = {.timeout_ms = TIMEOUT_MS, .max_output = KIB / 2};
    TEXTS_ADD(&command.argv, "/bin/sh", "-c", PROOF);
    probe.process = jail_process_start(jail, &command, on_done, &probe, error);
    command_free(&command);
    uv_run(jail->context->loop, UV_RUN_DEFAULT);
    return probe.passed;
}

bool probe_jail(const struct config *config, struct error *error)
{
    uv_loop_t loop;
    if (!loop_init(&loop, error))
        return false;
    const struct module_context context = {.loop = &loop, .config = config};
    struct jail jail = {.settings = JAIL_DEFAULTS};
    bool passed = jail_prepare(&jail, &context, error) && try_jail(&jail, error);
    if (!passed)
        error_set(error, "%s. To mend it, %s", error->message, jail_remedy(&jail));
    jail_free(&jail);
    uv_loop_close(&loop);
    return passed;
}
