/* The system calls that a worker may make. Any other kills it. */
#pragma once

#include <linux/filter.h>

#include "base/error.h"

struct filter {
    struct sock_filter program[256];
    unsigned short length;
};

/* Once, in the zygote. */
MUST_USE bool filter_compile(struct filter *filter, struct error *error);
/* Needs no_new_privs. */
MUST_USE bool filter_install(const struct filter *filter, struct error *error);
