#include "base/work_thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "base/watch.h"

struct work_thread {
    pthread_t id;
    struct mailbox finished; /* to the loop: each item that is done, and last of all `exit` */
    struct mailbox_item exit;
    struct watch *watch; /* of that mailbox, whose descriptor it owns */
    void (*on_closed)(void *owner);
    void *owner;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct list waiting;
    bool closing;
};

static void free_thread(struct work_thread *thread)
{
    watch_free(thread->watch);
    thread->finished.fd = -1;
    mailbox_destroy(&thread->finished);
    pthread_cond_destroy(&thread->changed);
    pthread_mutex_destroy(&thread->lock);
    free(thread);
}

static void on_item_done(struct mailbox_item *mail)
{
    struct work_item *item = CONTAINER_OF(mail, struct work_item, mail);
    item->on_done(item);
}

static void on_thread_exit(struct mailbox_item *mail)
{
    struct work_thread *thread = CONTAINER_OF(mail, struct work_thread, exit);
    pthread_join(thread->id, NULL);
    if (thread->on_closed)
        thread->on_closed(thread->owner);
    free_thread(thread);
}

static void on_mail(void *mailbox, int events)
{
    (void)events;
    mailbox_deliver(mailbox);
}

/* NULL once the thread is closed and has no more items. */
static struct work_item *wait_for_item(struct work_thread *thread)
{
    pthread_mutex_lock(&thread->lock);
    while (list_empty(&thread->waiting) && !thread->closing)
        pthread_cond_wait(&thread->changed, &thread->lock);
    struct list *link = list_shift(&thread->waiting);
    pthread_mutex_unlock(&thread->lock);
    return link ? CONTAINER_OF(link, struct work_item, mail.link) : NULL;
}

static void *do_items(void *argument)
{
    struct work_thread *thread = argument;
    for (struct work_item *item; (item = wait_for_item(thread));) {
        if (!item->cancelled)
            item->work(item);
        mailbox_post(&thread->finished, &item->mail, on_item_done);
    }
    mailbox_post(&thread->finished, &thread->exit, on_thread_exit);
    return NULL;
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
        .on_closed = on_closed,
        .owner = owner,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    list_init(&thread->waiting);
    if (mailbox_init(&thread->finished, error))
        thread->watch = watch_new(loop, thread->finished.fd, on_mail, &thread->finished, error);
    if (!thread->watch || !start_thread(thread, error)) {
        free_thread(thread);
        return NULL;
    }
    watch_for(thread->watch, UV_READABLE);
    return thread;
}

void work_thread_add(struct work_thread *thread, struct work_item *item)
{
    pthread_mutex_lock(&thread->lock);
    list_append(&thread->waiting, &item->mail.link);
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
