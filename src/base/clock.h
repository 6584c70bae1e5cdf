/* Clocks, in milliseconds. */
#pragma once

#include <time.h>

/* 0 if the clock cannot be read, as when it belongs to a process that is gone. */
static inline double clock_read_ms(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return 0;
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline double clock_steady_ms(void)
{
    return clock_read_ms(CLOCK_MONOTONIC);
}

static inline double clock_epoch_ms(void)
{
    return clock_read_ms(CLOCK_REALTIME);
}
