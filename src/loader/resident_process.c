/* A worker's process: getting one, what is sent to it, and its end. */
#include <math.h>

#include "base/random.h"
#include "base/timer.h"
#include "loader/resident_internal.h"

#define MAX_UNREAD_BYTES (256 * MIB)

enum {
    /* A child's modules may run for as long as one invocation, but within these bounds. */
    LEAST_START_MS = 1000,
    MOST_START_MS = 5000,
    /* A child is evicted for another's first request, which the news would hold up. */
    TELL_AFTER_MS = 2,
    MAX_REPLACEMENTS = 16, /* more than the pool keeps warm */
};

void resident_move_to(struct resident *resident, struct list *list)
{
    list_remove(&resident->link);
    list_append(list, &resident->link);
}

size_t resident_backlog(void *owner)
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
    if (resident->unread.failed || resident_backlog(resident) > MAX_UNREAD_BYTES) {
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

static void give_up_process(struct resident *resident, enum outcome outcome)
{
    struct lease *lease = take_pointer(&resident->lease);
    resident->peer.loader->running_children -= resident->peer.rank == PEER_CHILD;
    if (outcome == OUTCOME_EVICTED) {
        lease_release_later(lease);
    } else {
        lease_kill(lease);
        lease_release(lease);
    }
}

static void on_lost(void *owner, enum lease_loss loss, const char *why)
{
    struct resident *resident = owner;
    struct error error;
    if (loss == LOSS_UNUSED && resident->unread.size &&
        resident->replacements++ < MAX_REPLACEMENTS) {
        give_up_process(resident, OUTCOME_CRASH);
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
    resident_move_to(resident, &loader->running);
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

void resident_wake(struct resident *resident)
{
    struct error error;
    resident->phase = RESIDENT_WAITING;
    resident->frames_sent = 1; /* the setup */
    resident->replacements = 0;
    resident->is_untold = false;
    if (!peer_send(&resident->peer, (struct frame){FRAME_START}, 0, &resident->plan.start, &error))
        resident->doom = "There is no memory for the worker.";
}

void resident_seek_process(struct resident *resident)
{
    if (resident->peer.rank == PEER_CHILD) {
        resident_move_to(resident, &resident->peer.loader->waiting);
        loader_admit(resident->peer.loader);
    } else {
        resident_lease(resident);
    }
}

void resident_tell_holder(struct resident *resident)
{
    resident->is_untold = false;
    struct peer *holder = take_pointer(&resident->plan.holder);
    struct frame frame = {.kind = FRAME_UNLOAD, .target = resident->plan.number};
    if (holder)
        holder->handler->send(holder->owner, &frame);
}

void resident_stop(struct resident *resident, enum outcome outcome, const char *why)
{
    struct loader *loader = resident->peer.loader;
    const struct peer *holder = resident->plan.holder;
    bool had_started = resident->phase == RESIDENT_SERVING;
    resident->phase = RESIDENT_STOPPING;
    if (resident->lease)
        give_up_process(resident, outcome);
    resident_move_to(resident, &loader->resting);
    timer_stop(resident->tick);
    buf_free(&resident->unread);
    resident->doom = NULL;

    /* A failure to start is remembered, until the worker would have been evicted anyway. */
    if (outcome == OUTCOME_START_FAILED)
        resident->failure = strdup(why);
    else if (outcome == OUTCOME_EVICTED && holder && holder->rank == PEER_PARENT)
        resident->is_untold = true;
    else
        resident_tell_holder(resident);
    resident_report_stop(resident, outcome, why);
    peer_reset(&resident->peer, why);
    resident->phase = RESIDENT_COLD;
    if (resident->plan.host && !had_started)
        resident->plan.host->on_started(resident->plan.owner, why);
    resident_watch_within(resident, resident->is_untold ? TELL_AFTER_MS : 0);
    loader_review(loader);
}
