/* What `hutch run` stores with a run, so that `hutch approve` can set up the same providers. */
#pragma once

#include "front/cli/command.h"

/* The JSON for a request's `origin`: the config's path, and the flags that give access. */
void origin_emit(struct buf *out, const struct invocation *invocation, const struct config *config);
bool origin_is_command_line(struct span origin);
/* The config to go on with. `finder` is that of this invocation, whose store holds the run. */
struct config *origin_config(struct span origin, const struct invocation *invocation,
                             const struct config *finder, struct error *error);

/* A person's shell must find the same store, so this appends --config if the config moves it. */
void origin_append_config_flag(struct buf *out, const struct config *config);
