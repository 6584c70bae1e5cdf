#include "unit.h"

#include "worker/arena.h"

/* Otherwise a worker would be reset with that block still in it, and with a hole in its heap. */
TEST(a_large_block_does_not_pass_for_the_end_of_the_first_chunk)
{
    size_t used;
    assert_non_null(arena_allocate(100));
    assert_non_null(arena_single_stretch(&used));
    size_t at_first = arena_mapped();

    arena_expect(2 * at_first);
    assert_true(arena_mapped() < at_first);
    assert_non_null(arena_allocate(at_first - arena_mapped() - KIB));
    assert_int_equal(arena_mapped(), at_first);
    assert_null(arena_single_stretch(&used));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_block_does_not_pass_for_the_end_of_the_first_chunk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
