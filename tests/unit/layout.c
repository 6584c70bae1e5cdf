#include "unit.h"

#include "worker/arena.h"
#include "worker/layout.h"

/* With its header, a block of 24 bytes takes 32. */
const struct busy_block busy_blocks[] = {
    {1, 32, 32}, {2, 32, 64}, {4, 32, 0}, {5, 32, 96}, {UINT32_MAX, 0, 0},
};
const size_t busy_bytes = 128;

static bool is_among_busy(const char *block, const char *first)
{
    return (uintptr_t)block - (uintptr_t)first < busy_bytes;
}

TEST(only_blocks_that_fit_the_profile_are_gathered_and_only_at_boot)
{
    layout_begin();
    char *idle = arena_allocate(24);
    char *second = arena_allocate(24);
    char *larger_than_profiled = arena_allocate(100);
    char *also_idle = arena_allocate(24);
    char *first = arena_allocate(24);
    arena_end_boot();
    char *after_boot = arena_allocate(24);

    assert_ptr_equal(second, first + 32);
    assert_int_equal((uintptr_t)first % 16, 0);
    assert_int_equal(arena_usable_size(first), 24);
    assert_false(is_among_busy(idle, first) || is_among_busy(also_idle, first));
    assert_false(is_among_busy(larger_than_profiled, first));
    assert_false(is_among_busy(after_boot, first));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_blocks_that_fit_the_profile_are_gathered_and_only_at_boot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
