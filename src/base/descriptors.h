/* Keeps a new process from inheriting descriptors. */
#pragma once

#include <stdbool.h>

/* Closes `first` and every descriptor above it. Safe between fork and exec. */
bool descriptors_close_from(int first);
