#include "unit.h"

#include "base/timer.h"
#include "pool/locate.h"
#include "pool/pool.h"

static struct pool *open_all(uv_loop_t *loop, const char *worker_path)
{
    struct error error;
    assert_int_equal(uv_loop_init(loop), 0);
    struct pool_options options = {.max = 2, .worker_path = worker_path};
    struct pool *pool = pool_open(loop, &options, &error);
    assert_non_null(pool);
    return pool;
}

static void close_all(struct pool *pool, uv_loop_t *loop)
{
    pool_close(pool);
    uv_run(loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(loop), 0);
}

/* One who asks for a worker again as soon as it is refused. */
struct asker {
    struct pool *pool;
    struct lease *lease;
    int refusals_wanted;
};

static void ask(struct asker *asker);

static void on_lost(void *owner, enum lease_loss loss, const char *why)
{
    struct asker *asker = owner;
    assert_int_equal(loss, LOSS_NO_WORKER);
    assert_contains(why, "/no/such/worker");
    lease_release(asker->lease, RELEASE_IDLE);
    if (--asker->refusals_wanted)
        ask(asker);
}

static void ask(struct asker *asker)
{
    static const struct lease_handler handler = {.on_lost = on_lost};
    struct error error;
    asker->lease = pool_lease(asker->pool, FLAVOR_PLAIN, "", &handler, asker, &error);
    assert_non_null(asker->lease);
}

TEST(a_lease_that_comes_while_others_are_refused_is_not_left_waiting)
{
    uv_loop_t loop;
    struct pool *pool = open_all(&loop, "/no/such/worker");

    struct asker first = {pool, .refusals_wanted = 2}, second = first;
    ask(&first);
    ask(&second);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(first.refusals_wanted, 0);
    assert_int_equal(second.refusals_wanted, 0);

    close_all(pool, &loop);
}

static void install_worker(void *path)
{
    struct error error;
    AUTO_FREE char *found = locate_worker(&error);
    AUTO_FREE char *worker = found ? realpath(found, NULL) : NULL;
    assert_true(worker && symlink(worker, path) == 0);
}

static void ignore_ready(void *owner)
{
    (void)owner;
}

static void refuse_loss(void *owner, enum lease_loss loss, const char *why)
{
    (void)owner, (void)loss;
    fail_msg("%s", why);
}

/* The timers share a loop, so however slow the machine is, ours fires before the last attempt. */
TEST(a_lease_outlasts_a_short_time_in_which_no_worker_can_be_made)
{
    static const struct lease_handler handler = {.on_ready = ignore_ready, .on_lost = refuse_loss};
    char folder[] = "/tmp/hutch-test-XXXXXX", path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/worker", folder);
    uv_loop_t loop;
    struct pool *pool = open_all(&loop, path);

    struct error error;
    struct timer *timer = timer_new(&loop, install_worker, path);
    timer_start(timer, 100);
    struct lease *lease = pool_lease(pool, FLAVOR_PLAIN, "", &handler, NULL, &error);
    while (!lease_is_ready(lease))
        uv_run(&loop, UV_RUN_ONCE);

    lease_release(lease, RELEASE_IDLE);
    timer_free(timer);
    close_all(pool, &loop);
    assert_true(unlink(path) == 0 && rmdir(folder) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lease_that_comes_while_others_are_refused_is_not_left_waiting),
        cmocka_unit_test(a_lease_outlasts_a_short_time_in_which_no_worker_can_be_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
