/* hutch's own notices to the operator: one line each on stderr, with controls made visible. */
#pragma once

#include "base/attributes.h"

void log_notice(const char *format, ...) PRINTF_LIKE(1, 2);
