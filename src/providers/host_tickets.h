/* Numbers for calls that another process answers, so that a late or false answer finds nothing. */
#pragma once

#include <stdint.h>

#include "run/provider.h"

struct host_tickets {
    struct list open;
    int64_t last;
};

void host_tickets_init(struct host_tickets *tickets);

/* The call's number, from 1. If memory ran out it is 0, and the call has been failed. */
int64_t host_tickets_issue(struct host_tickets *tickets, struct call *call);
/* Hands the call over to be settled. NULL if it was answered or cancelled, or never was. */
struct call *host_tickets_redeem(struct host_tickets *tickets, int64_t number);
/* The same for the oldest open call. */
struct call *host_tickets_redeem_oldest(struct host_tickets *tickets);
/* Forgets a call that was cancelled, and returns its number. */
int64_t host_tickets_void(struct call *call);
