/*
 * One JSON line for each run and each call: who, what and how it ended, and never code, arguments,
 * results or messages. A thread writes them, and a reader that falls far behind loses lines.
 */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "run/result.h"

struct audit;

/* Who began or resumed the run. Either may be NULL. */
struct audit_actor {
    const char *tenant, *caller;
};

/* `target` is "stdout", "stderr" or a file's absolute path. The others ignore a NULL audit. */
struct audit *audit_open(uv_loop_t *loop, const char *target, struct error *error);
/* Lines that are left are still written, unless the reader takes none of them. */
void audit_close(struct audit *audit);

void audit_call(struct audit *audit, struct audit_actor actor, const char *run_id,
                const struct call_record *call);
void audit_run(struct audit *audit, struct audit_actor actor, const struct run_result *result);
uint64_t audit_lines_lost(const struct audit *audit);
