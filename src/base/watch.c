#include "base/watch.h"

#include <fcntl.h>

struct watch {
    union {
        uv_handle_t any;
        uv_poll_t poll;
        uv_idle_t idle; /* for files, which epoll refuses */
    } handle;
    int fd;
    int events;
    int flags_to_restore; /* or -1 */
    watch_callback *on_ready;
    void *owner;
};

struct watch *watch_new(uv_loop_t *loop, int fd, watch_callback *on_ready, void *owner,
                        struct error *error)
{
    struct watch *watch = malloc(sizeof *watch);
    /* A standard stream is shared with the parent, which expects it to stay as it was. */
    int flags = fd <= STDERR_FILENO ? fcntl(fd, F_GETFL) : -1;
    int status = watch ? uv_poll_init(loop, &watch->handle.poll, fd) : UV_ENOMEM;
    if (watch && status == UV_EPERM)
        status = uv_idle_init(loop, &watch->handle.idle);
    if (!watch || status != 0) {
        error_set(error, "cannot watch a descriptor: %s", uv_strerror(status));
        free(watch);
        close(fd);
        return NULL;
    }
    watch->handle.any.data = watch;
    watch->fd = fd;
    watch->events = 0;
    watch->flags_to_restore = flags;
    watch->on_ready = on_ready;
    watch->owner = owner;
    return watch;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void watch_free(struct watch *watch)
{
    if (!watch)
        return;
    uv_close(&watch->handle.any, on_closed);
    if (watch->flags_to_restore >= 0 && !(watch->flags_to_restore & O_NONBLOCK))
        fcntl(watch->fd, F_SETFL, watch->flags_to_restore);
    close(watch->fd);
}

static void on_poll(uv_poll_t *handle, int status, int events)
{
    struct watch *watch = handle->data;
    if (status < 0) {
        /* libuv stops polling after an error, but data may still be waiting behind it. */
        events = watch->events;
        uv_poll_start(handle, events, on_poll);
    }
    watch->on_ready(watch->owner, events);
}

static void on_idle(uv_idle_t *handle)
{
    struct watch *watch = handle->data;
    watch->on_ready(watch->owner, watch->events);
}

void watch_for(struct watch *watch, int events)
{
    if (events == watch->events)
        return;
    watch->events = events;
    if (watch->handle.any.type == UV_POLL)
        uv_poll_start(&watch->handle.poll, events, on_poll);
    else if (events)
        uv_idle_start(&watch->handle.idle, on_idle);
    else
        uv_idle_stop(&watch->handle.idle);
}

int watch_fd(const struct watch *watch)
{
    return watch->fd;
}
