#include "loader/incoming.h"

#include "base/clock.h"

#define MAX_BACKLOG (64 * MIB)
#define MAX_REQUESTS ((size_t)1 << 16)

struct incoming {
    struct peer *peer;
    struct table requests;
    size_t foreign_requests; /* those that the peer did not make itself */
    double foreign_ended_at;
    struct list exports;
    size_t export_count;
};

struct exported {
    struct object object;
    struct list link;
    struct incoming *incoming; /* NULL once the peer has gone */
    uint32_t id;
    struct invocation *invocation; /* NULL for a service, each call to which begins one */
};

/* The `callee` of a request that has been sent to the peer. */
struct delivery {
    struct incoming *incoming;
    struct invocation *invocation; /* NULL for what the SDK exported outside of any */
    bool is_foreign;
};

struct incoming *incoming_new(struct peer *peer)
{
    struct incoming *incoming = malloc(sizeof *incoming);
    if (incoming) {
        *incoming = (struct incoming){.peer = peer};
        list_init(&incoming->exports);
    }
    return incoming;
}

/* The delivery's invocation may now be done: the caller is to free it if so. */
static struct delivery end_delivery(struct request *request)
{
    struct delivery delivery = *(struct delivery *)request->callee;
    free(request->callee);
    table_take(&delivery.incoming->requests, request->entry.id);
    if (delivery.invocation)
        delivery.invocation->requests--;
    if (delivery.is_foreign) {
        delivery.incoming->foreign_requests--;
        delivery.incoming->foreign_ended_at = clock_steady_ms();
    }
    return delivery;
}

static void on_cancel(struct request *request)
{
    struct delivery delivery = end_delivery(request);
    struct peer *peer = delivery.incoming->peer;
    peer->handler->send(peer->owner, &(struct frame){FRAME_CANCEL, .id = request->entry.id});
    invocation_free_if_done(delivery.invocation);
}

static bool deliver(struct incoming *incoming, struct invocation *invocation, uint32_t export,
                    struct request *request, const struct message *message, struct error *error)
{
    struct peer *peer = incoming->peer;
    if (incoming->requests.count >= MAX_REQUESTS ||
        peer->handler->backlog(peer->owner) > MAX_BACKLOG)
        return error_set(error, "The worker is overloaded: too many requests wait for it.");
    AUTO_FREE struct delivery *delivery = malloc(sizeof *delivery);
    if (!delivery || !table_add(&incoming->requests, &request->entry))
        return error_no_memory(error);
    struct frame frame = {.kind = FRAME_REQUEST, .id = request->entry.id, .target = export};
    if (!peer_send(peer, frame, invocation ? invocation->entry.id : 0, message, error)) {
        table_take(&incoming->requests, request->entry.id);
        return false;
    }
    *delivery =
        (struct delivery){incoming, invocation, !request->cause || request->cause->peer != peer};
    incoming->foreign_requests += delivery->is_foreign;
    request->callee = take_pointer(&delivery);
    request->on_cancel = on_cancel;
    if (invocation)
        invocation->requests++;
    return true;
}

void incoming_invoke(struct incoming *incoming, uint32_t export, struct request *request,
                     const struct message *message)
{
    struct error error;
    struct invocation *invocation = invocation_new(incoming->peer, request, &error);
    if (invocation && deliver(incoming, invocation, export, request, message, &error))
        return;
    invocation_leave(invocation);
    request_fail(request, "%s", error.message);
}

static void export_request(struct object *object, struct request *request,
                           const struct message *message)
{
    struct exported *export = CONTAINER_OF(object, struct exported, object);
    struct error error;
    if (!export->incoming)
        request_fail(request, "The worker that this stub belongs to has stopped.");
    else if (object->is_service)
        incoming_invoke(export->incoming, export->id, request, message);
    else if (!deliver(export->incoming, export->invocation, export->id, request, message, &error))
        request_fail(request, "%s", error.message);
}

static void export_destroy(struct object *object)
{
    struct exported *export = CONTAINER_OF(object, struct exported, object);
    if (export->incoming) {
        struct peer *peer = export->incoming->peer;
        list_remove(&export->link);
        export->incoming->export_count--;
        peer->handler->send(peer->owner, &(struct frame){FRAME_RELEASE, .target = export->id});
        if (export->invocation)
            export->invocation->exports--;
        invocation_free_if_done(export->invocation);
    }
    free(export);
}

struct object *incoming_export(struct incoming *incoming, uint32_t id, bool is_service,
                               struct invocation *invocation)
{
    static const struct object_type type = {export_request, export_destroy};
    /* Export 0 would be the peer's entrypoints, with a name and props of the caller's choosing. */
    struct exported *export = id ? malloc(sizeof *export) : NULL;
    if (!export)
        return NULL;
    *export = (struct exported){
        {&type, 1, is_service}, .incoming = incoming, id, is_service ? NULL : invocation};
    list_append(&incoming->exports, &export->link);
    incoming->export_count++;
    if (export->invocation)
        export->invocation->exports++;
    return &export->object;
}

size_t incoming_export_count(const struct incoming *incoming)
{
    return incoming->export_count;
}

static struct request *request_of(struct table_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct request, entry) : NULL;
}

struct invocation *incoming_invocation_of(const struct incoming *incoming, uint32_t id)
{
    struct request *request = request_of(table_find(&incoming->requests, id));
    return request ? ((struct delivery *)request->callee)->invocation : NULL;
}

void incoming_answer(struct incoming *incoming, uint32_t id, const struct received *answer)
{
    struct request *request = request_of(table_find(&incoming->requests, id));
    if (!request)
        return;
    invocation_free_if_done(end_delivery(request).invocation);
    if (answer->refusal)
        request_fail(request, "%s", answer->refusal);
    else
        request_answer(request, &answer->message);
}

void incoming_fail_all(struct incoming *incoming, const char *why)
{
    struct invocations *invocations = &incoming->peer->invocations;
    /* The exports go first, so that a caller whose request fails cannot reach the peer again. */
    for (struct list *link; (link = list_shift(&incoming->exports));)
        CONTAINER_OF(link, struct exported, link)->incoming = NULL;
    incoming->export_count = 0;
    /* Keeps every invocation open, so that no caller's callback can free one meanwhile. */
    LIST_EACH(link, &invocations->open)
        CONTAINER_OF(link, struct invocation, link)->left = false;
    for (struct request *request; (request = request_of(table_take_any(&incoming->requests)));) {
        end_delivery(request);
        request_fail(request, "%s", why);
    }
    invocations_clear(invocations);
}

double incoming_unused_ms(const struct incoming *incoming)
{
    return incoming->foreign_requests ? 0 : clock_steady_ms() - incoming->foreign_ended_at;
}
