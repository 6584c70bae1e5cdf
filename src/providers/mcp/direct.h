/*
 * The tools that a config's `direct` patterns match, which a gateway also lists as they are. A call
 * of one is a run of a one-line program, so it meets the same policy, approvals and journal.
 */
#pragma once

#include "run/run.h"

struct direct {
    char *const *patterns;
    const struct run_request *rights; /* the providers and the policy */
    const char *const *taken_names;   /* the gateway's own tools, then NULL */
};

/* Appends each tool as an item of a JSON array. */
void direct_append_tools(struct buf *out, const struct direct *direct);
/*
 * Appends the arguments of `execute` for a program that calls the listed tool `name` with its
 * `input`. With `gives_whole_results`, its value is the tool's result. False if there is no such
 * tool.
 */
MUST_USE bool direct_write_program(struct buf *out, const struct direct *direct, struct span name);
