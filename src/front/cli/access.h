/* The flags that give a run files and network, on top of what the config gives. */
#pragma once

#include "front/cli/command.h"

/* clang-format off */
#define ACCESS_FLAGS                                                      \
    {"workspace", "DIR", "The folder that the program sees as /workspace"}, \
    {"read-only", NULL, "Refuse every change to the workspace"},          \
    {"allow-net", "HOST[:PORT]", "Let fetch reach this host; may be repeated"}
/* clang-format on */

/* Rewrites the config's `workspace` and `network` sections, which their providers then check. */
MUST_USE bool access_apply_flags(const struct args *args, struct config *config,
                                 struct error *error);

/* Appends the access flags that were given, as the JSON of an origin's `flags`. */
void access_emit_flags(struct buf *out, const struct args *args);
/* Applies the flags of a stored origin. */
MUST_USE bool access_apply_stored(struct span json, struct config *config, struct error *error);
