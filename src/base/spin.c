#include "base/spin.h"

#include <sched.h>

#include "base/clock.h"

/*
 * A yield that takes this long has lost the core to a busy process. Sleeping is then faster, since
 * the kernel schedules a woken process at once.
 */
#define LOST_CORE_MS 1.5
#define BACKOFF_MS 100

bool spin_start(struct spin *spin, double ms)
{
    double now = clock_steady_ms();
    spin->until = now < spin->backoff_until ? 0 : now + ms;
    return spin->until > 0;
}

bool spin_continue(struct spin *spin)
{
    double before = clock_steady_ms();
    if (before >= spin->until)
        return false;
    sched_yield();
    double after = clock_steady_ms();
    if (after - before > LOST_CORE_MS)
        spin->backoff_until = after + BACKOFF_MS;
    return true;
}
