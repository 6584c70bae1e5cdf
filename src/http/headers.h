/* Reads HTTP headers, which are "Name: value" lines in one span. */
#pragma once

#include "base/span.h"

/* Takes the next header off `headers`. The value comes without the spaces around it. */
bool http_next_header(struct span *headers, struct span *name, struct span *value);
/* The first header of that name, in any case; absent if there is none. */
struct span http_find_header(struct span headers, const char *name);
/* Whether `text` may be a method or a header's name. */
bool http_is_token(struct span text);
