/* The life of a worker: its code, its process, and the requests that wake it. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "loader/resident_internal.h"

#define MAX_CODE_BYTES (1024 * MIB) /* of all workers together */
#define MAX_UNREAD_BYTES (256 * MIB)

enum {
    MAX_RESIDENTS = 1 << 16,
    /* A child's modules may run for as long as one invocation, but within these bounds. */
    LEAST_START_MS = 1000,
    MOST_START_MS = 5000,
    MAX_REPLACEMENTS = 16, /* more than the pool keeps warm */
};

bool resident_is_quiet(const struct resident *resident)
{
    return resident->phase == RESIDENT_SERVING && list_empty(&resident->peer.invocations);
}

static void move_to(struct resident *resident, struct list *list)
{
    list_remove(&resident->link);
    list_append(list, &resident->link);
}

static size_t backlog(void *owner)
{
    const struct resident *resident = owner;
    return resident->phase == RESIDENT_WAITING || resident->unread.size
               ? resident->unread.size
               : lease_backlog(resident->lease);
}

void resident_send(void *owner, const struct frame *frame)
{
    struct resident *resident = owner;
    if (resident->phase == RESIDENT_COLD || resident->phase == RESIDENT_STOPPING || resident->doom)
        return;
    resident->frames_sent++;
    if (resident->phase == RESIDENT_WAITING || resident->unread.size) {
        struct frame_header header = frame_header_of(frame);
        buf_append_bytes(&resident->unread, &header, sizeof header);
        buf_append(&resident->unread, frame->value.json);
        buf_append(&resident->unread, frame->value.bytes);
    }
    if (resident->phase != RESIDENT_WAITING)
        lease_send(resident->lease, frame, 1);
    if (resident->unread.failed || backlog(resident) > MAX_UNREAD_BYTES) {
        resident->doom = "The worker left too much unread.";
        resident_watch_soon(resident);
    }
}

static void on_ready(void *owner)
{
    struct resident *resident = owner;
    bool is_child = resident->peer.rank == PEER_CHILD;
    struct worker_setup setup = {.memory_bytes = peer_memory(&resident->peer)};
    struct error error;
    if (!random_fill(setup.seed, sizeof setup.seed, &error)) {
        resident->doom = "The worker could not be given a seed.";
        resident_watch_soon(resident);
        return;
    }
    struct frame frames[4] = {{FRAME_SETUP, .value.bytes = {(const char *)&setup, sizeof setup}}};
    size_t count = 1;
    struct span rest = buf_span(&resident->unread);
    for (struct frame_header header; !resident->doom && frame_peek(rest, &header);) {
        if (count == COUNT_OF(frames)) {
            lease_send(resident->lease, frames, count);
            count = 0;
        }
        frames[count++] = frame_parse(rest, &header);
        rest = span_after(rest, frame_size(&header));
    }
    lease_send(resident->lease, frames, count);
    resident->phase = RESIDENT_STARTING;
    resident->cpu_seen_ms = 0;
    resident->allowance_ms =
        fmax(LEAST_START_MS, fmin(resident->plan.limits.cpu_ms, is_child ? MOST_START_MS : 1e9));
    resident_arm(resident);
}

static void give_up_process(struct resident *resident)
{
    resident->peer.loader->running_children -= resident->peer.rank == PEER_CHILD;
    lease_release(take_pointer(&resident->lease));
}

static void on_lost(void *owner, enum lease_loss loss, const char *why)
{
    struct resident *resident = owner;
    struct error error;
    if (loss == LOSS_UNUSED && resident->unread.size &&
        resident->replacements++ < MAX_REPLACEMENTS) {
        give_up_process(resident);
        resident->phase = RESIDENT_WAITING;
        resident_lease(resident);
        return;
    }
    error_set(&error, "The worker %s: %s.", loss == LOSS_NO_WORKER ? "could not start" : "crashed",
              why);
    resident_stop(resident, OUTCOME_CRASH, error.message);
}

void resident_lease(struct resident *resident)
{
    static const struct lease_handler handler = {on_ready, resident_admit, resident_on_frame,
                                                 on_lost};
    struct loader *loader = resident->peer.loader;
    struct error error;
    move_to(resident, &loader->running);
    resident->lease = pool_lease(loader->pool, FLAVOR_WORKERS, &handler, resident, &error);
    if (!resident->lease) {
        resident->doom = "hutch is busy: there is no process for the worker. Try again shortly.";
        resident_watch_soon(resident);
        return;
    }
    loader->running_children += resident->peer.rank == PEER_CHILD;
    if (lease_is_ready(resident->lease))
        on_ready(resident);
}

/* From here until it has a process, frames for it are kept, to go in one write. */
static void wake(struct resident *resident)
{
    struct error error;
    resident->phase = RESIDENT_WAITING;
    resident->frames_sent = 1; /* the setup */
    resident->replacements = 0;
    if (!peer_send(&resident->peer, (struct frame){FRAME_START}, 0, &resident->plan.start, &error))
        resident->doom = "There is no memory for the worker.";
}

static void seek_process(struct resident *resident)
{
    if (resident->peer.rank == PEER_CHILD) {
        move_to(resident, &resident->peer.loader->waiting);
        loader_admit(resident->peer.loader);
    } else {
        resident_lease(resident);
    }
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
        wake(resident);
    else if (resident->lease)
        move_to(resident, &resident->peer.loader->running);
    peer_invoke(&resident->peer, request, message);
    if (was_cold)
        seek_process(resident);
}

static void tell_holder(struct resident *resident)
{
    struct peer *holder = take_pointer(&resident->plan.holder);
    struct frame frame = {.kind = FRAME_UNLOAD, .target = resident->plan.number};
    if (holder)
        holder->handler->send(holder->owner, &frame);
}

void resident_stop(struct resident *resident, enum outcome outcome, const char *why)
{
    struct loader *loader = resident->peer.loader;
    bool had_started = resident->phase == RESIDENT_SERVING;
    resident->phase = RESIDENT_STOPPING;
    if (resident->lease && outcome != OUTCOME_EVICTED)
        lease_kill(resident->lease);
    if (resident->lease)
        give_up_process(resident);
    move_to(resident, &loader->resting);
    timer_stop(resident->tick);
    buf_free(&resident->unread);
    resident->doom = NULL;

    /* A failure to start is remembered, until the worker would have been evicted anyway. */
    if (outcome == OUTCOME_START_FAILED)
        resident->failure = strdup(why);
    else
        tell_holder(resident);
    resident_report_stop(resident, outcome, why);
    peer_reset(&resident->peer, why);
    resident->phase = RESIDENT_COLD;
    if (resident->plan.host && !had_started)
        resident->plan.host->on_started(resident->plan.owner, why);
    resident_watch_soon(resident);
    loader_review(loader);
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
    static const struct peer_handler handler = {resident_send, backlog, resident_on_opened,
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
        wake(resident);
        seek_process(resident);
    }
    resident_arm(resident);
    return &resident->object;
}
