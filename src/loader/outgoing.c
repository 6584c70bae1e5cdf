#include "loader/outgoing.h"

#include "loader/peer.h"

#define MAX_CHILD_BYTES (48 * MIB)
/* Unbounded, children that answer together could get their parent stopped for its backlog. */
#define MAX_ANSWER_BACKLOG (128 * MIB)
#define LIGHT_WEIGHT (64 * KIB) /* an answer up to this weight passes whatever the backlog */

enum {
    MAX_CHILD_REQUESTS = 1 << 13,
    MAX_REQUESTS = 1 << 18,
};

struct pending {
    struct request request;
    struct table_entry entry;
    struct peer *peer;
    size_t size, weight;
};

/* Cancels the request, unless it has been answered, and frees it. NULL is ignored. */
static void end_pending(struct table_entry *entry)
{
    if (!entry)
        return;
    struct pending *pending = CONTAINER_OF(entry, struct pending, entry);
    request_cancel(&pending->request);
    pending->peer->outgoing.bytes -= pending->size;
    pending->peer->outgoing.weight -= pending->weight;
    free(pending);
}

static bool send_answer(struct peer *peer, uint32_t id, const struct message *answer,
                        struct error *error)
{
    if (answer->weight > LIGHT_WEIGHT && peer->handler->backlog(peer->owner) > MAX_ANSWER_BACKLOG)
        return error_set(error, "The answer was dropped: too many large ones wait to be read.");
    return peer_send(peer, (struct frame){FRAME_ANSWER, .id = id}, 0, answer, error);
}

static void on_answer(struct request *request, const struct message *answer)
{
    struct pending *pending = CONTAINER_OF(request, struct pending, request);
    struct error error;
    /* A failure of our own has no objects and no weight, and is refused only for want of memory. */
    if (!send_answer(pending->peer, pending->entry.id, answer, &error) &&
        (answer->object_count || answer->weight))
        request_fail(request, "%s", error.message);
    else
        end_pending(table_take(&pending->peer->outgoing.requests, pending->entry.id));
}

static bool is_overloaded(const struct peer *peer)
{
    size_t count = peer->outgoing.requests.count;
    if (peer->rank != PEER_CHILD)
        return count > MAX_REQUESTS;
    /* A request that is too heavy by itself is refused with a better reason when it is sent. */
    bool is_heavy = count > 1 && peer->outgoing.weight > peer_max_child_weight(peer);
    return is_heavy || count > MAX_CHILD_REQUESTS || peer->outgoing.bytes > MAX_CHILD_BYTES;
}

static void pass_on(struct pending *pending, struct object *target, const struct received *received)
{
    struct request *request = &pending->request;
    struct invocation *cause = received->invocation;
    if (received->refusal) {
        request_fail(request, "%s", received->refusal);
    } else if (!cause && pending->peer->rank != PEER_HOST) {
        request_fail(request, "A worker can make calls only while it handles a request.");
    } else if (is_overloaded(pending->peer)) {
        request_fail(request, "The worker has too many calls under way at once.");
    } else if (cause && target->is_service &&
               ++cause->payer->subrequests > cause->payer->max_subrequests) {
        request_fail(request, "Too many subrequests: the limit for one invocation is %.0f.",
                     cause->payer->max_subrequests);
    } else {
        request->limits = limits_read(received->settings, NO_LIMITS, NO_LIMITS);
        request->depth = cause ? cause->depth : 0;
        request->cause = cause;
        object_request(target, request, &received->message);
    }
}

bool outgoing_start(struct peer *peer, uint32_t id, struct object *target,
                    const struct received *received, struct error *error)
{
    if (table_find(&peer->outgoing.requests, id))
        return error_set(error, "a request's id is in use");
    struct pending *pending = malloc(sizeof *pending);
    if (pending)
        *pending =
            (struct pending){{on_answer}, .peer = peer, received->size, received->message.weight};
    if (!pending || !table_put(&peer->outgoing.requests, &pending->entry, id)) {
        free(pending);
        return error_no_memory(error);
    }
    peer->outgoing.bytes += pending->size;
    peer->outgoing.weight += pending->weight;
    pass_on(pending, target, received);
    return true;
}

void outgoing_cancel(struct peer *peer, uint32_t id)
{
    end_pending(table_take(&peer->outgoing.requests, id));
}

void outgoing_cancel_all(struct peer *peer)
{
    while (peer->outgoing.requests.count)
        end_pending(table_take_any(&peer->outgoing.requests));
}
