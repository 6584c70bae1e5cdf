/*
 * Calls that wait for a person's word, or for a client's result. Nothing that a worker sends leads
 * to a decision. With a store, a decision counts only once it is there, so that it outlives this
 * process, and so that the first of two contrary ones stands.
 */
#include "base/scan.h"
#include "run/state.h"

#define REFUSED "which was refused"

static const char *const mode_names[] = {
    [APPROVAL_DENY] = "deny",
    [APPROVAL_ALL] = "all",
    [APPROVAL_PAUSE] = "pause",
    [APPROVAL_LATER] = "later",
};

const char *approval_mode_name(enum approval_mode mode)
{
    return mode_names[mode];
}

bool approval_mode_read(struct span json, enum approval_mode *mode)
{
    for (enum approval_mode each = 0; each < COUNT_OF(mode_names); each++) {
        if (scan_is(json, mode_names[each])) {
            *mode = each;
            return true;
        }
    }
    return false;
}

static void decide(struct call *call, bool approve, const char *why_not)
{
    call->record.decision = approve ? DECISION_APPROVED : DECISION_REJECTED;
    if (approve)
        broker_release(call);
    else
        call_fail(call, "ApprovalRejected", "%s needs a person's approval, %s", call->record.fn,
                  why_not);
}

bool approvals_can_ask(const struct run *run)
{
    return run->request.approval == APPROVAL_PAUSE && run->request.observer->on_approval;
}

void approvals_gate(struct call *call)
{
    struct run *run = call->run;
    bool later = run->request.approval == APPROVAL_LATER;
    if (!later && !approvals_can_ask(run)) {
        decide(call, run->request.approval == APPROVAL_ALL, "and this run has nobody to ask");
        return;
    }
    call->record.wait = WAIT_APPROVAL;
    call->record.decision = later ? DECISION_DEFERRED : DECISION_NONE;
    broker_move(call, later ? STAGE_DEFERRED : STAGE_GATED);
    record_step(call, ENTRY_WAIT);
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
    keep_now(run);
    watchdog_set_paused(run, true);
    run->request.observer->on_approval(run->request.owner, (const void *)batch.data,
                                       batch.size / sizeof(const struct call_record *));
}

static void stop_asking(struct call *call)
{
    broker_move(call, STAGE_DECIDED);
    if (!broker_has(call->run, STAGE_ASKED))
        watchdog_set_paused(call->run, false);
}

static void propose(struct call *call, bool approve, const char *why_not)
{
    stop_asking(call);
    call->why_not = why_not;
    if (call->run->context->store)
        keep_decision(call, approve);
    else
        decide(call, approve, why_not);
}

void approvals_expire(struct run *run)
{
    /* Rejecting the last may raise a new batch, which gets a new wait. */
    for (bool last = !broker_has(run, STAGE_ASKED); !last;) {
        struct list *link = run->stages[STAGE_ASKED].next;
        last = link == run->stages[STAGE_ASKED].previous;
        propose(CONTAINER_OF(link, struct call, stage_link), false, "which did not come in time");
        last = last || !broker_has(run, STAGE_ASKED);
    }
}

static struct call *find_call(const struct run *run, enum call_stage stage, uint32_t seq)
{
    LIST_EACH(link, &run->stages[stage]) {
        struct call *call = CONTAINER_OF(link, struct call, stage_link);
        if (call->record.seq == seq)
            return call;
    }
    return NULL;
}

bool run_decide(struct run *run, uint32_t seq, bool approve)
{
    struct call *call = run->phase == PHASE_ENDED ? NULL : find_call(run, STAGE_ASKED, seq);
    if (!call)
        return false;
    propose(call, approve, REFUSED);
    run_review(run);
    return true;
}

bool approvals_are_open(const struct run *run)
{
    for (enum call_stage stage = 0; stage < STAGE_QUEUED; stage++)
        if (broker_has(run, stage))
            return true;
    return false;
}

static struct call *find_answered(const struct run *run, const struct entry *answer)
{
    enum call_wait wait = answer->flags & ENTRY_FROM_CLIENT ? WAIT_CLIENT : WAIT_APPROVAL;
    for (enum call_stage stage = 0; stage < STAGE_QUEUED; stage++) {
        struct call *call = find_call(run, stage, answer->call);
        if (call)
            return call->record.wait == wait ? call : NULL;
    }
    return NULL;
}

static void throw_client_error(struct call *call, struct span json)
{
    AUTO_FREE char *name = scan_text(scan_member(json, "name"));
    AUTO_FREE char *code = scan_text(scan_member(json, "code"));
    AUTO_BUF struct buf message = {0};
    scan_string(scan_member(json, "message"), &message);
    call_reject(call, &(struct call_error){name, buf_span(&message), code,
                                           .data = scan_member(json, "data")});
}

/* The run's clock stood still while its client worked, so it is moved on to the call's end. */
static void count_client_time(struct call *call, double ms)
{
    double behind_ms = call->record.at_ms + ms - run_elapsed(call->run);
    call->record.ms = ms;
    if (behind_ms > 0)
        call->run->started_at -= behind_ms;
}

static void take_answer(struct call *call, const struct entry *answer)
{
    if (!(answer->flags & ENTRY_FROM_CLIENT)) {
        stop_asking(call);
        decide(call, answer->flags & ENTRY_APPROVED, call->why_not ? call->why_not : REFUSED);
        return;
    }
    call->record.outcome = CALL_UNFINISHED; /* the client was sent it, in effect */
    count_client_time(call, answer->ms);
    if (answer->flags & ENTRY_IS_ERROR)
        throw_client_error(call, answer->value.json);
    else
        call_resolve(call, answer->value);
}

/* Stops at the first that a parked run has a use for, to wake it. */
static void take_answers(struct run *run)
{
    struct span rest = buf_span(&run->journal.answers);
    for (struct entry answer; run->phase != PHASE_ENDED && entry_take(&rest, &answer);) {
        struct call *call = answer.kind == ENTRY_ANSWER ? find_answered(run, &answer) : NULL;
        if (call && run->phase == PHASE_PARKED) {
            start_again(run);
            return;
        }
        if (call)
            take_answer(call, &answer);
    }
}

/* Gives the calls that a resume has brought back, and that have no answer, to the run's mode. */
static void take_up_restored(struct run *run)
{
    /* From a list of their own, since some will be deferred again. */
    struct list restored, *link;
    list_init(&restored);
    while ((link = list_shift(&run->stages[STAGE_DEFERRED])))
        list_append(&restored, link);
    while (!list_empty(&restored)) {
        struct call *call = CONTAINER_OF(restored.next, struct call, stage_link);
        bool is_gated = call->record.wait == WAIT_APPROVAL;
        broker_move(call, is_gated && approvals_can_ask(run) ? STAGE_GATED : STAGE_DEFERRED);
        if (is_gated && run->request.approval == APPROVAL_ALL)
            propose(call, true, NULL);
        else if (call->record.wait == WAIT_NONE && run->phase != PHASE_ENDED)
            broker_route(call);
    }
}

void approvals_continue(struct run *run)
{
    /* The run must not be taken to wait for the rest, when only the first answer has been given. */
    run->is_taking_answers = true;
    take_answers(run);
    if (run->replay.is_resuming)
        take_up_restored(run);
    run->replay.is_resuming = false;
    run->is_taking_answers = false;
    run_review(run);
}

void approvals_hear(struct run *run, struct span answers)
{
    buf_free(&run->journal.answers);
    buf_append(&run->journal.answers, answers);
    if (!run->replay.is_on && run->phase != PHASE_WAITING)
        approvals_continue(run);
}
