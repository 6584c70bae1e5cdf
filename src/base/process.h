/*
 * Child processes, watched by pidfd. Unlike uv_spawn this installs no SIGCHLD handler and copies
 * none of the caller's memory, so it is safe inside a host program.
 */
#pragma once

#include <sys/types.h>
#include <uv.h>

#include "base/error.h"

#define PROCESS_MAX_FDS 16

struct process;

struct process_options {
    /* argv[0] is looked up in the PATH of `environment` unless it has a slash. */
    const char *const *argv;
    const char *const *environment; /* "NAME=value"; NULL for none at all */
    const char *folder;             /* NULL for ours */
    /* What becomes the child's descriptors 0, 1, 2...; -1 is /dev/null. They stay the caller's. */
    const int *fds;
    size_t fd_count;
    bool spares_group; /* signals, and its exit, leave the rest of its process group alone */
    /*
     * The child stays in our session, and only leads a group. Where the kernel schedules by session
     * (sched_autogroup), a nice value counts against the same session's processes alone.
     */
    bool shares_session;
};

struct process_exit {
    int code;   /* -1 if a signal ended it, or if the host program reaped it first */
    int signal; /* or 0 */
};

typedef void process_callback(void *owner, struct process_exit ending);

/*
 * The child leads a session of its own, inherits no other descriptor, and is killed when the
 * calling thread ends. When it exits, whatever is left in its process group is killed too.
 * A program that cannot be found is an ERROR_MISSING.
 */
struct process *process_spawn(uv_loop_t *loop, const struct process_options *options,
                              process_callback *on_exit, void *owner, struct error *error);
/* Watches a child of ours that another process made. Takes `pidfd`, and kills it on failure. */
struct process *process_adopt(uv_loop_t *loop, pid_t pid, int pidfd, process_callback *on_exit,
                              void *owner, struct error *error);

/* Kills the child if it still runs, and reaps it in the background. No callback follows. */
void process_free(struct process *process);

/* Signals a spawned child's whole group, or an adopted child alone. Harmless after its exit. */
void process_signal(const struct process *process, int signal);
pid_t process_id(const struct process *process);

/* Such as "exited with status 3" or "was killed by SIGSEGV". Returns `text`. */
const char *process_describe_exit(struct process_exit ending, char text[static 64]);
