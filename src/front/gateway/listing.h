/* The gateway's tools, as a model reads them. */
#pragma once

#include "catalog/view.h"
#include "run/regional.h"

/* Appends the three tools as items of a JSON array. No description is over 2,048 characters. */
void listing_append(struct buf *out, const struct view *view, const struct regional *regional);
/* Appends the text of `instructions`, within the same length. */
void listing_append_instructions(struct buf *out, const struct view *view);
