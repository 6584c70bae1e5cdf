/* The system calls that a jailed program may not make. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Appends the compiled filter, as bubblewrap's --seccomp reads it. */
MUST_USE bool filter_compile(struct buf *program, bool allows_setgid, struct error *error);
