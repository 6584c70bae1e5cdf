/* Time as the guest sees it. Every reading that it can take, `Date` included, comes from here. */
#pragma once

#include <stdint.h>

/* Sets the origin. */
void guest_clock_start(void);
/* Milliseconds since the origin. */
double guest_clock_now(void);
/* The origin, in milliseconds since 1970. */
double guest_clock_origin(void);

/* Asks for a FRAME_TICK at that reading; infinity for none. */
void guest_clock_set_alarm(double at);
/* Whole milliseconds until then, or FRAME_NEVER. */
uint32_t guest_clock_alarm_delay(void);
