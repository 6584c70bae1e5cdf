/* Reads a client's messages, and serves each method. */
#include "base/emit.h"
#include "base/members.h"
#include "mcp/relay.h"
#include "mcp/server_internal.h"

enum {
    MAX_OPEN_REQUESTS = 4096,
    MAX_BATCH = 256,
};

enum era {
    LEGACY = 1,
    MODERN = 2,
};

struct mcp_server *mcp_server_new(const struct mcp_server_options *options)
{
    struct mcp_server *server = malloc(sizeof *server);
    if (!server)
        return NULL;
    *server = (struct mcp_server){.options = *options};
    list_init(&server->requests);
    list_init(&server->questions);
    return server;
}

void mcp_server_free(struct mcp_server *server)
{
    if (!server)
        return;
    server->options.outlet = NULL;
    if (server->options.relay)
        server->options.relay->server = NULL;
    while (!list_empty(&server->requests))
        mcp_request_cancel(CONTAINER_OF(server->requests.next, struct mcp_request, link));
    mcp_server_end_questions(server);
    free(server);
}

bool mcp_server_busy(const struct mcp_server *server)
{
    LIST_EACH(link, &server->requests) {
        if (!CONTAINER_OF(link, struct mcp_request, link)->is_subscription)
            return true;
    }
    return false;
}

void mcp_request_introduce(struct mcp_request *request, struct span instructions)
{
    const struct span changes = SPAN("{\"listChanged\":true}");
    AUTO_BUF struct buf result = {0};
    buf_append_char(&result, '{');
    if (mcp_is_modern(request->peer.revision)) {
        mcp_emit_modern_revisions(&result, "supportedVersions");
        request->is_cacheable = true;
    } else {
        emit_text_field(&result, "protocolVersion", mcp_revision_name(request->peer.revision));
        emit_json_field(&result, "serverInfo", MCP_IDENTITY);
    }
    emit_json_field(&result, "capabilities", SPAN("{"));
    emit_json_field(&result, "tools", changes);
    emit_json_field(&result, "prompts", changes);
    buf_append_char(&result, '}');
    emit_string_field(&result, "instructions", instructions);
    buf_append_char(&result, '}');
    mcp_request_reply(request, result.failed ? SPAN_NONE : buf_span(&result));
}

static void serve_discover(struct mcp_request *request, struct span params)
{
    (void)params;
    const struct mcp_server_options *options = &request->server->options;
    options->service->introduce(options->owner, request);
}

static void serve_initialize(struct mcp_request *request, struct span params)
{
    struct mcp_server *server = request->server;
    struct span capabilities = scan_member(params, "capabilities");
    enum mcp_revision revision = mcp_revision_read(scan_member(params, "protocolVersion"));
    if (!revision || mcp_is_modern(revision))
        revision = MCP_NEWEST_LEGACY;
    request->peer = server->peer = (struct mcp_peer){revision, mcp_can_elicit(capabilities)};
    if (server->options.relay)
        mcp_relay_introduce(server->options.relay, server, false, capabilities);
    serve_discover(request, params);
}

static void serve_ping(struct mcp_request *request, struct span params)
{
    (void)params;
    mcp_request_reply(request, SPAN("{}"));
}

/* `subscription` is NULL for a legacy client. Only an acknowledgement has `granted`. */
static void notify(struct mcp_server *server, const struct mcp_request *subscription,
                   const char *method, struct span granted)
{
    AUTO_BUF struct buf members = {0};
    emit_json_field(&members, "notifications", granted);
    if (subscription) {
        emit_key(&members, "_meta");
        buf_printf(&members, "{\"" MCP_META_SUBSCRIPTION "\":%s}", subscription->id);
    }
    mcp_server_notify(server, method, &members);
}

static const struct {
    const char *filter, *notification;
} lists[] = {
    [MCP_TOOLS] = {"toolsListChanged", "notifications/tools/list_changed"},
    [MCP_PROMPTS] = {"promptsListChanged", "notifications/prompts/list_changed"},
};

static void serve_listen(struct mcp_request *request, struct span params)
{
    struct span wanted = scan_member(params, "notifications");
    if (scan_kind(wanted) != SCAN_OBJECT) {
        mcp_request_fail(request, JSONRPC_INVALID_PARAMS, "\"notifications\" must be an object");
        return;
    }
    AUTO_BUF struct buf granted = {0};
    buf_append_char(&granted, '{');
    for (enum mcp_list list = 0; list < COUNT_OF(lists); list++) {
        bool is_wanted = scan_is_true(scan_member(wanted, lists[list].filter));
        request->lists |= is_wanted ? 1U << list : 0;
        emit_flag_field(&granted, lists[list].filter, is_wanted);
    }
    buf_append_char(&granted, '}');
    request->is_subscription = true;
    notify(request->server, request, "notifications/subscriptions/acknowledged",
           granted.failed ? SPAN_NONE : buf_span(&granted));
    if (!request->lists)
        mcp_request_reply(request, SPAN("{}"));
}

