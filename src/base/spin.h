/*
 * Waiting without sleeping, for an answer that is microseconds away. Waking a core that has gone to
 * sleep can cost more than the work that it is woken for, above all in a virtual machine.
 */
#pragma once

#include <stdbool.h>

/* Starts as `{0}`, which is not spinning. Only one thread may use it. */
struct spin {
    double until;         /* when the present spin ends */
    double backoff_until; /* no spin starts before this, because the cores are busy */
};

/* How long to spin for the answer of a process that is awake. */
#define SPIN_MS 0.25

/* Starts, or extends, a spin. False if the machine is too busy. */
bool spin_start(struct spin *spin, double ms);
/* Yields the core to any other process. False once it is time to sleep. */
bool spin_continue(struct spin *spin);
