/* git's output for scripts, as the JSON that ws:git returns. Any bytes are safe to pass. */
#pragma once

#include "base/buf.h"

/* For `git status --porcelain=v1 -z --no-renames`. */
void parse_status(struct buf *json, struct span output);

#define LOG_FORMAT "%H%x00%T%x00%P%x00%an%x00%ae%x00%ad%x00%cn%x00%ce%x00%cd%x00%B"
/* For `git log -z --date=raw` in that format. */
void parse_log(struct buf *json, struct span output);
