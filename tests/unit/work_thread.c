#include "unit.h"

#include "base/work_thread.h"

/* More than libuv's pool has threads. */
#define STUCK_THREADS 8

struct job {
    struct work_item item;
    int fd; /* to wait on, or to close when done */
    bool worked, done;
};

static void wait_for_end(struct work_item *item)
{
    struct job *job = (struct job *)item;
    char byte;
    job->worked = read(job->fd, &byte, 1) == 0;
}

static void work(struct work_item *item)
{
    ((struct job *)item)->worked = true;
}

static void note_done(struct work_item *item)
{
    ((struct job *)item)->done = true;
}

static void release_the_others(struct work_item *item)
{
    close(((struct job *)item)->fd);
}

static void count_closing(void *count)
{
    ++*(size_t *)count;
}

TEST(stuck_threads_hold_up_nothing_but_their_own_items)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    int gate[2];
    assert_int_equal(pipe(gate), 0);
    struct error error;
    size_t closed = 0;

    struct job stuck[STUCK_THREADS], behind[STUCK_THREADS];
    for (size_t i = 0; i < STUCK_THREADS; i++) {
        stuck[i] = (struct job){{wait_for_end, note_done}, gate[0]};
        behind[i] = (struct job){{work, note_done}};
        struct work_thread *thread = work_thread_open(&loop, count_closing, &closed, &error);
        work_thread_add(thread, &stuck[i].item);
        work_thread_add(thread, &behind[i].item);
        behind[i].item.cancelled = i % 2;
        work_thread_close(thread);
    }
    /* The loop ends only if this one gets through while all of those wait. */
    struct job quick = {{work, release_the_others}, gate[1]};
    struct work_thread *thread = work_thread_open(&loop, NULL, NULL, &error);
    work_thread_add(thread, &quick.item);
    work_thread_close(thread);
    uv_run(&loop, UV_RUN_DEFAULT);

    assert_int_equal(closed, STUCK_THREADS);
    for (size_t i = 0; i < STUCK_THREADS; i++) {
        assert_true(stuck[i].worked && stuck[i].done && behind[i].done);
        assert_int_equal(behind[i].worked, i % 2 == 0);
    }
    close(gate[0]);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stuck_threads_hold_up_nothing_but_their_own_items),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
