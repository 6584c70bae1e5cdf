#include "loader/incoming.h"

#include "base/clock.h"
#include "loader/peer.h"

#define MAX_BACKLOG (64 * MIB)
#define MAX_REQUESTS ((size_t)1 << 16)

struct exported {
    struct object object;
    struct list link;
    struct peer *peer; /* NULL once the peer has gone */
    uint32_t id;
    struct invocation *invocation; /* NULL for a service, each call to which begins one */
};

/* The `callee` of a request that has been sent to the peer. */
struct delivery {
    struct peer *peer;
    struct invocation *invocation; /* NULL for what the SDK exported outside of any */
    bool is_foreign;
};

/* The delivery's invocation may now be done: the caller is to free it if so. */
static struct delivery end_delivery(struct request *request)
{
    struct delivery delivery = *(struct delivery *)request->callee;
    free(request->callee);
    table_take(&delivery.peer->incoming.requests, request->entry.id);
    if (delivery.invocation)
        delivery.invocation->requests--;
    if (delivery.is_foreign) {
        delivery.peer->incoming.foreign_requests--;
        delivery.peer->incoming.foreign_ended_at = clock_steady_ms();
    }
    return delivery;
}

static void on_cancel(struct request *request)
{
    struct delivery delivery = end_delivery(request);
    struct peer *peer = delivery.peer;
    peer->handler->send(peer->owner, &(struct frame){FRAME_CANCEL, .id = request->entry.id});
    invocation_free_if_done(delivery.invocation);
}

static bool deliver_request(struct peer *peer, struct invocation *invocation, uint32_t export,
                            struct request *request, const struct message *message,
                            struct error *error)
{
    if (peer->incoming.requests.count >= MAX_REQUESTS ||
        peer->handler->backlog(peer->owner) > MAX_BACKLOG)
        return error_set(error, "The worker is overloaded: too many requests wait for it.");
    AUTO_FREE struct delivery *delivery = malloc(sizeof *delivery);
    if (!delivery || !table_add(&peer->incoming.requests, &request->entry))
        return error_no_memory(error);
    struct frame frame = {.kind = FRAME_REQUEST, .id = request->entry.id, .target = export};
    if (!peer_send(peer, frame, invocation ? invocation->entry.id : 0, message, error)) {
        table_take(&peer->incoming.requests, request->entry.id);
        return false;
    }
    *delivery =
        (struct delivery){peer, invocation, !request->cause || request->cause->peer != peer};
    peer->incoming.foreign_requests += delivery->is_foreign;
    request->callee = take_pointer(&delivery);
    request->on_cancel = on_cancel;
    if (invocation)
        invocation->requests++;
    return true;
}

void incoming_invoke(struct peer *peer, uint32_t export, struct request *request,
                     const struct message *message)
{
    struct error error;
    struct invocation *invocation = invocation_new(peer, request, &error);
    if (invocation && deliver_request(peer, invocation, export, request, message, &error))
        return;
    invocation_leave(invocation);
    request_fail(request, "%s", error.message);
}

static void export_request(struct object *object, struct request *request,
                           const struct message *message)
{
    struct exported *export = CONTAINER_OF(object, struct exported, object);
    struct error error;
    if (!export->peer)
        request_fail(request, "The worker that this stub belongs to has stopped.");
    else if (object->is_service)
        incoming_invoke(export->peer, export->id, request, message);
    else if (!deliver_request(export->peer, export->invocation, export->id, request, message,
                              &error))
        request_fail(request, "%s", error.message);
}

static void export_destroy(struct object *object)
{
    struct exported *export = CONTAINER_OF(object, struct exported, object);
    if (export->peer) {
        struct peer *peer = export->peer;
        list_remove(&export->link);
        export->peer->incoming.export_count--;
        peer->handler->send(peer->owner, &(struct frame){FRAME_RELEASE, .target = export->id});
        if (export->invocation)
            export->invocation->exports--;
        invocation_free_if_done(export->invocation);
    }
    free(export);
}

struct object *incoming_export(struct peer *peer, uint32_t id, bool is_service,
                               struct invocation *invocation)
{
    static const struct object_type type = {export_request, export_destroy};
    /* Export 0 would be the peer's entrypoints, with a name and props of the caller's choosing. */
    struct exported *export = id ? malloc(sizeof *export) : NULL;
    if (!export)
        return NULL;
    *export =
        (struct exported){{&type, 1, is_service}, .peer = peer, id, is_service ? NULL : invocation};
    list_append(&peer->incoming.exports, &export->link);
    peer->incoming.export_count++;
    if (export->invocation)
        export->invocation->exports++;
    return &export->object;
}

static struct request *request_at(struct table_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct request, entry) : NULL;
}

struct invocation *incoming_invocation_of(const struct peer *peer, uint32_t id)
{
    struct request *request = request_at(table_find(&peer->incoming.requests, id));
    return request ? ((struct delivery *)request->callee)->invocation : NULL;
}

void incoming_answer(struct peer *peer, uint32_t id, const struct received *answer)
{
    struct request *request = request_at(table_find(&peer->incoming.requests, id));
    if (!request)
        return;
    invocation_free_if_done(end_delivery(request).invocation);
    if (answer->refusal)
        request_fail(request, "%s", answer->refusal);
    else
        request_answer(request, &answer->message);
}

void incoming_fail_all(struct peer *peer, const char *why)
{
    struct invocations *invocations = &peer->invocations;
    /* The exports go first, so that a caller whose request fails cannot reach the peer again. */
    for (struct list *link; (link = list_shift(&peer->incoming.exports));)
        CONTAINER_OF(link, struct exported, link)->peer = NULL;
    peer->incoming.export_count = 0;
    /* Keeps every invocation open, so that no caller's callback can free one meanwhile. */
    LIST_EACH(link, &invocations->open)
        CONTAINER_OF(link, struct invocation, link)->left = false;
    for (struct request *request;
         (request = request_at(table_take_any(&peer->incoming.requests)));) {
        end_delivery(request);
        request_fail(request, "%s", why);
    }
    invocations_clear(invocations);
}

double incoming_unused_ms(const struct peer *peer)
{
    return peer->incoming.foreign_requests ? 0
                                           : clock_steady_ms() - peer->incoming.foreign_ended_at;
}
