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

/* The question's last line for that many calls, and whether an answer to it agrees. */
const char *ask_prompt(size_t count);
bool ask_is_yes(struct span line);
