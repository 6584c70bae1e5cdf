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

static bool prints_json(const struct foreground *foreground)
{
    return args_flag(foreground->args, "json");
}

static void on_log(void *owner, const struct log_entry *entry)
{
    if (!prints_json(foreground_of(owner)))
        report_log_entry(entry);
}

static void on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    struct foreground *foreground = foreground_of(owner);
    approval_prompt_show(foreground->prompt, foreground->request.run, calls, count);
}

static void end_with_status(struct foreground *foreground, int status)
{
    foreground->status = status;
    approval_prompt_close(take_pointer(&foreground->prompt));
    service_request_destroy(&foreground->request);
    main_loop_stop(&foreground->main);
}

static void on_done(void *owner, const struct run_result *result)
{
    struct foreground *foreground = foreground_of(owner);
    bool is_reported = !foreground->should_report || foreground->should_report(foreground, result);
    end_with_status(foreground,
                    is_reported ? report_result(result, prints_json(foreground)) : EXIT_OK);
    if (result->status != RUN_PENDING || prints_json(foreground))
        return;
    AUTO_BUF struct buf flag = {0};
    command_append_config_flag(&flag, foreground->main.service->supervisor->config);
    log_notice("to go on, run `hutch approve%s %s` or `hutch reject%s %s`", buf_text(&flag),
               result->id, buf_text(&flag), result->id);
}

static void on_refused(void *owner, const struct error *error)
{
    end_with_status(foreground_of(owner), command_fail(error));
}

static int await_request(struct foreground *foreground)
{
    service_request_submit(&foreground->request);
    main_loop_run(&foreground->main);
    if (foreground->request.client) { /* a signal has stopped the loop */
        service_request_abort(&foreground->request);
        main_loop_run(&foreground->main);
        main_loop_catch_signals(&foreground->main);
    }
    return foreground->status;
}

static void begin_request(struct foreground *foreground, enum service_method method)
{
    static const struct service_handler handler = {{.on_log = on_log,
                                                    .on_approval = on_approval,
                                                    .on_done = on_done,
                                                    .on_refused = on_refused}};
    struct error error;
    service_request_init(&foreground->request, &foreground->client, method, &handler);
    foreground->request.settings.approval = foreground->approval;
    if (foreground->approval == APPROVAL_PAUSE &&
        !(foreground->prompt = approval_prompt_open(&foreground->main.loop, &error)))
        service_request_fail(&foreground->request, &error);
}

int foreground_run(struct foreground *foreground, struct span code)
{
    struct service_request *request = &foreground->request;
    begin_request(foreground, SERVICE_RUN);
    service_request_set(request, &request->params.session, span_of(foreground->session));
    service_request_set(request, &request->params.retry_of,
                        span_of(args_flag(foreground->args, "retry-of")));
    buf_append(&request->params.code, code);
    request->settings.input.json = span_of(args_flag(foreground->args, "input"));
    request->settings.freeze = args_flag(foreground->args, "freeze");
    return await_request(foreground);
}

int foreground_resume(struct foreground *foreground, const char *run_id)
{
    begin_request(foreground, SERVICE_RESUME);
    service_request_set(&foreground->request, &foreground->request.params.id, span_of(run_id));
    return await_request(foreground);
}

static void ignore_refusal(void *owner, const struct error *error)
{
    (void)error;
    end_with_status(foreground_of(owner), EXIT_OK);
}

static void ignore_reply(void *owner, struct buf *reply)
{
    (void)reply;
    end_with_status(foreground_of(owner), EXIT_OK);
}

void foreground_end_session(struct foreground *foreground)
{
    static const struct service_handler handler = {{.on_refused = ignore_refusal},
                                                   .on_reply = ignore_reply};
    service_request_init(&foreground->request, &foreground->client, SERVICE_END_SESSION, &handler);
    service_request_set(&foreground->request, &foreground->request.params.id,
                        span_of(foreground->session));
    await_request(foreground);
}

bool foreground_open(struct foreground *foreground, const struct args *args, struct config *config,
                     struct error *error)
{
    *foreground = (struct foreground){.args = args, .session = args_flag(args, "session")};
    config->pool.size = 0; /* no run will come that needs a second worker */
    if (!main_loop_open(&foreground->main, config, error))
        return false;
    foreground->main.stops_on_signal = true;
    foreground->client = service_client_for(foreground->main.service, FRONT_CLI);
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

bool foreground_open_for_code(struct foreground *foreground, const struct args *args,
                              struct error *error)
{
    enum approval_mode approval;
    AUTO_BUF struct buf origin = {0};
    AUTO_FREE char *folder = getcwd(NULL, 0);
    buf_append_char(&origin, '{');
    emit_text_field(&origin, "config", args->config->path);
    emit_text_field(&origin, "folder", folder);
    emit_key(&origin, "flags");
    access_emit_flags(&origin, args);
    buf_append_char(&origin, '}');
    if (origin.failed)
        return error_no_memory(error);
    if (!access_apply_flags(args, args->config, error) ||
        !choose_approval(args_flag(args, "approve"), &approval, error) ||
        !foreground_open(foreground, args, args->config, error))
        return false;
    foreground->approval = approval;
    foreground->origin = buf_move(&origin);
    foreground->client.origin = origin_read(buf_span(&foreground->origin));
    foreground->client.origin.front = FRONT_CLI;
    return true;
}

void foreground_close(struct foreground *foreground)
{
    main_loop_close(&foreground->main);
    buf_free(&foreground->origin);
}
