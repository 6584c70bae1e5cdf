/*
 * Calls that wait for a person's word, or for a client's result. Nothing that a worker sends leads
 * to a decision. With a store, a decision counts only once it is there, so that it outlives this
 * process, and so that the first of two contrary ones stands.
 */
#include "base/scan.h"
#include "run/journal/inbox.h"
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

static void approve(struct call *call)
{
    call->record.decision = DECISION_APPROVED;
    broker_release(call);
}

static void reject(struct call *call, const char *why_not, struct span reason)
{
    AUTO_BUF struct buf message = {0};
    buf_printf(&message, "%s needs a person's approval, %s%s%.*s", call->record.fn, why_not,
               reason.size ? ": " : "", SPAN_ARGS(reason));
    call->record.decision = DECISION_REJECTED;
    call_reject(call,
                &(struct call_error){"ApprovalRejected", buf_span(&message), .reason = reason});
}

bool approvals_can_ask(const struct run *run)
{
    return run->request.approval == APPROVAL_PAUSE && run->request.observer->on_approval;
}

static bool is_allowed_for_run(const struct call *call)
{
    const struct buf *allowed = &call->run->allowed_tools;
    const struct tool *const *tools = (const void *)allowed->data;
    for (size_t i = 0; i < allowed->size / sizeof(struct tool *); i++)
        if (tools[i] == call->function.tool)
            return true;
    return false;
}

void approvals_allow_for_run(struct run *run, const struct function *function)
{
    if (function)
        buf_append_bytes(&run->allowed_tools, &function->tool, sizeof(struct tool *));
}

/* False if no grant may outlast the run. */
static bool make_grant_key(const struct call *call, struct grant_key *key)
{
    const struct run_request *request = &call->run->request;
    const struct provider *provider = call->function.namespace->provider;
    return !policy_requires(&request->policy, provider, call->function.tool) &&
           grant_key_make(key, request->tenant, provider, call->function.tool);
}

static bool has_grant(struct run *run, const struct grant_key *key)
{
    struct error ignored;
    enum grant_state state = grant_set_check(&run->stored_grants, key);
    if (state == GRANT_LAPSED)
        grants_revoke(run->context, (struct stored_scope){run->request.tenant},
                      (struct span){key->subject, GRANT_ID_LENGTH}, NULL, NULL, &ignored);
    const struct grant_set *connection = run->request.connection_grants;
    return state == GRANT_HOLDS || (connection && grant_set_check(connection, key) == GRANT_HOLDS);
}

/* A store that cannot be read grants nothing. */
static void on_grants(void *owner, const struct stored_grant *grants, size_t count,
                      const struct error *error)
{
    (void)error;
    struct run *run = owner;
    run->grants_query = NULL;
    for (size_t i = 0; i < count; i++)
        grant_set_add(&run->stored_grants, &grants[i].key);
    while (run->phase != PHASE_ENDED && broker_has(run, STAGE_LOOKUP))
        approvals_gate(CONTAINER_OF(run->stages[STAGE_LOOKUP].next, struct call, stage_link));
    run_review(run);
}

static bool is_reading_grants(struct run *run)
{
    struct error ignored;
    if (!run->has_read_grants)
        run->grants_query = grants_list(run->context, (struct stored_scope){run->request.tenant},
                                        on_grants, run, &ignored);
    run->has_read_grants = true;
    return run->grants_query != NULL;
}

static void await_decision(struct call *call, const struct grant_key *key)
{
    bool later = call->run->request.approval == APPROVAL_LATER;
    call->record.wait = WAIT_APPROVAL;
    call->record.is_required = !key;
    call->record.decision = later ? DECISION_DEFERRED : DECISION_NONE;
    broker_move(call, later ? STAGE_DEFERRED : STAGE_GATED);
    AUTO_BUF struct buf description = {0};
    grant_describe(&description, &call->record, key);
    record_question(call, description.failed ? SPAN_NONE : buf_span(&description));
}

void approvals_gate(struct call *call)
{
    struct run *run = call->run;
    if (run->request.approval == APPROVAL_ALL || is_allowed_for_run(call)) {
        approve(call);
        return;
    }
    struct grant_key key;
    bool can_be_granted = make_grant_key(call, &key);
    if (can_be_granted && is_reading_grants(run))
        broker_move(call, STAGE_LOOKUP);
    else if (can_be_granted && has_grant(run, &key))
        approve(call);
    else if (run->request.approval == APPROVAL_LATER || approvals_can_ask(run))
        await_decision(call, can_be_granted ? &key : NULL);
    else
        reject(call, "and this run has nobody to ask", SPAN_NONE);
}

