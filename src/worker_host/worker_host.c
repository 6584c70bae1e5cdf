#include "worker_host/worker_host.h"

#include <limits.h>
#include <math.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/timer.h"

enum {
    /* Enough for every warm worker to turn out dead. */
    MAX_REPLACEMENTS = 32,
    /* Near its CPU limit, a worker that mostly sleeps is checked no more often than this. */
    MIN_CPU_CHECK_MS = 2,
    /* What a worker with no owner may use, to finish its turn and go to sleep. */
    REST_CPU_MS = 200,
};

/* What holds for one worker_host_acquire, and is cleared by the release. */
struct process_state {
    struct lease *lease;
    enum flavor flavor;
    char *reuse_key; /* NULL for none */
    unsigned replacements;
    struct buf unread; /* every frame sent, until the worker has begun to run the code */
    uint32_t frames_sent;
    double cpu_charged_ms;
    bool has_worker, has_run_code, is_idle, is_draining, is_paused;
};

struct worker_host {
    struct pool *pool;
    struct timer *tick_timer, *cpu_timer;
    double cpu_check_due;

    const struct worker_host_handler *handler;
    void *owner;
    size_t max_backlog;
    struct cpu_account *account, rest_account;

    struct process_state current;
    struct worker_usage usage;
};

static void fail(struct worker_host *host, enum worker_failure failure, const char *why)
{
    struct error error;
    error_set(&error, "%s", why);
    worker_host_release(host, RELEASE_BUSY);
    if (host->handler->on_failed)
        host->handler->on_failed(host->owner, failure, &error);
}

/* CPU time */

/* Returns whether the account is still within its limit. */
static bool update_account(struct worker_host *host)
{
    struct process_state *current = &host->current;
    if (!current->has_worker)
        return true;
    double used = fmax(0, lease_cpu_ms(current->lease) - current->cpu_charged_ms);
    current->cpu_charged_ms += used;
    host->account->used_ms += used;
    return host->account->used_ms <= host->account->limit_ms;
}

/* One thread cannot use CPU time faster than wall time passes, so no earlier check is needed. */
static void schedule_cpu_check(struct worker_host *host)
{
    if (!host->current.has_worker)
        return;
    double delay = fmax(MIN_CPU_CHECK_MS, host->account->limit_ms - host->account->used_ms);
    double due = clock_steady_ms() + delay;
    if (timer_running(host->cpu_timer) && host->cpu_check_due <= due)
        return;
    host->cpu_check_due = due;
    timer_start(host->cpu_timer, delay);
}

static void fail_for_cpu(struct worker_host *host)
{
    fail(host, WORKER_OUT_OF_CPU, "the worker exceeded its CPU time limit");
}

static void on_cpu_timer(void *owner)
{
    struct worker_host *host = owner;
    if (update_account(host)) {
        schedule_cpu_check(host);
        return;
    }
    /* The loop runs its timers before it reads, so the last log lines may still be unread. */
    worker_host_kill_and_drain(host);
    if (host->current.is_draining)
        fail_for_cpu(host);
}

bool worker_host_charge(struct worker_host *host)
{
    if (update_account(host))
        return true;
    fail_for_cpu(host);
    return false;
}

void worker_host_set_account(struct worker_host *host, struct cpu_account *account)
{
    host->account = account;
    schedule_cpu_check(host);
}

/* Frames to the worker */

size_t worker_host_backlog(const struct worker_host *host)
{
    const struct process_state *current = &host->current;
    return current->has_run_code ? lease_backlog(current->lease) : current->unread.size;
}

static void send_directly(struct lease *lease, const struct frame *frame)
{
    struct frame_header header = frame_header_of(frame);
    struct span parts[] = {
        {(const char *)&header, sizeof header}, frame->value.json, frame->value.bytes};
    lease_send(lease, parts, COUNT_OF(parts), 1);
}

/* Until the worker runs code, each frame is kept for a worker that may have to replace it. */
static bool keep_and_send(struct process_state *current, const struct frame *frames, size_t count)
{
    struct buf *unread = &current->unread;
    size_t start = unread->size;
    for (size_t i = 0; i < count; i++) {
        struct frame_header header = frame_header_of(&frames[i]);
        buf_reserve(unread, frame_size(&header));
        buf_append_bytes(unread, &header, sizeof header);
        buf_append(unread, frames[i].value.json);
        buf_append(unread, frames[i].value.bytes);
    }
    struct span added = span_after(buf_span(unread), start);
    if (current->has_worker && !unread->failed)
        lease_send(current->lease, &added, 1, count);
    return !unread->failed;
}

