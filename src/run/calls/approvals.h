/*
 * Calls that wait for a person's decision, or for a client's result. Nothing that a worker sends
 * leads to a decision. A decision is first only proposed to the store, and counts when it is read
 * back: so it outlives this process, and of two contrary decisions the first stands.
 */
#pragma once

#include "run/grants.h"

struct approvals {
    struct timer *timeout;    /* of the open question; NULL until there has been one */
    struct buf allowed_tools; /* of const struct tool *: approved for the rest of the run */
    struct grant_set stored_grants;
    struct query *grants_query; /* while it is under way, gated calls wait in STAGE_LOOKUP */
    bool has_asked_for_grants;
};

void approvals_free(struct approvals *approvals);

/* Whether gated calls are put to the observer, with the run's clock stopped. */
static inline bool approvals_can_ask(const struct run_request *request)
{
    return request->approval == APPROVAL_PAUSE && request->observer->on_approval;
}

/* Approves a gated call by a scope or a grant, or lets it wait, or rejects it, as the mode says. */
void approvals_gate(struct call *call);
/* Whether the stored grants are being read. */
bool approvals_await_grants(const struct run *run);
void approvals_allow_for_run(struct run *run, const struct tool *tool);

/* Puts the calls of STAGE_GATED to the observer as one batch, unless a batch is open. */
void approvals_ask(struct run *run);
/* The last call of that batch has left STAGE_ASKED. */
void approvals_end_question(struct run *run);

/* Acts on the answers that stand in the store. Those that were taken before are passed over. */
void approvals_take_answers(struct run *run);
/* Whether any of those answers is for a call that still waits. */
bool approvals_have_new_answer(const struct run *run);
