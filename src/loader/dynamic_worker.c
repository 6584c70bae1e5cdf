#include "loader/dynamic_worker.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "loader/telemetry.h"
#include "loader/weight.h"

#define MAX_UNREAD_BYTES (256 * MIB)
#define MAX_LOGGED_BYTES (4 * MIB) /* from one invocation to the next */
/* A message is refused at 32 MiB. Up to this size, its sender gets an error and is not killed. */
#define MAX_FRAME_BYTES (72 * MIB)

enum {
    /* A child's modules may use as much CPU time as one invocation, but within these bounds. */
    MIN_START_CPU_MS = 1000,
    MAX_START_CPU_MS = 5000,
    CPU_BETWEEN_INVOCATIONS_MS = 1000,
    CHECK_INTERVAL_MS = 1000,
    /* An eviction makes room for another child's first request, which is served first. */
    TELL_HOLDER_AFTER_MS = 2,
    MAX_WAIT_FOR_PROCESS_MS = 10000,
    MAX_KEPT_BY_STUBS_MS = 10 * 60 * 1000,
};

enum dynamic_worker_phase {
    PHASE_COLD = 0,
    PHASE_STARTING = 1, /* it waits for a process, or its modules are running */
    PHASE_SERVING = 2,
    PHASE_STOPPING = 4,
};

/* The states in the permission table: a phase, and the same shifted for a parent. */
enum {
    PARENT_SHIFT = 3,
    LIVE = PHASE_STARTING | PHASE_SERVING,
    LIVE_PARENT = LIVE << PARENT_SHIFT,
};

enum stop_kind {
    STOP_EVICTED,
    STOP_CPU,
    STOP_MEMORY,
    STOP_CRASH,
    STOP_START_FAILED, /* for good: it is never started again */
};

struct dynamic_worker {
    struct object object;
    struct loader_slot slot;
    struct peer peer;
    struct worker_plan *plan;
    struct worker_host *host;
    char name[64];
    char *failure; /* why it cannot start */

    enum dynamic_worker_phase phase;
    const char *stop_reason; /* if set, the next check stops the worker */
    bool must_tell_holder;   /* of an eviction */
    size_t logged_bytes;
    struct timer *check_timer;
    double used_at;

    struct invocation *running;   /* the one that pays for CPU time, or NULL */
    struct cpu_account allowance; /* pays for the start, and between invocations */
};

static bool is_child(const struct dynamic_worker *worker)
{
    return worker->peer.rank == PEER_CHILD;
}

static bool has_invocations(const struct dynamic_worker *worker)
{
    return !list_empty(&worker->peer.invocations.open);
}

/* For callers that are inside the peer, where the worker cannot be stopped at once. */
static void stop_soon(struct dynamic_worker *worker, const char *why)
{
    worker->stop_reason = why;
    timer_start(worker->check_timer, 0);
}

static void send_frame(void *owner, const struct frame *frame)
{
    struct dynamic_worker *worker = owner;
    if ((worker->phase & LIVE) && !worker->stop_reason && !worker_host_send(worker->host, frame, 1))
        stop_soon(worker, "The worker left too much unread.");
}

static size_t backlog(void *owner)
{
    return worker_host_backlog(((struct dynamic_worker *)owner)->host);
}

/* Who pays for CPU time */

static struct cpu_account *account_of(struct dynamic_worker *worker)
{
    bool is_invoked = worker->phase == PHASE_SERVING && worker->running;
    return is_invoked ? &worker->running->payer->cpu : &worker->allowance;
}

static void set_running(struct dynamic_worker *worker, struct invocation *invocation)
{
    worker->running = invocation;
    worker_host_set_account(worker->host, account_of(worker));
}

static void on_opened(void *owner, struct invocation *invocation)
{
    struct dynamic_worker *worker = owner;
    worker->logged_bytes = 0;
    if (worker->phase == PHASE_SERVING)
        worker->allowance = (struct cpu_account){CPU_BETWEEN_INVOCATIONS_MS};
    if (!worker->running || worker->running->left)
        set_running(worker, invocation);
}

