/* A failure, worded for a person. Calls that can fail return false or NULL and fill one in. */
#pragma once

#include <stdbool.h>

#include "base/attributes.h"

enum error_kind {
    ERROR_FAILED,     /* nothing that the caller can mend */
    ERROR_INVALID,    /* bad input, usage or config */
    ERROR_BUSY,       /* worth trying again later */
    ERROR_MISSING,    /* the thing asked for does not exist */
    ERROR_CONFLICT,   /* it contradicts what was done before */
    ERROR_FORBIDDEN,  /* the caller lacks the right */
    ERROR_OVER_SHARE, /* as ERROR_BUSY, but only for a tenant that holds more than its share */
};

struct error {
    enum error_kind kind;
    char message[1024];
};

/* These all return false, so that `return error_set(...)` reports a failure. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_as(struct error *error, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
/* Appends ": " and the text of errno. */
bool error_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts context and ": " before the present message, and keeps the kind. */
bool error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_no_memory(struct error *error);
