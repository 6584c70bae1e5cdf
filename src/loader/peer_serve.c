/* What a peer does for others: its exports, and the requests that it answers. */
#include "base/clock.h"
#include "loader/peer_internal.h"

#define MAX_BACKLOG (64 * MIB)

enum {
    MAX_SERVING = 1 << 16
};

struct exported {
    struct object object;
    struct list link;
    struct peer *peer; /* NULL once it has gone */
    uint32_t id;
    struct invocation *invocation; /* NULL for a service, each call to which begins one */
};

/* What a request to a peer is part of. */
struct duty {
    struct peer *peer;
    struct invocation *invocation; /* NULL for what the host exported outside of any */
    bool is_own;
};

/* The invocation that it was part of is still to be reviewed. */
static struct duty discharge(struct request *request)
{
    struct duty duty = *(struct duty *)request->callee;
    free(request->callee);
    table_take(&duty.peer->serving, request->entry.id);
    if (duty.invocation)
        duty.invocation->requests--;
    if (!duty.is_own) {
        duty.peer->serving_others--;
        duty.peer->served_other_at = clock_steady_ms();
    }
    return duty;
}

static void on_cancel(struct request *request)
{
    struct duty duty = discharge(request);
    struct frame frame = {.kind = FRAME_CANCEL, .id = request->entry.id};
    duty.peer->handler->send(duty.peer->owner, &frame);
    invocation_review(duty.invocation);
}

static bool deliver(struct duty duty, uint32_t export, struct request *request,
                    const struct message *message, struct error *error)
{
    struct peer *peer = duty.peer;
    if (peer->serving.count >= MAX_SERVING || peer->handler->backlog(peer->owner) > MAX_BACKLOG)
        return error_set(error, "The worker is overloaded: too many requests wait for it.");
    AUTO_FREE struct duty *kept = malloc(sizeof *kept);
    if (!kept || !table_add(&peer->serving, &request->entry))
        return error_no_memory(error);
    struct frame frame = {.kind = FRAME_REQUEST, .id = request->entry.id, .target = export};
    if (!peer_send(peer, frame, duty.invocation ? duty.invocation->entry.id : 0, message, error)) {
        table_take(&peer->serving, request->entry.id);
        return false;
    }
    duty.is_own = request->cause && request->cause->peer == peer;
    peer->serving_others += !duty.is_own;
    *kept = duty;
    request->callee = take_pointer(&kept);
    request->on_cancel = on_cancel;
    if (duty.invocation)
        duty.invocation->requests++;
    return true;
}

static void invoke(struct peer *peer, uint32_t export, struct request *request,
                   const struct message *message)
{
    struct error error;
    struct invocation *invocation = NULL;
    if (invocation_check(peer, request, &error) && !(invocation = invocation_new(peer, request)))
        error_no_memory(&error);
    if (invocation && deliver((struct duty){peer, invocation}, export, request, message, &error))
        return;
    invocation_leave(invocation);
    request_fail(request, "%s", error.message);
}

void peer_invoke(struct peer *peer, struct request *request, const struct message *message)
{
    invoke(peer, 0, request, message);
}

static void export_request(struct object *object, struct request *request,
                           const struct message *message)
{
    struct exported *export = CONTAINER_OF(object, struct exported, object);
    struct duty duty = {export->peer, export->invocation};
    struct error error;
    if (!export->peer)
        request_fail(request, "The worker that this stub belongs to has stopped.");
    else if (object->is_service)
        invoke(export->peer, export->id, request, message);
    else if (!deliver(duty, export->id, request, message, &error))
        request_fail(request, "%s", error.message);
}

static void export_destroy(struct object *object)
{
    struct exported *export = CONTAINER_OF(object, struct exported, object);
    struct peer *peer = export->peer;
    if (peer) {
        list_remove(&export->link);
        peer->export_count--;
        peer->handler->send(peer->owner, &(struct frame){FRAME_RELEASE, .target = export->id});
        if (export->invocation)
            export->invocation->exports--;
        invocation_review(export->invocation);
    }
    free(export);
}

struct object *export_new(struct peer *peer, uint32_t id, bool is_service,
                          struct invocation *invocation)
{
    static const struct object_type type = {export_request, export_destroy};
    /* Export 0 would be its entrypoints, with a name and props of the caller's choosing. */
    struct exported *export = id ? malloc(sizeof *export) : NULL;
    if (!export)
        return NULL;
    *export = (struct exported){
        .object = {&type, 1, is_service},
        .peer = peer,
        .id = id,
        .invocation = is_service ? NULL : invocation,
    };
    list_append(&peer->exports, &export->link);
    peer->export_count++;
    if (export->invocation)
        export->invocation->exports++;
    return &export->object;
}

bool serve_answer(struct peer *peer, const struct frame *frame, struct error *error)
{
    struct table_entry *entry = table_find(&peer->serving, frame->id);
    struct request *request = entry ? CONTAINER_OF(entry, struct request, entry) : NULL;
    struct invocation *invocation = request ? ((struct duty *)request->callee)->invocation : NULL;
    struct received answer;
    if (!received_read(&answer, peer, frame, invocation, error))
        return false;
    /* Without a request it crossed a cancellation, and what it exports goes straight back. */
    if (request) {
        discharge(request);
        invocation_review(invocation);
        if (answer.refusal)
            request_fail(request, "%s", answer.refusal);
        else
            request_answer(request, &answer.message);
    }
    received_free(&answer);
    return true;
}

void serve_no_more(struct peer *peer, const char *why)
{
    /* First, so that no caller who is told can reach the peer again. */
    for (struct list *link; (link = list_shift(&peer->exports));)
        CONTAINER_OF(link, struct exported, link)->peer = NULL;
    peer->export_count = 0;
    LIST_EACH(link, &peer->invocations)
        CONTAINER_OF(link, struct invocation, link)->left = false;
    for (struct table_entry *entry; (entry = table_take_any(&peer->serving));) {
        struct request *request = CONTAINER_OF(entry, struct request, entry);
        discharge(request);
        request_fail(request, "%s", why);
    }
    LIST_EACH(link, &peer->invocations)
        invocation_free(CONTAINER_OF(link, struct invocation, link));
    table_free(&peer->serving);
    table_free(&peer->invocation_ids);
}
