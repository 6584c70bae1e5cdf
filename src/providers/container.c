#include "providers/container.h"

#include "base/emit.h"
#include "providers/jail/call.h"
#include "providers/jail/setgid.h"
#include "providers/workspace/paths.h"

/* The kernel allows one argument 128 KiB. */
#define MAX_SCRIPT_SIZE (120 * KIB)
#define NO_TIMEOUT (-1)

struct container {
    struct module module;
    struct jail jail;
    char *shell, *prelude;
    int64_t max_output_bytes, max_output_lines;
};

static const struct member setting_members[] = {
    JAIL_MEMBERS(struct container),
    MEMBER_OF(struct container, "shell", shell),
    MEMBER_OF(struct container, "prelude", prelude),
    MEMBER_OF(struct container, "maxOutputBytes", max_output_bytes, .min = 1, .max = 1 << 28,
              .truncates = true),
    MEMBER_OF(struct container, "maxOutputLines", max_output_lines, .min = 1, .truncates = true),
    {0},
};

struct execution {
    struct jail_call job;
    const struct container *container;
    char *cwd;
    struct texts environment;
    int64_t timeout_ms;
    time_t started_at;
};

static const struct member option_members[] = {
    MEMBER_OF(struct execution, "cwd", cwd),
    MEMBER_OF(struct execution, "env", environment, .pairs = true),
    MEMBER_OF(struct execution, "stdin", job.command.input),
    MEMBER_OF(struct execution, "timeoutMs", timeout_ms, .truncates = true),
    {0},
};

static void emit_truncation(struct buf *out, const char *key, const struct tail *tail,
                            const struct excerpt *excerpt)
{
    if (!excerpt->cut)
        return;
    emit_key(out, key);
    buf_append_char(out, '{');
    emit_text_field(out, "status", "not-saved");
    emit_text_field(out, "reason", "only the end is kept: send long output to a file");
    emit_integer_field(out, "totalBytes", (int64_t)tail->total_bytes);
    emit_integer_field(out, "totalLines", (int64_t)excerpt->total_lines);
    emit_integer_field(out, "firstLine", (int64_t)excerpt->first_line);
    emit_boolean_field(out, "partialLine", excerpt->partial_line);
    buf_append_char(out, '}');
}

static void report(struct jail_call *job)
{
    const struct outcome *outcome = job->outcome;
    size_t max_lines = (size_t)((struct execution *)job)->container->max_output_lines;
    struct excerpt output = tail_excerpt(&outcome->output, max_lines);
    struct excerpt errors = tail_excerpt(&outcome->errors, max_lines);
    struct buf *out = &job->result;
    buf_append_char(out, '{');
    emit_integer_field(out, "exitCode", outcome->exit_code);
    emit_string_field(out, "stdout", output.text);
    emit_string_field(out, "stderr", errors.text);
    emit_text_field(out, "killed", stop_cause_name(outcome->stopped));
    if (output.cut || errors.cut) {
        emit_key(out, "truncated");
        buf_append_char(out, '{');
        emit_truncation(out, "stdout", &outcome->output, &output);
        emit_truncation(out, "stderr", &outcome->errors, &errors);
        buf_append_char(out, '}');
    }
    /* The folder itself is shared, so nothing is ever left to copy. Portable code checks this. */
    emit_json_field(out, "sync",
                    SPAN("{\"status\":\"complete\",\"skipped\":[],\"skippedCount\":0}"));
    buf_append_char(out, '}');
    jail_call_resolve(job);
}

static bool clear_setgid(struct jail_call *job)
{
    setgid_clear_from_files(job->workspace_folder, ((struct execution *)job)->started_at);
    return true;
}

static void tidy_and_report(struct jail_call *job)
{
    jail_call_do(job, clear_setgid, report);
}

static void run_script(struct jail_call *job)
{
    const struct execution *execution = (struct execution *)job;
    /* A longer timeout needs no timer: the end of the run's own time cancels the call. */
    if ((double)execution->timeout_ms < call_time_left(job->call))
        job->command.timeout_ms = (double)execution->timeout_ms;
    job->command.max_output = (size_t)execution->container->max_output_bytes;
    jail_call_mount_workspace(job, true);
    jail_call_run_protected(job, USER_COMMAND, job->jail->is_setgid ? tidy_and_report : report);
}

