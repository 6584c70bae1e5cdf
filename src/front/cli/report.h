/* A run's progress and result, as the command line shows them. */
#pragma once

#include "run/result.h"

/* On stderr. */
void report_log_entry(const struct log_entry *entry);
/* Prints the value or the problem, or with `as_json` the run result. Returns the exit status. */
int report_result(const struct run_result *result, bool as_json);