void mcp_server_list_changed(struct mcp_server *server, enum mcp_list list)
{
    if (server->peer.revision)
        notify(server, NULL, lists[list].notification, SPAN_NONE);
    LIST_EACH(link, &server->requests) {
        const struct mcp_request *request = CONTAINER_OF(link, struct mcp_request, link);
        if (request->lists & 1U << list)
            notify(server, request, lists[list].notification, SPAN_NONE);
    }
}

static void serve_prompt_list(struct mcp_request *request, struct span params)
{
    (void)params;
    const struct mcp_server_options *options = &request->server->options;
    request->is_cacheable = true;
    options->service->serve_prompts(options->owner, request, SPAN_NONE);
}

static void serve_prompt(struct mcp_request *request, struct span params)
{
    const struct mcp_server_options *options = &request->server->options;
    if (scan_kind(scan_member(params, "name")) == SCAN_STRING)
        options->service->serve_prompts(options->owner, request, params);
    else
        mcp_request_fail(request, JSONRPC_INVALID_PARAMS, "prompts/get takes a string \"name\"");
}

static void serve_list(struct mcp_request *request, struct span params)
{
    (void)params;
    const struct mcp_server_options *options = &request->server->options;
    request->is_cacheable = true;
    options->service->list_tools(options->owner, request);
}

void mcp_serve_call(struct mcp_request *request, struct span params)
{
    AUTO_BUF struct buf name = {0};
    AUTO_BUF struct buf state = {0};
    struct mcp_tool_call call = {.arguments = SPAN("{}")};
    struct span given_state = SPAN_NONE, responses = SPAN_NONE;
    struct error error;
    if (!MEMBERS_READ(params, MEMBERS_LENIENT, &error, MEMBER("name", &name, .required = true),
                      MEMBER("arguments", &call.arguments, .kind = SCAN_OBJECT),
                      MEMBER("requestState", &given_state), MEMBER("inputResponses", &responses))) {
        mcp_request_fail(request, JSONRPC_INVALID_PARAMS,
                         "tools/call takes a string \"name\" and an object \"arguments\"");
        return;
    }
    call.name = buf_span(&name);
    if (mcp_is_modern(request->peer.revision) && scan_string(given_state, &state)) {
        call.state = buf_span(&state);
        call.answer = scan_member(responses, MCP_QUESTION_KEY);
    }
    const struct mcp_server_options *options = &request->server->options;
    if (!options->relay || mcp_relay_admit_call(options->relay, request, params, &call))
        options->service->call_tool(options->owner, request, &call);
}

static const struct served_method {
    const char *name;
    unsigned eras;
    void (*serve)(struct mcp_request *request, struct span params);
} methods[] = {
    {"tools/call", LEGACY | MODERN, mcp_serve_call},
    {"tools/list", LEGACY | MODERN, serve_list},
    {"initialize", LEGACY, serve_initialize},
    {"ping", LEGACY, serve_ping},
    {"server/discover", MODERN, serve_discover},
    {"subscriptions/listen", MODERN, serve_listen},
    {"prompts/list", LEGACY | MODERN, serve_prompt_list},
    {"prompts/get", LEGACY | MODERN, serve_prompt},
};

static const struct served_method *find_method(struct span name, enum era era)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if ((methods[i].eras & era) && scan_is(name, methods[i].name))
            return &methods[i];
    return NULL;
}

/* Where a message came from, and so where its reply goes. */
struct message_source {
    struct mcp_server *server;
    struct mcp_batch *batch;
    const struct mcp_routing *routing;
};

static void refuse(const struct message_source *source, struct span id, int status, int code,
                   const char *why, struct span data)
{
    AUTO_BUF struct buf message = {0};
    jsonrpc_write_error(&message, id, code, why, data);
    mcp_server_reply(source->server, source->batch, &message, status);
}

