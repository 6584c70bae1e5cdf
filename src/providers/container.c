#include "providers/container.h"

#include "base/emit.h"
#include "providers/jail/errand.h"
#include "providers/workspace/paths.h"

/* The kernel allows one argument 128 KiB. */
#define MAX_SCRIPT_SIZE (120 * KIB)
#define MOST_OUTPUT_BYTES ((int64_t)1 << 28)
#define NO_TIMEOUT (-1)

struct container {
    struct module module;
    struct jail jail;
    char *shell, *prelude;
    int64_t max_output_bytes, max_output_lines;
};

static const struct field setting_fields[] = {
    JAIL_FIELDS(struct container),
    {"shell", FIELD_TEXT, offsetof(struct container, shell)},
    {"prelude", FIELD_TEXT, offsetof(struct container, prelude)},
    {"maxOutputBytes", FIELD_NUMBER, offsetof(struct container, max_output_bytes)},
    {"maxOutputLines", FIELD_NUMBER, offsetof(struct container, max_output_lines)},
    {0},
};

struct execution {
    struct errand errand;
    const struct container *container;
    char *cwd;
    struct texts environment;
    int64_t timeout_ms;
};

static const struct field option_fields[] = {
    {"cwd", FIELD_TEXT, offsetof(struct execution, cwd)},
    {"env", FIELD_PAIRS, offsetof(struct execution, environment)},
    {"stdin", FIELD_BYTES, offsetof(struct execution, errand.command.input)},
    {"timeoutMs", FIELD_NUMBER, offsetof(struct execution, timeout_ms)},
    {0},
};

static void emit_cut(struct buf *out, const char *key, const struct tail *tail,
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

static void report(struct errand *errand)
{
    const struct outcome *outcome = errand->outcome;
    size_t max_lines = (size_t)((struct execution *)errand)->container->max_output_lines;
    struct excerpt output = tail_excerpt(&outcome->output, max_lines);
    struct excerpt errors = tail_excerpt(&outcome->errors, max_lines);
    struct buf *out = &errand->result;
    buf_append_char(out, '{');
    emit_integer_field(out, "exitCode", outcome->exit_code);
    emit_string_field(out, "stdout", output.text);
    emit_string_field(out, "stderr", errors.text);
    emit_text_field(out, "killed", stop_cause_name(outcome->stopped));
    if (output.cut || errors.cut) {
        emit_key(out, "truncated");
        buf_append_char(out, '{');
        emit_cut(out, "stdout", &outcome->output, &output);
        emit_cut(out, "stderr", &outcome->errors, &errors);
        buf_append_char(out, '}');
    }
    /* The folder itself is shared, so nothing is ever left to copy. Portable code checks this. */
    emit_json_field(out, "sync",
                    SPAN("{\"status\":\"complete\",\"skipped\":[],\"skippedCount\":0}"));
    buf_append_char(out, '}');
    errand_resolve(errand);
}

static void run_script(struct errand *errand)
{
    const struct execution *execution = (struct execution *)errand;
    /* A longer one needs no timer: the end of the run's own time cancels the call. */
    if ((double)execution->timeout_ms < call_time_left(errand->call))
        errand->command.timeout_ms = (double)execution->timeout_ms;
    errand->command.max_output = (size_t)execution->container->max_output_bytes;
    errand_mount_workspace(errand, true);
    errand_run(errand, report);
}

static bool compose(struct execution *execution, struct error *error)
{
    const struct container *container = execution->container;
    struct command *command = &execution->errand.command;
    AUTO_FREE char *script = scan_text(module_argument(execution->errand.call, 0));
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
        errand_new(call, &container->jail, sizeof *execution, option_fields);
    if (!execution)
        return;
    struct errand *errand = &execution->errand;
    execution->container = container;
    execution->timeout_ms = NO_TIMEOUT;
    if (!errand_may_write(errand) || !errand_read(errand, module_argument(call, 1), option_fields))
        return;
    struct error error;
    if (compose(execution, &error))
        errand_enter(errand, execution->cwd, run_script);
    else
        errand_reject(errand, &error);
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
            "killed": {"enum": ["timeout", "memory", "processes"]},
            "truncated": {"type": "object", "description": "Present if a stream lost its start."}}}),
    },
    {0},
};
/* clang-format on */

static void close_container(struct provider *provider)
{
    struct container *container = (struct container *)provider;
    jail_free(&container->jail);
    fields_free(setting_fields, container);
    module_free(&container->module);
}

static const struct provider_ops container_ops = {
    .call = module_dispatch, .cancel = errand_cancel, .close = close_container};

static bool configure(struct container *container, struct span settings, struct error *error)
{
    container->jail.settings = JAIL_DEFAULTS;
    container->max_output_bytes = 65536;
    container->max_output_lines = 2000;
    if (!fields_read(settings, setting_fields, container, error))
        return false;
    if (container->max_output_bytes < 1 || container->max_output_bytes > MOST_OUTPUT_BYTES)
        return error_as(error, ERROR_INVALID, "\"maxOutputBytes\" must be from 1 to %lld",
                        (long long)MOST_OUTPUT_BYTES);
    return container->max_output_lines > 0 ||
           error_as(error, ERROR_INVALID, "\"maxOutputLines\" must be at least 1");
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
