#include "mcp/relay.h"

#include <inttypes.h>

#include "base/emit.h"
#include "base/members.h"
#include "base/timer.h"
#include "mcp/content.h"
#include "mcp/server_internal.h"

#define SAMPLE "sampling/createMessage"

/* The `requestState` with which a modern client is asked for its roots. */
#define ROOTS_STATE "roots"

/* A legacy client's `tools/call` that waits for the client's roots. */
struct held_call {
    struct list link;
    struct mcp_request *request;
    char *params;
    struct timer *timer;
};

void mcp_relay_init(struct mcp_relay *relay)
{
    *relay = (struct mcp_relay){0};
    list_init(&relay->watchers);
    list_init(&relay->held_calls);
}

void mcp_relay_destroy(struct mcp_relay *relay)
{
    buf_free(&relay->capabilities);
    buf_free(&relay->roots);
}

static struct span capability(const struct mcp_relay *relay, const char *name)
{
    struct span value = scan_member(buf_span(&relay->capabilities), name);
    return scan_kind(value) == SCAN_OBJECT ? value : SPAN_NONE;
}

static void notify_watchers(struct mcp_relay *relay)
{
    LIST_EACH(link, &relay->watchers) {
        struct mcp_relay_watcher *watcher = CONTAINER_OF(link, struct mcp_relay_watcher, link);
        watcher->on_change(watcher);
    }
}

void mcp_relay_introduce(struct mcp_relay *relay, struct mcp_server *server, bool is_modern,
                         struct span capabilities)
{
    relay->server = server;
    relay->is_modern = is_modern;
    buf_truncate(&relay->capabilities, 0);
    scan_compact(capabilities, &relay->capabilities);
    if (relay->is_introduced)
        return;
    relay->is_introduced = true;
    relay->awaits_roots = capability(relay, "roots").data != NULL;
    notify_watchers(relay);
}

static void take_roots(void *data, struct span result, struct span error)
{
    (void)error;
    struct mcp_relay *relay = data;
    struct span roots = scan_member(result, "roots");
    relay->roots_question = NULL;
    relay->awaits_roots = false;
    if (scan_kind(roots) == SCAN_ARRAY)
        buf_free(&relay->roots);
    if (scan_kind(roots) == SCAN_ARRAY && scan_has_items(roots))
        scan_compact(roots, &relay->roots);
    notify_watchers(relay);
    LIST_EACH(link, &relay->held_calls)
        timer_start(CONTAINER_OF(link, struct held_call, link)->timer, 0);
}

void mcp_relay_ask_roots(struct mcp_relay *relay)
{
    if (!relay->server || relay->is_modern || !capability(relay, "roots").data)
        return;
    mcp_question_withdraw(relay->roots_question);
    relay->roots_question =
        mcp_server_ask(relay->server, false, "roots/list", SPAN("{}"), take_roots, relay);
    relay->awaits_roots = true;
}

void mcp_relay_declare(const struct mcp_relay *relay, bool is_modern, struct buf *out)
{
    struct span sampling = capability(relay, "sampling");
    struct span task_requests = scan_member(capability(relay, "tasks"), "requests");
    emit_json_field(out, "elicitation", capability(relay, "elicitation"));
    if (sampling.data) {
        emit_json_field(out, "sampling", SPAN("{"));
        emit_json_field(out, "tools", scan_member(sampling, "tools"));
        buf_append_char(out, '}');
    }
    /* Without `list`, which would show one server the tasks of the others. */
    if (task_requests.data && !is_modern && !relay->is_modern) {
        emit_json_field(out, "tasks", SPAN("{"));
        emit_json_field(out, "requests", task_requests);
        emit_json_field(out, "cancel", scan_member(capability(relay, "tasks"), "cancel"));
        buf_append_char(out, '}');
    }
}

/* The method's name, or NULL if the client does not offer it. */
static const char *find_offered(const struct mcp_relay *relay, struct span method,
                                struct span params)
{
    static const char *const task_methods[] = {"tasks/get", "tasks/result", "tasks/cancel"};
    if (scan_is(method, MCP_ELICIT) && scan_is(scan_member(params, "mode"), "url"))
        return scan_member(capability(relay, "elicitation"), "url").data ? MCP_ELICIT : NULL;
    if (scan_is(method, MCP_ELICIT))
        return mcp_can_elicit(buf_span(&relay->capabilities)) ? MCP_ELICIT : NULL;
    if (scan_is(method, SAMPLE))
        return capability(relay, "sampling").data ? SAMPLE : NULL;
    for (size_t at = 0; at < COUNT_OF(task_methods) && !relay->is_modern; at++)
        if (scan_is(method, task_methods[at]) && capability(relay, "tasks").data)
            return task_methods[at];
    return NULL;
}

