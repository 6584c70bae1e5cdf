/* An intrusive, circular, doubly linked list. The head and the links share one type. */
#pragma once

#include <stdbool.h>

#include "base/attributes.h"

struct list {
    struct list *next, *previous;
};

/* Visits each link as `link`. The body may remove that link, but no other. */
#define LIST_EACH(link, head)                                                        \
    for (struct list *link = (head)->next, *link##_next = (link)->next; /* NOLINT */ \
         (link) != (head); (link) = link##_next, link##_next = (link)->next)

static inline void list_init(struct list *list)
{
    list->next = list->previous = list;
}

/* For a head: it has no items. For a link: it is in no list. */
static inline bool list_empty(const struct list *list)
{
    return list->next == list;
}

static inline void list_append(struct list *head, struct list *link)
{
    link->next = head;
    link->previous = head->previous;
    head->previous->next = link;
    head->previous = link;
}

/* Safe to repeat. */
static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* Removes and returns the first link, or NULL. */
static inline struct list *list_shift(struct list *head)
{
    if (list_empty(head))
        return NULL;
    struct list *first = head->next;
    list_remove(first);
    return first;
}
