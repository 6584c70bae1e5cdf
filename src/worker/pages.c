#include "worker/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* From libc: the first function in the code. */
extern const char _init[];

void pages_touch(char *start, const char *end)
{
    start -= (uintptr_t)start % (size_t)getpagesize();
    /* Before Linux 5.14 this fails, and the writes take the faults themselves. */
    madvise(start, (size_t)(end - start), MADV_POPULATE_WRITE);
}

void pages_merge_code(void)
{
    madvise((void *)_init, HUGE_PAGE, MADV_HUGEPAGE);
    madvise((void *)_init, HUGE_PAGE, MADV_COLLAPSE);
}
