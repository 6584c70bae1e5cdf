/* Why a file operation failed, and how a guest is told: as Node would tell it. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

struct call;

struct fault {
    int code;           /* an errno; 0 for no fault */
    const char *reason; /* static text that says more than the errno's own, or NULL */
};

/* These two return false, so that `return fault_set(...)` reports a failure. */
static inline bool fault_set(struct fault *fault, int code, const char *reason)
{
    *fault = (struct fault){code, reason};
    return false;
}

static inline bool fault_errno(struct fault *fault)
{
    return fault_set(fault, errno, NULL);
}

/*
 * Rejects with "ENOENT: no such file or directory, open 'path'". The paths may be NULL. EOVERFLOW
 * stands for a result past maxOutputBytes, and ends the run.
 */
void fault_reject(const struct fault *fault, struct call *call, const char *action,
                  const char *path, const char *destination);
