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

static void merge_around(const char *address)
{
    void *start = (void *)(address - (uintptr_t)address % HUGE_PAGE);
    madvise(start, HUGE_PAGE, MADV_HUGEPAGE);
    madvise(start, HUGE_PAGE, MADV_COLLAPSE);
}

void pages_merge_program(void)
{
    static const char a_constant[] = "";
    merge_around(_init);
    merge_around(a_constant);
}
