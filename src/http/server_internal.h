/* Shared by server.c, which ties libmicrohttpd to the loop, exchange.c and linger.c. */
#pragma once

#include <microhttpd.h>
#include <netinet/in.h>

#include "base/buf.h"
#include "base/list.h"
#include "http/server.h"

struct http_server {
    struct http_server_options options;
    void *owner;
    struct MHD_Daemon *daemon;
    struct watch *activity; /* libmicrohttpd's epoll set */
    struct watch *hangups;  /* our own, since it does not watch a connection that is suspended */
    struct timer *timeouts, *sweep;
    uv_idle_t soon; /* for http_server_wake: a timer that restarts itself at 0 would starve I/O */
    struct list connections;
    size_t regular_count;  /* of the connections that are not spare */
    struct list lingering; /* sockets that are closed but for their unread input, oldest first */
    size_t lingering_count;
    size_t under_way; /* requests that the owner has been given, and that have not ended */
    bool draining;
    void (*on_done)(void *owner);
    bool loopback;
    char url[INET6_ADDRSTRLEN + 16];
};

struct http_connection {
    struct list link;
    struct http_server *server;
    struct MHD_Connection *handle;
    int fd;
    bool is_spare;
    bool has_unread_body;
    bool is_own_user;               /* false until that has been checked */
    double deadline_ms;             /* for what the client has yet to send; 0 for none */
    struct http_exchange *exchange; /* or NULL */
};

/* Makes libmicrohttpd run before the loop next waits. */
void http_server_wake(struct http_server *server);
/* Starts the deadline for the client's next request, or for the rest of this one. */
void http_connection_expect(struct http_connection *connection);

/* Writes a last response past libmicrohttpd, which sends none while a body is arriving. */
void http_connection_refuse(const struct http_connection *connection, int status,
                            const char *problem_json);
/* Ends the socket's output, and keeps a copy of it open until its input ends. */
void http_linger(struct http_server *server, int fd);
void http_linger_stop_all(struct http_server *server);

/* libmicrohttpd's callbacks. */
void *http_exchange_new(void *server, const char *target, struct MHD_Connection *handle);
enum MHD_Result http_exchange_step(void *server, struct MHD_Connection *handle, const char *path,
                                   const char *method, const char *version, const char *upload,
                                   size_t *upload_size, void **state);
void http_exchange_free(void *server, struct MHD_Connection *handle, void **state,
                        enum MHD_RequestTerminationCode reason);

/* Breaks the exchange's connection, and calls its owner's `on_gone`. */
void http_exchange_drop(struct http_exchange *exchange);
/* The client has closed its side of the connection. */
void http_exchange_hang_up(struct http_exchange *exchange);
