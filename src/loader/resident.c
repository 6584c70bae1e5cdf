/* A worker as an object: the code that it keeps, and the requests that wake it. */
#include <stdio.h>

#include "base/clock.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "loader/resident_internal.h"

#define MAX_CODE_BYTES (1024 * MIB) /* of all workers together */

enum {
    MAX_RESIDENTS = 1 << 16
};

bool resident_is_quiet(const struct resident *resident)
{
    return resident->phase == RESIDENT_SERVING && list_empty(&resident->peer.invocations);
}

static void on_request(struct object *object, struct request *request,
                       const struct message *message)
{
    struct resident *resident = CONTAINER_OF(object, struct resident, object);
    if (resident->failure || resident->phase == RESIDENT_STOPPING) {
        request_fail(request, "%s", resident->failure ? resident->failure : "The worker stopped.");
        return;
    }
    if (resident->phase != RESIDENT_WAITING)
        resident->called_at = clock_steady_ms();
    bool was_cold = resident->phase == RESIDENT_COLD;
    struct error error;
    if (was_cold && !invocation_check(&resident->peer, request, &error)) {
        request_fail(request, "%s", error.message);
        return;
    }
    if (was_cold)
        resident_wake(resident);
    else if (resident->lease)
        resident_move_to(resident, &resident->peer.loader->running);
    peer_invoke(&resident->peer, request, message);
    if (was_cold)
        resident_seek_process(resident);
}

void resident_free(struct resident *resident)
{
    const struct resident_plan *plan = &resident->plan;
    struct loader *loader = resident->peer.loader;
    list_remove(&resident->link);
    loader->resident_count--;
    loader->code_bytes -= resident->code.size;
    for (size_t i = 0; i < plan->start.object_count + plan->tail_count; i++)
        object_release(resident->objects[i]);
    object_release(plan->outbound);
    timer_free(resident->tick);
    timer_free(resident->watchdog);
    buf_free(&resident->code);
    free(resident->objects);
    free(resident->failure);
    free(resident);
}

static void on_released(struct object *object)
{
    resident_watch_soon(CONTAINER_OF(object, struct resident, object));
}

void resident_disown(struct object *worker)
{
    struct resident *resident = CONTAINER_OF(worker, struct resident, object);
    resident->plan.holder = NULL;
    resident->plan.host = NULL;
}

static void send_tick(void *owner)
{
    resident_send(owner, &(struct frame){.kind = FRAME_TICK});
}

static bool keep_code(struct resident *resident, const struct resident_plan *plan)
{
    const struct message *start = &plan->start;
    size_t count = start->object_count + plan->tail_count;
    buf_append(&resident->code, start->payload);
    buf_append(&resident->code, start->bytes);
    resident->peer.loader->code_bytes += resident->code.size;
    resident->objects = calloc(count + 1, sizeof(struct object *));
    if (!resident->objects || resident->code.failed)
        return false;
    for (size_t i = 0; i < count; i++)
        resident->objects[i] = object_retain(start->objects[i]);
    resident->plan.start = (struct message){
        .payload = {resident->code.data, start->payload.size},
        .bytes = span_after(buf_span(&resident->code), start->payload.size),
        .objects = resident->objects,
        .object_count = start->object_count,
    };
    resident->plan.tail_count = plan->tail_count;
    resident->peer.outbound = resident->plan.outbound = object_retain(plan->outbound);
    return true;
}

static bool prepare(struct resident *resident, const struct resident_plan *plan)
{
    struct loader *loader = resident->peer.loader;
    resident->tick = timer_new(loader->loop, send_tick, resident);
    resident->watchdog = timer_new(loader->loop, resident_watch, resident);
    if (!resident->tick || !resident->watchdog)
        return false;
    const char *refusal = plan->refusal;
    if (loader->code_bytes + plan->start.payload.size + plan->start.bytes.size > MAX_CODE_BYTES)
        refusal = "the workers that are loaded have too much code in all";
    if (!refusal)
        return keep_code(resident, plan);
    AUTO_BUF struct buf failure = {0};
    buf_printf(&failure, "The worker cannot be loaded: %s", refusal);
    resident->failure = buf_take(&failure);
    return resident->failure != NULL;
}

struct object *resident_new(struct loader *loader, const struct resident_plan *plan,
                            struct error *error)
{
    static const struct object_type type = {on_request, on_released};
    static const struct peer_handler handler = {resident_send, resident_backlog, resident_on_opened,
                                                resident_on_closed};
    struct resident *resident =
        loader->resident_count < MAX_RESIDENTS ? malloc(sizeof *resident) : NULL;
    if (!resident) {
        error_as(error, ERROR_BUSY, "too many workers are loaded");
        return NULL;
    }
    *resident = (struct resident){
        .object = {&type, 1, .is_service = true},
        .peer = {loader, &handler, resident, plan->host ? PEER_PARENT : PEER_CHILD, plan->limits,
                 .self = &resident->object},
        .plan = {.limits = plan->limits,
                 .holder = plan->holder,
                 .number = plan->number,
                 .host = plan->host,
                 .owner = plan->owner},
        .called_at = clock_steady_ms(),
    };
    if (plan->name)
        snprintf(resident->name, sizeof resident->name, "%.*s",
                 SPAN_ARGS(utf8_prefix(span_of(plan->name), sizeof resident->name - 1)));
    else
        snprintf(resident->name, sizeof resident->name, "worker %u", plan->number);
    peer_init(&resident->peer);
    list_append(&loader->resting, &resident->link);
    loader->resident_count++;
    if (!prepare(resident, plan)) {
        resident_free(resident);
        error_no_memory(error);
        return NULL;
    }
    /* A child may never be called, so it waits for its first request. */
    if (plan->host && !resident->failure) {
        resident_wake(resident);
        resident_seek_process(resident);
    }
    resident_arm(resident);
    return &resident->object;
}
