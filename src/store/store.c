/* The loop's side of the store, and the queue between it and the thread. */
#include "store/store.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "store/session.h"

#define DAY_MS 86400000.0
#define MAX_GROUP 64
#define RETRY_PAUSE_MS 50

struct store {
    uv_loop_t *loop;
    int64_t retention_ms;
    bool started;
    size_t open_jobs;
    uv_async_t wakeup;
    pthread_t thread;
    struct session session; /* the thread's, once that has started */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    struct list queued, finished;
    bool closing, exited;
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
    store->session.location = location ? location : file_user_path(USER_STATE, "store.db");
    pthread_mutex_init(&store->mutex, NULL);
    pthread_cond_init(&store->changed, NULL);
    list_init(&store->queued);
    list_init(&store->finished);
    return store;
}

int64_t store_retention_ms(const struct store *store)
{
    return store->retention_ms;
}

static struct store_job *job_of(struct list *link)
{
    return CONTAINER_OF(link, struct store_job, link);
}

/* Takes the next job, and those behind it that can share its commit. False when it is time to go.
 */
static bool take_group(struct store *store, struct list *group)
{
    pthread_mutex_lock(&store->mutex);
    while (list_empty(&store->queued) && !store->closing)
        pthread_cond_wait(&store->changed, &store->mutex);
    for (int count = 0; count < MAX_GROUP && !list_empty(&store->queued); count++) {
        bool shares = job_of(store->queued.next)->access >= JOB_HOLDS;
        if (shares || count == 0)
            list_append(group, list_shift(&store->queued));
        if (!shares)
            break;
    }
    pthread_mutex_unlock(&store->mutex);
    return !list_empty(group);
}

/* Hands back the jobs that have their outcome. The others stay, unless the store is closing. */
static void return_finished(struct store *store, struct list *group)
{
    pthread_mutex_lock(&store->mutex);
    LIST_EACH(link, group) {
        if (!store->closing && session_may_retry(&store->session, job_of(link)))
            continue;
        list_remove(link);
        list_append(&store->finished, link);
    }
    pthread_mutex_unlock(&store->mutex);
    uv_async_send(&store->wakeup);
}

static void *serve(void *argument)
{
    struct store *store = argument;
    struct list group;
    list_init(&group);
    while (!list_empty(&group) || take_group(store, &group)) {
        session_attempt(&store->session, &group);
        return_finished(store, &group);
        if (!list_empty(&group))
            uv_sleep(RETRY_PAUSE_MS);
    }
    session_end(&store->session);
    pthread_mutex_lock(&store->mutex);
    store->exited = true;
    pthread_mutex_unlock(&store->mutex);
    uv_async_send(&store->wakeup);
    return NULL;
}

static void destroy(struct store *store)
{
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->mutex);
    free(store->session.location);
    free(store);
}

static void on_closed(uv_handle_t *handle)
{
    destroy(handle->data);
}

static void on_wakeup(uv_async_t *wakeup)
{
    struct store *store = wakeup->data;
    struct list finished, *link;
    list_init(&finished);
    pthread_mutex_lock(&store->mutex);
    while ((link = list_shift(&store->finished)))
        list_append(&finished, link);
    bool exited = store->exited;
    pthread_mutex_unlock(&store->mutex);

    while ((link = list_shift(&finished))) {
        struct store_job *job = job_of(link);
        struct error error = job->error; /* `done` may free the job */
        store->open_jobs--;
        job->done(job, job->failed ? &error : NULL);
    }
    if (exited) {
        pthread_join(store->thread, NULL);
        uv_close((uv_handle_t *)wakeup, on_closed);
    } else if (!store->open_jobs && !store->closing) {
        uv_unref((uv_handle_t *)wakeup);
    }
}

static bool start(struct store *store, struct error *error)
{
    if (!store->session.location)
        return error_set(error, "there is no place for the store: set HOME, XDG_STATE_HOME or the "
                                "config's \"store\"");
    uint64_t holder;
    if (!random_fill(&holder, sizeof holder, error))
        return false;
    store->session.holder = (int64_t)(holder >> 2); /* it is also an offset in a file */
    if (!store->wakeup.data) {
        int code = uv_async_init(store->loop, &store->wakeup, on_wakeup);
        if (code != 0)
            return error_set(error, "cannot start the store: %s", uv_strerror(code));
        store->wakeup.data = store;
        uv_unref((uv_handle_t *)&store->wakeup);
    }
    /* The thread inherits the mask, so that no signal of a host program is delivered to it. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&store->thread, NULL, serve, store);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    store->started = code == 0;
    errno = code;
    return store->started || error_errno(error, "cannot start the store's thread");
}

bool store_submit(struct store *store, struct store_job *job, struct error *error)
{
    if (store->closing)
        return error_as(error, ERROR_BUSY, "the store is closing");
    if (!store->started && !start(store, error))
        return false;
    job->submitted_ms = clock_steady_ms();
    store->open_jobs++;
    uv_ref((uv_handle_t *)&store->wakeup);
    pthread_mutex_lock(&store->mutex);
    list_append(&store->queued, &job->link);
    pthread_cond_signal(&store->changed);
    pthread_mutex_unlock(&store->mutex);
    return true;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    if (!store->wakeup.data) {
        destroy(store);
    } else if (!store->started) {
        uv_close((uv_handle_t *)&store->wakeup, on_closed);
    } else {
        uv_ref((uv_handle_t *)&store->wakeup);
        pthread_mutex_lock(&store->mutex);
        store->closing = true;
        pthread_cond_signal(&store->changed);
        pthread_mutex_unlock(&store->mutex);
    }
}
