/*
 * In a set-group-ID workspace every folder has that bit, and `chmod` and `cp -a` pass it back to
 * the kernel. A system call filter cannot tell a folder from a file, so there it allows the bit.
 */
#pragma once

#include <time.h>

/* Clears the bit from the regular files that have changed since then. Blocks. */
void setgid_clear_from_files(const char *folder, time_t since);
