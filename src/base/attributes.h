/* Compiler attributes and small macros that every layer uses. */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Frees a pointer, or closes a descriptor that is not negative, when its scope ends. */
#define AUTO_FREE __attribute__((cleanup(free_at_scope_exit)))
#define AUTO_CLOSE __attribute__((cleanup(close_at_scope_exit)))

static inline void free_at_scope_exit(void *variable)
{
    free(*(void **)variable);
}

static inline void close_at_scope_exit(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

/* Moves a descriptor out of an AUTO_CLOSE variable. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Moves a pointer out of an AUTO_FREE variable. */
static inline void *take_pointer(void *variable)
{
    void *taken = *(void **)variable;
    *(void **)variable = NULL;
    return taken;
}
