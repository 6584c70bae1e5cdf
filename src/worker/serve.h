/* A worker's whole life: be confined, warm up, and then handle frames until it is killed. */
#pragma once

#include "worker/confine.h"

_Noreturn void serve_as_worker(const struct confinement *confinement, int channel, bool warms_up);
