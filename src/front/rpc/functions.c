/* The client's functions: the sets that it defines, the calls to them, and its replies. */
#include "base/emit.h"
#include "base/members.h"
#include "front/rpc/rpc.h"

#define MAX_SETS 4096

struct named_set {
    struct list link;
    char *name;
    struct host_set *set;
};

static void send_call(void *owner, const struct host_function *function, struct call *call)
{
    struct rpc *rpc = owner;
    int64_t number = host_calls_add(&rpc->functions.calls, call);
    if (!number)
        return;
    const struct rpc_request *request =
        CONTAINER_OF(call_request(call)->owner, struct rpc_request, service);
    struct value input = call_input(call);
    struct buf *out = &rpc->out;
    jsonrpc_begin_request(out, number, "call");
    buf_append_char(out, '{');
    emit_json_field(out, "run", buf_span(&request->id));
    emit_text_field(out, "runId", call_run_id(call));
    emit_integer_field(out, "seq", call_seq(call));
    emit_text_field(out, "fn", function->name);
    emit_text_field(out, "module", function->module);
    emit_integer_field(out, "timeLeftMs", (int64_t)call_time_left(call));
    if (input.json.size)
        emit_json_field(out, "input", input.json);
    emit_flag_field(out, "tagged", input.tagged);
    rpc_send_object(rpc);
}

static void cancel_call(void *owner, struct call *call)
{
    struct rpc *rpc = owner;
    jsonrpc_begin_notification(&rpc->out, "cancelCall");
    buf_append_char(&rpc->out, '{');
    emit_integer_field(&rpc->out, "id", host_calls_forget(call));
    rpc_send_object(rpc);
}

static void resolve_call(struct call *call, struct span result)
{
    struct value value = {0};
    struct error error;
    if (MEMBERS_READ(result, MEMBERS_STRICT, &error,
                     MEMBER("value", &value.json, .keeps_null = true),
                     MEMBER("tagged", &value.tagged)))
        call_resolve(call, value);
    else
        call_fail(call, "Error", "the host's result is not of the form {\"value\": ...}: %s",
                  error.message);
}

static void reject_call(struct call *call, struct span error)
{
    struct span message = SPAN_NONE, details = SPAN_NONE;
    MEMBERS_PICK(error, MEMBER("message", &message, .kind = SCAN_STRING), MEMBER("data", &details));
    call_reject_json(call, message, details);
}

bool rpc_settle_call(struct rpc *rpc, const struct jsonrpc_message *reply, const char *problem)
{
    int64_t number = 0;
    scan_integer(reply->id, &number);
    struct call *call = host_calls_take(&rpc->functions.calls, number);
    if (!call)
        return false;
    if (problem)
        call_fail(call, "Error", "the host's reply cannot be read: %s", problem);
    else if (reply->kind == JSONRPC_RESULT)
        resolve_call(call, reply->result);
    else
        reject_call(call, reply->error);
    return true;
}

static const struct host_ops ops = {.call = send_call, .cancel = cancel_call};

bool rpc_define_modules(struct rpc *rpc, struct span modules, struct error *error)
{
    rpc->client = service_client_for(rpc->main.service, FRONT_RPC);
    rpc->client.host_ops = &ops;
    rpc->client.host_owner = rpc;
    if (scan_is_unset(modules))
        return true;
    rpc->functions.modules = host_set_new(&ops, rpc);
    if (!rpc->functions.modules)
        return error_no_memory(error);
    if (host_set_read_modules(rpc->functions.modules, modules, error))
        rpc->functions.providers =
            host_set_offer(rpc->functions.modules, &rpc->client.defaults, error);
    return rpc->functions.providers != NULL;
}

static struct named_set *find_set(const struct rpc_functions *functions, struct span name)
{
    LIST_EACH(link, &functions->sets) {
        struct named_set *named = CONTAINER_OF(link, struct named_set, link);
        if (scan_is(name, named->name))
            return named;
    }
    return NULL;
}

static void free_set(struct rpc_functions *functions, struct named_set *named)
{
    if (!named)
        return;
    list_remove(&named->link);
    functions->set_count--;
    host_set_release(named->set);
    free(named->name);
    free(named);
}

bool rpc_define(struct rpc *rpc, struct span params, struct error *error)
{
    struct rpc_functions *functions = &rpc->functions;
    struct span name = SPAN_NONE, list = SPAN_NONE;
    MEMBERS_PICK(params, MEMBER("name", &name), MEMBER("functions", &list));
    /* The old set goes first, so that a run sent behind a refused definition cannot get it. */
    free_set(functions, find_set(functions, name));
    if (functions->set_count == MAX_SETS)
        return error_as(error, ERROR_INVALID, "there may be %d sets: forget some", MAX_SETS);

    struct named_set *named = malloc(sizeof *named);
    if (!named)
        return error_no_memory(error);
    *named = (struct named_set){.name = scan_text(name), .set = host_set_new(&ops, rpc)};
    list_append(&functions->sets, &named->link);
    functions->set_count++;
    if (!named->name)
        error_as(error, ERROR_INVALID, "name must be a string");
    else if (named->set ? host_set_read(named->set, list, error) : error_no_memory(error))
        return true;
    free_set(functions, named);
    return false;
}

bool rpc_forget(struct rpc *rpc, struct span params, struct error *error)
{
    (void)error;
    free_set(&rpc->functions, find_set(&rpc->functions, scan_member(params, "name")));
    return true;
}

void rpc_functions_init(struct rpc_functions *functions)
{
    list_init(&functions->sets);
    host_calls_init(&functions->calls);
}

void rpc_functions_destroy(struct rpc_functions *functions)
{
    LIST_EACH(link, &functions->sets)
        free_set(functions, CONTAINER_OF(link, struct named_set, link));
    host_set_release(functions->modules);
    free(functions->providers);
}

void rpc_resolve_set(struct rpc *rpc, struct service_request *request)
{
    struct span name = request->params.functions;
    if (scan_kind(name) != SCAN_STRING)
        return;
    struct error error;
    struct named_set *named = find_set(&rpc->functions, name);
    if (named)
        request->functions = host_set_retain(named->set);
    else if (!error_as(&error, ERROR_INVALID, "no set of functions is named %.*s", SPAN_ARGS(name)))
        service_request_fail(request, &error);
}
