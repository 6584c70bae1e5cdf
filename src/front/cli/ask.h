/* Asks the person at the terminal about a batch of gated calls, without blocking the loop. */
#pragma once

#include "run/run.h"

struct asker;

/* Opens the controlling terminal, so that stdin stays free for the code. */
struct asker *asker_open(uv_loop_t *loop, struct error *error);
void asker_close(struct asker *asker);

/* Answers each call with run_decide. A question that is still open is dropped. */
void asker_ask(struct asker *asker, struct run *run, const struct call_record *const *calls,
               size_t count);

/* One line that shows exactly what a call would send. */
void ask_describe_call(struct buf *out, const struct call_record *call);
