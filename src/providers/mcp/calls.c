/* Queues the calls to one server, sends each of their steps, and settles them. */
#include <math.h>
#include <stdio.h>

#include "base/emit.h"
#include "base/scan.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "catalog/observed.h"
#include "mcp/content.h"
#include "providers/mcp/explain.h"
#include "providers/mcp/unwrap.h"
#include "providers/mcp/upstream_call.h"
#include "run/run.h"

enum {
    MAX_TYPE_SHOWN = 64,
};

/* One tenant's calls to this server. */
struct tenant_calls {
    struct list link;
    struct tenant_queue queue;
    size_t call_count;
    char name[]; /* "" for none */
};

static const char *const step_methods[] = {
    [STEP_CALL_TOOL] = "tools/call",          [STEP_READ_RESOURCE] = "resources/read",
    [STEP_LIST_RESOURCES] = "resources/list", [STEP_LIST_TEMPLATES] = "resources/templates/list",
    [STEP_AWAIT_TASK] = "tasks/result",       [STEP_POLL_TASK] = "tasks/get",
    [STEP_UPDATE_TASK] = "tasks/update",
};

static struct upstream_call *call_at(struct list *link)
{
    return CONTAINER_OF(link, struct upstream_call, link);
}

/* Frees the record, and returns its call for settling. */
static struct call *forget(struct upstream_call *record)
{
    struct call *call = record->call;
    list_remove(&record->link);
    questions_drop(record->upstream, record);
    tasks_end(record, false);
    admission_leave(&record->upstream->admission, &record->ticket);
    if (--record->tenant->call_count == 0) {
        list_remove(&record->tenant->link);
        free(record->tenant);
    }
    buf_free(&record->continuation);
    texts_free(&record->pages.cursors);
    buf_free(&record->listed);
    free(record);
    return call;
}

void upstream_calls_send_again(struct upstream_call *record)
{
    record->is_sent = false;
    list_remove(&record->link);
    list_append(record->upstream->queued.next, &record->link);
}

/* `sent` tells the guest whether the call may have taken effect. */
static void reject(struct upstream_call *record, bool sent, const char *problem)
{
    AUTO_BUF struct buf message = {0};
    sent |= record->task_id != NULL;
    buf_printf(&message,
               sent ? "server \"%s\" failed during the call, which may have taken effect: %s"
                    : "server \"%s\" is unavailable, so the call was not made: %s",
               record->upstream->provider.name, problem);
    struct call_error error = {sent ? "ServerError" : "ServerUnavailable", buf_span(&message),
                               .is_in_doubt = sent};
    call_reject(forget(record), &error);
}

void upstream_calls_reject_sent(struct upstream *upstream)
{
    while (!list_empty(&upstream->sent))
        reject(call_at(upstream->sent.next), true, upstream->provider.problem);
}

/* The calls move to a local list first, since each rejection may queue another. */
void upstream_calls_reject_queued(struct upstream *upstream)
{
    struct list refused, *link;
    list_init(&refused);
    while ((link = list_shift(&upstream->queued)) || (link = list_shift(&upstream->waiting)))
        list_append(&refused, link);
    while (!list_empty(&refused))
        reject(call_at(refused.next), false, upstream->provider.problem);
}

/* A server may quote the token that it refuses. `data` or `content` with a secret is left out. */
static void throw_with_content(struct upstream_call *record, struct span text, const char *code,
                               struct span data, struct span content)
{
    const struct config *config = record->upstream->config;
    AUTO_BUF struct buf message = {0}, compact = {0}, redacted = {0}, blocks = {0};
    config_redact(config, text.size ? text : SPAN("the tool failed, and gave no reason"), &message);
    scan_compact(data, &compact);
    config_redact(config, buf_span(&compact), &redacted);
    struct call_error error = {.name = "ToolError", .message = buf_span(&message), .code = code};
    if (compact.size && !compact.failed && span_equals(buf_span(&compact), buf_span(&redacted)))
        error.data = buf_span(&compact);
    config_redact(config, content, &blocks);
    if (content.size && span_equals(content, buf_span(&blocks)))
        error.content = content;
    call_reject(forget(record), &error);
}

