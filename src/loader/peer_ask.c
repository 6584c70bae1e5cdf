/* What a peer asks of others: requests, and workers to load. */
#include "base/scan.h"
#include "loader/peer_internal.h"
#include "loader/resident.h"

#define MAX_CHILD_ASKED_BYTES (48 * MIB)
/* Or children could get their parent stopped for what it has left unread, by answering at once. */
#define MAX_ANSWER_BACKLOG (128 * MIB)
#define LIGHT_WEIGHT (64 * KIB)
#define DEFAULT_LIMITS ((struct limits){30000, 10000})
#define HIGHEST_LIMITS ((struct limits){300000, 1e7})

enum {
    MAX_CHILD_ASKED = 1 << 13,
    MAX_ASKED = 1 << 18,
};

struct asked {
    struct request request;
    struct table_entry entry; /* under the peer's own id for it */
    struct peer *peer;
    size_t size, weight;
};

static void asked_free(struct asked *asked)
{
    asked->peer->asked_bytes -= asked->size;
    asked->peer->asked_weight -= asked->weight;
    free(asked);
}

static bool deliver_answer(const struct asked *asked, const struct message *answer,
                           struct error *error)
{
    struct peer *peer = asked->peer;
    if (answer->weight > LIGHT_WEIGHT && peer->handler->backlog(peer->owner) > MAX_ANSWER_BACKLOG)
        return error_set(error, "The answer was dropped: too many large ones wait to be read.");
    return peer_send(peer, (struct frame){FRAME_ANSWER, .id = asked->entry.id}, 0, answer, error);
}

static void send_answer(struct request *request, const struct message *answer)
{
    struct asked *asked = CONTAINER_OF(request, struct asked, request);
    struct error error;
    /* A failure of our own has no objects and no weight, and is refused only for want of memory. */
    if (!deliver_answer(asked, answer, &error) && (answer->object_count || answer->weight)) {
        request_fail(request, "%s", error.message);
        return;
    }
    table_take(&asked->peer->asked, asked->entry.id);
    asked_free(asked);
}

void ask_cancel(struct table_entry *entry)
{
    if (!entry)
        return;
    struct asked *asked = CONTAINER_OF(entry, struct asked, entry);
    request_cancel(&asked->request);
    asked_free(asked);
}

static struct object *find_target(const struct peer *peer, const struct frame *frame,
                                  const struct message *message, const char **refusal)
{
    *refusal = "The stub has been disposed of, or the request that it came with has ended.";
    if (frame->kind == FRAME_INVOKE)
        return frame->target ? handle_find(&peer->workers, frame->target) : peer->self;
    if (frame->target)
        return handle_find(&peer->handles, frame->target);
    *refusal = "This worker may not use the network: its globalOutbound is null.";
    /* The other methods of an outbound were not granted. */
    return message->operation == OPERATION_FETCH ? peer->outbound : NULL;
}

static bool is_too_much(const struct peer *peer)
{
    if (peer->rank != PEER_CHILD)
        return peer->asked.count > MAX_ASKED;
    /* One that is too heavy by itself is refused with a better reason when it is sent. */
    bool is_heavy = peer->asked.count > 1 && peer->asked_weight > loader_max_weight(peer->loader);
    return is_heavy || peer->asked.count > MAX_CHILD_ASKED ||
           peer->asked_bytes > MAX_CHILD_ASKED_BYTES;
}

