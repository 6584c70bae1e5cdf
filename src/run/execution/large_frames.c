#include "run/execution/large_frames.h"

#include "base/scan.h"
#include "base/timer.h"
#include "worker_host/worker_host.h"

#define RETRY_MS 10
/* A frame is in memory twice for a moment: as it was read, and as it is kept. */
#define COPIES 2

/* A check outlives its run, if that ends while the thread is at work. */
struct value_check {
    uv_work_t work;
    struct large_frames *frames; /* NULL once the run is freed */
    void (*on_valid)(struct run *run, const struct frame *done);
    struct frame frame;
    struct buf input, compact;
    bool is_valid;
    struct error error;
};

void large_frames_free(struct large_frames *frames)
{
    if (frames->check)
        frames->check->frames = NULL;
    timer_free(frames->retry);
}

static void try_to_charge(void *owner)
{
    struct large_frames *frames = owner;
    bool must_wait = !budget_fits_large(frames->run->budget.parent, frames->wanted);
    if (must_wait && !frames->retry)
        frames->retry = timer_new(frames->run->context->loop, try_to_charge, frames);
    must_wait = must_wait && frames->retry;
    worker_host_pause(frames->host, must_wait);
    if (must_wait)
        timer_start(frames->retry, RETRY_MS);
    else
        budget_charge(frames->run->budget.parent, frames->charged = frames->wanted);
}

void large_frames_expect(struct large_frames *frames, size_t size)
{
    if (size < LARGE_FRAME_BYTES || frames->wanted)
        return;
    frames->wanted = size * COPIES;
    try_to_charge(frames);
}

void large_frames_settle(struct large_frames *frames)
{
    if (!frames->wanted)
        return;
    budget_release(frames->run->budget.parent, frames->charged);
    frames->wanted = frames->charged = 0;
    if (frames->retry)
        timer_stop(frames->retry);
    worker_host_pause(frames->host, false);
}

static void check_on_thread(uv_work_t *work)
{
    struct value_check *check = work->data;
    check->is_valid = scan_validate(check->frame.value.json, 0, &check->error);
    if (check->is_valid)
        scan_compact(check->frame.value.json, &check->compact);
}

static void finish_check(struct run *run, struct value_check *check)
{
    if (!check->is_valid) {
        error_wrap(&check->error, "the worker sent a malformed frame");
        run_crash(run, check->error.message);
    } else if (check->compact.failed) {
        run_exceed(run, LIMIT_MEMORY);
    } else {
        run->value = buf_move(&check->compact);
        budget_charge(&run->budget, run->value.size);
        check->on_valid(run, &check->frame);
    }
}

static void on_checked(uv_work_t *work, int status)
{
    (void)status;
    struct value_check *check = work->data;
    struct large_frames *frames = check->frames;
    if (frames && !run_has_ended(frames->run))
        finish_check(frames->run, check);
    if (frames)
        frames->check = NULL;
    buf_free(&check->input);
    buf_free(&check->compact);
    free(check);
}

bool large_frames_check_value(struct large_frames *frames, const struct frame *done,
                              void (*on_valid)(struct run *run, const struct frame *done))
{
    struct value_check *check = frames->check = malloc(sizeof *check);
    if (!check)
        return false;
    *check = (struct value_check){
        {.data = check}, frames, on_valid, *done, worker_host_take_input(frames->host)};
    return !uv_queue_work(frames->run->context->loop, &check->work, check_on_thread, on_checked);
}