/*
 * To the client every question comes from hutch, so the text that a person reads names the
 * server. `includeContext` is dropped, since hutch's context is that of all the servers.
 */
static void write_params(struct buf *out, const struct mcp_relay *relay, const char *asker,
                         const char *method, struct span params)
{
    bool elicits = strcmp(method, MCP_ELICIT) == 0;
    const char *key = elicits ? "message" : "systemPrompt";
    buf_append_char(out, '{');
    mcp_copy_members(out, params, NAMES("_meta", "includeContext", key));
    if (elicits || strcmp(method, SAMPLE) == 0) {
        AUTO_BUF struct buf text = {0};
        buf_printf(&text,
                   elicits ? "The server \"%s\" asks:\n\n"
                           : "This request comes from the server \"%s\".\n\n",
                   asker);
        scan_string(scan_member(params, key), &text);
        emit_string_field(out, key, buf_span(&text));
        out->failed |= text.failed;
    }
    /* Only the legacy era has this id, and there it is required. */
    if (elicits && !relay->is_modern && scan_is(scan_member(params, "mode"), "url") &&
        !scan_member(params, "elicitationId").data)
        buf_printf(out, ",\"elicitationId\":\"hutch-%" PRId64 "\"",
                   relay->server->last_question_id + 1);
    buf_append_char(out, '}');
}

struct mcp_question *mcp_relay_ask(struct mcp_relay *relay, const char *asker, struct span method,
                                   struct span params, mcp_answer_handler *on_answer, void *data)
{
    const char *name = relay->server ? find_offered(relay, method, params) : NULL;
    if (!name || scan_kind(params) != SCAN_OBJECT)
        return NULL;
    AUTO_BUF struct buf relayed = {0};
    write_params(&relayed, relay, asker, name, params);
    if (relayed.failed)
        return NULL;
    struct mcp_question *question =
        mcp_server_ask(relay->server, relay->is_modern, name, buf_span(&relayed), on_answer, data);
    if (question && relay->is_modern)
        relay->on_question(relay->owner);
    return question;
}

void mcp_relay_complete(const struct mcp_relay *relay, struct span params)
{
    if (!relay->server || relay->is_modern ||
        !scan_member(capability(relay, "elicitation"), "url").data)
        return;
    AUTO_BUF struct buf members = {0};
    mcp_copy_members(&members, params, NAMES("_meta"));
    mcp_server_notify(relay->server, "notifications/elicitation/complete", &members);
}

static void free_held_call(void *data)
{
    struct held_call *held = data;
    list_remove(&held->link);
    timer_free(held->timer);
    free(held->params);
    free(held);
}

/* The client has listed its roots, or has had long enough to. */
static void serve_held_call(void *owner)
{
    struct held_call *held = owner;
    held->request->server->options.relay->awaits_roots = false;
    mcp_request_on_cancel(held->request, NULL, NULL);
    mcp_serve_call(held->request, span_of(held->params));
    free_held_call(held);
}

static void hold_call(struct mcp_relay *relay, struct mcp_request *request, struct span params)
{
    struct held_call *held = malloc(sizeof *held);
    if (!held) {
        mcp_request_fail(request, JSONRPC_INTERNAL_ERROR, "out of memory");
        return;
    }
    *held = (struct held_call){.request = request,
                               .params = span_dup(params),
                               .timer = timer_new(relay->loop, serve_held_call, held)};
    list_append(&relay->held_calls, &held->link);
    if (held->params && held->timer) {
        mcp_request_on_cancel(request, free_held_call, held);
        timer_start(held->timer, MCP_AWAIT_ROOTS_MS);
    } else {
        free_held_call(held);
        mcp_request_fail(request, JSONRPC_INTERNAL_ERROR, "out of memory");
    }
}

bool mcp_relay_admit_call(struct mcp_relay *relay, struct mcp_request *request, struct span params,
                          struct mcp_tool_call *call)
{
    if (span_is(call->state, ROOTS_STATE)) {
        take_roots(relay, call->answer, SPAN_NONE);
        call->state = call->answer = SPAN_NONE;
    }
    if (mcp_server_take_carried_answer(request->server, call) || !relay->awaits_roots ||
        call->state.size)
        return true;
    if (mcp_is_modern(request->peer.revision))
        mcp_request_need_input(request, "roots/list", SPAN("{}"), SPAN(ROOTS_STATE));
    else
        hold_call(relay, request, params);
    return false;
}
