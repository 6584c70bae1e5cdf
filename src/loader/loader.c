#include "loader/loader.h"

#include "base/timer.h"
#include "loader/resident_internal.h"

bool loader_make_room(struct loader *loader, bool evict)
{
    if (loader->running_children < loader->options.max_children)
        return true;
    if (!evict)
        return false;
    LIST_EACH(link, &loader->running) {
        struct resident *resident = CONTAINER_OF(link, struct resident, link);
        if (resident->peer.rank == PEER_CHILD && resident_is_quiet(resident)) {
            resident_stop(resident, OUTCOME_EVICTED, "The worker was evicted.");
            return true;
        }
    }
    return false;
}

static void admit_the_waiting(void *owner)
{
    struct loader *loader = owner;
    while (!list_empty(&loader->waiting) && loader_make_room(loader, true))
        resident_lease(CONTAINER_OF(loader->waiting.next, struct resident, link));
}

void loader_review(struct loader *loader)
{
    if (!list_empty(&loader->waiting))
        timer_start(loader->admitter, 0);
}

struct loader *loader_open(uv_loop_t *loop, struct pool *pool, const struct loader_options *options,
                           struct error *error)
{
    struct loader *loader = malloc(sizeof *loader);
    struct timer *admitter = loader ? timer_new(loop, admit_the_waiting, loader) : NULL;
    if (!admitter) {
        free(loader);
        error_no_memory(error);
        return NULL;
    }
    *loader =
        (struct loader){.loop = loop, .pool = pool, .options = *options, .admitter = admitter};
    list_init(&loader->running);
    list_init(&loader->waiting);
    list_init(&loader->resting);
    return loader;
}

static struct resident *first_active(struct loader *loader)
{
    struct list *list = list_empty(&loader->waiting) ? &loader->running : &loader->waiting;
    return list_empty(list) ? NULL : CONTAINER_OF(list->next, struct resident, link);
}

void loader_close(struct loader *loader)
{
    if (!loader)
        return;
    for (struct resident *resident; (resident = first_active(loader));)
        resident_stop(resident, OUTCOME_EVICTED, "hutch is closing.");
    LIST_EACH(link, &loader->resting)
        resident_free(CONTAINER_OF(link, struct resident, link));
    timer_free(loader->admitter);
    free(loader);
}
