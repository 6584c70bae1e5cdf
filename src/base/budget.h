/*
 * An account of the bytes that one owner holds in memory, such as a run or a tenant. A charge to a
 * budget is a charge to its parent too. Every function takes NULL, as a budget without a limit.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct budget {
    size_t limit, used;
    struct budget *parent; /* or NULL */
};

/* Counts the bytes, even past the limit: they are in memory already. */
static inline void budget_charge(struct budget *budget, size_t size)
{
    for (; budget; budget = budget->parent)
        budget->used += size;
}

static inline void budget_release(struct budget *budget, size_t size)
{
    for (; budget; budget = budget->parent)
        budget->used -= size;
}

/* Whether that many more bytes would keep this budget, leaving its parent aside, in its limit. */
static inline bool budget_fits(const struct budget *budget, size_t size)
{
    return !budget || budget->used + size <= budget->limit;
}

/*
 * As budget_fits, for a large allocation that can wait or be refused: a quarter of the limit must
 * stay free for small ones. `size` counts as a quarter at most, so that any size fits in the end.
 */
static inline bool budget_fits_large(const struct budget *budget, size_t size)
{
    size_t quarter = budget ? budget->limit / 4 : 0;
    return budget_fits(budget, (size < quarter ? size : quarter) + quarter);
}
