/* One run for a parent that speaks the subprocess-worker protocol of docs/ipc.md. */
#pragma once

#include "supervisor/supervisor.h"

struct ipc;

struct ipc_options {
    int read_fd, write_fd; /* taken; the same one for Node's channel */
    /* It has freed itself. `succeeded` says whether it sent a `result`. */
    void (*on_closed)(void *owner, bool succeeded);
    void *owner;
};

struct ipc *ipc_open(const struct supervisor *supervisor, const struct ipc_options *options,
                     struct error *error);
/* Aborts the run, tells the parent, and closes. */
void ipc_stop(struct ipc *ipc);
