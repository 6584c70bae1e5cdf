/* A client's open request, and the messages that go back to the client. */
#include <stdarg.h>
#include <stdio.h>

#include "base/emit.h"
#include "base/scan.h"
#include "mcp/server_internal.h"

#define NO_MEMORY_REPLY                                          \
    SPAN("{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":" \
         "-32603,\"message\":\"out of memory\"}}")

void mcp_server_send(struct mcp_server *server, const struct buf *message)
{
    if (!message->failed && server->options.outlet)
        server->options.outlet->send(server->options.transport, buf_span(message));
}

void mcp_server_notify(struct mcp_server *server, const char *method, const struct buf *members)
{
    AUTO_BUF struct buf message = {0};
    jsonrpc_write_notification(&message, method, members);
    mcp_server_send(server, &message);
}

void mcp_server_reply(struct mcp_server *server, struct mcp_batch *batch, const struct buf *message,
                      int status)
{
    struct span text = message->failed ? NO_MEMORY_REPLY : buf_span(message);
    if (batch) {
        buf_append_char(&batch->replies, batch->replies.size ? ',' : '[');
        buf_append(&batch->replies, text);
    } else if (server->options.outlet) {
        server->options.outlet->reply(server->options.transport, text,
                                      message->failed ? 500 : status);
    }
}

void mcp_batch_release(struct mcp_batch *batch)
{
    if (!batch || --batch->holds)
        return;
    if (batch->replies.size || batch->replies.failed) {
        buf_append_char(&batch->replies, ']');
        mcp_server_reply(batch->server, NULL, &batch->replies, 200);
    }
    buf_free(&batch->replies);
    free(batch);
}

struct mcp_request *mcp_request_new(struct mcp_server *server, struct mcp_batch *batch,
                                    struct span id, struct span meta)
{
    struct mcp_request *request = malloc(sizeof *request);
    char *id_copy = span_dup(id);
    if (!request || !id_copy) {
        free(request);
        free(id_copy);
        return NULL;
    }
    *request =
        (struct mcp_request){.server = server, .batch = batch, .id = id_copy, .progress = -1};
    struct span token = scan_member(meta, "progressToken");
    if (scan_kind(token) == SCAN_STRING || scan_kind(token) == SCAN_NUMBER)
        request->progress_token = span_dup(token);
    if (batch)
        batch->holds++;
    list_append(&server->requests, &request->link);
    server->request_count++;
    return request;
}

/* `reply` may be NULL. The request is forgotten first, so that the outlet sees it as ended. */
static void end_request(struct mcp_request *request, const struct buf *reply)
{
    list_remove(&request->link);
    request->server->request_count--;
    if (reply)
        mcp_server_reply(request->server, request->batch, reply, 200);
    mcp_batch_release(request->batch);
    free(request->id);
    free(request->progress_token);
    free(request);
}

void mcp_request_cancel(struct mcp_request *request)
{
    if (request->cancel)
        request->cancel(request->data);
    end_request(request, NULL);
}

static void end_with_result(struct mcp_request *request, const char *type, struct span result)
{
    AUTO_BUF struct buf message = {0};
    jsonrpc_begin_result(&message, span_of(request->id));
    buf_append_char(&message, '{');
    if (mcp_is_modern(request->peer.revision)) {
        emit_text_field(&message, "resultType", type);
        /* What is listed depends on the caller's rights, and on servers that may change. */
        if (request->is_cacheable)
            buf_append(&message, SPAN(",\"ttlMs\":0,\"cacheScope\":\"private\""));
        buf_append(&message, SPAN(",\"_meta\":{"));
        emit_json_field(&message, MCP_META_SERVER, MCP_IDENTITY);
        if (request->is_subscription)
            emit_json_field(&message, MCP_META_SUBSCRIPTION, span_of(request->id));
        buf_append_char(&message, '}');
    }
    if (!span_is(result, "{}"))
        emit_item(&message);
    buf_append(&message, span_after(result, 1));
    jsonrpc_end(&message);
    /* `result` is empty only if writing it ran out of memory. */
    if (message.failed || result.size == 0)
        mcp_request_fail(request, JSONRPC_INTERNAL_ERROR, "out of memory");
    else
        end_request(request, &message);
}

void mcp_request_reply(struct mcp_request *request, struct span result)
{
    end_with_result(request, "complete", result);
}

void mcp_request_fail(struct mcp_request *request, int code, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    AUTO_BUF struct buf message = {0};
    jsonrpc_write_error(&message, span_of(request->id), code, text, SPAN_NONE);
    end_request(request, &message);
}

void mcp_request_need_input(struct mcp_request *request, const char *method, struct span params,
                            struct span state)
{
    AUTO_BUF struct buf result = {0};
    buf_append(&result, SPAN("{\"inputRequests\":{\"" MCP_QUESTION_KEY "\":{"));
    emit_text_field(&result, "method", method);
    emit_json_field(&result, "params", params);
    buf_append(&result, SPAN("}}"));
    emit_string_field(&result, "requestState", state);
    buf_append_char(&result, '}');
    end_with_result(request, "input_required", result.failed ? SPAN_NONE : buf_span(&result));
}

void mcp_request_progress(struct mcp_request *request, double progress, double total,
                          struct span message)
{
    if (!request->progress_token || !(progress > request->progress))
        return;
    request->progress = progress;
    AUTO_BUF struct buf members = {0};
    emit_json_field(&members, "progressToken", span_of(request->progress_token));
    emit_decimal_field(&members, "progress", progress);
    if (total > 0)
        emit_decimal_field(&members, "total", total);
    emit_string_field(&members, "message", message);
    mcp_server_notify(request->server, "notifications/progress", &members);
}

enum mcp_revision mcp_request_revision(const struct mcp_request *request)
{
    return request->peer.revision;
}

bool mcp_request_can_elicit(const struct mcp_request *request)
{
    return request->peer.can_elicit;
}

void mcp_request_on_cancel(struct mcp_request *request, void (*cancel)(void *data), void *data)
{
    request->cancel = cancel;
    request->data = data;
}
