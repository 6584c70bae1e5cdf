/*
 * Calls that wait for a person's decision, or for a client's result. Nothing that a worker sends
 * leads to a decision. A decision is first only proposed to the store, and counts when it is read
 * back: so it outlives this process, and of two contrary decisions the first stands.
 */
#pragma once

#include "run/calls/call.h"

/* NULL if memory ran out. */
struct approvals *approvals_new(struct run *run);
void approvals_free(struct approvals *approvals);

/* Approves a gated call by a scope or a grant, or lets it wait, or rejects it, as the mode says. */
void approvals_gate(struct approvals *approvals, struct call *call);
/* While this holds, gated calls wait in STAGE_LOOKUP. EVENT_CALLS_CHANGED follows. */
bool approvals_are_reading_grants(const struct approvals *approvals);
void approvals_allow_for_run(struct approvals *approvals, const struct tool *tool);

/* Puts the calls of STAGE_GATED to the observer, and stops the run's clock. */
void approvals_ask(struct approvals *approvals);
/* The last of those calls has left STAGE_ASKED. */
void approvals_end_question(struct approvals *approvals);
/* EVENT_ANSWERS_READ follows, with the decision that stands. */
void approvals_propose(struct call *call, struct answer decision);
/* As calls_take_answers. */
void approvals_take_answers(struct approvals *approvals, struct span answers);
