/* The loop's side of the store: a queue that gives one group of jobs at a time to a thread. */
#include "store/store.h"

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

struct store {
    uv_loop_t *loop;
    int64_t retention_ms;
    struct work_thread *thread;
    struct list queued;
    bool is_busy; /* the work thread has the work item, and with it `group` and `connection` */
    bool is_closing;
    struct timer *flush_timer;
    bool is_flush_due;

    struct work_item item;
    struct list group;
    struct connection connection;
    bool is_retry;
};

struct store *store_open(uv_loop_t *loop, const struct store_options *options, struct error *error)
{
    struct store *store = calloc(1, sizeof *store);
    char *location = options->location ? strdup(options->location) : NULL;
    if (!store || (options->location && !location)) {
        free(store);
        free(location);
        error_no_memory(error);
        return NULL;
    }
    double days = options->retention_days;
    store->loop = loop;
    store->retention_ms = (int64_t)((days > 0 ? days : STORE_DEFAULT_RETENTION_DAYS) * DAY_MS);
    store->connection.location = location ? location : file_user_path(USER_STATE, STORE_FILE_NAME);
    list_init(&store->queued);
    list_init(&store->group);
    return store;
}

int64_t store_retention_ms(const struct store *store)
{
    return store->retention_ms;
}

static void destroy(void *owner)
{
    struct store *store = owner;
    timer_free(store->flush_timer);
    free(store->connection.location);
    free(store);
}

static struct store *store_of(struct work_item *item)
{
    return CONTAINER_OF(item, struct store, item);
}

static void attempt_group(struct work_item *item)
{
    struct store *store = store_of(item);
    if (store->is_retry)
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

static void finish_group(struct work_item *item);
static void finish_flush(struct work_item *item);

static void give_to_thread(struct store *store, struct work_item item)
{
    store->item = item;
    store->is_busy = true;
    work_thread_add(store->thread, &store->item);
}

static void advance(struct store *store)
{
    if (store->is_busy)
        return;
    if (store->is_flush_due) {
        store->is_flush_due = false;
        give_to_thread(store, (struct work_item){flush, finish_flush});
        return;
    }
    store->is_retry = !list_empty(&store->group);
    if (!store->is_retry)
        take_group(store);
    if (!list_empty(&store->group))
        give_to_thread(store, (struct work_item){attempt_group, finish_group});
    else if (store->is_closing)
        give_to_thread(store, (struct work_item){disconnect, close_thread});
}

static void finish_flush(struct work_item *item)
{
    store_of(item)->is_busy = false;
    advance(store_of(item));
}

static void on_flush_due(void *owner)
{
    struct store *store = owner;
    store->is_flush_due = true;
    advance(store);
}

static void finish_group(struct work_item *item)
{
    struct store *store = store_of(item);
    LIST_EACH(link, &store->group) {
        struct store_job *job = store_job_of(link);
        if (!store->is_closing && connection_may_retry(&store->connection, job))
            continue;
        list_remove(link);
        struct error error = job->error; /* `done` may free the job */
        job->done(job, job->failed ? &error : NULL);
    }
    store->is_busy = false;
    if (store->connection.needs_flush && !timer_running(store->flush_timer))
        timer_start(store->flush_timer, FLUSH_AFTER_MS);
    advance(store);
}

static bool start(struct store *store, struct error *error)
{
    if (!store->connection.location)
        return error_set(error, "there is no place for the store: set HOME, XDG_STATE_HOME or the "
                                "config's \"store\"");
    if (!store->flush_timer && !(store->flush_timer = timer_new(store->loop, on_flush_due, store)))
        return error_no_memory(error);
    uint64_t holder;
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
