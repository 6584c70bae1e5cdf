#include "loader/loader.h"

#include "base/timer.h"
#include "loader/resident_internal.h"

size_t loader_max_weight(const struct loader *loader)
{
    return loader->options.parent_memory_bytes / 4;
}

static struct resident *find_idle_child(const struct loader *loader)
{
    LIST_EACH(link, &loader->running) {
        struct resident *resident = CONTAINER_OF(link, struct resident, link);
        if (resident->peer.rank == PEER_CHILD && resident_is_quiet(resident))
            return resident;
    }
    return NULL;
}

void loader_admit(struct loader *loader)
{
    while (!list_empty(&loader->waiting)) {
        bool is_full = loader->running_children >= loader->options.max_children;
        struct resident *evicted = is_full ? find_idle_child(loader) : NULL;
        if (is_full && !evicted)
            return;
        /* In this order, so that the new one is at work while the other is stopped. */
        resident_lease(CONTAINER_OF(loader->waiting.next, struct resident, link));
        if (evicted)
            resident_stop(evicted, OUTCOME_EVICTED, "The worker was evicted.");
    }
}

static void admit_the_waiting(void *loader)
{
    loader_admit(loader);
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
