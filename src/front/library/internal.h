/*
 * What the parts of libhutch share. Two sides work here: the host's threads, and the sandbox's own,
 * which runs the loop. They pass letters, and each letter holds a reference to what it is about.
 */
#pragma once

#include <stdatomic.h>

#include "base/timer.h"
#include "base/watch.h"
#include "front/library/mailbox.h"
#include "hutch.h"
#include "providers/host.h"
#include "supervisor/supervisor.h"

struct hutch {
    atomic_size_t references;
    struct config *config;
    pthread_t thread;
    struct mailbox to_loop, to_host;
    _Atomic(struct mailbox *) spare_mailbox; /* for the next hutch_run_wait; may be NULL */
    struct letter close_letter;

    /* The loop's alone. */
    uv_loop_t loop;
    struct supervisor *supervisor;
    struct watch *mail_watch;
    struct timer *closer;
    struct list tasks;
    bool closing;
};

/* Work on the loop that the sandbox must see end before it closes. */
struct task {
    struct list link;
    void (*abort)(struct task *task);
};

struct hutch_functions {
    atomic_size_t references;
    struct hutch *sandbox;
    pthread_mutex_t lock; /* for building the set, which does not change once it is sealed */
    struct host_set *set;
    struct list bindings;
};

/* The `data` of each host_function. */
struct binding {
    struct list link;
    hutch_function *function;
    void *data;
};

struct hutch_run {
    atomic_size_t references;
    struct hutch *sandbox;
    struct hutch_functions *functions; /* may be NULL */
    char *subject;                     /* the code, or the id of the run to resume */
    char *options;
    bool resumes;
    void *data;
    hutch_log_callback *on_log;
    hutch_approval_callback *on_approval;
    hutch_done_callback *on_done;

    atomic_bool begun, cancelled, abandoned;
    struct mailbox *to_host; /* the sandbox's, or that of the thread in hutch_run_wait */
    struct letter start_letter, cancel_letter, done_letter;

    /* The loop's alone. */
    struct task task;
    struct run *run;
    struct run_observer observer;
    struct provider **providers;

    /* Written before `done_letter` is posted. Its delivery sets `status` and `done`. */
    hutch_status outcome;
    _Atomic hutch_status status;
    bool done;
    char id[RUN_ID_SIZE];
    char *value, *result;
    hutch_error error;
};

/* sandbox.c */
struct hutch *sandbox_retain(struct hutch *sandbox);
void sandbox_release(struct hutch *sandbox);
/* On the loop. False if the sandbox is closing. */
MUST_USE bool sandbox_begin_task(struct hutch *sandbox, struct task *task, struct error *error);
void sandbox_end_task(struct hutch *sandbox, struct task *task);
/* Returns false. */
bool library_report(hutch_error *public_error, const struct error *error);

/* functions.c */
/* Seals the set and takes a reference to it. NULL needs neither. */
MUST_USE bool functions_claim(struct hutch_functions *functions, const struct hutch *sandbox,
                              struct error *error);
/* On the loop: a request with the config's providers and these. `*providers` is then to be freed.
 */
MUST_USE bool functions_request(const struct hutch *sandbox,
                                const struct hutch_functions *functions,
                                struct run_request *request, struct provider ***providers,
                                struct error *error);

/* call.c */
extern const struct host_ops library_call_ops;

/* run.c */
struct hutch_run *library_run_retain(struct hutch_run *run);
void library_run_release(struct hutch_run *run);
/* Delivers `done_letter`. */
void library_run_deliver_outcome(struct letter *letter);

/* launch.c */
/* Delivers `start_letter`. */
void library_launch(struct letter *letter);
void library_refuse(struct hutch_run *run, const struct error *error);

/* events.c */
void library_on_log(void *owner, const struct log_entry *entry);
void library_on_approval(void *owner, const struct call_record *const *calls, size_t count);
