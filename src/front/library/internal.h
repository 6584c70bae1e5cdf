/*
 * What the parts of libhutch share. Two sides work here: the host's threads, and the sandbox's own,
 * which runs the loop. They talk through mailboxes, and each item holds a reference to its subject.
 */
#pragma once

#include <stdatomic.h>

#include "base/mailbox.h"
#include "base/watch.h"
#include "hutch.h"
#include "service/request.h"

struct hutch {
    atomic_size_t references;
    struct config *config;
    pthread_t thread;
    struct mailbox to_loop, to_host;
    _Atomic(struct mailbox *) spare_mailbox; /* for the next hutch_run_wait; may be NULL */
    struct mailbox_item close_item;

    /* Only the loop's thread uses these. */
    uv_loop_t loop;
    struct service_client client;
    struct watch *mail_watch;
    bool is_closing;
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
    enum service_method method;        /* the functions of query.c make runs of other methods too */
    char *subject;                     /* the code, or the id that the method is about */
    char *options;
    void *data;
    hutch_log_callback *on_log;
    hutch_approval_callback *on_approval;
    hutch_done_callback *on_done;

    atomic_bool begun, cancelled, abandoned;
    struct mailbox *to_host; /* the sandbox's, or that of the thread in hutch_run_wait */
    struct mailbox_item start_item, cancel_item, done_item;

    /* Only the loop's thread uses these. */
    struct service_request request;

    /* Written before `done_item` is posted. Its delivery sets `status` and `done`. */
    hutch_status outcome;
    _Atomic hutch_status status;
    bool done;
    char id[RUN_ID_SIZE];
    char *value;
    char *result; /* the run result, or a query's reply */
    hutch_error error;
};

/* sandbox.c */
struct hutch *sandbox_retain(struct hutch *sandbox);
void sandbox_release(struct hutch *sandbox);
/* Copies an error for the host, and returns false. */
bool library_report(hutch_error *public_error, const struct error *error);

/* functions.c */
/* Seals the set and takes a reference to it. NULL needs neither. */
MUST_USE bool functions_claim(struct hutch_functions *functions, const struct hutch *sandbox,
                              struct error *error);

/* call.c */
extern const struct host_ops library_call_ops;

/* run.c */
struct hutch_run *library_run_retain(struct hutch_run *run);
void library_run_release(struct hutch_run *run);
/* Delivers `done_item`. */
void library_run_deliver_outcome(struct mailbox_item *item);

/* launch.c */
/* Delivers `start_item`. */
void library_launch(struct mailbox_item *item);
void library_refuse(struct hutch_run *run, const struct error *error);
