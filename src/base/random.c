#include "base/random.h"

#include <errno.h>
#include <sys/random.h>

bool random_fill(void *bytes, size_t size, struct error *error)
{
    for (size_t filled = 0; filled < size;) {
        ssize_t got = getrandom((char *)bytes + filled, size - filled, 0);
        if (got > 0)
            filled += (size_t)got;
        else if (errno != EINTR)
            return error_errno(error, "cannot get random bytes");
    }
    return true;
}

bool random_hex(char *text, size_t size, struct error *error)
{
    if (!random_fill(text, size - 1, error))
        return false;
    for (size_t i = 0; i < size - 1; i++)
        text[i] = "0123456789abcdef"[text[i] & 0xF];
    text[size - 1] = '\0';
    return true;
}
