/* Boots the engine once, then forks a worker for each request. It never sees guest code. */
#pragma once

#include <stdbool.h>

#include "wire/worker.h"

/* Serves WORKER_FD until that closes, and returns the exit status. */
int zygote_main(enum flavor flavor, bool keeps_image);