static void take_request(const struct message_source *source, const struct jsonrpc_message *message)
{
    struct mcp_server *server = source->server;
    struct span id = message->id, meta = scan_member(message->params, "_meta");
    struct mcp_peer peer = server->peer;
    struct mcp_refusal refusal = {0};
    if (!mcp_envelope_read(message, meta, source->routing, &peer, &refusal)) {
        refuse(source, id, 400, refusal.code, refusal.error.message, buf_span(&refusal.data));
        buf_free(&refusal.data);
        return;
    }
    bool modern = mcp_is_modern(peer.revision);
    const struct served_method *method = find_method(message->method, modern ? MODERN : LEGACY);
    if (!method) {
        refuse(source, id, modern ? 404 : 200, JSONRPC_METHOD_NOT_FOUND, "Method not found",
               SPAN_NONE);
        return;
    }
    if (modern && source->batch) {
        refuse(source, id, 400, JSONRPC_INVALID_REQUEST, "this revision has no batches", SPAN_NONE);
        return;
    }
    struct mcp_request *request = server->request_count < MAX_OPEN_REQUESTS
                                      ? mcp_request_new(server, source->batch, id, meta)
                                      : NULL;
    if (!request) {
        refuse(source, id, 503, JSONRPC_INTERNAL_ERROR, "too many requests are open", SPAN_NONE);
        return;
    }
    request->peer = peer;
    /* A legacy client that skips the handshake offers nothing, but the servers must start. */
    struct mcp_relay *relay = server->options.relay;
    if (relay && (modern || (!relay->is_introduced && method->eras != LEGACY)))
        mcp_relay_introduce(relay, server, modern, scan_member(meta, MCP_META_CAPABILITIES));
    method->serve(request, message->params);
}

static void take_cancellation(struct mcp_server *server, struct span id)
{
    LIST_EACH(link, &server->requests) {
        struct mcp_request *request = CONTAINER_OF(link, struct mcp_request, link);
        if (span_is(id, request->id)) {
            mcp_request_cancel(request);
            return;
        }
    }
}

static void take_notification(struct mcp_server *server, const struct jsonrpc_message *notice)
{
    if (scan_is(notice->method, "notifications/cancelled"))
        take_cancellation(server, scan_member(notice->params, "requestId"));
    else if (server->options.relay && (scan_is(notice->method, "notifications/initialized") ||
                                       scan_is(notice->method, "notifications/roots/list_changed")))
        mcp_relay_ask_roots(server->options.relay);
}

/* Takes valid JSON, and returns whether it calls for a reply. */
static bool take_message(const struct message_source *source, struct span json)
{
    struct jsonrpc_message message;
    struct error error;
    if (!jsonrpc_read(json, &message, &error)) {
        refuse(source, message.id, 400, JSONRPC_INVALID_REQUEST, error.message, SPAN_NONE);
        return true;
    }
    if (message.kind == JSONRPC_REQUEST)
        take_request(source, &message);
    else if (message.kind != JSONRPC_NOTIFICATION)
        mcp_server_take_answer(source->server, message.id, message.result, message.error);
    else
        take_notification(source->server, &message);
    return message.kind == JSONRPC_REQUEST;
}

static bool take_batch(struct message_source *source, struct span json)
{
    struct span item;
    size_t count = 0;
    for (struct scan_cursor items = scan_enter(json); scan_next_item(&items, &item);)
        count++;
    struct mcp_batch *batch = count && count <= MAX_BATCH ? malloc(sizeof *batch) : NULL;
    if (!batch) {
        refuse(source, SPAN_NONE, 400, JSONRPC_INVALID_REQUEST,
               count ? "the batch is too large" : "the batch is empty", SPAN_NONE);
        return true;
    }
    *batch = (struct mcp_batch){.server = source->server, .holds = 1};
    source->batch = batch;
    bool needs_reply = false;
    for (struct scan_cursor items = scan_enter(json); scan_next_item(&items, &item);)
        needs_reply |= take_message(source, item);
    mcp_batch_release(batch);
    return needs_reply;
}

bool mcp_server_receive(struct mcp_server *server, struct span text,
                        const struct mcp_routing *routing)
{
    struct message_source source = {.server = server, .routing = routing};
    struct error error;
    bool blank = scan_kind(text) == SCAN_ABSENT;
    if (blank && !routing)
        return false;
    if (!scan_validate(text, 0, &error)) {
        refuse(&source, jsonrpc_salvage(text).id, 400, JSONRPC_PARSE_ERROR, error.message,
               SPAN_NONE);
        return true;
    }
    return scan_kind(text) == SCAN_ARRAY ? take_batch(&source, text) : take_message(&source, text);
}

void mcp_server_refuse_long(struct mcp_server *server, struct span start, size_t limit)
{
    struct error error;
    error_set(&error, "the message is longer than %zu bytes", limit);
    refuse(&(struct message_source){.server = server}, jsonrpc_salvage(start).id, 413,
           JSONRPC_INVALID_REQUEST, error.message, SPAN_NONE);
}
