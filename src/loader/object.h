/*
 * What a stub stands for, and calls to it. An object is a worker, something that a worker or the
 * SDK has exported, or a part of the supervisor, such as the network or an HTTP body.
 */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "loader/table.h"
#include "wire/numbers.h"

/* A request or its answer. All of it is borrowed. */
struct message {
    enum rpc_operation operation;
    bool failed;         /* then the payload is `{name, message}` */
    struct span payload; /* valid JSON, which names objects by their place in `objects` */
    struct span bytes;
    struct object *const *objects;
    size_t object_count;
    size_t weight; /* see weight.h; 0 unless a child made it */
};

struct limits {
    double cpu_ms, subrequests;
};

#define NO_LIMITS ((struct limits){1e15, 1e15})

/* The caller owns a request, and keeps it until it is answered or cancelled. */
struct request {
    /* Once, unless it is cancelled, and perhaps before object_request returns. */
    void (*on_answer)(struct request *request, const struct message *answer);
    struct limits limits;     /* on top of the callee's own */
    unsigned depth;           /* the invocations that led to it */
    struct invocation *cause; /* or NULL; only until object_request returns */

    /* Set by the callee. */
    void (*on_cancel)(struct request *request);
    void *callee;
    struct table_entry entry;
};

struct object {
    const struct object_type *type;
    size_t references;
    bool is_service; /* an entrypoint: it outlives invocations, and each call is a subrequest */
};

struct object_type {
    void (*request)(struct object *object, struct request *request, const struct message *message);
    void (*destroy)(struct object *object);
};

struct object *object_retain(struct object *object);
/* NULL is ignored. */
void object_release(struct object *object);
void object_request(struct object *object, struct request *request, const struct message *message);
/* A request whose answer nobody waits for. */
void object_notify(struct object *object, const struct message *message, unsigned depth);

void request_answer(struct request *request, const struct message *answer);
/* Answers with an Error. */
void request_fail(struct request *request, const char *format, ...) PRINTF_LIKE(2, 3);
/* Does nothing to a request that is not under way. */
void request_cancel(struct request *request);

/* Reads a JSON `{cpuMs, subRequests}`, and lowers each limit to `highest`. */
struct limits limits_read(struct span json, struct limits defaults, struct limits highest);
/* What a failed answer says, as "Name: message". */
void message_describe_failure(const struct message *answer, struct error *error);
