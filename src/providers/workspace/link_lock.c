#include "providers/workspace/link_lock.h"

#include <fcntl.h>

#include "providers/workspace/beneath.h"

/* A blocking flock could not be cancelled. */
#define RETRY_MICROSECONDS 2000

int link_lock_take(int root, int kind, const atomic_bool *cancelled, struct fault *fault)
{
    AUTO_CLOSE int lock = beneath_open(root, ".", O_RDONLY | O_DIRECTORY, fault);
    while (lock >= 0 && flock(lock, kind | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || *cancelled) {
            fault_set(fault, *cancelled ? ECANCELED : errno, NULL);
            return -1;
        }
        usleep(RETRY_MICROSECONDS);
    }
    return take_fd(&lock);
}
