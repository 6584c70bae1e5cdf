#include "unit.h"

#include "pool/pool.h"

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
    lease_release(asker->lease);
    if (--asker->refusals_wanted)
        ask(asker);
}

static void ask(struct asker *asker)
{
    static const struct lease_handler handler = {.on_lost = on_lost};
    struct error error;
    asker->lease = pool_lease(asker->pool, FLAVOR_PLAIN, &handler, asker, &error);
    assert_non_null(asker->lease);
}

TEST(a_lease_that_comes_while_others_are_refused_is_not_left_waiting)
{
    uv_loop_t loop;
    struct error error;
    assert_int_equal(uv_loop_init(&loop), 0);
    struct pool_options options = {.max = 2, .worker_path = "/no/such/worker"};
    struct pool *pool = pool_open(&loop, &options, &error);
    assert_non_null(pool);

    struct asker first = {pool, .refusals_wanted = 2}, second = first;
    ask(&first);
    ask(&second);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(first.refusals_wanted, 0);
    assert_int_equal(second.refusals_wanted, 0);

    pool_close(pool);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lease_that_comes_while_others_are_refused_is_not_left_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
