/*
 * Page faults are much of what a short-lived process costs. These take them more cheaply.
 * They are for use before the filter is on.
 */
#pragma once

/* Takes the faults of memory that is about to be written, all in one call. */
void pages_touch(char *start, const char *end);

/*
 * Asks the kernel to keep the start of our code, which is all that most runs use, in one huge page.
 * A fork does not inherit the mappings of code, so each worker then takes one fault for it rather
 * than dozens. Few kernels can, and none while the file is newly written.
 */
void pages_merge_code(void);
