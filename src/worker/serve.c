#include "worker/serve.h"

#include "base/clock.h"
#include "worker/arena.h"
#include "worker/clock.h"
#include "worker/engine.h"
#include "worker/entropy.h"
#include "worker/image.h"
#include "worker/port.h"

static void await_setup(const struct confinement *confinement)
{
    struct worker_setup setup;
    struct error error;
    struct frame frame = port_peek();
    if (frame.kind != FRAME_SETUP || frame.value.bytes.size < sizeof setup)
        port_exit_broken("the first frame was not a setup");
    memcpy(&setup, frame.value.bytes.data, sizeof setup);
    guest_clock_start(span_after(frame.value.bytes, sizeof setup), setup.reports_clock);
    port_consume();

    if (!confine_run(&setup, confinement->mapped_bytes + arena_mapped(), &error))
        port_exit_broken(error.message);
    engine_limit_memory(setup.memory_bytes);
    entropy_seed(setup.seed);
    port_allow_spins((unsigned)setup.spins);
}

static void report_idle(void)
{
    port_report_usage();
    port_send(&(struct frame){
        .kind = FRAME_IDLE,
        .id = port_consumed_count(),
        .target = guest_clock_alarm_delay(),
    });
}

static void report_ready(void)
{
    double cpu_us = clock_read_ms(CLOCK_PROCESS_CPUTIME_ID) * 1000;
    port_send(
        &(struct frame){FRAME_READY, .id = port_consumed_count(), .target = (uint32_t)cpu_us});
    port_flush();
}

/* Returns only under reset isolation. Otherwise the supervisor kills the worker after its run. */
static void serve_until_restorable(const struct confinement *confinement)
{
    await_setup(confinement);
    for (;;) {
        engine_handle_next_frame();
        if (port_has_returned() && image_can_restore())
            return;
        if (!port_has_frame())
            report_idle();
    }
}

_Noreturn void serve_as_worker(const struct confinement *confinement, int channel, bool warms_up)
{
    struct error error;
    if (warms_up) {
        arena_touch();
        port_warm_up();
    }
    if (!confine_worker(confinement, channel, &error))
        port_exit_broken(error.message);
    /* The engine never runs in a worker before the filter is on. */
    if (warms_up)
        engine_warm_up();

    report_ready();
    for (;;) {
        serve_until_restorable(confinement);
        /* Ready is sent with the value, before the restore, which takes only microseconds. */
        report_ready();
        image_restore();
    }
}