static bool compose(struct execution *execution, struct error *error)
{
    const struct container *container = execution->container;
    struct command *command = &execution->job.command;
    AUTO_FREE char *script = scan_text(module_argument(execution->job.call, 0));
    if (!script || !script[strspn(script, " \t\r\n")])
        return error_as(error, ERROR_INVALID,
                        "the command must be a string, not blank, without NUL");
    if (strlen(script) > MAX_SCRIPT_SIZE)
        return error_as(error, ERROR_INVALID, "the command is over %zu bytes: use a file, or stdin",
                        MAX_SCRIPT_SIZE);
    if (execution->timeout_ms == 0)
        return error_as(error, ERROR_INVALID, "\"timeoutMs\" must be at least 1");

    if (container->shell)
        TEXTS_ADD(&command->argv, container->shell, "-c", "--");
    else /* Models write for bash, which a small root file system may lack. */
        TEXTS_ADD(&command->argv, "/bin/sh", "-c",
                  "[ -x /bin/bash ] && exec /bin/bash -c -- \"$0\"; exec /bin/sh -c -- \"$0\"");
    if (container->prelude)
        texts_printf(&command->argv, "%s\n%s", container->prelude, script);
    else
        TEXTS_ADD(&command->argv, script);
    return jail_add_environment(&command->arguments, &execution->environment, error);
}

static void start_exec(struct module *module, struct call *call)
{
    const struct container *container = (struct container *)module;
    struct execution *execution =
        jail_call_new(call, &container->jail, sizeof *execution, option_members);
    if (!execution)
        return;
    struct jail_call *job = &execution->job;
    execution->container = container;
    execution->timeout_ms = NO_TIMEOUT;
    execution->started_at = time(NULL);
    if (!jail_call_may_write(job) || !jail_call_read(job, module_argument(call, 1), option_members))
        return;
    struct error error;
    if (compose(execution, &error))
        jail_call_enter(job, execution->cwd, run_script);
    else
        jail_call_reject(job, &error);
}

/* clang-format off */
static const struct module_function functions[] = {
    {
        "exec", start_exec, TOOL_POSITIONAL | TOOL_DURABLE,
        "Runs a shell command to its end. A non-zero exit is a result, not an exception.",
        SCHEMA({"type": "array", "minItems": 1, "items": false, "prefixItems": [
            {"title": "command", "type": "string"},
            {"title": "options", "type": "object", "properties": {
                "cwd": {"type": "string"},
                "env": {"type": "object", "additionalProperties": {"type": "string"}},
                "stdin": {"type": "string"},
                "timeoutMs": {"type": "number"}}}]}),
        SCHEMA({"type": "object", "required": ["exitCode", "stdout", "stderr"], "properties": {
            "exitCode": {"type": "number"},
            "stdout": {"type": "string"},
            "stderr": {"type": "string"},
            "killed": {"enum": ["timeout", "memory", "processes", "disk"]},
            "truncated": {"type": "object", "description": "Present if a stream lost its start."}}}),
    },
    {0},
};
/* clang-format on */

static void close_container(struct provider *provider)
{
    struct container *container = (struct container *)provider;
    jail_free(&container->jail);
    members_free(setting_members, container);
    module_free(&container->module);
}

static const struct provider_ops container_ops = {
    .call = module_dispatch, .cancel = jail_call_cancel, .close = close_container};

static bool configure(struct container *container, struct span settings, struct error *error)
{
    container->jail.settings = JAIL_DEFAULTS;
    container->max_output_bytes = 65536;
    container->max_output_lines = 2000;
    return members_read(settings, setting_members, container, MEMBERS_STRICT, error);
}

static void describe(struct container *container, const struct workspace *workspace)
{
    if (workspace->read_only) {
        buf_append_text(&container->module.about, "Unusable while the workspace is read-only.");
        return;
    }
    buf_printf(&container->module.about,
               "Shell commands in a Linux container, %s network. Only " GUEST_ROOT
               " lasts between them. Output keeps its last %lld bytes or %lld lines.",
               container->jail.settings.allow_network ? "with" : "without",
               (long long)container->max_output_bytes, (long long)container->max_output_lines);
}

struct provider *container_open(const struct module_context *context, struct span settings,
                                struct error *error)
{
    struct container *container =
        module_new(sizeof *container, "ws:container", &container_ops, error);
    if (!container)
        return NULL;
    bool ready =
        configure(container, settings, error) && jail_prepare(&container->jail, context, error);
    describe(container, &context->workspace);
    return module_opened(&container->module,
                         ready && module_publish(&container->module, functions, error));
}
