/* How git is started in a jail, for ws:git and ws:artifacts alike. */
#pragma once

#include "providers/jail/call.h"

/*
 * Starts the jail call's next command as `git`, with the settings that keep it from running the
 * repository's programs. `headers` are names and values for its HTTP requests, or NULL.
 */
void git_begin(struct jail_call *job, const struct texts *headers);

/* Refuses an address that needs the network, unless the jail has it. */
MUST_USE bool git_may_reach(struct jail_call *job, const char *url);

/* Adds `clone` and the options that every clone has. `branch` may be NULL, and `depth` 0. */
void git_add_clone(struct jail_call *job, const char *branch, int64_t depth);

/* Fails a step unless the last command ran to its end, and all its output was kept. */
MUST_USE bool git_finished(struct jail_call *job);
/* Like git_finished, but also requires the exit code 0. */
MUST_USE bool git_succeeded(struct jail_call *job);
