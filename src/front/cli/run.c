/* hutch run */
#include <fcntl.h>

#include "base/file.h"
#include "front/cli/access.h"
#include "front/cli/ask.h"
#include "front/cli/commands.h"
#include "front/cli/report.h"
#include "front/cli/session.h"

struct job {
    struct session session;
    struct run *run;
    struct asker *asker;
    bool as_json;
    int status;
};

static void on_log(void *owner, const struct log_entry *entry)
{
    const struct job *job = owner;
    if (!job->as_json)
        report_log(entry);
}

static void on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    struct job *job = owner;
    asker_ask(job->asker, job->run, calls, count);
}

static void on_done(void *owner, const struct run_result *result)
{
    struct job *job = owner;
    job->run = NULL;
    asker_close(take_pointer(&job->asker));
    job->status = report_result(result, job->as_json);
    session_stop(&job->session);
}

static void on_signal(void *owner)
{
    struct job *job = owner;
    if (job->run)
        run_abort(job->run);
}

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

static bool start(struct job *job, const struct invocation *invocation, struct span code,
                  struct error *error)
{
    static const struct run_observer observer = {
        .on_log = on_log, .on_approval = on_approval, .on_done = on_done};
    struct supervisor *supervisor = job->session.supervisor;
    struct run_request request = supervisor_request(supervisor);
    if (!choose_approval(invocation_flag(invocation, "approve"), &request.approval, error))
        return false;
    if (request.approval == APPROVAL_PAUSE && !(job->asker = asker_open(&job->session.loop, error)))
        return false;
    request.code = code;
    request.input.json = span_of(invocation_flag(invocation, "input"));
    request.freeze = invocation_flag(invocation, "freeze");
    request.observer = &observer;
    request.owner = job;
    job->run = run_start(&supervisor->context, &request, error);
    return job->run != NULL;
}

static int run_main(const struct invocation *invocation)
{
    bool inline_code = invocation_flag(invocation, "eval");
    if (inline_code && invocation->argument_count)
        return command_misused(invocation, "give either a file or -e, not both");
    if (!inline_code && !invocation->argument_count && isatty(STDIN_FILENO))
        return command_misused(invocation, "give a file, -e CODE, or - to read stdin");

    struct error error;
    struct job job = {.as_json = invocation_flag(invocation, "json")};
    struct config *config = invocation_config(invocation, &error);
    if (!config)
        return command_fail(&error);
    AUTO_BUF struct buf code = {0};
    if (!access_apply_flags(invocation, config, &error) ||
        !read_code(invocation, &config->caps, &code, &error)) {
        config_free(config);
        return command_fail(&error);
    }
    config->pool.size = 0; /* no second run will come */
    if (!session_open(&job.session, config, &error))
        return command_fail(&error);
    job.session.on_signal = on_signal;
    job.session.owner = &job;
    if (start(&job, invocation, buf_span(&code), &error))
        session_run(&job.session);
    else
        job.status = command_fail(&error);
    asker_close(job.asker);
    session_close(&job.session);
    return job.status;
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
            {"freeze", NULL, "Freeze the built-in prototypes"},
            ACCESS_FLAGS,
            {0},
        },
    .most_arguments = 1,
    .takes_config = true,
    .takes_caps = true,
    .main = run_main,
};
