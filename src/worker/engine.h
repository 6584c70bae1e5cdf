/* The worker's one QuickJS context, and the guest runtime inside it. */
#pragma once

#include "base/error.h"
#include "wire/worker.h"

/* In the zygote: makes the context and loads a flavor's unit. */
MUST_USE bool engine_boot(enum flavor flavor, struct error *error);

/* In a fresh worker: runs a sample program, so that the real one takes fewer page faults. */
void engine_warm_up(void);
/* Past this much more memory the worker exits. The guest gets no exception to catch. */
void engine_limit_memory(size_t bytes);
/* Waits for a frame and gives it to the guest runtime. */
void engine_handle_next_frame(void);
