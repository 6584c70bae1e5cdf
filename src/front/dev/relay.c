#include "front/dev/relay.h"

#include "base/emit.h"
#include "base/log.h"
#include "base/scan.h"
#include "loader/body.h"

/* A larger body, or one of unknown size, reaches the Worker as a stream. */
#define MAX_GATHERED_BYTES (1 * MIB)
#define MAX_BACKLOG (256 * KIB)

struct relay {
    struct http_exchange *exchange;
    const struct http_incoming *incoming;
    struct span host;
    struct object *worker;
    struct request request;
    struct body_source *upload;
    struct body_sink download;
    bool answered;
};

void relay_refuse(struct http_exchange *exchange, int status, const char *text)
{
    AUTO_BUF struct buf body = {0};
    buf_printf(&body, "%s\n", text);
    http_exchange_respond(
        exchange, status,
        SPAN("Content-Type: text/plain; charset=utf-8\nX-Content-Type-Options: nosniff\n"),
        buf_span(&body));
}

/* The exchange is over, or is no longer ours. */
static void relay_free(void *owner)
{
    struct relay *relay = owner;
    body_source_end(take_pointer(&relay->upload), "The request ended before its body had come.");
    request_cancel(&relay->request);
    body_sink_close(&relay->download);
    object_release(relay->worker);
    free(relay);
}

static void on_chunk(struct body_sink *sink, struct span bytes)
{
    const struct relay *relay = CONTAINER_OF(sink, struct relay, download);
    http_exchange_write(relay->exchange, bytes);
    if (http_exchange_backlog(relay->exchange) < MAX_BACKLOG)
        body_sink_read(sink);
}

static void on_drained(void *owner)
{
    body_sink_read(&((struct relay *)owner)->download);
}

static void on_download_end(struct body_sink *sink, const char *problem)
{
    struct relay *relay = CONTAINER_OF(sink, struct relay, download);
    if (problem) {
        log_notice("the response to %s broke off: %s", relay->incoming->target, problem);
        http_exchange_abort(relay->exchange);
    } else {
        http_exchange_end(relay->exchange);
    }
    relay_free(relay);
}

static bool read_head(const struct message *answer, int64_t *status, struct buf *headers)
{
    AUTO_TEXTS struct texts pairs = {0};
    if (!scan_integer(scan_member(answer->payload, "status"), status) || *status < 200 ||
        *status > 599 || !body_read_headers(answer->payload, &pairs))
        return false;
    for (size_t i = 0; i < pairs.count; i += 2)
        buf_printf(headers, "%s: %s\n", pairs.items[i], pairs.items[i + 1]);
    return !headers->failed;
}

static void on_answer(struct request *request, const struct message *answer)
{
    struct relay *relay = CONTAINER_OF(request, struct relay, request);
    AUTO_BUF struct buf headers = {0};
    struct error error = {.message = "Error: The response is malformed."};
    int64_t status;
    if (answer->failed || !read_head(answer, &status, &headers)) {
        if (answer->failed)
            message_describe_failure(answer, &error);
        relay_refuse(relay->exchange, 500, error.message);
        relay_free(relay);
        return;
    }
    struct message_body body = body_of(answer);
    if (body.stream) {
        /* No response leaves before the request is whole, read or not. */
        relay->answered = true;
        http_exchange_pause(relay->exchange, false);
        http_exchange_begin(relay->exchange, (int)status, buf_span(&headers));
        body_sink_open(&relay->download, body.stream);
    } else {
        http_exchange_respond(relay->exchange, (int)status, buf_span(&headers), body.bytes);
        relay_free(relay);
    }
    buf_free(&body.text);
}

static void call_worker(struct relay *relay, struct span body, struct object *stream)
{
    const struct http_incoming *incoming = relay->incoming;
    AUTO_BUF struct buf url = {0}, json = {0};
    buf_printf(&url, "http://%.*s%s", SPAN_ARGS(relay->host), incoming->target);
    buf_append_char(&json, '{');
    emit_string_field(&json, "url", buf_span(&url));
    emit_text_field(&json, "method", incoming->method);
    body_emit_headers(&json, incoming->headers, "");
    if (stream)
        emit_integer_field(&json, "stream", 0);
    else if (body.data)
        buf_printf(&json, ",\"bytes\":[0,%zu]", body.size);
    buf_append_char(&json, '}');
    struct message message = {OPERATION_FETCH, false, buf_span(&json), body, &stream, !!stream};
    if (url.failed || json.failed)
        request_fail(&relay->request, "out of memory");
    else
        object_request(relay->worker, &relay->request, &message);
}

static bool takes_body(const struct http_incoming *request)
{
    return request->has_body && !is_one_of(span_of(request->method), "GET HEAD");
}

static void on_gathered(void *owner, struct span body)
{
    struct relay *relay = owner;
    call_worker(relay, takes_body(relay->incoming) ? body : SPAN_NONE, NULL);
}

static void on_upload(void *owner, struct span bytes)
{
    const struct relay *relay = owner;
    if (relay->upload)
        body_source_write(relay->upload, bytes);
}

static void on_upload_end(void *owner, struct span body)
{
    (void)body;
    body_source_end(take_pointer(&((struct relay *)owner)->upload), NULL);
}

static void on_pause(void *owner, bool paused)
{
    const struct relay *relay = owner;
    http_exchange_pause(relay->exchange, paused && !relay->answered);
}

static void on_abandoned(void *owner)
{
    ((struct relay *)owner)->upload = NULL;
    on_pause(owner, false);
}

static void stream_upload(struct relay *relay)
{
    static const struct http_exchange_handler handler = {on_upload, on_upload_end, on_drained,
                                                         relay_free};
    static const struct body_source_handler source_handler = {on_pause, on_abandoned};
    struct object *stream;
    http_exchange_attach(relay->exchange, &handler, relay);
    relay->upload = body_source_new(&source_handler, relay, &stream);
    if (stream)
        call_worker(relay, SPAN_NONE, stream);
    else
        request_fail(&relay->request, "out of memory");
    object_release(stream);
}

void relay_begin(struct object *worker, struct http_exchange *exchange,
                 const struct http_incoming *request, struct span host)
{
    static const struct http_exchange_handler gathering = {NULL, on_gathered, on_drained,
                                                           relay_free};
    struct relay *relay = malloc(sizeof *relay);
    if (!relay) {
        relay_refuse(exchange, 503, "hutch is out of memory.");
        return;
    }
    *relay = (struct relay){
        .exchange = exchange,
        .incoming = request,
        .host = host,
        .worker = object_retain(worker),
        .request = {.on_answer = on_answer, .limits = NO_LIMITS},
        .download = {.on_chunk = on_chunk, .on_end = on_download_end},
    };
    if (takes_body(request) && (uint64_t)request->body_size > MAX_GATHERED_BYTES)
        stream_upload(relay);
    else
        http_exchange_attach(exchange, &gathering, relay);
}
