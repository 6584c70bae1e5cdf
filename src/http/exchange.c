/*
 * One request to the server, and its response. libmicrohttpd calls http_exchange_step as the
 * request arrives, and read_body as the response leaves. While the owner has nothing to give it,
 * the connection is suspended.
 */
#include <sys/epoll.h>

#include "base/watch.h"
#include "http/server_internal.h"
#include "http/socket_owner.h"

enum {
    /* A body must arrive at this rate, once the timeout has passed. */
    SLOWEST_BYTES_PER_MS = 4,
    BLOCK_BYTES = 32 * 1024,
};

struct output_part {
    struct list link;
    struct buf bytes;
};

struct http_exchange {
    struct http_connection *connection;
    const struct http_exchange_handler *handler; /* NULL unless an owner waits for callbacks */
    void *owner;
    struct http_incoming request;
    struct buf target, headers, body;
    size_t received;
    bool announced, complete;
    bool paused, suspended, broken;

    int status;
    struct MHD_Response *response;
    struct list output; /* of struct output_part */
    size_t output_size; /* of all the parts */
    size_t output_sent; /* of the first part */
    struct budget *budget;
    bool output_ended;
};

static struct buf *bytes_of(struct list *link)
{
    return &CONTAINER_OF(link, struct output_part, link)->bytes;
}

static void drop_first_part(struct http_exchange *exchange)
{
    struct list *link = list_shift(&exchange->output);
    budget_release(exchange->budget, bytes_of(link)->size);
    exchange->output_size -= bytes_of(link)->size;
    exchange->output_sent = 0;
    buf_free(bytes_of(link));
    free(CONTAINER_OF(link, struct output_part, link));
}

static void suspend(struct http_exchange *exchange)
{
    struct http_connection *connection = exchange->connection;
    struct epoll_event hangup = {.events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = connection};
    int set = watch_fd(connection->server->hangups);
    if (epoll_ctl(set, EPOLL_CTL_MOD, connection->fd, &hangup) != 0)
        epoll_ctl(set, EPOLL_CTL_ADD, connection->fd, &hangup);
    connection->deadline_ms = 0;
    exchange->suspended = true;
    MHD_suspend_connection(connection->handle);
}

static void resume(struct http_exchange *exchange)
{
    if (!exchange->suspended)
        return;
    exchange->suspended = false;
    if (!exchange->complete)
        http_connection_expect(exchange->connection);
    MHD_resume_connection(exchange->connection->handle);
    http_server_wake(exchange->connection->server);
}

static void notify_gone(struct http_exchange *exchange)
{
    const struct http_exchange_handler *handler = exchange->handler;
    exchange->handler = NULL;
    if (handler)
        handler->on_gone(exchange->owner);
}

/* Makes the next step fail. The owner hears of it when libmicrohttpd frees the exchange. */
static void break_connection(struct http_exchange *exchange)
{
    exchange->broken = true;
    shutdown(exchange->connection->fd, SHUT_RDWR);
    resume(exchange);
}

void http_exchange_drop(struct http_exchange *exchange)
{
    break_connection(exchange);
    notify_gone(exchange);
}

void http_exchange_hang_up(struct http_exchange *exchange)
{
    if (exchange->suspended)
        http_exchange_drop(exchange);
}

void *http_exchange_new(void *server, const char *target, struct MHD_Connection *handle)
{
    struct http_connection *connection =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct http_exchange *exchange = connection ? calloc(1, sizeof *exchange) : NULL;
    if (!exchange)
        return NULL;
    (void)server;
    exchange->connection = connection;
    connection->exchange = exchange;
    connection->has_unread_body = true;
    list_init(&exchange->output);
    buf_append_text(&exchange->target, target ? target : "");
    return exchange;
}

void http_exchange_free(void *server, struct MHD_Connection *handle, void **state,
                        enum MHD_RequestTerminationCode reason)
{
    (void)server, (void)handle, (void)reason;
    struct http_exchange *exchange = take_pointer(state);
    if (!exchange)
        return;
    notify_gone(exchange);
    exchange->connection->exchange = NULL;
    exchange->connection->server->under_way -= exchange->announced;
    http_connection_expect(exchange->connection);
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    buf_free(&exchange->target);
    buf_free(&exchange->headers);
    buf_free(&exchange->body);
    while (!list_empty(&exchange->output))
        drop_first_part(exchange);
    free(exchange);
}

