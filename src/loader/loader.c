#include "loader/loader.h"

#include "base/timer.h"

#define MAX_WORKERS ((size_t)1 << 16)
#define MAX_CODE_BYTES (1024 * MIB) /* of all workers together */

struct loader {
    struct loader_context context;
    /* Each slot is in one of these. The least recently used is the first of `granted`. */
    struct list granted, waiting, cold;
    size_t granted_children, worker_count, code_bytes;
    struct timer *admission_timer;
};

static struct loader_slot *first_slot(const struct list *list)
{
    return list_empty(list) ? NULL : CONTAINER_OF(list->next, struct loader_slot, link);
}

static void move_to(struct list *list, struct loader_slot *slot)
{
    list_remove(&slot->link);
    list_append(list, &slot->link);
}

static void grant(struct loader *loader, struct loader_slot *slot)
{
    move_to(&loader->granted, slot);
    slot->is_granted = true;
    loader->granted_children += slot->is_child;
    slot->handler->on_granted(slot);
}

static struct loader_slot *find_idle_child(const struct loader *loader)
{
    LIST_EACH(link, &loader->granted) {
        struct loader_slot *slot = CONTAINER_OF(link, struct loader_slot, link);
        if (slot->is_child && slot->handler->is_idle(slot))
            return slot;
    }
    return NULL;
}

/* Starts the children that wait, as far as there is room or idle ones can make way. */
static void admit_waiting(void *owner)
{
    struct loader *loader = owner;
    for (struct loader_slot *next; (next = first_slot(&loader->waiting));) {
        bool is_full = loader->granted_children >= loader->context.options.max_children;
        struct loader_slot *evicted = is_full ? find_idle_child(loader) : NULL;
        if (is_full && !evicted)
            return;
        /* The grant comes first, so that the new child starts while the evicted one is being
         * stopped. */
        grant(loader, next);
        if (evicted)
            evicted->handler->evict(evicted, "The worker was evicted.");
    }
}

void loader_request_process(struct loader *loader, struct loader_slot *slot)
{
    move_to(&loader->waiting, slot);
    if (slot->is_child)
        admit_waiting(loader);
    else
        grant(loader, slot);
}

void loader_return_process(struct loader *loader, struct loader_slot *slot)
{
    loader->granted_children -= slot->is_granted && slot->is_child;
    slot->is_granted = false;
    move_to(&loader->cold, slot);
    loader_note_idle(loader);
}

void loader_mark_used(struct loader *loader, struct loader_slot *slot)
{
    if (slot->is_granted)
        move_to(&loader->granted, slot);
}

void loader_note_idle(struct loader *loader)
{
    if (!list_empty(&loader->waiting))
        timer_start(loader->admission_timer, 0);
}

bool loader_add(struct loader *loader, struct loader_slot *slot, struct error *error)
{
    if (loader->worker_count >= MAX_WORKERS)
        return error_as(error, ERROR_BUSY, "too many workers are loaded");
    loader->worker_count++;
    list_append(&loader->cold, &slot->link);
    return true;
}

void loader_remove(struct loader *loader, struct loader_slot *slot)
{
    loader->worker_count--;
    loader->code_bytes -= slot->code_bytes;
    list_remove(&slot->link);
}

bool loader_reserve_code(struct loader *loader, struct loader_slot *slot, size_t size)
{
    if (loader->code_bytes + size > MAX_CODE_BYTES)
        return false;
    loader->code_bytes += size;
    slot->code_bytes = size;
    return true;
}

const struct loader_context *loader_context(const struct loader *loader)
{
    return &loader->context;
}

struct loader *loader_open(uv_loop_t *loop, struct pool *pool, const struct loader_options *options,
                           struct error *error)
{
    struct loader *loader = malloc(sizeof *loader);
    struct timer *timer = loader ? timer_new(loop, admit_waiting, loader) : NULL;
    if (!timer) {
        free(loader);
        error_no_memory(error);
        return NULL;
    }
    *loader = (struct loader){{loop, pool, *options}, .admission_timer = timer};
    list_init(&loader->granted);
    list_init(&loader->waiting);
    list_init(&loader->cold);
    return loader;
}

void loader_close(struct loader *loader)
{
    if (!loader)
        return;
    struct loader_slot *slot;
    while ((slot = first_slot(&loader->waiting)) || (slot = first_slot(&loader->granted)))
        slot->handler->evict(slot, "hutch is closing.");
    while ((slot = first_slot(&loader->cold)))
        slot->handler->destroy(slot);
    timer_free(loader->admission_timer);
    free(loader);
}
