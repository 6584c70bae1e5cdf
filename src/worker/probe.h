/*
 * Proves each layer of the confinement on this machine: a process confined as a worker is stands
 * in for an engine that has been taken over, and tries what it must not be able to do.
 */
#pragma once

/*
 * Prints one line of JSON for each check: {"layer", "check", "required", "holds", "detail"}.
 * Returns 0 if every required one holds.
 */
int probe_main(void);
