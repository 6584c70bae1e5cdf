#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <strings.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/timer.h"
#include "base/watch.h"
#include "http/address.h"
#include "http/server_internal.h"

enum {
    SWEEP_MS = 1000,
    SPARE_TIMEOUT_MS = 1000,
    /* Bounds a request's head, and is the most that one read or write moves. */
    CONNECTION_BYTES = 64 * 1024,
};

static void on_soon(uv_idle_t *handle);

void http_server_wake(struct http_server *server)
{
    uv_idle_start(&server->soon, on_soon);
}

static void run(void *owner)
{
    struct http_server *server = owner;
    MHD_UNSIGNED_LONG_LONG wait_ms;
    uv_idle_stop(&server->soon);
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &wait_ms) != MHD_YES)
        timer_stop(server->timeouts);
    else if (wait_ms == 0)
        http_server_wake(server);
    else
        timer_start(server->timeouts, (double)wait_ms);

    void (*on_done)(void *) = server->on_done;
    if (on_done && server->under_way == 0) {
        server->on_done = NULL;
        on_done(server->owner);
    }
}

static void on_soon(uv_idle_t *handle)
{
    run(handle->data);
}

static void on_activity(void *owner, int events)
{
    (void)events;
    run(owner);
}

static void on_hangups(void *owner, int events)
{
    (void)events;
    struct http_server *server = owner;
    struct epoll_event found[32];
    int count = epoll_wait(watch_fd(server->hangups), found, COUNT_OF(found), 0);
    for (int index = 0; index < count; index++) {
        struct http_connection *connection = found[index].data.ptr;
        if (connection->exchange)
            http_exchange_hang_up(connection->exchange);
    }
}

void http_connection_refuse(const struct http_connection *connection, int status,
                            const char *problem_json)
{
    AUTO_BUF struct buf reply = {0};
    buf_printf(&reply,
               "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: application/problem+json\r\n"
               "Content-Length: %zu\r\n\r\n%s",
               status, MHD_get_reason_phrase_for((unsigned)status), strlen(problem_json),
               problem_json);
    send(connection->fd, buf_text(&reply), reply.size, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Only a request that is still arriving has a deadline, so this cuts into no response. */
static void time_out(const struct http_connection *connection)
{
    if (connection->exchange)
        http_connection_refuse(connection, MHD_HTTP_REQUEST_TIMEOUT,
                               "{\"title\":\"Request Timeout\",\"status\":408,\"detail\":\"the "
                               "request came too slowly\"}");
    shutdown(connection->fd, SHUT_RDWR);
}

/* libmicrohttpd times only silence, which a client can break with a byte now and then. */
static void sweep(void *owner)
{
    struct http_server *server = owner;
    double now = clock_steady_ms();
    LIST_EACH(link, &server->connections) {
        struct http_connection *connection = CONTAINER_OF(link, struct http_connection, link);
        if (connection->deadline_ms > 0 && connection->deadline_ms < now)
            time_out(connection);
    }
    if (!list_empty(&server->connections))
        timer_start(server->sweep, SWEEP_MS);
}

void http_connection_expect(struct http_connection *connection)
{
    double timeout_ms = connection->server->options.timeout_seconds * 1e3;
    connection->deadline_ms =
        clock_steady_ms() + (connection->is_spare ? SPARE_TIMEOUT_MS : timeout_ms);
}

static struct http_connection *connection_new(struct http_server *server,
                                              struct MHD_Connection *handle)
{
    int fd = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct http_connection *connection = malloc(sizeof *connection);
    if (!connection) {
        shutdown(fd, SHUT_RDWR);
        return NULL;
    }
    *connection = (struct http_connection){.server = server, .handle = handle, .fd = fd};
    connection->is_spare = server->regular_count >= server->options.max_connections;
    server->regular_count += !connection->is_spare;
    list_append(&server->connections, &connection->link);
    http_connection_expect(connection);
    if (!timer_running(server->sweep))
        timer_start(server->sweep, SWEEP_MS);
    return connection;
}

static void on_connection(void *owner, struct MHD_Connection *handle, void **state,
                          enum MHD_ConnectionNotificationCode change)
{
    struct http_server *server = owner;
    struct http_connection *connection = *state;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = connection_new(server, handle);
    } else if (connection) {
        epoll_ctl(watch_fd(server->hangups), EPOLL_CTL_DEL, connection->fd, NULL);
        if (connection->has_unread_body)
            http_linger(server, connection->fd);
        server->regular_count -= !connection->is_spare;
        list_remove(&connection->link);
        free(connection);
    }
}

static bool is_loopback(const struct sockaddr *address)
{
    const struct sockaddr_in *v4 = (const void *)address;
    const struct sockaddr_in6 *v6 = (const void *)address;
    return address->sa_family == AF_INET6 ? IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr)
                                          : ntohl(v4->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static void note_address(struct http_server *server, int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {.v6 = {0}};
    socklen_t size = sizeof address;
    char host[INET6_ADDRSTRLEN] = "";
    getsockname(fd, &address.any, &size);
    getnameinfo(&address.any, size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    bool v6 = address.any.sa_family == AF_INET6;
    int port = ntohs(v6 ? address.v6.sin6_port : address.v4.sin_port);
    server->loopback = is_loopback(&address.any);
    snprintf(server->url, sizeof server->url, "http://%s%s%s:%d", v6 ? "[" : "", host,
             v6 ? "]" : "", port);
}

static int listen_at(const struct addrinfo *address)
{
    int on = 1;
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0)
        return -1;
    return take_fd(&fd);
}

static int open_socket(const struct http_server_options *options, struct error *error)
{
    char port[16];
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    snprintf(port, sizeof port, "%d", options->port);
    int status = options->port < 0 || options->port > UINT16_MAX
                     ? EAI_SERVICE
                     : getaddrinfo(options->host, port, &hints, &found);
    if (status != 0) {
        error_as(error, ERROR_INVALID, "cannot listen on %s, port %s: %s", options->host, port,
                 gai_strerror(status));
        return -1;
    }
    /* Of a name's addresses, the IPv4 one is the one that every client tries. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    chosen = chosen->ai_family == AF_INET ? chosen : found;
    int fd = -1;
    if (options->why_only_loopback && !is_loopback(chosen->ai_addr))
        error_as(error, ERROR_INVALID, "%s is not a loopback address: %s", options->host,
                 options->why_only_loopback);
    else if ((fd = listen_at(chosen)) < 0)
        error_as(error, errno == EADDRINUSE ? ERROR_CONFLICT : ERROR_INVALID,
                 "cannot listen on %s, port %s: %s", options->host, port, strerror(errno));
    freeaddrinfo(found);
    return fd;
}

static bool start_daemon(struct http_server *server, uv_loop_t *loop, struct error *error)
{
    int fd = open_socket(&server->options, error);
    if (fd < 0)
        return false;
    note_address(server, fd);
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT,
         server->options.max_connections + server->options.spare_connections, NULL},
        /* A little later than the sweep, which tells the client why. */
        {MHD_OPTION_CONNECTION_TIMEOUT, server->options.timeout_seconds + 2, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)http_exchange_new, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)http_exchange_free, server},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_TURBO, 0, NULL, NULL,
                         http_exchange_step, server, MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    if (!server->daemon)
        return error_errno(error, "cannot start the HTTP server");

    int set = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    server->activity = watch_new(loop, fcntl(set, F_DUPFD_CLOEXEC, 0), on_activity, server, error);
    server->hangups = watch_new(loop, epoll_create1(EPOLL_CLOEXEC), on_hangups, server, error);
    if (!server->activity || !server->hangups)
        return false;
    watch_for(server->activity, UV_READABLE);
    watch_for(server->hangups, UV_READABLE);
    return true;
}

