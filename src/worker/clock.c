#include "worker/clock.h"

#include <math.h>
#include <sys/time.h>

#include "base/clock.h"
#include "base/varint.h"
#include "worker/port.h"

/* As in browsers, readings are too coarse to time a cache miss. Recordings count in these steps. */
#define STEPS_PER_MS 50
#define PAIR_MAX_SIZE ((size_t)2 * VARINT_MAX_SIZE)

/* `count` equal readings, `advance` steps after the last. Without a count, `Date` jumps in ms. */
struct pair {
    uint64_t advance, count;
};

static struct {
    uint64_t steps;     /* the last reading */
    uint64_t date_ms;   /* what `Date` adds to a reading */
    uint64_t origin_ms; /* the first value of date_ms */
    double steady_origin;
    uint64_t jump_ms; /* for `Date`, at the first real reading */

    struct span past;
    uint64_t repeats; /* of the last reading, still to be played back */

    bool records;
    struct pair open; /* the last pair, which may yet grow */
    size_t recorded_size;
    char recorded[FRAME_MAX_CLOCK];
} guest;

static double alarm_at = INFINITY;

static bool take_pair(struct span *recording, struct pair *pair)
{
    return varint_take(recording, &pair->advance) && varint_take(recording, &pair->count);
}

void guest_clock_start(struct span past, bool record)
{
    guest.steps = guest.date_ms = guest.origin_ms = 0;
    guest.records = record;
    if (past.size) {
        guest.past = (struct span){span_dup(past), past.size};
        if (!guest.past.data)
            port_exit_out_of_memory();
    }
    uint64_t steps = 0, date_ms = 0;
    for (struct pair pair; take_pair(&past, &pair);)
        *(pair.count ? &steps : &date_ms) += pair.advance;
    double elapsed_ms = (double)steps / STEPS_PER_MS;
    guest.steady_origin = clock_steady_ms() - elapsed_ms;
    double jump_ms = clock_epoch_ms() - elapsed_ms - (double)date_ms;
    guest.jump_ms = jump_ms > 0 ? (uint64_t)jump_ms : 0;
}

static double elapsed(void)
{
    return clock_steady_ms() - guest.steady_origin;
}

static void apply(struct pair pair)
{
    *(pair.count ? &guest.steps : &guest.date_ms) += pair.advance;
    if (!guest.origin_ms)
        guest.origin_ms = guest.date_ms;
}

static void close_pair(void)
{
    if (!guest.open.advance && !guest.open.count)
        return;
    guest.recorded_size += varint_put(guest.recorded + guest.recorded_size, guest.open.advance);
    guest.recorded_size += varint_put(guest.recorded + guest.recorded_size, guest.open.count);
    guest.open = (struct pair){0};
}

void guest_clock_report(void)
{
    close_pair();
    struct frame frame = {FRAME_CLOCK, .value.bytes = {guest.recorded, guest.recorded_size}};
    guest.recorded_size = 0;
    if (frame.value.bytes.size)
        port_send(&frame);
}

static void apply_and_record(struct pair pair)
{
    apply(pair);
    if (!guest.records)
        return;
    if (!pair.advance && guest.open.count) {
        guest.open.count++;
        return;
    }
    if (sizeof guest.recorded - guest.recorded_size < 2 * PAIR_MAX_SIZE)
        guest_clock_report();
    close_pair();
    guest.open = pair;
}

/* A reading that is wanted only to the nearest `grain` steps is more often the same as the last. */
static uint64_t take_reading(uint64_t grain)
{
    for (struct pair pair; !guest.repeats && take_pair(&guest.past, &pair);) {
        apply(pair);
        guest.repeats = pair.count;
    }
    if (guest.repeats) {
        guest.repeats--;
        return guest.steps;
    }
    if (guest.jump_ms)
        apply_and_record((struct pair){guest.jump_ms, 0});
    guest.jump_ms = 0;
    uint64_t steps = (uint64_t)(elapsed() * STEPS_PER_MS) / grain * grain;
    apply_and_record((struct pair){steps > guest.steps ? steps - guest.steps : 0, 1});
    return guest.steps;
}

double guest_clock_now(void)
{
    return (double)take_reading(1) / STEPS_PER_MS;
}

double guest_clock_origin(void)
{
    take_reading(STEPS_PER_MS); /* which puts the origin on record */
    return (double)guest.origin_ms;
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
    uint64_t since_origin = take_reading(STEPS_PER_MS) / STEPS_PER_MS;
    int64_t ms = (int64_t)(guest.date_ms + since_origin);
    *now = (struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
    return 0;
}
