/* The loop's side of the store: a queue that gives one group of jobs at a time to a thread. */
#include "store/store.h"

#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/random.h"
#include "base/timer.h"
#include "base/work_thread.h"
#include "store/connection.h"

#define DAY_MS 86400000.0
#define MAX_GROUP 64
#define RETRY_PAUSE_MS 50
#define FLUSH_AFTER_MS 100
#define PROBE_EVERY_MS 1000
#define STALL_MS 2500
#define FASTEST_SWEEP_MS 1000
#define SLOWEST_SWEEP_MS 600000

struct store {
    uv_loop_t *loop;
    struct work_thread *thread;
    struct list queued;
    bool is_closing, is_watched;

    /* While `busy_since` is not 0, the thread has these. */
    double busy_since;
    struct work_item item;
    struct list group;
    struct connection connection;
    bool must_pause; /* before the next attempt, because the last one failed */

    struct timer *flush_timer, *upkeep_timer;
    bool is_flush_due;
    struct store_job upkeep; /* does nothing itself, but any job connects and sweeps first */
    bool is_upkeep_queued;

    bool is_down;
    struct error outage;
    uint64_t failure_count;
};

static struct store *store_of(struct work_item *item)
{
    return CONTAINER_OF(item, struct store, item);
}

/* On the thread */

static void attempt_group(struct work_item *item)
{
    struct store *store = store_of(item);
    if (store->must_pause)
        uv_sleep(RETRY_PAUSE_MS);
    connection_attempt(&store->connection, &store->group);
}

static void flush(struct work_item *item)
{
    struct error error;
    if (!connection_flush(&store_of(item)->connection, &error))
        log_notice("cannot flush the store: %s", error.message);
}

static void disconnect(struct work_item *item)
{
    connection_close(&store_of(item)->connection);
}

/* The queue */

static void finish_group(struct work_item *item);
static void finish_item(struct work_item *item);

static void close_thread(struct work_item *item)
{
    work_thread_close(store_of(item)->thread);
}

/* Takes the next job, and those behind it that can share its commit. */
static void take_group(struct store *store)
{
    for (int count = 0; count < MAX_GROUP && !list_empty(&store->queued); count++) {
        bool shares = store_job_of(store->queued.next)->access >= JOB_HOLDS;
        if (shares || count == 0)
            list_append(&store->group, list_shift(&store->queued));
        if (!shares)
            break;
    }
}

static void advance(struct store *store)
{
    if (store->busy_since > 0)
        return;
    if (store->is_flush_due) {
        store->is_flush_due = false;
        store->item = (struct work_item){flush, finish_item};
    } else if (!list_empty(&store->queued)) {
        take_group(store);
        store->item = (struct work_item){attempt_group, finish_group};
    } else if (store->is_closing) {
        store->item = (struct work_item){disconnect, close_thread};
    } else {
        return;
    }
    store->busy_since = clock_steady_ms();
    work_thread_add(store->thread, &store->item);
}

static void schedule_upkeep(struct store *store)
{
    const struct connection *connection = &store->connection;
    if (connection->needs_flush && !timer_running(store->flush_timer))
        timer_start(store->flush_timer, FLUSH_AFTER_MS);
    double delay_ms =
        store->is_down ? connection->sweep_every_ms : connection->next_sweep_ms - clock_steady_ms();
    timer_start(store->upkeep_timer, store->is_watched ? fmin(delay_ms, PROBE_EVERY_MS) : delay_ms);
}

static void finish_item(struct work_item *item)
{
    struct store *store = store_of(item);
    schedule_upkeep(store);
    store->busy_since = 0;
    advance(store);
}

static bool may_retry(const struct store *store, const struct store_job *job)
{
    return !store->is_closing && connection_may_retry(&store->connection, job);
}

/* In an outage, queued jobs that may not be retried fail at once: a try could take seconds. */
static void fail_overdue_jobs(struct store *store)
{
    LIST_EACH(link, &store->queued) {
        struct store_job *job = store_job_of(link);
        if (may_retry(store, job))
            continue;
        job->failed = true;
        job->error = store->outage;
        list_remove(link);
        list_append(&store->group, link);
    }
}

