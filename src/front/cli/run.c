/* hutch run */
#include "base/file.h"
#include "front/cli/access.h"
#include "front/cli/commands.h"
#include "front/cli/foreground.h"

/* Code past the cap is read only far enough for the run to refuse it. */
static bool read_code(const struct invocation *invocation, const struct caps *caps,
                      struct buf *code, struct error *error)
{
    const char *path = invocation->argument_count ? invocation->arguments[0] : "-";
    size_t most = (size_t)caps->max_input_bytes;
    if (invocation_flag(invocation, "eval")) {
        buf_append_text(code, invocation_flag(invocation, "eval"));
        return !code->failed || error_no_memory(error);
    }
    if (strcmp(path, "-") == 0 ? file_read_fd(STDIN_FILENO, most, code, error)
                               : file_read(path, most, code, error))
        return true;
    error->kind = ERROR_INVALID;
    return code->size > most;
}

static int run_main(const struct invocation *invocation)
{
    bool inline_code = invocation_flag(invocation, "eval");
    if (inline_code && invocation->argument_count)
        return command_misused(invocation, "give either a file or -e, not both");
    if (!inline_code && !invocation->argument_count && isatty(STDIN_FILENO))
        return command_misused(invocation, "give a file, -e CODE, or - to read stdin");

    struct error error;
    struct config *config = invocation_config(invocation, &error);
    if (!config)
        return command_fail(&error);
    AUTO_BUF struct buf code = {0};
    struct foreground foreground;
    if (!read_code(invocation, &config->caps, &code, &error)) {
        config_free(config);
        return command_fail(&error);
    }
    if (!foreground_open_for_code(&foreground, invocation, config, &error))
        return command_fail(&error);
    int status = foreground_run(&foreground, buf_span(&code));
    foreground_close(&foreground);
    return status;
}

const struct command command_run = {
    .name = "run",
    .arguments = "[FILE | - | -e CODE]",
    .summary = "Run one program, and print its value",
    .flags =
        (const struct flag[]){
            {"eval", "CODE", "The program itself", 'e'},
            {"input", "JSON", "What the program sees as `input`"},
            {"json", NULL, "Print only the run result, as JSON"},
            APPROVE_FLAG,
            {"session", "NAME", "Share top-level variables with the other runs of that name"},
            {"retry-of", "ID", "A failed run, whose effects are not repeated"},
            {"freeze", NULL, "Freeze the built-in prototypes"},
            ACCESS_FLAGS,
            {0},
        },
    .most_arguments = 1,
    .takes_config = true,
    .runs_programs = true,
    .main = run_main,
};
