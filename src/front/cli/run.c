/* hutch run */
#include "front/cli/access.h"
#include "front/cli/commands.h"
#include "front/cli/foreground.h"

/* Code past the cap is read only far enough for the run to refuse it. */
static bool read_code(const struct args *args, struct buf *code, struct error *error)
{
    const char *path = args->operand_count ? args->operands[0] : "-";
    size_t most = (size_t)args->config->caps.max_input_bytes;
    if (!args_flag(args, "eval"))
        return command_read_input(path, most, code, error) || code->size > most;
    buf_append_text(code, args_flag(args, "eval"));
    return !code->failed || error_no_memory(error);
}

static int run_main(const struct args *args)
{
    bool inline_code = args_flag(args, "eval");
    if (inline_code && args->operand_count)
        return command_misused(args, "give either a file or -e, not both");
    if (!inline_code && !args->operand_count && isatty(STDIN_FILENO))
        return command_misused(args, "give a file, -e CODE, or - to read stdin");

    struct error error;
    AUTO_BUF struct buf code = {0};
    struct foreground foreground;
    if (!read_code(args, &code, &error) || !foreground_open_for_code(&foreground, args, &error))
        return command_fail(&error);
    int status = foreground_run(&foreground, buf_span(&code));
    foreground_close(&foreground);
    return status;
}

const struct command command_run = {
    .name = "run",
    .operands = "[FILE | - | -e CODE]",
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
    .most_operands = 1,
    .loads_config = true,
    .runs_programs = true,
    .main = run_main,
};