bool worker_host_send(struct worker_host *host, const struct frame *frames, size_t count)
{
    struct process_state *current = &host->current;
    if (worker_host_backlog(host) > host->max_backlog ||
        (!current->has_run_code && !keep_and_send(current, frames, count)))
        return false;
    for (size_t i = 0; i < count && current->has_run_code; i++)
        send_directly(current->lease, &frames[i]);
    current->frames_sent += (uint32_t)count;
    current->is_idle = false;
    return true;
}

static void on_tick_timer(void *owner)
{
    struct worker_host *host = owner;
    if (host->handler->on_tick)
        host->handler->on_tick(host->owner);
    if (host->current.has_worker && !worker_host_send(host, &(struct frame){FRAME_TICK}, 1))
        fail(host, WORKER_OUT_OF_MEMORY, "the worker left too much unread");
}

/* Frames from the worker */

static bool admit(void *owner, const struct frame_header *header)
{
    const struct worker_host *host = owner;
    if (header->kind >= FRAME_KIND_COUNT)
        return false;
    const struct frame_permission *row = &host->handler->permissions[header->kind];
    size_t size = frame_size(header) - sizeof *header;
    unsigned state = host->handler->state ? host->handler->state(host->owner) : UINT_MAX;
    return (row->states & state) &&
           (row->fits ? row->fits(host->owner, header) : size <= row->max_size);
}

static bool on_idle(struct worker_host *host, const struct frame *frame)
{
    if (frame->id != host->current.frames_sent)
        return false;
    host->current.is_idle = true;
    if (frame->target == FRAME_NEVER)
        timer_stop(host->tick_timer);
    else
        timer_start(host->tick_timer, frame->target);
    return true;
}

/* Code that has begun to run must never start again on another worker. */
static bool may_change_flavor(const struct process_state *current, uint32_t wanted)
{
    return !current->has_run_code && current->flavor == FLAVOR_PLAIN && wanted == FLAVOR_TYPESCRIPT;
}

static void replace_worker(struct worker_host *host, enum flavor flavor);

/* Does the host's own part for a frame. Returns whether the owner is to see it too. */
static bool take_frame(struct worker_host *host, const struct frame *frame)
{
    switch (frame->kind) {
    case FRAME_USAGE:
        host->usage = (struct worker_usage){(uint64_t)frame->target * KIB, frame->id};
        return true;
    case FRAME_OUT_OF_MEMORY:
        fail(host, WORKER_OUT_OF_MEMORY, "the worker exceeded its memory limit");
        return false;
    case FRAME_NEEDS_FLAVOR:
        if (may_change_flavor(&host->current, frame->target))
            replace_worker(host, frame->target);
        else
            fail(host, WORKER_CRASHED, "the worker asked for another worker out of turn");
        return false;
    default:
        host->current.has_run_code = true;
        buf_free(&host->current.unread);
        return frame->kind != FRAME_IDLE || on_idle(host, frame);
    }
}

static void on_frame(void *owner, const struct frame *frame)
{
    struct worker_host *host = owner;
    if (host->current.is_draining && frame->kind != FRAME_LOG && frame->kind != FRAME_USAGE)
        return;
    const struct frame_permission *row = &host->handler->permissions[frame->kind];
    if (take_frame(host, frame) && row->handle)
        row->handle(host->owner, frame);
}

/* The lease */

static void on_ready(void *owner)
{
    struct worker_host *host = owner;
    struct process_state *current = &host->current;
    current->has_worker = true;
    current->cpu_charged_ms = 0;
    struct span unread = buf_span(&current->unread);
    if (unread.size)
        lease_send(current->lease, &unread, 1, current->frames_sent);
    schedule_cpu_check(host);
}

static void on_lost(void *owner, enum lease_loss loss, const char *why);

static bool take_lease(struct worker_host *host, struct error *error)
{
    static const struct lease_handler handler = {on_ready, admit, on_frame, on_lost};
    struct process_state *current = &host->current;
    const char *reuse_key = current->reuse_key ? current->reuse_key : "";
    current->lease = pool_lease(host->pool, current->flavor, reuse_key, &handler, host, error);
    if (!current->lease) {
        worker_host_release(host, RELEASE_IDLE);
        return false;
    }
    if (lease_is_ready(current->lease))
        on_ready(host);
    return true;
}