void upstream_calls_throw(struct upstream_call *record, struct span message)
{
    throw_with_content(record, message, NULL, SPAN_NONE, SPAN_NONE);
}

/* A model reads only an error's message, and has to pass these links on to its user. */
static void append_required_links(struct buf *message, struct span data)
{
    struct span link, links = scan_member(data, "elicitations");
    for (struct scan_cursor at = scan_enter(links); scan_next_item(&at, &link);) {
        buf_append_text(message, "\nThe server asks the user to open ");
        scan_string(scan_member(link, "url"), message);
        buf_append_text(message, " first: ");
        scan_string(scan_member(link, "message"), message);
    }
}

void upstream_calls_throw_refusal(struct upstream_call *record, struct span message,
                                  struct span error)
{
    char code[24];
    snprintf(code, sizeof code, "%lld", (long long)jsonrpc_error_code(error));
    AUTO_BUF struct buf text = {0};
    buf_append(&text, message);
    if (jsonrpc_error_code(error) == MCP_URL_REQUIRED)
        append_required_links(&text, scan_member(error, "data"));
    throw_with_content(record, buf_span(&text), code, scan_member(error, "data"), SPAN_NONE);
}

static void continue_call(struct upstream_call *record, const struct tool_result *result)
{
    buf_free(&record->continuation);
    if (scan_kind(result->request_state) == SCAN_STRING)
        emit_json_field(&record->continuation, "requestState", result->request_state);
    if (record->continuation.size || scan_kind(result->input_requests) == SCAN_OBJECT)
        questions_ask(record, result->input_requests);
    else
        upstream_calls_throw(record, SPAN("the tool needs input, and does not say which"));
}

void upstream_calls_resolve(struct upstream_call *record, const struct buf *json)
{
    if (json->failed)
        call_overflow(forget(record));
    else
        call_resolve(forget(record), (struct value){buf_span(json)});
}

static void resolve_whole(struct upstream_call *record, struct span result)
{
    AUTO_BUF struct buf json = {0};
    mcp_copy_result(&json, result);
    upstream_calls_resolve(record, &json);
}

static void resolve(struct upstream_call *record, struct span data, struct span content)
{
    const struct call *call = record->call;
    struct observation *observation =
        observed_begin(record->upstream->provider.observed, call_request(call)->tenant,
                       call_tool(call), call_input(call).json);
    call_resolve(forget(record), (struct value){data, content});
    if (observation)
        observed_finish(observation, data);
}

static void settle(struct upstream_call *record, const struct tool_result *result)
{
    AUTO_BUF struct buf storage = {0}, extras = {0};
    struct span data = result->is_error ? SPAN_NONE : tool_result_data(result, &storage);
    size_t most = (size_t)call_request(record->call)->caps.max_output_bytes;
    tool_result_extras(result, most > data.size ? most - data.size : 0, &extras);
    struct span content = extras.size ? buf_span(&extras) : SPAN_NONE;
    if (storage.failed || extras.failed) {
        call_overflow(forget(record));
    } else if (result->is_error) {
        tool_result_text(result, &storage);
        throw_with_content(record, buf_span(&storage), NULL, result->structured, content);
    } else if (data.data) {
        resolve(record, data, content);
    } else {
        reject(record, true, "the \"content\" of its result is not a list");
    }
}

static void reject_result_type(struct upstream_call *record, struct span type)
{
    AUTO_BUF struct buf problem = {0};
    buf_append_text(&problem, "hutch does not know the resultType ");
    config_redact(record->upstream->config, utf8_prefix(type, MAX_TYPE_SHOWN), &problem);
    reject(record, true, buf_text(&problem));
}

