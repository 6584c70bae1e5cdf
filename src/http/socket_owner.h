/* Which user is at the other end of a TCP connection within this machine. */
#pragma once

#include <stdbool.h>

/* False if it is another user, or if the kernel cannot say. */
bool socket_peer_is_own_user(int fd);