struct http_server *http_server_open(uv_loop_t *loop, const struct http_server_options *options,
                                     void *owner, struct error *error)
{
    struct http_server *server = malloc(sizeof *server);
    if (!server) {
        error_no_memory(error);
        return NULL;
    }
    *server = (struct http_server){.options = *options, .owner = owner};
    if (!options->max_body_bytes)
        server->options.max_body_bytes = MIB;
    if (!options->max_connections)
        server->options.max_connections = 512;
    if (!options->timeout_seconds)
        server->options.timeout_seconds = 30;
    if (!options->too_large_json)
        server->options.too_large_json = "{\"title\":\"Content Too Large\",\"status\":413}";
    list_init(&server->connections);
    list_init(&server->lingering);
    uv_idle_init(loop, &server->soon);
    server->soon.data = server;
    server->timeouts = timer_new(loop, run, server);
    server->sweep = timer_new(loop, sweep, server);
    if (server->timeouts && server->sweep ? start_daemon(server, loop, error)
                                          : error_no_memory(error))
        return server;
    http_server_free(server);
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    /* This also resumes them: libmicrohttpd cannot stop while a connection is suspended. */
    LIST_EACH(link, &server->connections) {
        struct http_connection *connection = CONTAINER_OF(link, struct http_connection, link);
        if (connection->exchange)
            http_exchange_drop(connection->exchange);
    }
    watch_free(server->activity);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    http_linger_stop_all(server);
    watch_free(server->hangups);
    timer_free(server->timeouts);
    timer_free(server->sweep);
    uv_close((uv_handle_t *)&server->soon, on_closed);
}

const char *http_server_url(const struct http_server *server)
{
    return server->url;
}

bool http_server_is_loopback(const struct http_server *server)
{
    return server->loopback;
}

void http_server_drain(struct http_server *server, void (*on_done)(void *owner))
{
    if (!server->draining)
        close(MHD_quiesce_daemon(server->daemon));
    server->draining = true;
    server->on_done = on_done;
    http_server_wake(server);
}

bool http_host_is_allowed(struct span host, char *const *names)
{
    char name[256];
    struct address address;
    if (host.size == 0 || host.size >= sizeof name || memchr(host.data, '\0', host.size))
        return false;
    snprintf(name, sizeof name, "%.*s", SPAN_ARGS(host));
    char *port = strrchr(name, ':');
    if (port && port[1 + strspn(port + 1, "0123456789")] == '\0')
        *port = '\0';
    for (; names && *names; names++)
        if (strcasecmp(name, *names) == 0)
            return true;
    if (name[0] == '[')
        return address_parse(span_of(name), &address);
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_")])
        return false;
    const char *last_dot = strrchr(name, '.');
    return address_parse(span_of(name), &address) ||
           strcasecmp(last_dot ? last_dot + 1 : name, "localhost") == 0;
}
