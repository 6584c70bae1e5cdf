/* The functions that put one request to the service, and block until its reply. */
#include "front/library/internal.h"

/* On the stack of the thread that asks. */
struct query {
    struct hutch *sandbox;
    enum service_method method;
    const char *id; /* of a run, a grant or a session; "" for a method that takes none */
    const char *options;
    struct hutch_functions *functions;

    struct mailbox_item item; /* to the loop, and back */
    struct mailbox replies;
    struct service_request request;
    char *reply;
    struct error error;
    bool is_answered;
};

static void note_answer(struct mailbox_item *item)
{
    CONTAINER_OF(item, struct query, item)->is_answered = true;
}

static void on_refused(void *owner, const struct error *error)
{
    struct query *query = CONTAINER_OF(owner, struct query, request);
    query->error = *error;
    service_request_destroy(&query->request);
    mailbox_post(&query->replies, &query->item, note_answer);
}

static void on_reply(void *owner, struct buf *reply)
{
    CONTAINER_OF(owner, struct query, request)->reply = buf_take(reply);
    /* The error is read only if the reply could not be taken. */
    on_refused(owner, &(struct error){.message = "out of memory"});
}

static void submit(struct mailbox_item *item)
{
    static const struct service_handler handler = {{.on_refused = on_refused},
                                                   .on_reply = on_reply};
    struct query *query = CONTAINER_OF(item, struct query, item);
    struct service_request *request = &query->request;
    service_request_init(request, &query->sandbox->client, query->method, &handler);
    service_request_set_subject(request, span_of(query->id));
    service_request_read(request, span_of(query->options));
    request->functions = query->functions ? host_set_retain(query->functions->set) : NULL;
    service_request_submit(request);
}

static char *await_reply(struct query query, hutch_error *error)
{
    if (mailbox_init(&query.replies, &query.error) &&
        library_check_arguments(query.sandbox, query.id, query.options, &query.error) &&
        functions_claim(query.functions, query.sandbox, &query.error)) {
        if (mailbox_post(&query.sandbox->to_loop, &query.item, submit))
            mailbox_deliver_until(&query.replies, &query.is_answered);
        else
            error_set(&query.error, "the sandbox is closed");
        hutch_functions_free(query.functions);
    }
    mailbox_destroy(&query.replies);
    if (!query.reply)
        library_report(error, &query.error);
    return query.reply;
}

char *hutch_describe(hutch *sandbox, hutch_functions *functions, hutch_error *error)
{
    return hutch_describe_with(sandbox, functions, NULL, error);
}

char *hutch_describe_with(hutch *sandbox, hutch_functions *functions, const char *options,
                          hutch_error *error)
{
    return await_reply((struct query){sandbox, SERVICE_DESCRIBE, "", options, functions}, error);
}

char *hutch_runs_list(hutch *sandbox, const char *options, hutch_error *error)
{
    return await_reply((struct query){sandbox, SERVICE_LIST_RUNS, "", options}, error);
}

char *hutch_runs_get(hutch *sandbox, const char *run_id, const char *options, hutch_error *error)
{
    return await_reply((struct query){sandbox, SERVICE_GET_RUN, run_id, options}, error);
}

char *hutch_runs_cancel(hutch *sandbox, const char *run_id, const char *options, hutch_error *error)
{
    return await_reply((struct query){sandbox, SERVICE_CANCEL_RUN, run_id, options}, error);
}

char *hutch_grants_list(hutch *sandbox, const char *options, hutch_error *error)
{
    return await_reply((struct query){sandbox, SERVICE_LIST_GRANTS, "", options}, error);
}

char *hutch_grants_revoke(hutch *sandbox, const char *grant, const char *options,
                          hutch_error *error)
{
    return await_reply((struct query){sandbox, SERVICE_REVOKE_GRANTS, grant, options}, error);
}

char *hutch_sessions_list(hutch *sandbox, const char *options, hutch_error *error)
{
    return await_reply((struct query){sandbox, SERVICE_LIST_SESSIONS, "", options}, error);
}

char *hutch_sessions_end(hutch *sandbox, const char *name, const char *options, hutch_error *error)
{
    return await_reply((struct query){sandbox, SERVICE_END_SESSION, name, options}, error);
}