static void on_closed(void *owner, struct invocation *invocation)
{
    struct dynamic_worker *worker = owner;
    if (worker->running == invocation)
        set_running(worker, invocations_oldest_active(&worker->peer.invocations));
    if (has_invocations(worker))
        return;
    worker->used_at = clock_steady_ms();
    loader_note_idle(worker->peer.loader);
    if (!worker->object.references)
        timer_start(worker->check_timer, 0);
}

/* Stopping */

static void tell_holder(struct dynamic_worker *worker)
{
    worker->must_tell_holder = false;
    struct peer *holder = take_pointer(&worker->plan->holder);
    struct frame frame = {FRAME_UNLOAD, .target = worker->plan->number};
    if (holder)
        holder->handler->send(holder->owner, &frame);
}

/* Ends the process, and fails its requests with `why`. Not from inside a call to the peer. */
static void stop_worker(struct dynamic_worker *worker, enum stop_kind kind, const char *why)
{
    static const char *const outcomes[] = {"canceled", "exceededCpu", "exceededMemory", "exception",
                                           "exception"};
    const struct worker_plan *plan = worker->plan;
    bool had_started = worker->phase == PHASE_SERVING;
    worker->phase = PHASE_STOPPING;
    worker->stop_reason = NULL;
    worker_host_release(worker->host, kind == STOP_EVICTED ? RELEASE_EVICTED : RELEASE_BUSY);
    loader_return_process(worker->peer.loader, &worker->slot);

    /* A failure to start is remembered, until the worker would have been evicted anyway. */
    if (kind == STOP_START_FAILED)
        worker->failure = strdup(why);
    else if (kind == STOP_EVICTED && plan->holder && plan->holder->rank == PEER_PARENT)
        worker->must_tell_holder = true;
    else
        tell_holder(worker);
    if (kind != STOP_EVICTED && kind != STOP_START_FAILED)
        log_notice("stopped %s. %s", worker->name, why);
    telemetry_stop(plan, &worker->peer.invocations, outcomes[kind], why);
    peer_reset(&worker->peer, why);
    worker->phase = PHASE_COLD;
    if (plan->handler && !had_started)
        plan->handler->on_started(plan->owner, why);
    timer_start(worker->check_timer, worker->must_tell_holder ? TELL_HOLDER_AFTER_MS : 0);
}

static void on_failed(void *owner, enum worker_failure failure, const struct error *why)
{
    struct dynamic_worker *worker = owner;
    const struct cpu_account *account = account_of(worker);
    struct error error;
    if (failure == WORKER_OUT_OF_MEMORY) {
        stop_worker(worker, STOP_MEMORY, "The worker exceeded its memory limit.");
        return;
    }
    if (failure != WORKER_OUT_OF_CPU)
        error_set(&error, "The worker %s: %s.",
                  failure == WORKER_CRASHED ? "crashed" : "could not start", why->message);
    else if (account != &worker->allowance)
        error_set(&error, "The worker exceeded its CPU time limit of %.0f ms.", account->limit_ms);
    else
        error_set(&error, "The worker exceeded its CPU time limit %s.",
                  worker->phase == PHASE_STARTING ? "while it started" : "between requests");
    stop_worker(worker, failure == WORKER_OUT_OF_CPU ? STOP_CPU : STOP_CRASH, error.message);
}

/* Frames from the worker */

static void stop_as_crashed(struct dynamic_worker *worker, struct error *error)
{
    error_wrap(error, "The worker crashed");
    stop_worker(worker, STOP_CRASH, error->message);
}

static void on_rpc(void *owner, const struct frame *frame)
{
    struct error error;
    if (!peer_receive(&((struct dynamic_worker *)owner)->peer, frame, &error))
        stop_as_crashed(owner, &error);
}

static void on_answer(void *owner, const struct frame *frame)
{
    if (worker_host_charge(((struct dynamic_worker *)owner)->host))
        on_rpc(owner, frame);
}

static void on_enter(void *owner, const struct frame *frame)
{
    struct dynamic_worker *worker = owner;
    struct invocation *invocation = invocation_find(&worker->peer, frame->id);
    if (invocation && worker_host_charge(worker->host))
        set_running(worker, invocation);
}

