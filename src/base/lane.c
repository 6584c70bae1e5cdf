#include "base/lane.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/watch.h"

struct lane {
    pthread_t thread;
    struct watch *bell; /* an eventfd, by which the thread wakes the loop */
    int bell_fd;
    void (*on_closed)(void *owner);
    void *owner;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct list waiting, finished;
    bool closing, stopped;
};

/* Hands back the last chore, if any, and waits for the next. NULL once the lane has closed. */
static struct chore *exchange(struct lane *lane, struct chore *last)
{
    pthread_mutex_lock(&lane->lock);
    if (last) {
        bool rung = !list_empty(&lane->finished);
        list_append(&lane->finished, &last->link);
        if (!rung) {
            /* Outside the lock, which the woken loop would otherwise run straight into. */
            pthread_mutex_unlock(&lane->lock);
            eventfd_write(lane->bell_fd, 1);
            pthread_mutex_lock(&lane->lock);
        }
    }
    while (list_empty(&lane->waiting) && !lane->closing)
        pthread_cond_wait(&lane->changed, &lane->lock);
    struct list *link = list_shift(&lane->waiting);
    lane->stopped = !link;
    pthread_mutex_unlock(&lane->lock);
    return link ? CONTAINER_OF(link, struct chore, link) : NULL;
}

static void *do_chores(void *argument)
{
    struct lane *lane = argument;
    for (struct chore *chore = NULL; (chore = exchange(lane, chore));)
        if (!chore->cancelled)
            chore->work(chore);
    eventfd_write(lane->bell_fd, 1);
    return NULL;
}

static void free_lane(struct lane *lane)
{
    watch_free(lane->bell);
    pthread_cond_destroy(&lane->changed);
    pthread_mutex_destroy(&lane->lock);
    free(lane);
}

static void on_bell(void *owner, int events)
{
    (void)events;
    struct lane *lane = owner;
    eventfd_t rings;
    eventfd_read(lane->bell_fd, &rings);

    struct list finished, *link;
    list_init(&finished);
    pthread_mutex_lock(&lane->lock);
    while ((link = list_shift(&lane->finished)))
        list_append(&finished, link);
    bool stopped = lane->stopped;
    pthread_mutex_unlock(&lane->lock);

    while ((link = list_shift(&finished))) {
        struct chore *chore = CONTAINER_OF(link, struct chore, link);
        chore->on_done(chore);
    }
    if (stopped) {
        pthread_join(lane->thread, NULL);
        if (lane->on_closed)
            lane->on_closed(lane->owner);
        free_lane(lane);
    }
}

/* With every signal blocked, so that a host program's handlers never run on it. */
static bool start_thread(struct lane *lane, struct error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&lane->thread, NULL, do_chores, lane);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return cause == 0 || error_errno(error, "cannot start a thread");
}

struct lane *lane_open(uv_loop_t *loop, void (*on_closed)(void *owner), void *owner,
                       struct error *error)
{
    struct lane *lane = malloc(sizeof *lane);
    if (!lane) {
        error_no_memory(error);
        return NULL;
    }
    *lane = (struct lane){
        .bell_fd = eventfd(0, EFD_CLOEXEC),
        .on_closed = on_closed,
        .owner = owner,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    list_init(&lane->waiting);
    list_init(&lane->finished);
    if (lane->bell_fd < 0)
        error_errno(error, "cannot make an eventfd");
    else
        lane->bell = watch_new(loop, lane->bell_fd, on_bell, lane, error);
    if (!lane->bell || !start_thread(lane, error)) {
        free_lane(lane);
        return NULL;
    }
    watch_for(lane->bell, UV_READABLE);
    return lane;
}

void lane_add(struct lane *lane, struct chore *chore)
{
    pthread_mutex_lock(&lane->lock);
    list_append(&lane->waiting, &chore->link);
    pthread_mutex_unlock(&lane->lock);
    pthread_cond_signal(&lane->changed);
}

void lane_close(struct lane *lane)
{
    if (!lane)
        return;
    pthread_mutex_lock(&lane->lock);
    lane->closing = true;
    pthread_mutex_unlock(&lane->lock);
    pthread_cond_signal(&lane->changed);
}
