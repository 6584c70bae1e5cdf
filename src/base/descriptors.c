#include "base/descriptors.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

bool descriptors_close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return true;
    /* Linux before 5.9, or a container runtime whose filter does not know the call. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return false;
    for (rlim_t fd = (rlim_t)first; fd < limit.rlim_cur; fd++)
        close((int)fd);
    return true;
}
