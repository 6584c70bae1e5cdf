/* What a provider may learn of a call. */
#include "run/state.h"

const struct tool *call_tool(const struct call *call)
{
    return call->function.tool;
}

struct value call_input(const struct call *call)
{
    return call->record.input;
}

const struct run_request *call_request(const struct call *call)
{
    return &call->run->request;
}

const char *call_run_id(const struct call *call)
{
    return run_id(call->run);
}

uint32_t call_seq(const struct call *call)
{
    return call->record.seq;
}

double call_time_left(const struct call *call)
{
    return watchdog_time_left(call->run);
}

void call_set_data(struct call *call, void *data)
{
    call->data = data;
}

void *call_data(const struct call *call)
{
    return call->data;
}

void *call_run_state(struct call *call)
{
    struct namespace *space = call->function.namespace;
    if (!space->state)
        space->state = calloc(1, space->provider->ops->run_state_size);
    return space->state;
}

void call_report_progress(struct call *call, const struct call_progress *progress)
{
    const struct run_request *request = &call->run->request;
    if (request->observer->on_progress)
        request->observer->on_progress(request->owner, &call->record, progress);
}