void upstream_calls_take_result(struct upstream_call *record, struct span json)
{
    struct tool_result result = tool_result_read(json);
    if (result.needs_input)
        continue_call(record, &result);
    else if (!result.is_complete)
        reject_result_type(record, result.type);
    else if (record->step == STEP_READ_RESOURCE)
        resources_take_contents(record, json);
    else if (call_request(record->call)->gives_whole_results && !result.is_error)
        resolve_whole(record, json);
    else
        settle(record, &result);
}

static bool is_listing(const struct upstream_call *record)
{
    return record->step == STEP_LIST_RESOURCES || record->step == STEP_LIST_TEMPLATES;
}

static void on_result(void *owner, struct span json)
{
    struct upstream_call *record = owner;
    struct upstream *upstream = record->upstream;
    record->pending = NULL;
    upstream_note_answer(upstream);
    if (record->step == STEP_AWAIT_TASK)
        tasks_end(record, true);
    if (is_listing(record))
        resources_take_page(record, json);
    else if (record->task_id)
        tasks_advance(record, json);
    else if (record->step != STEP_CALL_TOOL || !tasks_begin(record, json))
        upstream_calls_take_result(record, json);
    upstream_calls_dispatch(upstream);
}

static bool may_have_run(const struct mcp_failure *failure)
{
    /* A 303 points to the outcome of a request that has been served. */
    bool turned_away =
        failure->fault == MCP_BAD_STATUS && failure->status < 500 && failure->status != 303;
    return !turned_away && failure->fault != MCP_UNREACHABLE && failure->fault != MCP_DENIED &&
           failure->fault != MCP_RESEND;
}

static void reject_for(struct upstream_call *record, const struct mcp_failure *failure)
{
    AUTO_BUF struct buf problem = {0};
    explain_failure(record->upstream->config, failure, &problem);
    reject(record, may_have_run(failure), buf_text(&problem));
}

/*
 * Whether an error is about the task, which the server may have forgotten after its work was done.
 * Only that of `tasks/result`, in the task's own session, is the tool's.
 */
static bool has_lost_task(const struct upstream_call *record)
{
    return record->task_id && (record->step != STEP_AWAIT_TASK || record->resent);
}

static void on_refusal(struct upstream_call *record, const struct mcp_failure *failure)
{
    upstream_note_answer(record->upstream);
    if (is_listing(record) && jsonrpc_error_code(failure->error) == JSONRPC_METHOD_NOT_FOUND)
        resources_take_page(record, SPAN_NONE);
    else if (has_lost_task(record))
        reject_for(record, failure);
    else
        upstream_calls_throw_refusal(record, failure->detail, failure->error);
}

/*
 * Whether the server refused the call, without running it, because its HTTP headers did not match
 * its arguments. The `x-mcp-header` marks in the tool's schema have then changed since we listed
 * it.
 */
static bool has_stale_headers(const struct mcp_failure *failure)
{
    return failure->fault == MCP_REFUSED && failure->status == 400 &&
           jsonrpc_error_code(failure->error) == MCP_HEADER_MISMATCH;
}

static void on_failure(void *owner, const struct mcp_failure *failure)
{
    struct upstream_call *record = owner;
    struct upstream *upstream = record->upstream;
    record->pending = NULL;
    /* A new list brings the present schemas, or else shows that the session is lost. */
    if (mcp_may_have_lost_session(failure) && upstream->provider.state == PROVIDER_UP)
        listing_on_change(upstream);
    if ((failure->fault == MCP_RESEND || has_stale_headers(failure)) && !record->resent) {
        record->resent = true;
        upstream_calls_send_again(record);
    } else if (failure->fault == MCP_REFUSED) {
        on_refusal(record, failure);
    } else if (failure->fault == MCP_TOO_LONG) {
        call_overflow(forget(record));
    } else {
        list_remove(&record->link);
        upstream_note_failure(upstream, failure);
        reject_for(record, failure);
    }
    if (upstream->unresponsive)
        upstream_check_health(upstream);
    upstream_calls_dispatch(upstream);
}

