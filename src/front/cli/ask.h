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

/* The end of the question for that many calls, and the decision in a line typed after it. */
const char *ask_prompt(size_t count);
struct answer ask_read_answer(struct span line);