void approvals_free(struct run *run)
{
    grants_query_detach(run->grants_query);
    grant_set_free(&run->stored_grants);
    buf_free(&run->allowed_tools);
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

static void stop_run(struct call *call, const struct entry *rejection)
{
    AUTO_BUF struct buf message = {0};
    inbox_describe_stop(&message, call->record.fn, rejection);
    call->record.decision = DECISION_REJECTED;
    run_overrule(call->run, RUN_ABORTED, "ApprovalRejected", buf_text(&message));
}

static void refuse_as_invalid(struct call *call, struct span why_json)
{
    AUTO_BUF struct buf why = {0};
    scan_string(why_json, &why);
    call->record.decision = DECISION_REJECTED;
    call_refuse_input(call, buf_span(&why));
}

static void take_decision(struct call *call, const struct entry *decision)
{
    struct run *run = call->run;
    struct grant_key key;
    stop_asking(call);
    if (decision->number >= SCOPE_RUN)
        approvals_allow_for_run(run, &call->function);
    if (decision->number == SCOPE_CONNECTION && run->request.connection_grants &&
        make_grant_key(call, &key))
        grant_set_add(run->request.connection_grants, &key);
    if (decision->flags & ENTRY_APPROVED)
        approve(call);
    else if (decision->flags & ENTRY_STOPS)
        stop_run(call, decision);
    else if (decision->flags & ENTRY_IS_ERROR)
        refuse_as_invalid(call, decision->value.json);
    else
        reject(call, call->why_not ? call->why_not : REFUSED, decision->name);
}

static void propose(struct call *call, struct answer answer, const char *why_not)
{
    AUTO_BUF struct buf description = {0};
    struct grant_key key;
    if (answer.scope == SCOPE_ALWAYS && make_grant_key(call, &key))
        grant_describe(&description, &call->record, &key);
    answer.seq = call->record.seq;
    if (answer.kind == ANSWER_APPROVE)
        answer.value.json = description.failed ? SPAN_NONE : buf_span(&description);
    stop_asking(call);
    call->why_not = why_not;
    struct entry decision = inbox_entry_of(&answer);
    if (call->run->context->store)
        keep_decision(call->run, &answer);
    else
        take_decision(call, &decision);
}

void approvals_expire(struct run *run)
{
    /* Rejecting the last may raise a new batch, which gets a new wait. */
    for (bool last = !broker_has(run, STAGE_ASKED); !last;) {
        struct list *link = run->stages[STAGE_ASKED].next;
        last = link == run->stages[STAGE_ASKED].previous;
        propose(CONTAINER_OF(link, struct call, stage_link), (struct answer){.kind = ANSWER_REJECT},
                "which did not come in time");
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

bool run_decide(struct run *run, const struct answer *decision)
{
    struct call *call =
        run->phase == PHASE_ENDED ? NULL : find_call(run, STAGE_ASKED, decision->seq);
    if (!call)
        return false;
    propose(call, *decision, REFUSED);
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
        take_decision(call, answer);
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
static void take_answers(struct run *run, unsigned wanted_flags)
{
    struct span rest = buf_span(&run->journal.answers);
    for (struct entry answer; run->phase != PHASE_ENDED && entry_take(&rest, &answer);) {
        bool is_wanted =
            answer.kind == ENTRY_ANSWER && (answer.flags & wanted_flags) == wanted_flags;
        struct call *call = is_wanted ? find_answered(run, &answer) : NULL;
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
            propose(call, (struct answer){.kind = ANSWER_APPROVE}, NULL);
        else if (call->record.wait == WAIT_NONE && run->phase != PHASE_ENDED && retry_match(call))
            broker_route(call);
    }
}

/* Through the store, since another process may have rejected one of them meanwhile. */
static void approve_allowed(struct run *run)
{
    for (enum call_stage stage = STAGE_GATED; stage <= STAGE_DEFERRED; stage++) {
        LIST_EACH(link, &run->stages[stage]) {
            struct call *call = CONTAINER_OF(link, struct call, stage_link);
            if (run->phase != PHASE_ENDED && call->record.wait == WAIT_APPROVAL &&
                is_allowed_for_run(call))
                propose(call, (struct answer){.kind = ANSWER_APPROVE}, NULL);
        }
    }
}

void approvals_continue(struct run *run)
{
    /* The run must not be taken to wait for the rest, when only the first answer has been given. */
    run->is_taking_answers = true;
    take_answers(run, ENTRY_STOPS);
    if (run->phase != PHASE_WAITING && !run->replay.is_on)
        take_answers(run, 0);
    if (!run->replay.is_on)
        approve_allowed(run);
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
