/* Asks the person at the terminal about a batch of gated calls, without blocking the loop. */
#pragma once

#include "run/run.h"

struct approval_prompt;

/* Opens the controlling terminal, so that stdin stays free for the code. */
struct approval_prompt *approval_prompt_open(uv_loop_t *loop, struct error *error);
void approval_prompt_close(struct approval_prompt *prompt);

/* Answers each call with run_decide. A question that is still open is dropped. */
void approval_prompt_show(struct approval_prompt *prompt, struct run *run,
                          const struct call_record *const *calls, size_t count);

/* The end of the question for that many calls, and the decision in a line typed after it. */
const char *approval_prompt_question(size_t count);
struct answer approval_prompt_read_answer(struct span line);