static void finish_group(struct work_item *item)
{
    struct store *store = store_of(item);
    store->must_pause = store->is_down = store->connection.down_since > 0;
    if (store->is_down) {
        store->outage = store_job_of(store->group.next)->error;
        if (store->outage.kind == ERROR_BUSY)
            fail_overdue_jobs(store);
    }
    while (!list_empty(&store->group)) {
        struct store_job *job = store_job_of(list_shift(&store->group));
        struct error error = job->error; /* `done` may free the job */
        if (job->failed && error.kind == ERROR_BUSY && may_retry(store, job)) {
            store->must_pause = true;
            list_append(&store->queued, &job->link);
            continue;
        }
        store->failure_count += job->failed && job != &store->upkeep &&
                                (error.kind == ERROR_BUSY || error.kind == ERROR_FAILED);
        job->done(job->data, job->failed ? &error : NULL);
    }
    finish_item(item);
}

/* Upkeep */

static void on_flush_due(void *owner)
{
    struct store *store = owner;
    store->is_flush_due = true;
    advance(store);
}

static void on_upkeep_done(void *store, const struct error *error)
{
    (void)error;
    ((struct store *)store)->is_upkeep_queued = false;
}

static void on_upkeep_due(void *owner)
{
    struct store *store = owner;
    struct error ignored;
    if (store->is_upkeep_queued)
        return;
    store->upkeep = (struct store_job){JOB_READS, NULL, on_upkeep_done, store};
    store->is_upkeep_queued = store_submit(store, &store->upkeep, &ignored);
}

void store_watch(struct store *store)
{
    store->is_watched = true;
}

const char *store_outage(const struct store *store)
{
    if (store->is_down)
        return store->outage.message;
    bool is_stalled = store->busy_since > 0 && clock_steady_ms() - store->busy_since > STALL_MS;
    return is_stalled ? "the store does not answer" : NULL;
}

uint64_t store_failure_count(const struct store *store)
{
    return store->failure_count;
}

/* Opening and closing */

static void destroy(void *owner)
{
    struct store *store = owner;
    timer_free(store->flush_timer);
    timer_free(store->upkeep_timer);
    free(store->connection.location);
    free(store);
}

struct store *store_open(uv_loop_t *loop, const struct store_options *options, struct error *error)
{
    AUTO_FREE char *location = options->location ? strdup(options->location) : NULL;
    struct store *store = options->location && !location ? NULL : calloc(1, sizeof *store);
    if (!store) {
        error_no_memory(error);
        return NULL;
    }
    double days = options->retention_days;
    double retention_ms = (days > 0 ? days : STORE_DEFAULT_RETENTION_DAYS) * DAY_MS;
    store->loop = loop;
    store->connection = (struct connection){
        location ? take_pointer(&location) : file_user_path(USER_STATE, STORE_FILE_NAME),
        .retention_ms = (int64_t)retention_ms,
        .sweep_every_ms = fmin(fmax(retention_ms / 100, FASTEST_SWEEP_MS), SLOWEST_SWEEP_MS)};
    list_init(&store->queued);
    list_init(&store->group);
    return store;
}

static bool make_timer(struct store *store, struct timer **timer, void (*on_fire)(void *owner))
{
    if (!*timer && (*timer = timer_new(store->loop, on_fire, store)))
        timer_unref(*timer);
    return *timer;
}

static bool start(struct store *store, struct error *error)
{
    if (!store->connection.location)
        return error_set(error, "there is no place for the store: set HOME, XDG_STATE_HOME or the "
                                "config's \"store\"");
    if (!make_timer(store, &store->flush_timer, on_flush_due) ||
        !make_timer(store, &store->upkeep_timer, on_upkeep_due))
        return error_no_memory(error);
    uint64_t holder = 0;
    if (!random_fill(&holder, sizeof holder, error))
        return false;
    store->connection.holder = (int64_t)(holder >> 2); /* it is also an offset in a file */
    store->thread = work_thread_open(store->loop, destroy, store, error);
    return store->thread;
}

bool store_submit(struct store *store, struct store_job *job, struct error *error)
{
    if (store->is_closing)
        return error_as(error, ERROR_BUSY, "the store is closing");
    if (!store->thread && !start(store, error))
        return false;
    job->submitted_ms = clock_steady_ms();
    list_append(&store->queued, &job->link);
    advance(store);
    return true;
}

void store_close(struct store *store)
{
    if (store && store->thread) {
        store->is_closing = true;
        advance(store);
    } else if (store) {
        destroy(store);
    }
}
