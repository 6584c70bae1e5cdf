/* The loop's side of a run: starting it, and passing its events and its outcome to the host. */
#include "base/utf8.h"
#include "front/library/internal.h"
#include "service/call_text.h"

/* A log line or a request for approval, copied on the loop and delivered on the host's thread. */
struct event {
    struct mailbox_item item;
    struct hutch_run *run;
    const char *level;       /* of a log line; NULL for an approval */
    hutch_approval approval; /* it points into `texts` */
    struct buf texts;
};

static struct hutch_run *run_of(void *owner)
{
    return CONTAINER_OF(owner, struct hutch_run, request);
}

static void deliver_event(struct mailbox_item *item)
{
    struct event *event = CONTAINER_OF(item, struct event, item);
    struct hutch_run *run = event->run;
    if (!run->abandoned && event->level)
        run->on_log(run, event->level, buf_text(&event->texts), event->texts.size);
    else if (!run->abandoned)
        run->on_approval(run, &event->approval);
    buf_free(&event->texts);
    free(event);
    library_run_release(run);
}

/* Takes the draft's texts. */
static bool send_to_host(struct hutch_run *run, struct event *draft)
{
    struct event *event = draft->texts.failed ? NULL : malloc(sizeof *event);
    if (!event) {
        buf_free(&draft->texts);
        return false;
    }
    *event = *draft;
    event->run = library_run_retain(run);
    return mailbox_post(run->to_host, &event->item, deliver_event);
}

/* Without memory the line is only in the result. */
static void on_log(void *owner, const struct log_entry *entry)
{
    struct event event = {.level = log_level_name(entry->level)};
    buf_append(&event.texts, entry->text);
    send_to_host(run_of(owner), &event);
}

static bool send_approval(struct hutch_run *run, const struct call_record *call, size_t remaining)
{
    struct span input = call->input.json.size ? call->input.json : SPAN("null");
    struct event event = {0};
    buf_append_bytes(&event.texts, call->fn, strlen(call->fn) + 1);
    size_t input_at = event.texts.size;
    buf_append(&event.texts, input);
    buf_append_char(&event.texts, '\0');
    size_t display_at = event.texts.size;
    utf8_append_visible(&event.texts, input);
    call_text_append_bytes(&event.texts, call);
    buf_append_char(&event.texts, '\0');
    size_t target_at = event.texts.size;
    buf_append(&event.texts, span_of(call->target));
    if (!event.texts.failed) {
        const char *texts = event.texts.data;
        event.approval = (hutch_approval){call->seq,          texts,     texts + input_at,
                                          texts + display_at, remaining, texts + target_at};
    }
    return send_to_host(run, &event);
}

static void on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    struct hutch_run *run = run_of(owner);
    for (size_t index = 0; index < count; index++)
        if (!send_approval(run, calls[index], count - index - 1))
            run_decide(run->request.run, &(struct answer){calls[index]->seq, ANSWER_REJECT});
}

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
    library_refuse(run_of(owner), error);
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
    struct hutch_run *run = run_of(owner);
    struct buf json = {0};
    run_result_emit(&json, result);
    run->result = buf_take(&json);
    run->outcome = statuses[result->status];
    memcpy(run->id, result->id, sizeof run->id);
    if (result->status == RUN_OK)
        run->value = span_dup(result->value.json.size ? result->value.json : SPAN("null"));
    else
        keep_message(run, buf_span(&result->error.message));
    if (!run->result || (result->status == RUN_OK && !run->value)) {
        run->outcome = HUTCH_LIMIT;
        keep_message(run, SPAN("the host has no memory for the result"));
    }
    service_request_destroy(&run->request);
    post_outcome(run);
}

static void on_reply(void *owner, struct buf *reply)
{
    struct hutch_run *run = run_of(owner);
    if (!(run->result = buf_take(reply))) {
        on_refused(owner, &(struct error){.message = "out of memory"});
        return;
    }
    run->outcome = HUTCH_OK;
    service_request_destroy(&run->request);
    post_outcome(run);
}

static void submit_to_service(struct hutch_run *run)
{
    static const struct error cannot_ask = {ERROR_INVALID,
                                            "the approval mode pause needs hutch_run_on_approval"};
    struct service_handler handler = {
        .observer = {.on_log = run->on_log ? on_log : NULL,
                     .on_approval = run->on_approval ? on_approval : NULL,
                     .on_done = on_done,
                     .on_refused = on_refused},
        .on_reply = on_reply,
    };
    struct service_request *request = &run->request;
    service_request_init(request, &run->sandbox->client, run->method, &handler);
    if (run->method == SERVICE_RUN)
        buf_append_text(&request->params.code, run->subject);
    else
        service_request_set(request, &request->params.id, span_of(run->subject));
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
        submit_to_service(run);
        return;
    }
    run->outcome = HUTCH_ABORTED;
    keep_message(run, SPAN("the run was cancelled before it began"));
    post_outcome(run);
}
