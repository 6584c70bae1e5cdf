/*
 * One JSON line for each run and each call: who, what and how it ended, and never code, arguments,
 * results or messages. A thread writes them, and a reader that falls far behind loses lines.
 */
#pragma once

#include <uv.h>

#include "front/http/settings.h"
#include "run/result.h"

struct audit;

/* `target` is as in the settings. */
struct audit *audit_open(uv_loop_t *loop, const char *target, struct error *error);
/* What is left is still written, unless the reader takes none of it. NULL is ignored. */
void audit_close(struct audit *audit);

void audit_call(struct audit *audit, const struct grant *grant, const char *run_id,
                const struct call_record *call);
void audit_run(struct audit *audit, const struct grant *grant, const struct run_result *result);
uint64_t audit_lines_lost(const struct audit *audit);
