#include "providers/host_calls.h"

#include "providers/module.h"

struct open_call {
    struct list link;
    int64_t number;
    struct call *call;
};

void host_calls_init(struct host_calls *calls)
{
    list_init(&calls->open);
    calls->last_number = 0;
}

int64_t host_calls_add(struct host_calls *calls, struct call *call)
{
    struct open_call *open = module_new_record(call, sizeof *open);
    if (!open)
        return 0;
    *open = (struct open_call){.number = ++calls->last_number, .call = call};
    list_append(&calls->open, &open->link);
    return open->number;
}

static struct call *take(struct list *link)
{
    struct open_call *open = CONTAINER_OF(link, struct open_call, link);
    struct call *call = open->call;
    list_remove(link);
    free(open);
    return call;
}

/* The list is as long as the calls in flight, which maxConcurrentOps bounds for each run. */
struct call *host_calls_take(struct host_calls *calls, int64_t number)
{
    LIST_EACH(link, &calls->open)
        if (CONTAINER_OF(link, struct open_call, link)->number == number)
            return take(link);
    return NULL;
}

struct call *host_calls_take_oldest(struct host_calls *calls)
{
    return list_empty(&calls->open) ? NULL : take(calls->open.next);
}

int64_t host_calls_forget(struct call *call)
{
    struct open_call *open = call_data(call);
    int64_t number = open->number;
    take(&open->link);
    return number;
}