static void on_progress(void *owner, struct span params)
{
    const struct upstream_call *record = owner;
    struct call_progress progress = {0};
    AUTO_BUF struct buf message = {0}, redacted = {0};
    if (!scan_number(scan_member(params, "progress"), &progress.progress))
        return;
    scan_number(scan_member(params, "total"), &progress.total);
    if (scan_string(scan_member(params, "message"), &message)) {
        config_redact(record->upstream->config, buf_span(&message), &redacted);
        progress.message = buf_span(&redacted);
    }
    call_report_progress(record->call, &progress);
}

static struct span arguments_of(const struct call *call)
{
    struct span json = call_input(call).json;
    return json.size == 0 || scan_kind(json) == SCAN_NULL ? SPAN("{}") : json;
}

/* Appends the step's params, and returns what its Mcp-Name header names, or NULL. */
static char *write_params(struct buf *members, const struct upstream_call *record,
                          const struct tool *tool)
{
    struct span arguments = arguments_of(record->call);
    buf_append_buf(members, &record->continuation);
    if (is_listing(record))
        return NULL;
    if (record->task_id) {
        emit_text_field(members, "taskId", record->task_id);
        return strdup(record->task_id);
    }
    if (record->step == STEP_READ_RESOURCE) {
        emit_json_field(members, "uri", scan_member(arguments, "uri"));
        return scan_text(scan_member(arguments, "uri"));
    }
    emit_text_field(members, "name", tool->name);
    emit_json_field(members, "arguments", arguments);
    if (tool->flags & TOOL_NEEDS_TASK && !mcp_client_is_modern(record->upstream->client))
        emit_json_field(members, "task", SPAN("{}"));
    return strdup(tool->name);
}

static bool send_call(struct upstream_call *record, const struct tool *tool, struct error *error)
{
    static const struct mcp_reply_handler handler = {on_result, on_failure, on_progress};
    struct mcp_client *client = record->upstream->client;
    AUTO_BUF struct buf members = {0};
    AUTO_FREE char *name = write_params(&members, record, tool);
    if (members.failed)
        return error_no_memory(error);

    /* A result may come twice over, as structure and as escaped text. */
    mcp_client_allow_size(client, 3 * (size_t)call_request(record->call)->caps.max_output_bytes);
    struct mcp_query query = {
        .method = step_methods[record->step],
        .members = buf_span(&members),
        .name = name,
        .schema = span_of(record->step == STEP_CALL_TOOL ? tool->input_schema : NULL),
        .arguments = arguments_of(record->call),
    };
    record->pending = mcp_client_ask(client, &query, &handler, record, error);
    return record->pending != NULL;
}

/*
 * Whether a call that may write would reach a server whose roots have changed during the run. The
 * roots are part of its identity, and call_run_state is the identity at the run's first call of it.
 */
static bool has_other_roots(const struct upstream_call *record)
{
    return !record->task_id && !(call_tool(record->call)->flags & TOOL_READ_ONLY) &&
           strcmp(call_run_state(record->call), record->upstream->provider.identity) != 0;
}

/* The run chose the tool, and was gated for it, by a catalog that may since have changed. */
static void dispatch(struct upstream_call *record)
{
    struct upstream *upstream = record->upstream;
    const struct tool *chosen = call_tool(record->call);
    const struct tool *tool =
        record->task_id ? chosen : catalog_find(upstream->provider.catalog, span_of(chosen->name));
    struct error error;
    if (!tool || strcmp(tool->name, chosen->name) != 0) {
        upstream_calls_throw(record, SPAN("the server no longer has this tool"));
    } else if (tool->flags & ~chosen->flags & (TOOL_GATED | TOOL_DURABLE)) {
        upstream_calls_throw(record,
                             SPAN("since this run began, the server has declared that the tool has "
                                  "more effects; a new run can call it"));
    } else if (has_other_roots(record)) {
        upstream_calls_throw(record, SPAN("since this run first called the server, the client has "
                                          "given it other roots; a new run can call it"));
    } else if (send_call(record, tool, &error)) {
        list_append(&upstream->sent, &record->link);
        record->is_sent = true;
        questions_suspend(record);
    } else {
        reject(record, false, error.message);
    }
}

