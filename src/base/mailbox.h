/* A queue between threads, with a descriptor that is readable while it holds anything. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/list.h"
#include "base/spin.h"

/* Embedded in what is sent. */
struct mailbox_item {
    struct list link;
    void (*deliver)(struct mailbox_item *item);
};

struct mailbox {
    pthread_mutex_t lock;
    struct list items;
    int fd;
    bool closed;
    atomic_bool has_items;
    struct spin spin;   /* the reader's */
    atomic_uint waking; /* senders that have posted, and have yet to write to `fd` */
};

/* It must be destroyed even if this fails. */
MUST_USE bool mailbox_init(struct mailbox *mailbox, struct error *error);
/* It must be empty. */
void mailbox_destroy(struct mailbox *mailbox);
/* mailbox_init and mailbox_destroy, for a mailbox on the heap. */
struct mailbox *mailbox_new(struct error *error);
void mailbox_free(struct mailbox *mailbox);

/* False if it is closed; the item then stays the sender's. */
bool mailbox_post(struct mailbox *mailbox, struct mailbox_item *item,
                  void (*deliver)(struct mailbox_item *item));
/* Takes no more items. Those that it holds are still delivered. */
void mailbox_close(struct mailbox *mailbox);

/* Delivers the items that are there now, in order, on this thread. The last may free the mailbox.
 */
void mailbox_deliver(struct mailbox *mailbox);
/* Delivers items as they come, until one has set `*done`. */
void mailbox_deliver_until(struct mailbox *mailbox, const bool *done);
