/* Growth for an array on the heap whose owner keeps its count and capacity. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

/*
 * Makes the array whose pointer is at `variable` hold at least `wanted` items. False if memory ran
 * out, and the array is then as it was.
 */
static inline bool array_reserve(void *variable, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity)
        return true;
    size_t grown = wanted < 4 ? 8 : wanted * 2;
    void *items = reallocarray(*(void **)variable, grown, item_size);
    if (!items)
        return false;
    *(void **)variable = items;
    *capacity = grown;
    return true;
}
