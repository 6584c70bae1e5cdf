/* The loop's side of a run: starting it, and keeping its outcome for the host. */
#include "base/utf8.h"
#include "front/library/internal.h"

static void post_outcome(struct hutch_run *run)
{
    if (!mailbox_post(run->to_host, &run->done_item, library_run_deliver_outcome))
        library_run_deliver_outcome(&run->done_item);
}

void library_refuse(struct hutch_run *run, const struct error *error)
{
    run->outcome = HUTCH_REFUSED;
    library_report(&run->error, error);
    post_outcome(run);
}

static void on_refused(void *owner, const struct error *error)
{
    service_request_destroy(owner);
    library_refuse(CONTAINER_OF(owner, struct hutch_run, request), error);
}

static void keep_message(struct hutch_run *run, struct span message)
{
    struct span start = utf8_prefix(message, sizeof run->error.message - 1);
    snprintf(run->error.message, sizeof run->error.message, "%.*s", SPAN_ARGS(start));
}

static void on_done(void *owner, const struct run_result *result)
{
    static const hutch_status statuses[] = {
        [RUN_OK] = HUTCH_OK,           [RUN_ERROR] = HUTCH_ERROR,     [RUN_LIMIT] = HUTCH_LIMIT,
        [RUN_ABORTED] = HUTCH_ABORTED, [RUN_PENDING] = HUTCH_PENDING,
    };
    struct hutch_run *run = CONTAINER_OF(owner, struct hutch_run, request);
    struct buf json = {0};
    run_result_emit(&json, result);
    run->result = buf_take(&json);
    run->outcome = statuses[result->status];
    memcpy(run->id, result->id, sizeof run->id);
    keep_message(run, buf_span(&result->error.message));
    if (result->status == RUN_OK)
        run->value = span_dup(result->value.json.size ? result->value.json : SPAN("null"));
    if (!run->result || (result->status == RUN_OK && !run->value)) {
        run->outcome = HUTCH_LIMIT;
        keep_message(run, SPAN("the host has no memory for the result"));
    }
    service_request_destroy(&run->request);
    post_outcome(run);
}

static void submit(struct hutch_run *run)
{
    static const struct error cannot_ask = {ERROR_INVALID,
                                            "the approval mode pause needs hutch_run_on_approval"};
    struct service_handler handler = {{
        .on_log = run->on_log ? library_on_log : NULL,
        .on_approval = run->on_approval ? library_on_approval : NULL,
        .on_done = on_done,
        .on_refused = on_refused,
    }};
    struct service_request *request = &run->request;
    service_request_init(request, &run->sandbox->client,
                         run->resumes ? SERVICE_RESUME : SERVICE_RUN, &handler);
    if (run->resumes)
        service_request_set(request, &request->params.run_id, span_of(run->subject));
    else
        buf_append_text(&request->params.code, run->subject);
    request->functions = run->functions ? host_set_retain(run->functions->set) : NULL;
    request->settings.approval = run->on_approval ? APPROVAL_PAUSE : APPROVAL_DENY;
    service_request_read(request, span_of(run->options));
    if (request->settings.approval == APPROVAL_PAUSE && !run->on_approval)
        service_request_fail(request, &cannot_ask);
    service_request_submit(request);
}

void library_launch(struct mailbox_item *item)
{
    struct hutch_run *run = CONTAINER_OF(item, struct hutch_run, start_item);
    if (!run->cancelled) {
        submit(run);
        return;
    }
    run->outcome = HUTCH_ABORTED;
    keep_message(run, SPAN("the run was cancelled before it began"));
    post_outcome(run);
}