static enum MHD_Result note_header(void *headers, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
    (void)kind;
    buf_printf(headers, "%s: %s\n", name, value ? value : "");
    return MHD_YES;
}

static void refuse_as_too_large(struct http_exchange *exchange)
{
    struct http_connection *connection = exchange->connection;
    http_connection_refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE,
                           connection->server->options.too_large_json);
    exchange->broken = true;
    notify_gone(exchange);
}

static void announce(struct http_exchange *exchange, const char *method)
{
    struct http_server *server = exchange->connection->server;
    exchange->announced = true;
    server->under_way++;
    MHD_get_connection_values(exchange->connection->handle, MHD_HEADER_KIND, note_header,
                              &exchange->headers);
    struct span target = buf_span(&exchange->target), headers = buf_span(&exchange->headers);
    const char *mark = strchr(target.data, '?');
    struct span length = http_find_header(headers, "Content-Length");
    int64_t size = length.data ? strtoll(length.data, NULL, 10) : 0;
    if (http_find_header(headers, "Transfer-Encoding").data)
        size = -1;
    exchange->request = (struct http_incoming){
        .method = method,
        .target = target.data,
        .path = mark ? span_between(target.data, mark) : target,
        .query = mark ? span_of(mark + 1) : SPAN_NONE,
        .headers = headers,
        .has_body = size != 0,
        .body_size = size,
        .is_surplus = exchange->connection->is_spare,
    };
    if (exchange->target.failed || exchange->headers.failed)
        break_connection(exchange);
    else if (size > 0 && (uint64_t)size > server->options.max_body_bytes)
        refuse_as_too_large(exchange);
    else
        server->options.on_request(server->owner, exchange, &exchange->request);
}

static void take_upload(struct http_exchange *exchange, struct span bytes)
{
    size_t limit = exchange->connection->server->options.max_body_bytes;
    exchange->received += bytes.size;
    exchange->connection->deadline_ms += (double)bytes.size / SLOWEST_BYTES_PER_MS;
    if (exchange->received > limit) {
        refuse_as_too_large(exchange);
    } else if (exchange->handler && exchange->handler->on_body) {
        exchange->handler->on_body(exchange->owner, bytes);
    } else if (exchange->handler) {
        buf_append(&exchange->body, bytes);
        if (exchange->body.failed)
            break_connection(exchange);
    }
}

static enum MHD_Result send_response(struct http_exchange *exchange)
{
    struct http_connection *connection = exchange->connection;
    connection->deadline_ms = 0;
    exchange->complete = true;
    if (connection->server->draining || connection->is_spare)
        MHD_add_response_header(exchange->response, "Connection", "close");
    return MHD_queue_response(connection->handle, (unsigned)exchange->status, exchange->response);
}

enum MHD_Result http_exchange_step(void *server, struct MHD_Connection *handle, const char *path,
                                   const char *method, const char *version, const char *upload,
                                   size_t *upload_size, void **state)
{
    (void)server, (void)handle, (void)path, (void)version;
    struct http_exchange *exchange = *state;
    if (!exchange || exchange->broken)
        return MHD_NO;
    if (!exchange->announced) {
        announce(exchange, method);
        /* A response at this step closes the connection, so it is sent only to skip a body. */
        bool refused = exchange->request.has_body && exchange->response && !exchange->handler;
        return exchange->broken ? MHD_NO : refused ? send_response(exchange) : MHD_YES;
    }
    if (exchange->paused && exchange->handler && !exchange->complete) {
        suspend(exchange);
        return MHD_YES;
    }
    if (*upload_size) {
        take_upload(exchange, (struct span){upload, *upload_size});
        *upload_size = 0;
        return exchange->broken ? MHD_NO : MHD_YES;
    }
    if (!exchange->complete) {
        exchange->complete = true;
        exchange->connection->has_unread_body = false;
        if (exchange->handler && exchange->handler->on_end)
            exchange->handler->on_end(exchange->owner, buf_span(&exchange->body));
    }
    if (exchange->broken)
        return MHD_NO;
    if (exchange->response)
        return send_response(exchange);
    suspend(exchange);
    return MHD_YES;
}

bool http_exchange_is_from_own_user(const struct http_exchange *exchange)
{
    struct http_connection *connection = exchange->connection;
    if (!connection->is_own_user)
        connection->is_own_user = socket_peer_is_own_user(connection->fd);
    return connection->is_own_user;
}

void http_exchange_attach(struct http_exchange *exchange,
                          const struct http_exchange_handler *handler, void *owner)
{
    exchange->handler = handler;
    exchange->owner = owner;
}

