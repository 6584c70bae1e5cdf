/*
 * Waiting without sleeping, for an answer that is microseconds away. Waking a core that has gone to
 * sleep can cost more than the work that it is woken for, above all in a virtual machine.
 */
#pragma once

#include <stdbool.h>

/* `{0}` is one that is not spinning. For one thread. */
struct spin {
    double until;
    double resting_until;
};

/* Starts, or extends, a spin of a quarter of a millisecond. False if the machine is too busy. */
bool spin_start(struct spin *spin);
/* Lets whoever else wants this core have it. False once it is time to sleep. */
bool spin_continue(struct spin *spin);
