/* hutch run */
#include <fcntl.h>

#include "base/emit.h"
#include "base/file.h"
#include "front/cli/access.h"
#include "front/cli/commands.h"
#include "front/cli/foreground.h"

static bool choose_approval(const char *word, enum approval_mode *mode, struct error *error)
{
    static const char *const words[] = {[APPROVAL_DENY] = "none",
                                        [APPROVAL_ALL] = "all",
                                        [APPROVAL_PAUSE] = "ask",
                                        [APPROVAL_LATER] = "later"};
    if (!word) {
        AUTO_CLOSE int terminal = isatty(STDERR_FILENO) ? open("/dev/tty", O_RDWR | O_CLOEXEC) : -1;
        word = terminal >= 0 ? "ask" : "none";
    }
    for (*mode = 0; *mode < COUNT_OF(words); ++*mode)
        if (strcmp(word, words[*mode]) == 0)
            return true;
    return error_as(error, ERROR_INVALID, "--approve must be ask, all, none or later, not \"%s\"",
                    word);
}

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
    AUTO_BUF struct buf code = {0}, path = {0}, flags = {0};
    if (config->path)
        emit_string(&path, span_of(config->path));
    access_emit_flags(&flags, invocation);
    struct foreground_options options = {
        .origin = {FRONT_CLI, .config = {path.data, path.size}, .flags = buf_span(&flags)}};
    if ((!(path.failed || flags.failed) || error_no_memory(&error)) &&
        access_apply_flags(invocation, config, &error) &&
        choose_approval(invocation_flag(invocation, "approve"), &options.approval, &error) &&
        read_code(invocation, &config->caps, &code, &error)) {
        options.code = buf_span(&code);
        return foreground_run(invocation, config, &options);
    }
    config_free(config);
    return command_fail(&error);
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
            {"approve", "MODE", "ask, all, none or later (default: ask on a terminal, else none)"},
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