void http_exchange_pause(struct http_exchange *exchange, bool paused)
{
    exchange->paused = paused;
    if (!paused && !exchange->complete)
        resume(exchange);
}

static bool is_framing(struct span name)
{
    return span_is_caseless(name, "Content-Length") ||
           span_is_caseless(name, "Transfer-Encoding") || span_is_caseless(name, "Connection");
}

static bool add_headers(struct MHD_Response *response, struct span headers)
{
    struct span name, value;
    while (http_next_header(&headers, &name, &value)) {
        AUTO_FREE char *name_text = span_dup(name);
        /* libmicrohttpd refuses an empty value. */
        AUTO_FREE char *value_text = span_dup(value.size ? value : SPAN(" "));
        if (!name_text || !value_text || !http_is_token(name))
            return false;
        if (!is_framing(name) &&
            MHD_add_response_header(response, name_text, value_text) != MHD_YES)
            return false;
    }
    return true;
}

static void set_response(struct http_exchange *exchange, int status, struct span headers,
                         struct MHD_Response *response)
{
    exchange->status = status;
    exchange->response = response;
    if (!response || !add_headers(response, headers))
        break_connection(exchange);
    resume(exchange);
}

static struct MHD_Response *response_from_output(const struct http_exchange *exchange)
{
    AUTO_BUF struct buf vector = {0};
    LIST_EACH(link, &exchange->output) {
        struct MHD_IoVec part = {bytes_of(link)->data, bytes_of(link)->size};
        buf_append_bytes(&vector, &part, sizeof part);
    }
    unsigned count = (unsigned)(vector.size / sizeof(struct MHD_IoVec));
    return vector.failed
               ? NULL
               : MHD_create_response_from_iovec((const void *)vector.data, count, NULL, NULL);
}

void http_exchange_respond(struct http_exchange *exchange, int status, struct span headers,
                           struct span body)
{
    exchange->handler = NULL;
    exchange->output_ended = true;
    http_exchange_write(exchange, body);
    set_response(exchange, status, headers, response_from_output(exchange));
}

static ssize_t read_body(void *owner, uint64_t position, char *into, size_t room)
{
    (void)position;
    struct http_exchange *exchange = owner;
    if (exchange->broken)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t filled = 0;
    while (filled < room && !list_empty(&exchange->output)) {
        struct span rest =
            span_after(buf_span(bytes_of(exchange->output.next)), exchange->output_sent);
        size_t size = rest.size < room - filled ? rest.size : room - filled;
        memcpy(into + filled, rest.data, size);
        filled += size;
        exchange->output_sent += size;
        if (size == rest.size)
            drop_first_part(exchange);
    }
    if (!filled && exchange->output_ended)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (!filled)
        suspend(exchange);
    else if (list_empty(&exchange->output) && exchange->handler && exchange->handler->on_drained)
        exchange->handler->on_drained(exchange->owner);
    return (ssize_t)filled;
}

void http_exchange_begin(struct http_exchange *exchange, int status, struct span headers)
{
    set_response(exchange, status, headers,
                 MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_body,
                                                   exchange, NULL));
}

void http_exchange_write_taken(struct http_exchange *exchange, struct buf *bytes)
{
    if (!bytes->size && !bytes->failed)
        return;
    struct output_part *part = bytes->failed ? NULL : malloc(sizeof *part);
    if (!part) {
        break_connection(exchange);
        return;
    }
    part->bytes = buf_move(bytes);
    list_append(&exchange->output, &part->link);
    exchange->output_size += part->bytes.size;
    budget_charge(exchange->budget, part->bytes.size);
    if (exchange->response)
        resume(exchange);
}

void http_exchange_write(struct http_exchange *exchange, struct span bytes)
{
    AUTO_BUF struct buf copy = {0};
    buf_append(&copy, bytes);
    http_exchange_write_taken(exchange, &copy);
}

void http_exchange_set_budget(struct http_exchange *exchange, struct budget *budget)
{
    exchange->budget = budget;
}

size_t http_exchange_backlog(const struct http_exchange *exchange)
{
    return exchange->output_size - exchange->output_sent;
}

void http_exchange_end(struct http_exchange *exchange)
{
    exchange->handler = NULL;
    exchange->output_ended = true;
    resume(exchange);
}

void http_exchange_abort(struct http_exchange *exchange)
{
    exchange->handler = NULL;
    break_connection(exchange);
}
