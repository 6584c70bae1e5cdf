/* The client's functions: the sets that it defines, the calls to them, and its replies. */
#include "base/emit.h"
#include "base/scan.h"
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
    int64_t number = host_tickets_issue(&rpc->tickets, call);
    if (!number)
        return;
    const struct rpc_job *job = call_request(call)->owner;
    struct value input = call_input(call);
    struct buf *out = &rpc->out;
    jsonrpc_begin_request(out, number, "call");
    buf_append_char(out, '{');
    emit_json_field(out, "run", buf_span(&job->id));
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
    emit_integer_field(&rpc->out, "id", host_tickets_void(call));
    rpc_send_object(rpc);
}

static void resolve(struct call *call, struct span result)
{
    if (scan_kind(result) != SCAN_OBJECT && scan_kind(result) != SCAN_NULL) {
        call_fail(call, "Error", "the host's result is not of the form {\"value\": ...}");
        return;
    }
    struct value value = {0};
    struct scan_cursor cursor = scan_enter(result);
    struct span key, member;
    while (scan_next_member(&cursor, &key, &member)) {
        if (scan_is(key, "value")) {
            value.json = member;
        } else if (scan_is(key, "tagged")) {
            value.tagged = scan_is_true(member);
        } else {
            call_fail(call, "Error", "the host's result has a key other than value and tagged");
            return;
        }
    }
    call_resolve(call, value);
}

static void reject(struct call *call, struct span error)
{
    struct span details = scan_member(error, "data");
    AUTO_FREE char *name = scan_text(scan_member(details, "name"));
    AUTO_FREE char *code = scan_text(scan_member(details, "code"));
    AUTO_FREE char *path = scan_text(scan_member(details, "path"));
    AUTO_BUF struct buf message = {0};
    if (!scan_string(scan_member(error, "message"), &message))
        buf_append_text(&message, "the host function failed");
    struct call_error thrown = {
        .name = name,
        .message = buf_span(&message),
        .code = code,
        .path = path,
        .data = scan_member(details, "data"),
    };
    call_reject(call, &thrown);
}

void rpc_settle_call(struct rpc *rpc, const struct jsonrpc_message *reply)
{
    int64_t number = 0;
    scan_integer(reply->id, &number);
    struct call *call = host_tickets_redeem(&rpc->tickets, number);
    if (call && reply->kind == JSONRPC_RESULT)
        resolve(call, reply->result);
    else if (call)
        reject(call, reply->error);
}

static const struct host_ops ops = {.call = send_call, .cancel = cancel_call};

bool rpc_define_modules(struct rpc *rpc, struct span modules, struct error *error)
{
    rpc->base = supervisor_request(rpc->supervisor);
    if (scan_is_unset(modules))
        return true;
    rpc->modules = host_set_new(&ops, rpc);
    if (!rpc->modules)
        return error_no_memory(error);
    if (host_set_read_modules(rpc->modules, modules, error))
        rpc->providers = host_set_offer(rpc->modules, &rpc->base, error);
    return rpc->providers != NULL;
}

static struct host_set *read_set(struct rpc *rpc, struct span list, struct error *error)
{
    struct host_set *set = host_set_new(&ops, rpc);
    if (set ? host_set_read(set, list, 0, error) : error_no_memory(error))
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
    struct span name = scan_member(message->params, "name");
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
        named->set = read_set(rpc, scan_member(message->params, "functions"), error);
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

struct host_set *rpc_resolve_set(struct rpc *rpc, struct span functions, struct error *error)
{
    if (scan_kind(functions) != SCAN_STRING)
        return read_set(rpc, scan_is_unset(functions) ? SPAN("[]") : functions, error);
    struct named_set *named = find_set(rpc, functions);
    if (named)
        return host_set_retain(named->set);
    error_as(error, ERROR_INVALID, "no set of functions is named %.*s", SPAN_ARGS(functions));
    return NULL;
}
