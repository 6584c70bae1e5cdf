#include "base/loop.h"

#include <sys/eventfd.h>

/* An epoll, an eventfd, and two pipes for signals. */
#define LOOP_DESCRIPTORS 6

static bool can_open(int count)
{
    if (count == 0)
        return true;
    AUTO_CLOSE int fd = eventfd(0, EFD_CLOEXEC);
    return fd >= 0 && can_open(count - 1);
}

bool loop_init(uv_loop_t *loop, struct error *error)
{
    /* libuv aborts if the first loop of a process cannot have its pipes. */
    if (!can_open(LOOP_DESCRIPTORS))
        return error_errno(error, "cannot start an event loop");
    int status = uv_loop_init(loop);
    return status == 0 || error_set(error, "cannot start an event loop: %s", uv_strerror(status));
}
