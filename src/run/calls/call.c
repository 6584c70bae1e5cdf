/* The parts of run/provider.h that need nothing but the one call. */
#include "run/calls/call.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/members.h"
#include "run/clock.h"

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
    return run_clock_time_left(call->run->clock);
}

void call_set_data(struct call *call, void *data)
{
    call->provider_data = data;
}

void *call_data(const struct call *call)
{
    return call->provider_data;
}

void *call_run_state(struct call *call)
{
    return functions_provider_state(call->run->functions, call->function.namespace);
}

void call_report_progress(struct call *call, const struct call_progress *progress)
{
    const struct run_request *request = &call->run->request;
    if (request->observer->on_progress)
        request->observer->on_progress(request->owner, &call->record, progress);
}

void call_fail(struct call *call, const char *name, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    call_reject(call, &(struct call_error){name, span_of(message)});
}

void call_reject_json(struct call *call, struct span message, struct span details)
{
    AUTO_FREE char *name = NULL, *code = NULL, *path = NULL;
    AUTO_BUF struct buf text = {0};
    struct span data = SPAN_NONE;
    MEMBERS_PICK(details, MEMBER("name", &name), MEMBER("code", &code), MEMBER("path", &path),
                 MEMBER("data", &data, .keeps_null = true));
    if (!scan_string(message, &text))
        buf_append(&text, message.data ? message : SPAN("the host function failed"));
    call_reject(call, &(struct call_error){name, buf_span(&text), code, path, data});
}

void call_refuse_input(struct call *call, struct span fault)
{
    AUTO_BUF struct buf message = {0};
    buf_printf(&message, "bad input for %s: %.*s", call->record.fn, SPAN_ARGS(fault));
    call_reject(call, &(struct call_error){"TypeError", buf_span(&message), "INVALID_INPUT"});
}
