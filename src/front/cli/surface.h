/* What `hutch types` and `hutch search` look at: the config's API, or a saved list of tools. */
#pragma once

#include "catalog/view.h"
#include "front/cli/command.h"

#define SURFACE_FLAG                                                                     \
    {                                                                                    \
        "tools", "FILE", "Use a saved {\"tools\": [...]} list, as the namespace `tools`" \
    }

typedef void surface_writer(struct buf *out, const struct view *view, const void *owner);

/* Prints what `write` makes of it, and returns the exit status. */
int surface_print(const struct invocation *invocation, surface_writer *write, const void *owner);
