/* Reads git's config files, whose syntax git-config(1) describes. */
#pragma once

#include "base/span.h"

/* `key` is "section.name" in lower case. A subsection is left out of it. */
typedef void git_config_visitor(void *owner, const char *key, const char *value);

/* Visits each variable. Any bytes are safe to pass. False if memory ran out. */
bool git_config_parse(struct span text, git_config_visitor *visit, void *owner);
