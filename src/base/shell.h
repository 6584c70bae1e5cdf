/* For commands that a message shows, and that a person may copy into a shell. */
#pragma once

#include "base/buf.h"

/* Appends `word`, in quotes if a shell would otherwise change it. */
void shell_append_word(struct buf *out, const char *word);
