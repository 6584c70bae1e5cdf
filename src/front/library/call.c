/* One call to a function of the host's: out to the host's thread, and back with its answer. */
#include "base/clock.h"
#include "base/scan.h"
#include "front/library/internal.h"

struct hutch_call {
    struct mailbox_item item; /* to the host, and back */
    struct hutch_run *run;
    const struct host_function *function; /* the run keeps its set */
    int64_t deadline;
    atomic_bool cancelled; /* set on the loop, which must then leave `call` alone */
    struct call *call;

    struct buf answer; /* JSON, or a message */
    char *code;
    bool threw;
    char input[];
};

static void free_call(struct hutch_call *call)
{
    library_run_release(call->run);
    buf_free(&call->answer);
    free(call->code);
    free(call);
}

static void settle_on_loop(struct mailbox_item *item)
{
    struct hutch_call *call = CONTAINER_OF(item, struct hutch_call, item);
    struct span answer = buf_span(&call->answer);
    if (call->cancelled) {
        free_call(call);
        return;
    }
    if (call->answer.failed)
        call_fail(call->call, "Error", "out of memory");
    else if (call->threw)
        call_reject(call->call, &(struct call_error){.message = answer, .code = call->code});
    else
        call_resolve(call->call, (struct value){.json = answer});
    free_call(call);
}

static void post_answer(struct hutch_call *call)
{
    /* The loop may drop the last reference to the sandbox before mailbox_post has returned. */
    struct hutch *sandbox = sandbox_retain(call->run->sandbox);
    if (!mailbox_post(&sandbox->to_loop, &call->item, settle_on_loop))
        free_call(call);
    sandbox_release(sandbox);
}

void hutch_call_return(hutch_call *call, const char *json)
{
    struct error error;
    if (json && !scan_validate(span_of(json), 0, &error)) {
        error_wrap(&error, "%s did not return JSON", call->function->name);
        hutch_call_throw(call, error.message, NULL);
        return;
    }
    buf_append(&call->answer, span_of(json));
    post_answer(call);
}

void hutch_call_throw(hutch_call *call, const char *message, const char *code)
{
    call->threw = true;
    call->code = code ? strdup(code) : NULL;
    buf_append_text(&call->answer, message ? message : "the host function failed");
    post_answer(call);
}

static void call_host_function(struct mailbox_item *item)
{
    struct hutch_call *call = CONTAINER_OF(item, struct hutch_call, item);
    const struct binding *binding = call->function->data;
    if (call->cancelled || call->run->abandoned)
        hutch_call_throw(call, "the run was cancelled", NULL);
    else
        binding->function(call, binding->data);
}

static void start_call(void *owner, const struct host_function *function, struct call *call)
{
    (void)owner;
    struct hutch_run *run = CONTAINER_OF(call_request(call)->owner, struct hutch_run, request);
    struct span input = call_input(call).json.size ? call_input(call).json : SPAN("null");
    struct hutch_call *handed = calloc(1, sizeof *handed + input.size + 1);
    if (!handed) {
        call_fail(call, "Error", "out of memory");
        return;
    }
    handed->run = library_run_retain(run);
    handed->function = function;
    handed->deadline = (int64_t)(clock_epoch_ms() + call_time_left(call));
    handed->call = call;
    memcpy(handed->input, input.data, input.size);
    call_set_data(call, handed);
    mailbox_post(run->to_host, &handed->item, call_host_function);
}

static void cancel_call(void *owner, struct call *call)
{
    (void)owner;
    struct hutch_call *handed = call_data(call);
    handed->cancelled = true;
}

const struct host_ops library_call_ops = {.call = start_call, .cancel = cancel_call};

const char *hutch_call_name(const hutch_call *call)
{
    return call->function->name;
}

const char *hutch_call_input(const hutch_call *call)
{
    return call->input;
}

hutch_run *hutch_call_run(const hutch_call *call)
{
    return call->run;
}

int64_t hutch_call_deadline(const hutch_call *call)
{
    return call->deadline;
}

bool hutch_call_cancelled(const hutch_call *call)
{
    return call->cancelled;
}
