/*
 * The lingering close. To close a socket with unread input sends a reset, which destroys the
 * response at a client that is still sending its body. So the rest is first read and discarded.
 */
#include <fcntl.h>

#include "base/channel.h"
#include "base/timer.h"
#include "http/server_internal.h"

#define MAX_LINGERING 256

struct lingering {
    struct list link;
    struct http_server *server;
    struct channel *channel;
    struct timer *timer;
};

static void finish(void *owner)
{
    struct lingering *lingering = owner;
    list_remove(&lingering->link);
    lingering->server->lingering_count--;
    channel_close(lingering->channel);
    timer_free(lingering->timer);
    free(lingering);
}

static size_t discard(void *owner, struct span input)
{
    (void)owner;
    return input.size;
}

static void on_end(void *owner, int cause)
{
    (void)cause;
    finish(owner);
}

void http_linger(struct http_server *server, int fd)
{
    static const struct channel_handler handler = {.on_data = discard, .on_end = on_end};
    if (server->lingering_count == MAX_LINGERING)
        finish(CONTAINER_OF(server->lingering.next, struct lingering, link));
    struct lingering *lingering = calloc(1, sizeof *lingering);
    if (!lingering)
        return;
    lingering->server = server;
    list_append(&server->lingering, &lingering->link);
    server->lingering_count++;

    struct error error;
    uv_loop_t *loop = server->soon.loop;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    shutdown(fd, SHUT_WR);
    if (copy >= 0 &&
        (lingering->channel = channel_open(loop, copy, -1, &handler, lingering, &error)) &&
        (lingering->timer = timer_new(loop, finish, lingering)))
        timer_start(lingering->timer, server->options.timeout_seconds * 1e3);
    else
        finish(lingering);
}

void http_linger_stop_all(struct http_server *server)
{
    LIST_EACH(link, &server->lingering)
        finish(CONTAINER_OF(link, struct lingering, link));
}
