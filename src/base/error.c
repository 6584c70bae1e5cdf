#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* `cause` may be empty. */
PRINTF_LIKE(3, 0)
static void compose(struct error *error, const char *cause, const char *format, va_list arguments)
{
    /* Composed in a copy, since the arguments may point into the error itself. */
    char text[sizeof error->message];
    int size = vsnprintf(text, sizeof text, format, arguments);
    if (*cause && size >= 0 && (size_t)size < sizeof text)
        snprintf(text + size, sizeof text - (size_t)size, ": %s", cause);
    memcpy(error->message, text, sizeof text);
}

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, "", format, arguments);
    va_end(arguments);
    error->kind = ERROR_FAILED;
    return false;
}

bool error_as(struct error *error, enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, "", format, arguments);
    va_end(arguments);
    error->kind = kind;
    return false;
}

bool error_errno(struct error *error, const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    compose(error, cause, format, arguments);
    va_end(arguments);
    error->kind = ERROR_FAILED;
    return false;
}

bool error_wrap(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool error_no_memory(struct error *error)
{
    return error_set(error, "out of memory");
}
