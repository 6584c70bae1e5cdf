#include "front/cli/foreground.h"

#include "base/log.h"
#include "front/cli/approval_prompt.h"
#include "front/cli/main_loop.h"
#include "front/cli/report.h"

struct foreground {
    struct main_loop main;
    struct service_request request;
    struct approval_prompt *prompt;
    bool as_json;
    int status;
};

static struct foreground *foreground_of(void *owner)
{
    return CONTAINER_OF(owner, struct foreground, request);
}

static void on_log(void *owner, const struct log_entry *entry)
{
    if (!foreground_of(owner)->as_json)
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
    approval_prompt_close(take_pointer(&run->prompt));
    service_request_destroy(&run->request);
    main_loop_stop(&run->main);
}

static void on_done(void *owner, const struct run_result *result)
{
    struct foreground *run = foreground_of(owner);
    finish(run, report_result(result, run->as_json));
    if (result->status != RUN_PENDING || run->as_json)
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

int foreground_run(const struct invocation *invocation, struct config *config,
                   const struct foreground_options *options)
{
    static const struct service_handler handler = {{.on_log = on_log,
                                                    .on_approval = on_approval,
                                                    .on_done = on_done,
                                                    .on_refused = on_refused}};
    struct error error;
    struct foreground run = {.as_json = invocation_flag(invocation, "json")};
    config->pool.size = 0; /* no second run will come */
    if (!main_loop_open(&run.main, config, &error))
        return command_fail(&error);
    struct service_client client = service_client_for(run.main.service, FRONT_CLI);
    client.origin = options->origin;

    struct service_request *request = &run.request;
    service_request_init(request, &client, options->resumed_id ? SERVICE_RESUME : SERVICE_RUN,
                         &handler);
    service_request_set(request, &request->params.run_id, span_of(options->resumed_id));
    service_request_set(request, &request->params.retry_of,
                        span_of(invocation_flag(invocation, "retry-of")));
    buf_append(&request->params.code, options->code);
    request->settings.input.json = span_of(invocation_flag(invocation, "input"));
    request->settings.freeze = invocation_flag(invocation, "freeze");
    request->settings.approval = options->approval;
    if (options->approval == APPROVAL_PAUSE &&
        !(run.prompt = approval_prompt_open(&run.main.loop, &error)))
        service_request_fail(request, &error);
    service_request_submit(request);

    run.main.stops_on_signal = true;
    main_loop_run(&run.main);
    main_loop_close(&run.main); /* after a signal, this aborts the run */
    return run.status;
}
