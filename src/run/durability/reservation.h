/*
 * Which of several clients makes a call that a run waits for. A reservation lasts for the run's
 * timeoutMs, by when its client has given up or is dead. A read then goes to the next who asks; a
 * call with effects ends the run as unknown.
 */
#pragma once

#include "run/durability/snapshot.h"

struct reservations {
    struct buf client;
    struct buf wanted, granted; /* of uint32_t, each a call's seq */
    struct run_version known;   /* in which all the wanted calls wait for a client; or `{0}` */
};

/* On the store's thread, for a run that is locked. Fills `granted`. */
MUST_USE bool reservations_make(struct reservations *reservations, struct snapshot *snapshot,
                                struct database *database, int64_t retention_ms,
                                struct error *error);
void reservations_free(struct reservations *reservations);
