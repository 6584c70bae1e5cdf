#include "unit.h"

#include "base/attributes.h"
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

struct allocation {
    unsigned char *memory;
    size_t size;
};

static uint32_t next_random(void)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return state >> 8;
}

static void assert_filled(const unsigned char *memory, size_t size, unsigned char filler)
{
    assert_true(!size || (memory[0] == filler && memcmp(memory, memory + 1, size - 1) == 0));
}

static void resize_at_random(struct allocation *allocation, unsigned char filler)
{
    size_t size = 1 + next_random() % ((size_t)16 << next_random() % 16);
    allocation->memory = arena_resize(allocation->memory, size);
    assert_int_equal((uintptr_t)allocation->memory % 16, 0);
    assert_true(arena_usable_size(allocation->memory) >= size);
    assert_filled(allocation->memory, size < allocation->size ? size : allocation->size, filler);
    memset(allocation->memory, filler, size);
    allocation->size = size;
}

TEST(blocks_keep_their_contents_and_merge_when_freed)
{
    static struct allocation allocations[250];
    size_t at_first = arena_mapped();
    for (int step = 0; step < 30000; step++) {
        unsigned char index = (unsigned char)(next_random() % COUNT_OF(allocations));
        struct allocation *allocation = &allocations[index];
        assert_filled(allocation->memory, allocation->size, index);
        if (next_random() % 3) {
            resize_at_random(allocation, index);
        } else {
            arena_free(allocation->memory);
            *allocation = (struct allocation){0};
        }
    }
    for (size_t i = 0; i < COUNT_OF(allocations); i++)
        arena_free(allocations[i].memory);

    /* Only a chunk that has become one free block again is given up for a large block. */
    arena_free(arena_allocate(100 * MIB));
    assert_true(arena_mapped() <= at_first + 2 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_block_does_not_pass_for_the_end_of_the_first_chunk),
        cmocka_unit_test(blocks_keep_their_contents_and_merge_when_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
