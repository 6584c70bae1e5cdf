/*
 * Page faults are much of what a short-lived process costs. These take them more cheaply.
 * They are for use before the filter is on.
 */
#pragma once

/* Takes the faults of memory that is about to be written, all in one call. */
void pages_touch(char *start, const char *end);

/*
 * Asks the kernel to keep the code that most runs use in one huge page, and its constants in
 * another. A fork does not inherit the mappings of a file, so each worker then takes two faults for
 * them rather than dozens. Few kernels can, and none while the file is newly written.
 */
void pages_merge_program(void);
