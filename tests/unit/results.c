/* The budgets and the time of kept results, which are too large for a black-box test. */
#include "providers/results.h"

#include "unit.h"

#define ID(digit) "0000000000000000000" #digit

static bool has(const struct results *results, const char *tenant, const char *id)
{
    return results_find(results, tenant, id).data != NULL;
}

static void close_all(struct results *results, uv_loop_t *loop)
{
    results_free(results);
    uv_run(loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(loop), 0);
}

TEST(the_oldest_values_go_past_a_budget)
{
    uv_loop_t loop;
    assert_int_equal(uv_loop_init(&loop), 0);
    struct run_context context = {&loop};
    struct results *results = results_new(&context, (struct results_limits){8, 12, 1e6});
    assert_true(results_keep(results, "b", ID(1), SPAN("1111")));
    assert_true(results_keep(results, "a", ID(2), SPAN("2222")));
    assert_true(results_keep(results, "a", ID(3), SPAN("3333")));
    assert_true(results_keep(results, "a", ID(4), SPAN("4444")));
    assert_true(has(results, "b", ID(1)) && !has(results, "a", ID(2)) && has(results, "a", ID(3)));
    assert_false(has(results, "b", ID(3)) || has(results, NULL, ID(3)));

    assert_false(results_keep(results, "a", ID(5), SPAN("555555555")));
    assert_true(results_keep(results, NULL, ID(6), SPAN("6666")));
    assert_true(!has(results, "b", ID(1)) && has(results, "a", ID(3)) && has(results, NULL, ID(6)));
    close_all(results, &loop);
}

TEST(a_value_goes_when_its_time_is_up)
{
    uv_loop_t loop;
    assert_int_equal(uv_loop_init(&loop), 0);
    struct run_context context = {&loop};
    struct results *results = results_new(&context, (struct results_limits){8, 8, 200});
    assert_true(results_keep(results, NULL, ID(1), SPAN("1")));
    assert_true(has(results, NULL, ID(1)));
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_false(has(results, NULL, ID(1)));
    close_all(results, &loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oldest_values_go_past_a_budget),
        cmocka_unit_test(a_value_goes_when_its_time_is_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
