#include "loader/plan.h"

#include "base/members.h"

#define DEFAULT_LIMITS ((struct limits){30000, 10000})
#define HIGHEST_LIMITS ((struct limits){300000, 1e7})

/* The objects are those of the worker's env, then its tails, then perhaps its outbound. */
void plan_read(struct worker_plan *plan, const struct received *load)
{
    struct message *start = &plan->start;
    *start = load->message;
    plan->refusal = load->refusal;
    for (size_t i = 0; i < start->object_count && !plan->refusal; i++)
        if (!start->objects[i]->is_service)
            plan->refusal = "only service stubs can be given to it";

    struct span outbound = {0}, limits = {0};
    int64_t tails = 0;
    MEMBERS_PICK(load->settings, MEMBER("outbound", &outbound), MEMBER("tails", &tails),
                 MEMBER("limits", &limits));
    if (scan_is(outbound, "inherit"))
        plan->outbound = plan->holder->outbound;
    else if (scan_is(outbound, "stub") && start->object_count)
        plan->outbound = start->objects[--start->object_count];
    if (tails > 0 && (size_t)tails <= start->object_count) {
        plan->tail_count = (size_t)tails;
        start->object_count -= plan->tail_count;
    }
    plan->limits = limits_read(limits, DEFAULT_LIMITS, HIGHEST_LIMITS);
}

/* One allocation holds the plan, then its objects, then its code. */
struct worker_plan *plan_copy(const struct worker_plan *plan)
{
    const struct message *start = &plan->start;
    size_t count = start->object_count + plan->tail_count;
    struct worker_plan *copy = malloc(sizeof *copy + count * sizeof(struct object *) +
                                      start->payload.size + start->bytes.size);
    if (!copy)
        return NULL;
    struct object **objects = (struct object **)(copy + 1);
    for (size_t i = 0; i < count; i++)
        objects[i] = object_retain(start->objects[i]);
    char *code = (char *)(objects + count);
    struct span payload = {code, start->payload.size},
                bytes = {code + payload.size, start->bytes.size};
    if (payload.size)
        memcpy(code, start->payload.data, payload.size);
    if (bytes.size)
        memcpy(code + payload.size, start->bytes.data, bytes.size);
    *copy = *plan;
    copy->name = copy->refusal = NULL;
    copy->start = (struct message){.payload = payload, bytes, objects, start->object_count};
    object_retain(copy->outbound);
    return copy;
}

void plan_free(struct worker_plan *copy)
{
    if (!copy)
        return;
    for (size_t i = 0; i < copy->start.object_count + copy->tail_count; i++)
        object_release(copy->start.objects[i]);
    object_release(copy->outbound);
    free(copy);
}
