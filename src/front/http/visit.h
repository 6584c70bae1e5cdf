/*
 * One request, from its head to its answer. Its handler ends it exactly once, with a reply or the
 * end of its stream. If the client has left by then, that only frees it.
 */
#pragma once

#include "front/http/internal.h"

#define VISIT_ID_SIZE 64

struct visit;

typedef void visit_step(struct visit *visit);

struct visit {
    struct service *service;
    struct caller *caller;                /* NULL on a route that needs no token */
    const struct http_incoming *incoming; /* NULL once the client has left */
    char id[VISIT_ID_SIZE];               /* the path's {id} */
    struct buf body;
    struct buf headers; /* of the answer */

    /* The handler's. Both are optional. */
    void *data;
    void (*on_gone)(void *data); /* the client has left */
    void (*free_data)(void *data);

    struct http_exchange *exchange;
    /* While it waits for its body or its turn. It is dropped if the client leaves. */
    visit_step *next;
    struct ticket ticket;
    struct timer *heartbeat; /* of a stream that has begun */
};

/* NULL if memory ran out, and the exchange has been ended. */
struct visit *visit_new(struct service *service, struct http_exchange *exchange,
                        const struct http_incoming *incoming);
/* Each of these calls `next`, now or later, or else ends the visit itself. */
void visit_await_body(struct visit *visit, visit_step *next);
void visit_await_turn(struct visit *visit, size_t places, visit_step *next);

/* For a handler that needs the body for longer than the visit may last. */
struct buf visit_take_body(struct visit *visit);
/* The body, once it has passed guard_json_body. None at all stands for `{}`. */
struct span visit_json(const struct visit *visit);
/* The runs that its caller may see. */
struct stored_scope visit_scope(const struct visit *visit);
/* Absent if there is none, or if the client has left. */
struct span visit_header(const struct visit *visit, const char *name);
bool visit_accepts_events(const struct visit *visit);

/* `type` is NULL for an answer without a body. */
void visit_reply(struct visit *visit, int status, const char *type, struct span body);
/* A buffer that has failed becomes a 500. On a stream this is the last event, `result`. */
void visit_reply_json(struct visit *visit, int status, const struct buf *json);
/* As problem+json; on a stream, as the last event, `error`. */
void visit_refuse(struct visit *visit, int status, const char *format, ...) PRINTF_LIKE(3, 4);
void visit_fail(struct visit *visit, const struct error *error);
void problem_emit(struct buf *out, int status, const char *detail);

/* Server-sent events. Sending one begins the stream, if need be. `json` is on one line. */
void visit_begin_events(struct visit *visit);
void visit_send_event(struct visit *visit, const char *name, struct span json);
bool visit_is_streaming(const struct visit *visit);
void visit_end_events(struct visit *visit);