static void on_leave(void *owner, const struct frame *frame)
{
    struct dynamic_worker *worker = owner;
    const struct invocation *invocation = invocation_find(&worker->peer, frame->id);
    struct error error;
    size_t weight;
    if (!invocation || invocation->left || !worker_host_charge(worker->host))
        return;
    if (frame->value.json.size) {
        if (!weight_of(frame->value.json, SPAN_NONE, &weight, &error)) {
            stop_as_crashed(worker, &error);
            return;
        }
        telemetry_trace(worker->plan, frame->value.json, weight, invocation->depth);
    }
    on_rpc(worker, frame);
    if (worker->running && worker->running->left)
        set_running(worker, invocations_oldest_active(&worker->peer.invocations));
}

static void on_started(void *owner, const struct frame *frame)
{
    struct dynamic_worker *worker = owner;
    if (frame->flags & FRAME_IS_ERROR) {
        struct error error;
        error_set(&error, "Failed to start the worker: %.*s", SPAN_ARGS(frame->value.bytes));
        stop_worker(worker, STOP_START_FAILED, error.message);
    } else if (worker_host_charge(worker->host)) {
        worker->phase = PHASE_SERVING;
        set_running(worker, worker->running);
        loader_note_idle(worker->peer.loader);
        if (worker->plan->handler)
            worker->plan->handler->on_started(worker->plan->owner, NULL);
    }
}

static void on_module(void *owner, const struct frame *frame)
{
    const struct worker_plan *plan = ((struct dynamic_worker *)owner)->plan;
    AUTO_BUF struct buf content = {0};
    struct error error = {.message = "the worker has been replaced"};
    bool found = plan->handler && plan->handler->read_module(plan->owner, frame->value.bytes,
                                                             frame->target == 1, &content, &error);
    struct span reply = found ? buf_span(&content) : span_of(error.message);
    send_frame(owner,
               &(struct frame){FRAME_REPLY, found ? 0 : FRAME_IS_ERROR, .value.bytes = reply});
}

static void on_log(void *owner, const struct frame *frame)
{
    struct dynamic_worker *worker = owner;
    worker->logged_bytes += frame->value.bytes.size + sizeof worker->name;
    if (worker->logged_bytes <= MAX_LOGGED_BYTES)
        telemetry_log(worker->name, frame);
}

/* With no timer and no request of its own, the worker waits for something that cannot come. */
static void on_idle(void *owner, const struct frame *frame)
{
    struct dynamic_worker *worker = owner;
    if (frame->target != FRAME_NEVER || worker->peer.outgoing.requests.count)
        return;
    if (worker->phase == PHASE_STARTING)
        stop_worker(worker, STOP_START_FAILED,
                    "Failed to start the worker: a top-level await can never settle.");
    else
        invocations_expire_stalled(&worker->peer.invocations);
}

/* Everything that a dynamic worker may send. */
static const struct frame_permission permissions[FRAME_KIND_COUNT] = {
    [FRAME_REQUEST] = {PHASE_SERVING, MAX_FRAME_BYTES, on_rpc},
    [FRAME_INVOKE] = {PHASE_SERVING, MAX_FRAME_BYTES, on_rpc},
    [FRAME_ANSWER] = {PHASE_SERVING, MAX_FRAME_BYTES, on_answer},
    [FRAME_CANCEL] = {PHASE_SERVING, 0, on_rpc},
    [FRAME_ENTER] = {PHASE_SERVING, 0, on_enter},
    [FRAME_LEAVE] = {PHASE_SERVING, 4 * MIB, on_leave},
    [FRAME_STARTED] = {PHASE_STARTING, 64 * KIB, on_started},
    [FRAME_RELEASE] = {LIVE, 0, on_rpc},
    [FRAME_LOG] = {LIVE, 1 * MIB, on_log},
    [FRAME_IDLE] = {LIVE, 0, on_idle},
    [FRAME_USAGE] = {LIVE, 0},
    [FRAME_OUT_OF_MEMORY] = {LIVE, 0},
    [FRAME_LOAD] = {LIVE_PARENT, 400 * MIB, on_rpc},
    [FRAME_UNLOAD] = {LIVE_PARENT, 0, on_rpc},
    [FRAME_MODULE] = {LIVE_PARENT, 4 * KIB, on_module},
};

