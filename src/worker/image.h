/*
 * The boot image, for `pool.isolation: "reset"`: a copy of all the memory that a run can change.
 * The worker is one static executable with one thread, so that is its data, malloc's heap and the
 * arena. Putting the copy back makes a worker as it was when it was forked, but for its stack.
 */
#pragma once

#include "base/error.h"

/* In the zygote, once it has booted. */
MUST_USE bool image_take(struct error *error);

/* False without an image, or if the run has mapped memory that the image does not cover. */
bool image_can_restore(void);
/* Every pointer into the heaps is void afterwards. */
void image_restore(void);
