#include "worker/clock.h"

#include <math.h>
#include <sys/time.h>

#include "base/clock.h"
#include "wire/frame.h"

/* As in browsers, readings are too coarse to time a cache miss. */
#define STEPS_PER_MS 50

static double steady_origin, epoch_origin;
static double alarm_at = INFINITY;

void guest_clock_start(void)
{
    steady_origin = clock_steady_ms();
    epoch_origin = floor(clock_epoch_ms());
}

static double elapsed(void)
{
    return clock_steady_ms() - steady_origin;
}

double guest_clock_now(void)
{
    return floor(elapsed() * STEPS_PER_MS) / STEPS_PER_MS;
}

double guest_clock_origin(void)
{
    return epoch_origin;
}

void guest_clock_set_alarm(double at)
{
    alarm_at = at;
}

uint32_t guest_clock_alarm_delay(void)
{
    double delay = ceil(alarm_at - elapsed());
    if (!(delay < FRAME_NEVER))
        return FRAME_NEVER;
    return delay > 0 ? (uint32_t)delay : 0;
}

/* The engine's `Date` calls gettimeofday, and the linker sends that here. */
int __wrap_gettimeofday(struct timeval *now, void *zone);

int __wrap_gettimeofday(struct timeval *now, void *zone)
{
    (void)zone;
    int64_t ms = (int64_t)(epoch_origin + floor(guest_clock_now()));
    *now = (struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
    return 0;
}