void upstream_calls_dispatch(struct upstream *upstream)
{
    while (!list_empty(&upstream->queued) && upstream->provider.state == PROVIDER_UP &&
           !upstream->provider.refreshing && !upstream->unresponsive &&
           !timer_running(upstream->questions.roots_timer))
        dispatch(call_at(list_shift(&upstream->queued)));
}

static void on_admitted(struct admission_ticket *ticket, const struct error *refusal)
{
    (void)refusal; /* the queue has no limit */
    struct upstream_call *record = CONTAINER_OF(ticket, struct upstream_call, ticket);
    list_remove(&record->link);
    list_append(&record->upstream->queued, &record->link);
    upstream_calls_dispatch(record->upstream);
}

/* Finds or makes the tenant's record, and counts one more call in it. NULL if memory ran out. */
static struct tenant_calls *join_tenant(struct upstream *upstream, const char *given)
{
    const char *name = given ? given : "";
    LIST_EACH(link, &upstream->tenants) {
        struct tenant_calls *tenant = CONTAINER_OF(link, struct tenant_calls, link);
        if (strcmp(tenant->name, name) == 0) {
            tenant->call_count++;
            return tenant;
        }
    }
    struct tenant_calls *tenant = malloc(sizeof *tenant + strlen(name) + 1);
    if (!tenant)
        return NULL;
    tenant_queue_init(&tenant->queue);
    tenant->queue.may_take_all = !given;
    tenant->call_count = 1;
    memcpy(tenant->name, name, strlen(name) + 1);
    list_append(&upstream->tenants, &tenant->link);
    return tenant;
}

bool upstream_calls_init(struct upstream *upstream)
{
    list_init(&upstream->tenants);
    list_init(&upstream->waiting);
    list_init(&upstream->queued);
    list_init(&upstream->sent);
    struct admission_limits limits = {upstream->server->max_in_flight, SIZE_MAX, INFINITY};
    return admission_init(&upstream->admission, upstream->loop, limits);
}

void upstream_calls_start(struct provider *provider, struct call *call)
{
    struct upstream *upstream = CONTAINER_OF(provider, struct upstream, provider);
    if (scan_kind(arguments_of(call)) != SCAN_OBJECT) {
        call_fail(call, "TypeError", "%s.%s takes one object, which holds its named arguments",
                  provider->ident, call_tool(call)->ident);
        return;
    }
    char *first_identity = call_run_state(call);
    if (first_identity && !*first_identity)
        memcpy(first_identity, provider->identity, DIGEST_SIZE);
    struct upstream_call *record = first_identity ? malloc(sizeof *record) : NULL;
    struct tenant_calls *tenant = record ? join_tenant(upstream, call_request(call)->tenant) : NULL;
    if (!tenant) {
        free(record);
        call_fail(call, "Error", "out of memory");
        return;
    }
    *record = (struct upstream_call){
        .tenant = tenant,
        .ticket = {1, on_admitted},
        .upstream = upstream,
        .call = call,
        .step = resources_first_step(call_tool(call)),
    };
    call_set_data(call, record);
    list_append(&upstream->waiting, &record->link);
    if (upstream_request_connection(upstream))
        admission_enter(&upstream->admission, &tenant->queue, &record->ticket);
    else
        reject(record, false, provider->problem);
}

void upstream_calls_cancel(struct provider *provider, struct call *call)
{
    struct upstream *upstream = CONTAINER_OF(provider, struct upstream, provider);
    struct upstream_call *record = call_data(call);
    bool was_sent = record->is_sent;
    mcp_pending_cancel(record->pending);
    forget(record);
    /* The check comes from the loop, by when the run has cancelled its queued calls too. */
    if (was_sent)
        timer_start(upstream->after_cancel, 0);
}
