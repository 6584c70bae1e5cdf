#include "providers/host_tickets.h"

struct ticket {
    struct list link;
    int64_t number;
    struct call *call;
};

void host_tickets_init(struct host_tickets *tickets)
{
    list_init(&tickets->open);
    tickets->last = 0;
}

int64_t host_tickets_issue(struct host_tickets *tickets, struct call *call)
{
    struct ticket *ticket = malloc(sizeof *ticket);
    if (!ticket) {
        call_fail(call, "Error", "out of memory");
        return 0;
    }
    *ticket = (struct ticket){.number = ++tickets->last, .call = call};
    list_append(&tickets->open, &ticket->link);
    call_set_data(call, ticket);
    return ticket->number;
}

static struct call *take(struct list *link)
{
    struct ticket *ticket = CONTAINER_OF(link, struct ticket, link);
    struct call *call = ticket->call;
    list_remove(link);
    free(ticket);
    return call;
}

/* The list is as long as the calls in flight, which maxConcurrentOps bounds for each run. */
struct call *host_tickets_redeem(struct host_tickets *tickets, int64_t number)
{
    LIST_EACH(link, &tickets->open)
        if (CONTAINER_OF(link, struct ticket, link)->number == number)
            return take(link);
    return NULL;
}

struct call *host_tickets_redeem_oldest(struct host_tickets *tickets)
{
    return list_empty(&tickets->open) ? NULL : take(tickets->open.next);
}

int64_t host_tickets_void(struct call *call)
{
    struct ticket *ticket = call_data(call);
    int64_t number = ticket->number;
    take(&ticket->link);
    return number;
}
