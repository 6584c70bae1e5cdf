/* hutch repl */
#include <poll.h>
#include <stdio.h>

#include "base/random.h"
#include "front/cli/access.h"
#include "front/cli/commands.h"
#include "front/cli/foreground.h"

struct repl {
    struct foreground foreground;
    struct buf code;
    bool is_incomplete; /* the code so far is the start of a program */
    bool takes_more;    /* a blank line or the end of the input has not yet closed it */
};

/* The loop must go on meanwhile, for the servers and the signals. False after a signal. */
static bool await_stdin(struct main_loop *main)
{
    struct pollfd fds[] = {{STDIN_FILENO, POLLIN}, {uv_backend_fd(&main->loop), POLLIN}};
    do
        uv_run(&main->loop, UV_RUN_NOWAIT);
    while (!main->is_stopped &&
           (poll(fds, COUNT_OF(fds), uv_backend_timeout(&main->loop)) <= 0 || !fds[0].revents));
    return !main->is_stopped;
}

/* A byte at a time, so that an answer meant for an approval's question is not read ahead. */
static bool read_line(struct repl *repl)
{
    size_t start = repl->code.size;
    char byte = 0;
    if (isatty(STDIN_FILENO))
        fputs(start ? "... " : "> ", stderr);
    if (!await_stdin(&repl->foreground.main))
        return false;
    while (byte != '\n' && read(STDIN_FILENO, &byte, 1) == 1)
        buf_append_char(&repl->code, byte);
    const char *line = buf_text(&repl->code) + start;
    repl->takes_more = line[strspn(line, " \t\r\n")] != '\0';
    return repl->code.size > 0 && !repl->code.failed;
}

static bool should_report(struct foreground *foreground, const struct run_result *result)
{
    struct repl *repl = CONTAINER_OF(foreground, struct repl, foreground);
    const char *message = buf_text(&result->error.message);
    repl->is_incomplete = repl->takes_more &&
                          span_is(buf_span(&result->error.name), "SyntaxError") &&
                          (strcmp(message, "Unexpected end of input") == 0 ||
                           strcmp(message, "Unterminated template") == 0 ||
                           strcmp(message, "Unterminated comment") == 0);
    return !repl->is_incomplete && !(result->status == RUN_OK && result->returned_nothing);
}

static void read_and_run(struct repl *repl)
{
    repl->foreground.should_report = should_report;
    while (read_line(repl)) {
        bool has_code = repl->takes_more || repl->is_incomplete;
        repl->is_incomplete = false; /* a run that is refused has no result to say so */
        if (has_code)
            foreground_run(&repl->foreground, buf_span(&repl->code));
        if (!repl->is_incomplete)
            buf_truncate(&repl->code, 0);
    }
    repl->foreground.main.is_stopped = false;
}

static int repl_main(const struct args *args)
{
    struct error error;
    struct repl repl = {0};
    char name[32] = "repl-";
    if (!random_hex(name + strlen(name), 13, &error) ||
        !foreground_open_for_code(&repl.foreground, args, &error))
        return command_fail(&error);
    bool is_temporary = !repl.foreground.session;
    if (is_temporary)
        repl.foreground.session = name;
    read_and_run(&repl);
    if (is_temporary)
        foreground_end_session(&repl.foreground);
    foreground_close(&repl.foreground);
    buf_free(&repl.code);
    return EXIT_OK;
}

const struct command command_repl = {
    .name = "repl",
    .summary = "Run each line that you type, in one session",
    .flags =
        (const struct flag[]){
            {"session", "NAME", "Use that session, and keep it (default: a temporary one)"},
            APPROVE_FLAG,
            ACCESS_FLAGS,
            {0},
        },
    .loads_config = true,
    .runs_programs = true,
    .main = repl_main,
};
