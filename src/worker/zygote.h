/* Boots the engine once, then forks a worker for each request. It never sees guest code. */
#pragma once

#include "wire/worker.h"

/* Serves WORKER_FD until that closes, and returns the exit status. */
int zygote_main(enum flavor flavor);
