/* The gateway's tools, as a model reads them. */
#pragma once

#include "catalog/view.h"
#include "run/regional.h"

/* Appends the result of `tools/list`. With its envelope it stays under 6,000 bytes. */
void listing_append(struct buf *out, const struct view *view, const struct regional *regional);