static unsigned state_of(void *owner)
{
    const struct dynamic_worker *worker = owner;
    return worker->phase | (is_child(worker) ? 0 : worker->phase << PARENT_SHIFT);
}

/* Starting */

/* Queues the setup and the code. They go to the process in one write with the first request. */
static void queue_start(struct dynamic_worker *worker)
{
    struct worker_setup setup = {.memory_bytes = peer_memory(&worker->peer)};
    struct error error;
    double cpu_ms = fmin(worker->plan->limits.cpu_ms, is_child(worker) ? MAX_START_CPU_MS : 1e9);
    worker->phase = PHASE_STARTING;
    worker->must_tell_holder = false;
    worker->allowance = (struct cpu_account){fmax(MIN_START_CPU_MS, cpu_ms)};
    set_running(worker, NULL);
    if (!random_fill(setup.seed, sizeof setup.seed, &error))
        stop_soon(worker, "The worker could not be given a seed.");
    send_frame(worker, &(struct frame){FRAME_SETUP, .value.bytes = {(char *)&setup, sizeof setup}});
    if (!peer_send(&worker->peer, (struct frame){FRAME_START}, 0, &worker->plan->start, &error))
        stop_soon(worker, "There is no memory for the worker.");
}

static void on_granted(struct loader_slot *slot)
{
    struct dynamic_worker *worker = CONTAINER_OF(slot, struct dynamic_worker, slot);
    struct error error;
    if (!worker_host_acquire(worker->host, FLAVOR_WORKERS, "", &error))
        stop_soon(worker, "hutch is busy: there is no process for the worker. Try again shortly.");
}

static bool waits_for_process(const struct dynamic_worker *worker)
{
    return worker->phase == PHASE_STARTING && !worker_host_has_worker(worker->host);
}

static void on_request(struct object *object, struct request *request,
                       const struct message *message)
{
    struct dynamic_worker *worker = CONTAINER_OF(object, struct dynamic_worker, object);
    if (worker->failure || worker->phase == PHASE_STOPPING) {
        request_fail(request, "%s", worker->failure ? worker->failure : "The worker stopped.");
        return;
    }
    if (!waits_for_process(worker))
        worker->used_at = clock_steady_ms();
    bool was_cold = worker->phase == PHASE_COLD;
    struct error error;
    if (was_cold && !invocation_check(&worker->peer, request, &error)) {
        request_fail(request, "%s", error.message);
        return;
    }
    if (was_cold)
        queue_start(worker);
    loader_mark_used(worker->peer.loader, &worker->slot);
    incoming_invoke(&worker->peer, 0, request, message);
    if (was_cold)
        loader_request_process(worker->peer.loader, &worker->slot);
}

/* Eviction, and the worker's life as an object */

static bool is_idle(struct loader_slot *slot)
{
    const struct dynamic_worker *worker = CONTAINER_OF(slot, struct dynamic_worker, slot);
    return worker->phase == PHASE_SERVING && !has_invocations(worker);
}

static void evict(struct loader_slot *slot, const char *why)
{
    stop_worker(CONTAINER_OF(slot, struct dynamic_worker, slot), STOP_EVICTED, why);
}

static void destroy(struct loader_slot *slot)
{
    struct dynamic_worker *worker = CONTAINER_OF(slot, struct dynamic_worker, slot);
    loader_remove(worker->peer.loader, slot);
    plan_free(worker->plan);
    worker_host_free(worker->host);
    timer_free(worker->check_timer);
    free(worker->failure);
    free(worker);
}

static bool is_unwanted(const struct dynamic_worker *worker, double unused_ms)
{
    bool is_held = worker->object.references;
    if (!has_invocations(worker))
        return !is_held || (worker->plan->holder &&
                            unused_ms > loader_context(worker->peer.loader)->options.idle_ms);
    /* Stubs keep their worker alive, but not for ever: the worker itself may be holding them. */
    return (is_child(worker) || !is_held) &&
           incoming_unused_ms(&worker->peer) > MAX_KEPT_BY_STUBS_MS;
}

