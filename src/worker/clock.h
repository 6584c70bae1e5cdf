/*
 * Time as the guest sees it. Every reading that it can take, `Date` included, comes from here, so
 * that the readings can be recorded and a replay can be given the same ones.
 *
 * A recording is pairs of varints, as docs/store.md specifies. Across a pause `Date` jumps ahead,
 * while the clock behind timers and `performance.now` goes on from where it stood.
 */
#pragma once

#include <stdint.h>

#include "base/span.h"

/* Starts the clock. It first plays back `past`, which it copies, and then really runs. */
void guest_clock_start(struct span past, bool record);
/* Queues a FRAME_CLOCK if there are new readings. They must precede any frame that they shaped. */
void guest_clock_report(void);

/* Milliseconds since the origin. */
double guest_clock_now(void);
/* The origin, in milliseconds since 1970. */
double guest_clock_origin(void);

/* Asks for a FRAME_TICK at that reading; infinity for none. */
void guest_clock_set_alarm(double at);
/* Whole milliseconds until then, or FRAME_NEVER. */
uint32_t guest_clock_alarm_delay(void);
