#include "base/admission.h"

#include <math.h>

#include "base/clock.h"
#include "base/timer.h"

static struct admission_ticket *ticket_of(struct list *link)
{
    return CONTAINER_OF(link, struct admission_ticket, link);
}

static struct tenant_queue *queue_of(struct list *link)
{
    return CONTAINER_OF(link, struct tenant_queue, link);
}

static size_t load_of(const struct tenant_queue *queue)
{
    return queue->running > (int)queue->admitted ? (size_t)queue->running : queue->admitted;
}

static size_t equal_share(const struct admission *admission)
{
    size_t known = admission->known_tenants;
    size_t share = admission->limits.places / (known ? known : admission->active_tenants + 1);
    return share ? share : 1;
}

/* The places that a tenant may take once it is past its share. */
static size_t unreserved(const struct admission *admission)
{
    size_t places = admission->limits.places;
    return admission->known_tenants == 1 ? places : places - (places + 3) / 4;
}

size_t admission_largest_ticket(const struct admission *admission)
{
    return unreserved(admission) ? unreserved(admission) : 1;
}

static bool has_room(const struct admission *admission, const struct tenant_queue *queue,
                     size_t places)
{
    size_t total = admission->limits.places;
    if (admission->used + places > total)
        return false;
    /* With an unknown number of tenants, none may hold more places than are still free. */
    size_t share = admission->known_tenants ? equal_share(admission) : total - admission->used;
    return admission->used + places <= unreserved(admission) || queue->may_take_all ||
           load_of(queue) + places <= share;
}

static void set_load(struct admission *admission, struct tenant_queue *queue, size_t admitted,
                     int running)
{
    size_t before = load_of(queue);
    queue->admitted = admitted;
    queue->running = running;
    admission->used = admission->used - before + load_of(queue);
    admission->active_tenants = admission->active_tenants - (before > 0) + (load_of(queue) > 0);
    if (load_of(queue) < before && admission->waiting)
        timer_start(admission->timer, 0);
}

static void admit(struct admission *admission, struct tenant_queue *queue,
                  struct admission_ticket *ticket)
{
    ticket->queue = queue;
    ticket->is_admitted = true;
    set_load(admission, queue, queue->admitted + ticket->places, queue->running);
    ticket->on_verdict(ticket, NULL);
}

void admission_leave(struct admission *admission, struct admission_ticket *ticket)
{
    struct tenant_queue *queue = take_pointer(&ticket->queue);
    if (!queue)
        return;
    if (ticket->is_admitted) {
        set_load(admission, queue, queue->admitted - ticket->places, queue->running);
        return;
    }
    list_remove(&ticket->link);
    admission->waiting--;
    if (--queue->waiting == 0)
        list_remove(&queue->link);
    /* The next ticket may need fewer places. */
    timer_start(admission->timer, 0);
}

static bool admit_next(struct admission *admission)
{
    struct tenant_queue *chosen = NULL;
    LIST_EACH(link, &admission->queues) {
        struct tenant_queue *queue = queue_of(link);
        if (has_room(admission, queue, ticket_of(queue->tickets.next)->places) &&
            (!chosen || load_of(queue) < load_of(chosen)))
            chosen = queue;
    }
    if (!chosen)
        return false;
    list_remove(&chosen->link);
    list_append(&admission->queues, &chosen->link);
    struct admission_ticket *ticket = ticket_of(chosen->tickets.next);
    admission_leave(admission, ticket);
    admit(admission, chosen, ticket);
    return true;
}

static void refuse(struct admission *admission, struct admission_ticket *ticket,
                   const struct error *error)
{
    admission_leave(admission, ticket);
    ticket->on_verdict(ticket, error);
}

static size_t demand_of(const struct tenant_queue *queue)
{
    return queue->waiting + load_of(queue);
}

static void drop_from_longest(struct admission *admission)
{
    struct tenant_queue *longest = queue_of(admission->queues.previous);
    LIST_EACH(link, &admission->queues)
        if (demand_of(queue_of(link)) > demand_of(longest))
            longest = queue_of(link);
    struct error error;
    if (admission->known_tenants != 1 && demand_of(longest) > equal_share(admission))
        error_as(&error, ERROR_OVER_SHARE,
                 "the queue is full, and this tenant has more than its share of it");
    else
        error_as(&error, ERROR_BUSY,
                 "all %zu workers are taken and %zu more runs wait (pool.queue)",
                 admission->limits.places, admission->limits.queue);
    refuse(admission, ticket_of(longest->tickets.previous), &error);
}

static struct admission_ticket *oldest_ticket(const struct admission *admission)
{
    struct admission_ticket *oldest = NULL;
    LIST_EACH(link, &admission->queues) {
        struct admission_ticket *first = ticket_of(queue_of(link)->tickets.next);
        if (!oldest || first->since_ms < oldest->since_ms)
            oldest = first;
    }
    return oldest;
}

/* Admits the tickets that fit, and refuses those past the queue's limit or the timeout. */
static void review(void *owner)
{
    struct admission *admission = owner;
    while (admit_next(admission))
        continue;
    while (admission->waiting > admission->limits.queue)
        drop_from_longest(admission);
    timer_stop(admission->timer);

    struct admission_ticket *oldest = oldest_ticket(admission);
    if (!oldest || isinf(admission->limits.timeout_ms))
        return;
    double left_ms = oldest->since_ms + admission->limits.timeout_ms - clock_steady_ms();
    if (left_ms > 0) {
        timer_start(admission->timer, ceil(left_ms));
        return;
    }
    struct error error;
    error_as(&error, ERROR_BUSY, "no worker came free within %.0f ms%s",
             admission->limits.timeout_ms,
             admission->known_tenants ? " (http.queueTimeoutMs)" : "");
    refuse(admission, oldest, &error); /* which starts another review */
}

void admission_enter(struct admission *admission, struct tenant_queue *queue,
                     struct admission_ticket *ticket)
{
    ticket->since_ms = clock_steady_ms();
    if (!admission->waiting && has_room(admission, queue, ticket->places)) {
        admit(admission, queue, ticket);
        return;
    }
    ticket->queue = queue;
    ticket->is_admitted = false;
    list_append(&queue->tickets, &ticket->link);
    if (queue->waiting++ == 0)
        list_append(&admission->queues, &queue->link);
    admission->waiting++;
    timer_start(admission->timer, 0);
}

void admission_count_run(struct admission *admission, struct tenant_queue *queue, int change)
{
    set_load(admission, queue, queue->admitted, queue->running + change);
}

void tenant_queue_init(struct tenant_queue *queue)
{
    *queue = (struct tenant_queue){0};
    list_init(&queue->link);
    list_init(&queue->tickets);
}

bool admission_init(struct admission *admission, uv_loop_t *loop, struct admission_limits limits)
{
    *admission = (struct admission){limits, .timer = timer_new(loop, review, admission)};
    list_init(&admission->queues);
    return admission->timer;
}

void admission_destroy(struct admission *admission)
{
    timer_free(admission->timer);
}
