/* The client's functions: the sets that it defines, the calls to them, and its replies. */
#include "base/emit.h"
#include "base/members.h"
#include "front/rpc/internal.h"

enum {
    MAX_SETS = 4096
};

struct named_set {
    struct list link;
    char *name;
    struct host_set *set;
};

static void send_call(void *owner, const struct host_function *function, struct call *call)
{
    struct rpc *rpc = owner;
    int64_t number = host_calls_add(&rpc->calls, call);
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

static void resolve(struct call *call, struct span result)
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

static void reject(struct call *call, struct span error)
{
    struct span message = SPAN_NONE, details = SPAN_NONE;
    MEMBERS_PICK(error, MEMBER("message", &message, .kind = SCAN_STRING), MEMBER("data", &details));
    call_reject_json(call, message, details);
}

void rpc_settle_call(struct rpc *rpc, const struct jsonrpc_message *reply)
{
    int64_t number = 0;
    scan_integer(reply->id, &number);
    struct call *call = host_calls_take(&rpc->calls, number);
    if (call && reply->kind == JSONRPC_RESULT)
        resolve(call, reply->result);
    else if (call)
        reject(call, reply->error);
}

static const struct host_ops ops = {.call = send_call, .cancel = cancel_call};

bool rpc_define_modules(struct rpc *rpc, struct span modules, struct error *error)
{
    rpc->client = service_client_for(rpc->main.service, FRONT_RPC);
    rpc->client.host_ops = &ops;
    rpc->client.host_owner = rpc;
    if (scan_is_unset(modules))
        return true;
    rpc->modules = host_set_new(&ops, rpc);
    if (!rpc->modules)
        return error_no_memory(error);
    if (host_set_read_modules(rpc->modules, modules, error))
        rpc->providers = host_set_offer(rpc->modules, &rpc->client.defaults, error);
    return rpc->providers != NULL;
}

static struct host_set *read_set(struct rpc *rpc, struct span list, struct error *error)
{
    struct host_set *set = host_set_new(&ops, rpc);
    if (set ? host_set_read(set, list, error) : error_no_memory(error))
        return set;
    host_set_release(set);
    return NULL;
}

static struct named_set *find_set(struct rpc *rpc, struct span name)
{
    LIST_EACH(link, &rpc->sets) {
        struct named_set *named = CONTAINER_OF(link, struct named_set, link);
        if (scan_is(name, named->name))
            return named;
    }
    return NULL;
}

static void free_set(struct named_set *named)
{
    if (!named)
        return;
    list_remove(&named->link);
    host_set_release(named->set);
    free(named->name);
    free(named);
}

static bool has_room_for_set(const struct rpc *rpc)
{
    size_t count = 0;
    LIST_EACH(link, &rpc->sets)
        count++;
    return count < MAX_SETS;
}

bool rpc_define(struct rpc *rpc, const struct jsonrpc_message *message, struct error *error)
{
    struct span name = SPAN_NONE, functions = SPAN_NONE;
    MEMBERS_PICK(message->params, MEMBER("name", &name), MEMBER("functions", &functions));
    /* First, so that a run sent behind a refused definition cannot get the earlier one. */
    free_set(find_set(rpc, name));
    if (!has_room_for_set(rpc))
        return error_as(error, ERROR_INVALID, "there may be %d sets: forget some", MAX_SETS);

    struct named_set *named = calloc(1, sizeof *named);
    if (!named)
        return error_no_memory(error);
    list_append(&rpc->sets, &named->link);
    named->name = scan_text(name);
    if (named->name)
        named->set = read_set(rpc, functions, error);
    else
        error_as(error, ERROR_INVALID, "name must be a string");
    if (!named->set) {
        free_set(named);
        return false;
    }
    rpc_send_null(rpc, message->id);
    return true;
}

bool rpc_forget(struct rpc *rpc, const struct jsonrpc_message *message, struct error *error)
{
    (void)error;
    free_set(find_set(rpc, scan_member(message->params, "name")));
    rpc_send_null(rpc, message->id);
    return true;
}

void rpc_forget_all(struct rpc *rpc)
{
    LIST_EACH(link, &rpc->sets)
        free_set(CONTAINER_OF(link, struct named_set, link));
    host_set_release(rpc->modules);
    free(rpc->providers);
}

void rpc_resolve_set(struct rpc *rpc, struct service_request *request)
{
    struct span name = request->params.functions;
    if (scan_kind(name) != SCAN_STRING)
        return;
    struct error error;
    struct named_set *named = find_set(rpc, name);
    if (named)
        request->functions = host_set_retain(named->set);
    else if (!error_as(&error, ERROR_INVALID, "no set of functions is named %.*s", SPAN_ARGS(name)))
        service_request_fail(request, &error);
}
