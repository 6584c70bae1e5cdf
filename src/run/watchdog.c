/* Wall time and CPU time, as the kernel counts them. The worker has no say in either. */
#include "run/state.h"

#include "base/clock.h"
#include "base/timer.h"

/* Near its CPU cap, a worker that mostly sleeps is looked at no more often than this. */
#define MIN_CPU_CHECK_MS 5
/* How long a run that waits for a person keeps its worker. */
#define PARK_AFTER_MS 2000

static bool is_paused(const struct run *run)
{
    return run->paused_at > 0;
}

/* The time on the run's own clock, which stands still during a pause. */
static double own_time(const struct run *run)
{
    return is_paused(run) ? run->paused_at : clock_steady_ms();
}

double watchdog_time_left(const struct run *run)
{
    double left = run->deadline - own_time(run);
    return left > 0 ? left : 0;
}

void watchdog_set_time_left(struct run *run, double left_ms)
{
    run->deadline = own_time(run) + left_ms;
    watchdog_arm(run);
}

/* Until the deadline; or, while the clock is stopped, until the person has taken too long. */
static double time_to_wait(const struct run *run)
{
    if (!is_paused(run))
        return watchdog_time_left(run);
    return run->paused_at + (double)run->request.caps.approval_timeout_ms - clock_steady_ms();
}

void watchdog_arm(struct run *run)
{
    if (run->phase == PHASE_ENDED)
        return;
    double delay = time_to_wait(run);
    if (run->phase != PHASE_DRAINING) {
        /* One thread cannot use CPU time faster than wall time passes. */
        double cpu_left = (double)run->request.caps.busy_ms - run->result.stats.cpu_ms;
        if (cpu_left < MIN_CPU_CHECK_MS)
            cpu_left = MIN_CPU_CHECK_MS;
        delay = cpu_left < delay ? cpu_left : delay;
    }
    if (is_paused(run) && run_has_worker(run) && delay > PARK_AFTER_MS)
        delay = PARK_AFTER_MS;
    timer_start(run->watchdog, delay);
}

/* The loop runs its timers before it reads, so the run's last lines may still be unread. */
static void cut_off(struct run *run, enum run_limit limit)
{
    run->is_cut_off = true;
    if (run_has_worker(run))
        lease_hear_out(run->lease);
    run_exceed(run, limit);
}

void watchdog_check(struct run *run)
{
    if (run_has_worker(run)) {
        run->result.stats.cpu_ms = lease_cpu_ms(run->lease);
        if (run->result.stats.cpu_ms >= (double)run->request.caps.busy_ms)
            cut_off(run, LIMIT_BUSY);
    }
    if (run->phase != PHASE_ENDED && time_to_wait(run) <= 0) {
        if (is_paused(run))
            approvals_expire(run);
        else if (run->phase == PHASE_DRAINING)
            run_end(run, broker_has(run, STAGE_DEFERRED) ? RUN_PENDING : run->result.status);
        else if (!after_return_finish_at_deadline(run))
            cut_off(run, LIMIT_TIMEOUT);
    } else if (is_paused(run)) {
        run_park(run);
    }
    watchdog_arm(run);
}

void watchdog_set_paused(struct run *run, bool paused)
{
    if (paused == is_paused(run))
        return;
    double now = clock_steady_ms();
    if (!paused)
        run->deadline += now - run->paused_at;
    run->paused_at = paused ? now : 0;
    watchdog_arm(run);
}
