/* All of a guest's randomness: a ChaCha20 stream from the run's seed, which a replay repeats. */
#pragma once

#include <stddef.h>

#include "wire/worker.h"

void entropy_seed(const uint8_t seed[static WORKER_SEED_SIZE]);
void entropy_fill(uint8_t *bytes, size_t size);
/* Uniform in [0, 1). */
double entropy_fraction(void);
