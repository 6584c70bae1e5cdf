#include "providers/container.h"

#include "base/emit.h"
#include "providers/jail/setgid.h"
#include "providers/workspace/paths.h"

/* The kernel allows one argument 128 KiB. */
#define MAX_SCRIPT_SIZE (120 * KIB)
#define NO_TIMEOUT (-1)

struct container {
    struct jail_module base;
    char *shell, *prelude;
    int64_t max_output_bytes, max_output_lines;
};

static const struct member setting_members[] = {
    JAIL_MEMBERS,
    MEMBER_OF(struct container, "shell", shell),
    MEMBER_OF(struct container, "prelude", prelude),
    MEMBER_OF(struct container, "maxOutputBytes", max_output_bytes, .min = 1, .max = 1 << 28,
              .truncates = true),
    MEMBER_OF(struct container, "maxOutputLines", max_output_lines, .min = 1, .truncates = true),
    {0},
};

struct container_exec {
    struct jail_call job;
    char *script, *cwd;
    struct texts environment;
    int64_t timeout_ms;
    time_t started_at;
    bool clears_setgid;
};

static const struct member option_members[] = {
    MEMBER_OF(struct container_exec, "cwd", cwd),
    MEMBER_OF(struct container_exec, "env", environment, .pairs = true),
    MEMBER_OF(struct container_exec, "stdin", job.command.input),
    MEMBER_OF(struct container_exec, "timeoutMs", timeout_ms, .truncates = true),
    {0},
};

static const struct container *container_of_job(const struct jail_call *job)
{
    return CONTAINER_OF(job->jail, struct container, base.jail);
}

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

static bool report(struct jail_call *job)
{
    const struct outcome *outcome = job->outcome;
    size_t max_lines = (size_t)container_of_job(job)->max_output_lines;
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
    return true;
}

static bool read_arguments(struct jail_call *job)
{
    struct container_exec *execution = (struct container_exec *)job;
    struct error *error = &job->error;
    if (!jail_call_may_write(job) ||
        !jail_call_read(job, module_argument(job->call, 1), option_members))
        return false;
    const char *script = execution->script = scan_text(module_argument(job->call, 0));
    if (!script || !script[strspn(script, " \t\r\n")])
        return error_as(error, ERROR_INVALID,
                        "the command must be a string, not blank, without NUL");
    if (strlen(script) > MAX_SCRIPT_SIZE)
        return error_as(error, ERROR_INVALID, "the command is over %zu bytes: use a file, or stdin",
                        MAX_SCRIPT_SIZE);
    if (execution->timeout_ms == 0)
        return error_as(error, ERROR_INVALID, "\"timeoutMs\" must be at least 1");
    return jail_add_environment(&job->command.arguments, &execution->environment, error);
}

static bool enter_workspace(struct jail_call *job)
{
    return jail_call_enter(job, ((struct container_exec *)job)->cwd) &&
           jail_call_protect(job, USER_COMMAND);
}

static bool run_script(struct jail_call *job)
{
    struct container_exec *execution = (struct container_exec *)job;
    const struct container *container = container_of_job(job);
    struct jail_command *command = &job->command;
    execution->started_at = time(NULL);
    execution->clears_setgid = job->jail->is_setgid;
    /* A longer timeout needs no timer: the end of the run's own time cancels the call. */
    if ((double)execution->timeout_ms < call_time_left(job->call))
        command->timeout_ms = (double)execution->timeout_ms;
    command->max_output = (size_t)container->max_output_bytes;
    jail_call_mount_workspace(job, true);

    if (container->shell)
        TEXTS_ADD(&command->argv, container->shell, "-c", "--");
    else /* Models write for bash, which a small root file system may lack. */
        TEXTS_ADD(&command->argv, "/bin/sh", "-c",
                  "[ -x /bin/bash ] && exec /bin/bash -c -- \"$0\"; exec /bin/sh -c -- \"$0\"");
    if (container->prelude)
        texts_printf(&command->argv, "%s\n%s", container->prelude, execution->script);
    else
        TEXTS_ADD(&command->argv, execution->script);
    return true;
}

static bool clear_setgid(struct jail_call *job)
{
    const struct container_exec *execution = (struct container_exec *)job;
    if (execution->clears_setgid)
        setgid_clear_from_files(job->workspace_folder, execution->started_at);
    return true;
}

static const struct jail_step exec_steps[] = {
    {read_arguments}, {enter_workspace, .blocks = true},
    {run_script},     {clear_setgid, .blocks = true},
    {report},         {0},
};

/* clang-format off */
static const struct module_function functions[] = {
    {
        "exec", jail_call_start, TOOL_POSITIONAL | TOOL_DURABLE,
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
        exec_steps,
    },
    {0},
};
/* clang-format on */

static void configure(struct jail_module *module)
{
    struct container *container = (struct container *)module;
    if (!container->max_output_bytes)
        container->max_output_bytes = 65536;
    if (!container->max_output_lines)
        container->max_output_lines = 2000;
    if (module->jail.context->workspace.read_only)
        buf_append_text(&module->module.about, "Unusable while the workspace is read-only.");
    else
        buf_printf(&module->module.about,
                   "Shell commands in a Linux container, %s network. Only " GUEST_ROOT
                   " lasts between them. Output keeps its last %lld bytes or %lld lines.",
                   module->jail.settings.allow_network ? "with" : "without",
                   (long long)container->max_output_bytes, (long long)container->max_output_lines);
}

static void free_execution(struct jail_call *job)
{
    free(((struct container_exec *)job)->script);
}

const struct jail_module_type container_module = {
    .name = "ws:container",
    .size = sizeof(struct container),
    .settings = setting_members,
    .configure = configure,
    .functions = functions,
    .blank_record = &(const struct container_exec){.timeout_ms = NO_TIMEOUT},
    .record_size = sizeof(struct container_exec),
    .free_record = free_execution,
};
