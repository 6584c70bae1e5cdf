/* Calls that need a person's word. Nothing that a worker sends leads to run_decide. */
#include "run/state.h"

static void decide(struct call *call, bool approve, const char *why_not)
{
    call->record.decision = approve ? DECISION_APPROVED : DECISION_REJECTED;
    if (approve)
        broker_release(call);
    else
        call_fail(call, "ApprovalRejected", "%s needs a person's approval, %s", call->record.fn,
                  why_not);
}

void approvals_gate(struct call *call)
{
    const struct run_request *request = &call->run->request;
    call->record.wait = WAIT_APPROVAL;
    if (request->approval == APPROVAL_LATER) {
        call->record.decision = DECISION_DEFERRED;
        broker_move(call, STAGE_DEFERRED);
    } else if (request->approval == APPROVAL_PAUSE && request->observer->on_approval) {
        broker_move(call, STAGE_GATED);
    } else {
        decide(call, request->approval == APPROVAL_ALL, "and this run has nobody to ask");
    }
}

/* One question at a time: calls made meanwhile wait for the next batch. */
void approvals_ask(struct run *run)
{
    if (!broker_has(run, STAGE_GATED) || broker_has(run, STAGE_ASKED))
        return;
    AUTO_BUF struct buf batch = {0};
    LIST_EACH(link, &run->stages[STAGE_GATED]) {
        struct call *call = CONTAINER_OF(link, struct call, stage_link);
        const struct call_record *record = &call->record;
        buf_append_bytes(&batch, &record, sizeof(const struct call_record *));
        broker_move(call, STAGE_ASKED);
    }
    if (batch.failed) {
        approvals_expire(run);
        return;
    }
    watchdog_set_paused(run, true);
    run->request.observer->on_approval(run->request.owner, (const void *)batch.data,
                                       batch.size / sizeof(const struct call_record *));
}

static void answer(struct call *call, bool approve, const char *why_not)
{
    struct run *run = call->run;
    list_remove(&call->stage_link);
    if (!broker_has(run, STAGE_ASKED))
        watchdog_set_paused(run, false);
    decide(call, approve, why_not);
}

void approvals_expire(struct run *run)
{
    /* Rejecting the last may raise a new batch, which gets a new wait. */
    for (bool last = !broker_has(run, STAGE_ASKED); !last;) {
        struct list *link = run->stages[STAGE_ASKED].next;
        last = link == run->stages[STAGE_ASKED].previous;
        answer(CONTAINER_OF(link, struct call, stage_link), false, "which did not come in time");
        last = last || !broker_has(run, STAGE_ASKED);
    }
}

bool run_decide(struct run *run, uint32_t seq, bool approve)
{
    LIST_EACH(link, &run->stages[STAGE_ASKED]) {
        struct call *call = CONTAINER_OF(link, struct call, stage_link);
        if (call->record.seq == seq && run->phase != PHASE_ENDED) {
            answer(call, approve, "which was refused");
            run_review(run);
            return true;
        }
    }
    return false;
}
