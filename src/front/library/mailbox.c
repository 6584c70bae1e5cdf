#include "front/library/mailbox.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <time.h>

bool mailbox_init(struct mailbox *mailbox, struct error *error)
{
    *mailbox = (struct mailbox){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    list_init(&mailbox->letters);
    return mailbox->fd >= 0 || error_errno(error, "cannot make an event descriptor");
}

void mailbox_destroy(struct mailbox *mailbox)
{
    while (mailbox->ringing)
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

bool mailbox_post(struct mailbox *mailbox, struct letter *letter,
                  void (*deliver)(struct letter *letter))
{
    pthread_mutex_lock(&mailbox->lock);
    bool open = !mailbox->closed;
    bool must_ring = open && list_empty(&mailbox->letters);
    if (open) {
        letter->deliver = deliver;
        list_append(&mailbox->letters, &letter->link);
        mailbox->has_letters = true;
    }
    mailbox->ringing += must_ring;
    pthread_mutex_unlock(&mailbox->lock);

    /* Outside the lock: the reader often takes over this core at once, and would find it held. */
    if (must_ring) {
        eventfd_write(mailbox->fd, 1);
        mailbox->ringing--;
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
    mailbox->has_letters = false;
    while ((link = list_shift(&mailbox->letters)))
        list_append(&taken, link);
    pthread_mutex_unlock(&mailbox->lock);

    while ((link = list_shift(&taken))) {
        struct letter *letter = CONTAINER_OF(link, struct letter, link);
        letter->deliver(letter);
    }
}

void mailbox_deliver_until(struct mailbox *mailbox, const bool *done)
{
    while (!*done) {
        spin_start(&mailbox->spin);
        while (!mailbox->has_letters && spin_continue(&mailbox->spin))
            continue;
        /* A signal of the host's only sends it round again. */
        poll(&(struct pollfd){.fd = mailbox->fd, .events = POLLIN}, 1, -1);
        mailbox_deliver(mailbox);
    }
}
