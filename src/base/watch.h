/* Readiness of one descriptor, on the loop. Its owner may free it at any moment. */
#pragma once

#include <uv.h>

#include "base/error.h"

struct watch;

/* `events` are UV_READABLE and UV_WRITABLE bits. An error shows as readiness. */
typedef void watch_callback(void *owner, int events);

/* Takes the descriptor, even on failure, and makes it non-blocking. A file is always ready. */
struct watch *watch_new(uv_loop_t *loop, int fd, watch_callback *on_ready, void *owner,
                        struct error *error);
/* Closes the descriptor. */
void watch_free(struct watch *watch);

void watch_for(struct watch *watch, int events);
int watch_fd(const struct watch *watch);