static void replace_worker(struct worker_host *host, enum flavor flavor)
{
    struct error error;
    lease_release(host->current.lease, RELEASE_IDLE);
    host->current.has_worker = false;
    host->current.flavor = flavor;
    if (!take_lease(host, &error))
        host->handler->on_failed(host->owner, WORKER_UNAVAILABLE, &error);
}

static void on_lost(void *owner, enum lease_loss loss, const char *why)
{
    struct worker_host *host = owner;
    struct process_state *current = &host->current;
    if (loss != LOSS_UNUSED || current->has_run_code || current->is_draining)
        fail(host, loss == LOSS_NO_WORKER ? WORKER_UNAVAILABLE : WORKER_CRASHED, why);
    else if (++current->replacements > MAX_REPLACEMENTS)
        fail(host, WORKER_UNAVAILABLE, "one worker after another died before the code could start");
    else
        replace_worker(host, current->flavor);
}

bool worker_host_acquire(struct worker_host *host, enum flavor flavor, const char *reuse_key,
                         struct error *error)
{
    if (reuse_key[0] && !(host->current.reuse_key = strdup(reuse_key)))
        return error_no_memory(error);
    host->current.flavor = flavor;
    return take_lease(host, error);
}

void worker_host_release(struct worker_host *host, enum worker_release how)
{
    struct process_state *current = &host->current;
    update_account(host);
    worker_host_pause(host, false);
    lease_release(current->lease, how);
    timer_stop(host->tick_timer);
    timer_stop(host->cpu_timer);
    buf_free(&current->unread);
    free(current->reuse_key);
    *current = (struct process_state){0};
}

void worker_host_kill_and_drain(struct worker_host *host)
{
    if (!host->current.has_worker)
        return;
    host->current.is_draining = true;
    lease_kill_and_drain(host->current.lease);
}

/* The host */

struct worker_host *worker_host_new(uv_loop_t *loop, struct pool *pool)
{
    struct worker_host *host = malloc(sizeof *host);
    if (!host)
        return NULL;
    *host = (struct worker_host){
        .pool = pool,
        .tick_timer = timer_new(loop, on_tick_timer, host),
        .cpu_timer = timer_new(loop, on_cpu_timer, host),
    };
    if (host->tick_timer && host->cpu_timer)
        return host;
    worker_host_free(host);
    return NULL;
}

void worker_host_free(struct worker_host *host)
{
    if (!host)
        return;
    if (host->tick_timer && host->cpu_timer)
        worker_host_release(host, RELEASE_BUSY);
    timer_free(host->tick_timer);
    timer_free(host->cpu_timer);
    free(host);
}

void worker_host_attach(struct worker_host *host, const struct worker_host_handler *handler,
                        void *owner, size_t max_backlog)
{
    host->handler = handler;
    host->owner = owner;
    host->max_backlog = max_backlog;
}

void worker_host_pause(struct worker_host *host, bool paused)
{
    struct process_state *current = &host->current;
    if (current->has_worker && current->is_paused != paused)
        lease_pause(current->lease, current->is_paused = paused);
}

struct buf worker_host_take_input(struct worker_host *host)
{
    return lease_take_input(host->current.lease);
}

/* A resting worker has no owner, and so no state and nobody to tell of its failure. */
void worker_host_rest(struct worker_host *host)
{
    static const struct frame_permission permissions[FRAME_KIND_COUNT] = {
        [FRAME_IDLE] = {UINT_MAX}, [FRAME_USAGE] = {UINT_MAX}};
    static const struct worker_host_handler handler = {permissions};
    update_account(host);
    timer_stop(host->tick_timer);
    worker_host_pause(host, false);
    worker_host_attach(host, &handler, NULL, 0);
    host->rest_account = (struct cpu_account){.limit_ms = REST_CPU_MS};
    worker_host_set_account(host, &host->rest_account);
}

bool worker_host_has_worker(const struct worker_host *host)
{
    return host->current.has_worker;
}

bool worker_host_is_idle(const struct worker_host *host)
{
    return host->current.is_idle;
}

bool worker_host_has_timer(const struct worker_host *host)
{
    return timer_running(host->tick_timer);
}

struct worker_usage worker_host_usage(const struct worker_host *host)
{
    return host->usage;
}
