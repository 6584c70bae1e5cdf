#include "base/work_thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/watch.h"

struct work_thread {
    pthread_t id;
    struct watch *wakeup; /* an eventfd, by which the thread wakes the loop */
    int wakeup_fd;
    void (*on_closed)(void *owner);
    void *owner;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct list waiting, finished;
    bool closing, stopped;
};

/* Hands back the last item, if any, and waits for the next. NULL once the thread has closed. */
static struct work_item *exchange(struct work_thread *thread, struct work_item *last)
{
    pthread_mutex_lock(&thread->lock);
    if (last) {
        bool is_signalled = !list_empty(&thread->finished);
        list_append(&thread->finished, &last->link);
        if (!is_signalled) {
            /* Signalled outside the lock, or the woken loop would block on it at once. */
            pthread_mutex_unlock(&thread->lock);
            eventfd_write(thread->wakeup_fd, 1);
            pthread_mutex_lock(&thread->lock);
        }
    }
    while (list_empty(&thread->waiting) && !thread->closing)
        pthread_cond_wait(&thread->changed, &thread->lock);
    struct list *link = list_shift(&thread->waiting);
    thread->stopped = !link;
    pthread_mutex_unlock(&thread->lock);
    return link ? CONTAINER_OF(link, struct work_item, link) : NULL;
}

static void *do_items(void *argument)
{
    struct work_thread *thread = argument;
    for (struct work_item *item = NULL; (item = exchange(thread, item));)
        if (!item->cancelled)
            item->work(item);
    eventfd_write(thread->wakeup_fd, 1);
    return NULL;
}

static void free_thread(struct work_thread *thread)
{
    watch_free(thread->wakeup);
    pthread_cond_destroy(&thread->changed);
    pthread_mutex_destroy(&thread->lock);
    free(thread);
}

static void on_wakeup(void *owner, int events)
{
    (void)events;
    struct work_thread *thread = owner;
    eventfd_t count;
    eventfd_read(thread->wakeup_fd, &count);

    struct list finished, *link;
    list_init(&finished);
    pthread_mutex_lock(&thread->lock);
    while ((link = list_shift(&thread->finished)))
        list_append(&finished, link);
    bool stopped = thread->stopped;
    pthread_mutex_unlock(&thread->lock);

    while ((link = list_shift(&finished))) {
        struct work_item *item = CONTAINER_OF(link, struct work_item, link);
        item->on_done(item);
    }
    if (stopped) {
        pthread_join(thread->id, NULL);
        if (thread->on_closed)
            thread->on_closed(thread->owner);
        free_thread(thread);
    }
}

/* Blocks every signal in the thread, so that a host program's handlers never run on it. */
static bool start_thread(struct work_thread *thread, struct error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&thread->id, NULL, do_items, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return cause == 0 || error_errno(error, "cannot start a thread");
}

struct work_thread *work_thread_open(uv_loop_t *loop, void (*on_closed)(void *owner), void *owner,
                                     struct error *error)
{
    struct work_thread *thread = malloc(sizeof *thread);
    if (!thread) {
        error_no_memory(error);
        return NULL;
    }
    *thread = (struct work_thread){
        .wakeup_fd = eventfd(0, EFD_CLOEXEC),
        .on_closed = on_closed,
        .owner = owner,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    list_init(&thread->waiting);
    list_init(&thread->finished);
    if (thread->wakeup_fd < 0)
        error_errno(error, "cannot make an eventfd");
    else
        thread->wakeup = watch_new(loop, thread->wakeup_fd, on_wakeup, thread, error);
    if (!thread->wakeup || !start_thread(thread, error)) {
        free_thread(thread);
        return NULL;
    }
    watch_for(thread->wakeup, UV_READABLE);
    return thread;
}

void work_thread_add(struct work_thread *thread, struct work_item *item)
{
    pthread_mutex_lock(&thread->lock);
    list_append(&thread->waiting, &item->link);
    pthread_mutex_unlock(&thread->lock);
    pthread_cond_signal(&thread->changed);
}

void work_thread_close(struct work_thread *thread)
{
    if (!thread)
        return;
    pthread_mutex_lock(&thread->lock);
    thread->closing = true;
    pthread_mutex_unlock(&thread->lock);
    pthread_cond_signal(&thread->changed);
}
