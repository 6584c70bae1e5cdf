/* Calls that another process answers, by number, so that a late or false answer finds nothing. */
#pragma once

#include <stdint.h>

#include "run/provider.h"

struct host_calls {
    struct list open;
    int64_t last_number;
};

void host_calls_init(struct host_calls *calls);

/* Returns the call's number, from 1. If memory ran out it is 0, and the call has been failed. */
int64_t host_calls_add(struct host_calls *calls, struct call *call);
/* Hands the call over to be settled. NULL if it was answered or cancelled, or never made. */
struct call *host_calls_take(struct host_calls *calls, int64_t number);
/* As host_calls_take, for the oldest open call. */
struct call *host_calls_take_oldest(struct host_calls *calls);
/* Forgets a call that was cancelled, and returns its number. */
int64_t host_calls_forget(struct call *call);