static void pass_on(struct asked *asked, const struct frame *frame, const struct received *received)
{
    const char *no_target;
    struct request *request = &asked->request;
    struct invocation *cause = received->invocation;
    struct object *target = find_target(asked->peer, frame, &received->message, &no_target);
    if (received->refusal || !target) {
        request_fail(request, "%s", target ? received->refusal : no_target);
    } else if (!cause && asked->peer->rank != PEER_HOST) {
        request_fail(request, "A worker can make calls only while it handles a request.");
    } else if (is_too_much(asked->peer)) {
        request_fail(request, "The worker has too many calls under way at once.");
    } else if (cause && target->is_service &&
               ++cause->payer->spent.subrequests > cause->payer->limits.subrequests) {
        request_fail(request, "Too many subrequests: the limit for one invocation is %.0f.",
                     cause->payer->limits.subrequests);
    } else {
        request->limits = limits_lower(NO_LIMITS, received->settings);
        request->depth = cause ? cause->depth : 0;
        request->cause = cause;
        object_request(target, request, &received->message);
    }
}

bool ask_request(struct peer *peer, const struct frame *frame, struct error *error)
{
    if (table_find(&peer->asked, frame->id))
        return error_set(error, "a request's id is in use");
    struct received received;
    if (!received_read(&received, peer, frame, NULL, error))
        return false;
    struct asked *asked = calloc(1, sizeof *asked);
    bool is_listed = asked && table_put(&peer->asked, &asked->entry, frame->id);
    if (is_listed) {
        asked->request.on_answer = send_answer;
        asked->peer = peer;
        asked->size = frame->value.json.size + frame->value.bytes.size;
        asked->weight = received.message.weight;
        peer->asked_bytes += asked->size;
        peer->asked_weight += asked->weight;
        pass_on(asked, frame, &received);
    } else {
        free(asked);
    }
    received_free(&received);
    return is_listed || error_no_memory(error);
}

static struct limits read_limits(struct span json)
{
    struct limits limits = limits_lower(HIGHEST_LIMITS, json);
    if (scan_kind(scan_member(json, "cpuMs")) != SCAN_NUMBER)
        limits.cpu_ms = DEFAULT_LIMITS.cpu_ms;
    if (scan_kind(scan_member(json, "subRequests")) != SCAN_NUMBER)
        limits.subrequests = DEFAULT_LIMITS.subrequests;
    return limits;
}

/* The objects are those of the worker's env, then its tails, then perhaps its outbound. */
static void read_plan(struct resident_plan *plan, const struct received *load)
{
    struct message *start = &plan->start;
    *start = load->message;
    plan->refusal = load->refusal;
    for (size_t i = 0; i < start->object_count && !plan->refusal; i++)
        if (!start->objects[i]->is_service)
            plan->refusal = "only service stubs can be given to it";

    struct span outbound = scan_member(load->settings, "outbound");
    if (scan_is(outbound, "inherit"))
        plan->outbound = plan->holder->outbound;
    else if (scan_is(outbound, "stub") && start->object_count)
        plan->outbound = start->objects[--start->object_count];
    int64_t tails = 0;
    scan_integer(scan_member(load->settings, "tails"), &tails);
    if (tails > 0 && (size_t)tails <= start->object_count) {
        plan->tail_count = (size_t)tails;
        start->object_count -= plan->tail_count;
    }
    plan->limits = read_limits(scan_member(load->settings, "limits"));
}

bool ask_load(struct peer *peer, const struct frame *frame, struct error *error)
{
    if (peer->rank == PEER_CHILD || !frame->target || table_find(&peer->workers, frame->target))
        return error_set(error, "a worker cannot be loaded under that number");
    struct received received;
    if (!received_read(&received, peer, frame, NULL, error))
        return false;
    AUTO_FREE char *name = scan_text(scan_member(received.settings, "name"));
    struct resident_plan plan = {.name = name, .holder = peer, .number = frame->target};
    read_plan(&plan, &received);
    struct object *worker = resident_new(peer->loader, &plan, error);
    received_free(&received);
    if (!worker)
        return false;

    struct handle *handle = malloc(sizeof *handle);
    if (handle && table_put(&peer->workers, &handle->entry, frame->target)) {
        handle->object = worker;
        return true;
    }
    free(handle);
    resident_disown(worker);
    object_release(worker);
    return error_no_memory(error);
}