static void check_worker(void *owner)
{
    struct dynamic_worker *worker = owner;
    double unused_ms = clock_steady_ms() - worker->used_at;
    if (worker->must_tell_holder)
        tell_holder(worker);
    if (worker->phase == PHASE_COLD && !worker->object.references) {
        destroy(&worker->slot);
        return;
    }
    timer_start(worker->check_timer, CHECK_INTERVAL_MS);
    if (!invocations_expire_lingering(&worker->peer.invocations))
        stop_worker(worker, STOP_CRASH, "The worker went on after its request had ended.");
    else if (is_child(worker) && waits_for_process(worker) && unused_ms > MAX_WAIT_FOR_PROCESS_MS)
        stop_worker(worker, STOP_CRASH,
                    "Too many workers are busy at once, so this one could not start.");
    else if (worker->stop_reason)
        stop_worker(worker, STOP_CRASH, worker->stop_reason);
    else if (is_unwanted(worker, unused_ms))
        stop_worker(worker, STOP_EVICTED, "The worker was evicted.");
}

static void on_unreferenced(struct object *object)
{
    timer_start(CONTAINER_OF(object, struct dynamic_worker, object)->check_timer, 0);
}

/* A worker that is refused keeps none of its code, and fails each request with the reason. */
static bool adopt_plan(struct dynamic_worker *worker, struct worker_plan plan)
{
    size_t size = plan.start.payload.size + plan.start.bytes.size;
    if (!plan.refusal && !loader_reserve_code(worker->peer.loader, &worker->slot, size))
        plan.refusal = "the workers that are loaded have too much code in all";
    if (plan.refusal) {
        AUTO_BUF struct buf failure = {0};
        buf_printf(&failure, "The worker cannot be loaded: %s", plan.refusal);
        if (!(worker->failure = buf_take(&failure)))
            return false;
        plan.start = (struct message){0};
        plan.tail_count = 0;
        plan.outbound = NULL;
    }
    if (plan.name)
        snprintf(worker->name, sizeof worker->name, "%.*s",
                 SPAN_ARGS(utf8_prefix(span_of(plan.name), sizeof worker->name - 1)));
    else
        snprintf(worker->name, sizeof worker->name, "worker %u", plan.number);
    worker->peer.outbound = plan.outbound;
    return (worker->plan = plan_copy(&plan));
}

struct object *dynamic_worker_new(struct loader *loader, const struct worker_plan *plan,
                                  struct error *error)
{
    static const struct object_type type = {on_request, on_unreferenced};
    static const struct loader_slot_handler as_slot = {on_granted, is_idle, evict, destroy};
    static const struct peer_handler as_peer = {send_frame, backlog, on_opened, on_closed};
    static const struct worker_host_handler as_owner = {permissions, state_of, on_failed};
    struct dynamic_worker *worker = malloc(sizeof *worker);
    if (!worker) {
        error_no_memory(error);
        return NULL;
    }
    *worker = (struct dynamic_worker){
        .object = {&type, 1, .is_service = true},
        .slot = {&as_slot, .is_child = !plan->handler},
        .peer = {loader, &as_peer, worker, plan->handler ? PEER_PARENT : PEER_CHILD, plan->limits,
                 .self = &worker->object},
        .used_at = clock_steady_ms(),
    };
    peer_init(&worker->peer);
    if (!loader_add(loader, &worker->slot, error)) {
        free(worker);
        return NULL;
    }
    worker->host = worker_host_new(loader_context(loader)->loop, loader_context(loader)->pool);
    worker->check_timer = timer_new(loader_context(loader)->loop, check_worker, worker);
    if (!worker->host || !worker->check_timer || !adopt_plan(worker, *plan)) {
        destroy(&worker->slot);
        error_no_memory(error);
        return NULL;
    }
    worker_host_attach(worker->host, &as_owner, worker, MAX_UNREAD_BYTES);
    timer_start(worker->check_timer, CHECK_INTERVAL_MS);
    /* A child may never be called, so it waits for its first request. */
    if (!is_child(worker) && !worker->failure) {
        queue_start(worker);
        loader_request_process(loader, &worker->slot);
    }
    return &worker->object;
}

void dynamic_worker_disown(struct object *object)
{
    struct worker_plan *plan = CONTAINER_OF(object, struct dynamic_worker, object)->plan;
    plan->holder = NULL;
    plan->handler = NULL;
}
