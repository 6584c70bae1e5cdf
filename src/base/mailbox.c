#include "base/mailbox.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <time.h>

bool mailbox_init(struct mailbox *mailbox, struct error *error)
{
    *mailbox = (struct mailbox){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    list_init(&mailbox->items);
    return mailbox->fd >= 0 || error_errno(error, "cannot make an event descriptor");
}

void mailbox_destroy(struct mailbox *mailbox)
{
    while (mailbox->waking)
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    if (mailbox->fd >= 0)
        close(mailbox->fd);
    pthread_mutex_destroy(&mailbox->lock);
}

struct mailbox *mailbox_new(struct error *error)
{
    struct mailbox *mailbox = malloc(sizeof *mailbox);
    if (mailbox ? mailbox_init(mailbox, error) : error_no_memory(error))
        return mailbox;
    mailbox_free(mailbox);
    return NULL;
}

void mailbox_free(struct mailbox *mailbox)
{
    if (mailbox)
        mailbox_destroy(mailbox);
    free(mailbox);
}

bool mailbox_post(struct mailbox *mailbox, struct mailbox_item *item,
                  void (*deliver)(struct mailbox_item *item))
{
    pthread_mutex_lock(&mailbox->lock);
    bool open = !mailbox->closed;
    bool must_wake = open && list_empty(&mailbox->items);
    if (open) {
        item->deliver = deliver;
        list_append(&mailbox->items, &item->link);
        mailbox->has_items = true;
    }
    mailbox->waking += must_wake;
    pthread_mutex_unlock(&mailbox->lock);

    /* Wake the reader outside the lock, or it could preempt this thread and block on that lock. */
    if (must_wake) {
        eventfd_write(mailbox->fd, 1);
        mailbox->waking--;
    }
    return open;
}

void mailbox_close(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    mailbox->closed = true;
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_deliver(struct mailbox *mailbox)
{
    struct list taken, *link;
    eventfd_t count;
    list_init(&taken);
    pthread_mutex_lock(&mailbox->lock);
    eventfd_read(mailbox->fd, &count);
    mailbox->has_items = false;
    while ((link = list_shift(&mailbox->items)))
        list_append(&taken, link);
    pthread_mutex_unlock(&mailbox->lock);

    while ((link = list_shift(&taken))) {
        struct mailbox_item *item = CONTAINER_OF(link, struct mailbox_item, link);
        item->deliver(item);
    }
}

void mailbox_deliver_until(struct mailbox *mailbox, const bool *done)
{
    while (!*done) {
        /* The answer may have to wake both the loop's thread and a worker. */
        spin_start(&mailbox->spin, 2 * SPIN_MS);
        while (!mailbox->has_items && spin_continue(&mailbox->spin))
            continue;
        /* If a signal interrupts the poll, the loop repeats it. */
        poll(&(struct pollfd){.fd = mailbox->fd, .events = POLLIN}, 1, -1);
        mailbox_deliver(mailbox);
    }
}
