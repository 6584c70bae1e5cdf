#include "front/cli/foreground.h"

#include <fcntl.h>

#include "base/emit.h"
#include "base/log.h"
#include "front/cli/access.h"
#include "front/cli/approval_prompt.h"
#include "front/cli/report.h"

static struct foreground *foreground_of(void *owner)
{
    return CONTAINER_OF(owner, struct foreground, request);
}

static bool prints_json(const struct foreground *run)
{
    return invocation_flag(run->invocation, "json");
}

static void on_log(void *owner, const struct log_entry *entry)
{
    if (!prints_json(foreground_of(owner)))
        report_log(entry);
}

static void on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    struct foreground *run = foreground_of(owner);
    approval_prompt_show(run->prompt, run->request.run, calls, count);
}

static void finish(struct foreground *run, int status)
{
    run->status = status;
    run->is_running = false;
    approval_prompt_close(take_pointer(&run->prompt));
    service_request_destroy(&run->request);
    main_loop_stop(&run->main);
}

static void on_done(void *owner, const struct run_result *result)
{
    struct foreground *run = foreground_of(owner);
    bool is_reported = !run->should_report || run->should_report(run, result);
    finish(run, is_reported ? report_result(result, prints_json(run)) : EXIT_OK);
    if (result->status != RUN_PENDING || prints_json(run))
        return;
    AUTO_BUF struct buf flag = {0};
    command_append_config_flag(&flag, run->main.config);
    log_notice("to go on, run `hutch approve%s %s` or `hutch reject%s %s`", buf_text(&flag),
               result->id, buf_text(&flag), result->id);
}

static void on_refused(void *owner, const struct error *error)
{
    finish(foreground_of(owner), command_fail(error));
}

static int await_request(struct foreground *run)
{
    run->is_running = true;
    service_request_submit(&run->request);
    main_loop_run(&run->main);
    if (run->is_running) {
        service_request_abort(&run->request);
        main_loop_run(&run->main);
        main_loop_catch_signals(&run->main);
    }
    return run->status;
}

static void begin_request(struct foreground *run, enum service_method method)
{
    static const struct service_handler handler = {{.on_log = on_log,
                                                    .on_approval = on_approval,
                                                    .on_done = on_done,
                                                    .on_refused = on_refused}};
    struct error error;
    service_request_init(&run->request, &run->client, method, &handler);
    run->request.settings.approval = run->approval;
    if (run->approval == APPROVAL_PAUSE &&
        !(run->prompt = approval_prompt_open(&run->main.loop, &error)))
        service_request_fail(&run->request, &error);
}

int foreground_run(struct foreground *run, struct span code)
{
    struct service_request *request = &run->request;
    begin_request(run, SERVICE_RUN);
    service_request_set(request, &request->params.session, span_of(run->session));
    service_request_set(request, &request->params.retry_of,
                        span_of(invocation_flag(run->invocation, "retry-of")));
    buf_append(&request->params.code, code);
    request->settings.input.json = span_of(invocation_flag(run->invocation, "input"));
    request->settings.freeze = invocation_flag(run->invocation, "freeze");
    return await_request(run);
}

int foreground_resume(struct foreground *run, const char *run_id)
{
    begin_request(run, SERVICE_RESUME);
    service_request_set_subject(&run->request, span_of(run_id));
    return await_request(run);
}

static void ignore_refusal(void *owner, const struct error *error)
{
    (void)error;
    finish(foreground_of(owner), EXIT_OK);
}

static void ignore_reply(void *owner, struct buf *reply)
{
    (void)reply;
    finish(foreground_of(owner), EXIT_OK);
}

void foreground_end_session(struct foreground *run)
{
    static const struct service_handler handler = {{.on_refused = ignore_refusal},
                                                   .on_reply = ignore_reply};
    service_request_init(&run->request, &run->client, SERVICE_END_SESSION, &handler);
    service_request_set_subject(&run->request, span_of(run->session));
    await_request(run);
}

bool foreground_open(struct foreground *run, const struct invocation *invocation,
                     struct config *config, struct error *error)
{
    *run = (struct foreground){.invocation = invocation,
                               .session = invocation_flag(invocation, "session")};
    config->pool.size = 0; /* no run will come that needs a second worker */
    if (!main_loop_open(&run->main, config, error))
        return false;
    run->main.stops_on_signal = true;
    run->client = service_client_for(run->main.service, FRONT_CLI);
    return true;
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

bool foreground_open_for_code(struct foreground *run, const struct invocation *invocation,
                              struct config *config, struct error *error)
{
    enum approval_mode approval;
    if (!access_apply_flags(invocation, config, error) ||
        !choose_approval(invocation_flag(invocation, "approve"), &approval, error)) {
        config_free(config);
        return false;
    }
    if (!foreground_open(run, invocation, config, error))
        return false;
    run->approval = approval;
    if (config->path)
        emit_string(&run->config_path, span_of(config->path));
    access_emit_flags(&run->flags, invocation);
    run->client.origin =
        (struct origin){FRONT_CLI, .config = {run->config_path.data, run->config_path.size},
                        .flags = buf_span(&run->flags)};
    if (!run->config_path.failed && !run->flags.failed)
        return true;
    foreground_close(run);
    return error_no_memory(error);
}

void foreground_close(struct foreground *run)
{
    main_loop_close(&run->main);
    buf_free(&run->config_path);
    buf_free(&run->flags);
}
