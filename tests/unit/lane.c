#include "unit.h"

#include "base/lane.h"

/* More than libuv's pool has threads. */
#define STUCK_LANES 8

struct job {
    struct chore chore;
    int fd; /* to wait on, or to close when done */
    bool worked, done;
};

static void wait_for_end(struct chore *chore)
{
    struct job *job = (struct job *)chore;
    char byte;
    job->worked = read(job->fd, &byte, 1) == 0;
}

static void work(struct chore *chore)
{
    ((struct job *)chore)->worked = true;
}

static void note_done(struct chore *chore)
{
    ((struct job *)chore)->done = true;
}

static void release_the_others(struct chore *chore)
{
    close(((struct job *)chore)->fd);
}

static void count_closing(void *count)
{
    ++*(size_t *)count;
}

TEST(stuck_lanes_hold_up_nothing_but_their_own_chores)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    int gate[2];
    assert_int_equal(pipe(gate), 0);
    struct error error;
    size_t closed = 0;

    struct job stuck[STUCK_LANES], behind[STUCK_LANES];
    for (size_t i = 0; i < STUCK_LANES; i++) {
        stuck[i] = (struct job){{wait_for_end, note_done}, gate[0]};
        behind[i] = (struct job){{work, note_done}};
        struct lane *lane = lane_open(&loop, count_closing, &closed, &error);
        lane_add(lane, &stuck[i].chore);
        lane_add(lane, &behind[i].chore);
        behind[i].chore.cancelled = i % 2;
        lane_close(lane);
    }
    /* The loop ends only if this one gets through while all of those wait. */
    struct job quick = {{work, release_the_others}, gate[1]};
    struct lane *lane = lane_open(&loop, NULL, NULL, &error);
    lane_add(lane, &quick.chore);
    lane_close(lane);
    uv_run(&loop, UV_RUN_DEFAULT);

    assert_int_equal(closed, STUCK_LANES);
    for (size_t i = 0; i < STUCK_LANES; i++) {
        assert_true(stuck[i].worked && stuck[i].done && behind[i].done);
        assert_int_equal(behind[i].worked, i % 2 == 0);
    }
    close(gate[0]);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stuck_lanes_hold_up_nothing_but_their_own_chores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
