#include "run/calls/approvals.h"

#include "base/scan.h"
#include "base/timer.h"
#include "run/calls/call.h"
#include "run/durability/answer_store.h"
#include "run/durability/persist.h"
#include "run/durability/query.h"
void approvals_free(struct approvals *approvals)
{
    timer_free(approvals->timeout);
    query_detach(approvals->grants_query);
    grant_set_free(&approvals->stored_grants);
    buf_free(&approvals->allowed_tools);
}

static void approve(struct call *call)
{
    call->record.decision = DECISION_APPROVED;
    call_forward(call);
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

/* Scopes and grants */

static bool is_allowed_for_run(const struct call *call)
{
    const struct buf *allowed = &call->run->approvals.allowed_tools;
    const struct tool *const *tools = (const void *)allowed->data;
    for (size_t i = 0; i < allowed->size / sizeof(struct tool *); i++)
        if (tools[i] == call->function.tool)
            return true;
    return call->run->request.approval == APPROVAL_ALL;
}

bool approvals_await_grants(const struct run *run)
{
    return run->approvals.grants_query != NULL;
}

void approvals_allow_for_run(struct run *run, const struct tool *tool)
{
    buf_append_bytes(&run->approvals.allowed_tools, &tool, sizeof(struct tool *));
}

/* False if no approval of the call may outlast the run. */
static bool make_grant_key(const struct call *call, struct grant_key *key)
{
    const struct run_request *request = &call->run->request;
    const struct function *function = &call->function;
    return !policy_requires(&request->policy, function->provider, function->tool) &&
           grant_key_make(key, request->tenant, function->provider, function->tool);
}

/* A grant that has lapsed is revoked, so that it does not come back with the old schema. */
static bool has_grant(const struct run *run, const struct grant_key *key)
{
    struct error ignored;
    enum grant_state state = grant_set_check(&run->approvals.stored_grants, key);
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
    run->approvals.grants_query = NULL;
    for (size_t i = 0; i < count; i++)
        grant_set_add(&run->approvals.stored_grants, &grants[i].key);
    run_post(run, EVENT_CALLS_CHANGED);
}

/* Reads the stored grants, once in a run. False until they have come. */
static bool have_grants_been_read(struct run *run)
{
    struct approvals *approvals = &run->approvals;
    struct error ignored;
    if (!approvals->has_asked_for_grants)
        approvals->grants_query = grants_list(
            run->context, (struct stored_scope){run->request.tenant}, on_grants, run, &ignored);
    approvals->has_asked_for_grants = true;
    return !approvals->grants_query;
}

/* Asking */

static void await_decision(struct call *call, const struct grant_key *key)
{
    bool later = call->run->request.approval == APPROVAL_LATER;
    call->record.wait = WAIT_APPROVAL;
    call->record.is_required = !key;
    call->record.decision = later ? DECISION_DEFERRED : DECISION_NONE;
    call_move(call, later ? STAGE_DEFERRED : STAGE_GATED);
    AUTO_BUF struct buf description = {0};
    grant_describe(&description, &call->record, key);
    journal_add_step(call->run, &call->record, ENTRY_WAIT,
                     description.failed ? SPAN_NONE : buf_span(&description));
}

void approvals_gate(struct call *call)
{
    if (is_allowed_for_run(call)) {
        approve(call);
        return;
    }
    const struct run_request *request = &call->run->request;
    struct grant_key key;
    bool can_be_granted = make_grant_key(call, &key);
    if (can_be_granted && !have_grants_been_read(call->run))
        call_move(call, STAGE_LOOKUP);
    else if (can_be_granted && has_grant(call->run, &key))
        approve(call);
    else if (request->approval == APPROVAL_LATER || approvals_can_ask(request))
        await_decision(call, can_be_granted ? &key : NULL);
    else
        reject(call, "and this run has nobody to ask", SPAN_NONE);
}

/* EVENT_ANSWERS_READ follows, with the decision that stands. */
static void propose(struct call *call, struct answer decision)
{
    AUTO_BUF struct buf description = {0};
    struct grant_key key;
    if (decision.scope == SCOPE_ALWAYS && make_grant_key(call, &key)) {
        grant_describe(&description, &call->record, &key);
        decision.value.json = description.failed ? SPAN_NONE : buf_span(&description);
    }
    decision.seq = call->record.seq;
    call_move(call, STAGE_DECIDED);
    persist_propose(call->run->persistence, &decision);
}

bool run_decide(struct run *run, const struct answer *decision)
{
    struct call *call = calls_find(run->calls, decision->seq);
    if (run_has_ended(run) || !call || call->stage != STAGE_ASKED || answer_is_result(decision))
        return false;
    propose(call, *decision);
    return true;
}

static void on_timeout(void *owner)
{
    const struct run *run = owner;
    for (struct call *call; !run_has_ended(run) && (call = calls_first(run->calls, STAGE_ASKED));) {
        call->has_timed_out = true;
        propose(call, (struct answer){.kind = ANSWER_REJECT});
    }
}

void approvals_ask(struct run *run)
{
    struct approvals *approvals = &run->approvals;
    if (!calls_first(run->calls, STAGE_GATED) || calls_first(run->calls, STAGE_ASKED))
        return;
    AUTO_BUF struct buf batch = {0};
    LIST_EACH(link, calls_in(run->calls, STAGE_GATED)) {
        const struct call_record *record = &call_at(link)->record;
        buf_append_bytes(&batch, &record, sizeof(const struct call_record *));
    }
    if (!approvals->timeout)
        approvals->timeout = timer_new(run->context->loop, on_timeout, run);
    if (batch.failed || !approvals->timeout) {
        run_overrule(run, RUN_ERROR, "SandboxUnavailable", "out of memory");
        return;
    }
    LIST_EACH(link, calls_in(run->calls, STAGE_GATED))
        call_move(call_at(link), STAGE_ASKED);
    run_clock_pause(&run->clock);
    timer_start(approvals->timeout, (double)run->request.caps.approval_timeout_ms);
    persist_now(run->persistence);
    run->request.observer->on_approval(run->request.owner, (const void *)batch.data,
                                       batch.size / sizeof(const struct call_record *));
}

void approvals_end_question(struct run *run)
{
    timer_stop(run->approvals.timeout);
    run_clock_unpause(&run->clock);
}

/* Taking the answers that stand */

static void take_approval(struct call *call, enum approval_scope scope)
{
    struct grant_set *connection = call->run->request.connection_grants;
    struct grant_key key;
    if (scope >= SCOPE_RUN)
        approvals_allow_for_run(call->run, call->function.tool);
    if (scope == SCOPE_CONNECTION && connection && make_grant_key(call, &key))
        grant_set_add(connection, &key);
    approve(call);
}

static void take_rejection(struct call *call, const struct entry *rejection)
{
    AUTO_BUF struct buf text = {0};
    call->record.decision = DECISION_REJECTED;
    if (rejection->flags & ENTRY_STOPS) {
        answer_store_describe_stop(&text, call->record.fn, rejection);
        run_overrule(call->run, RUN_ABORTED, "ApprovalRejected", "%s", buf_text(&text));
    } else if (rejection->flags & ENTRY_IS_ERROR) {
        scan_string(rejection->value.json, &text);
        call_refuse_input(call, buf_span(&text));
    } else {
        reject(call, call->has_timed_out ? "which did not come in time" : "which was refused",
               rejection->name);
    }
}

static void take_client_result(struct call *call, const struct entry *result)
{
    call->record.outcome = CALL_UNFINISHED; /* as for a call that a provider was sent */
    call->record.ms = result->ms;
    /* The run was in the store while its client worked, so its clock is behind. */
    run_clock_catch_up(&call->run->clock, call->record.at_ms + result->ms);
    if (result->flags & ENTRY_IS_ERROR)
        call_reject_json(call, scan_member(result->value.json, "message"), result->value.json);
    else
        call_resolve(call, result->value);
}

/* NULL unless the entry answers a call that still waits for it. */
static struct call *find_answered(const struct calls *calls, const struct entry *answer)
{
    struct call *call = answer->kind == ENTRY_ANSWER ? calls_find(calls, answer->call) : NULL;
    enum call_wait wait = answer->flags & ENTRY_FROM_CLIENT ? WAIT_CLIENT : WAIT_APPROVAL;
    return call && call->record.wait == wait ? call : NULL;
}

bool approvals_have_new_answer(const struct run *run)
{
    struct span answers = persist_answers(run->persistence);
    for (struct entry answer; entry_take(&answers, &answer);)
        if (find_answered(run->calls, &answer))
            return true;
    return false;
}

/*
 * Approves the waiting calls that a scope now covers. That goes through the store, since another
 * process may have rejected one of them meanwhile.
 */
static void propose_allowed(struct run *run)
{
    for (enum call_stage stage = STAGE_GATED; stage <= STAGE_DEFERRED; stage++) {
        LIST_EACH(link, calls_in(run->calls, stage)) {
            struct call *call = call_at(link);
            if (call->record.wait == WAIT_APPROVAL && is_allowed_for_run(call))
                propose(call, (struct answer){.kind = ANSWER_APPROVE});
        }
    }
}

/* An approval only queues its call, so a rejection that stops the run keeps them all unsent. */
void approvals_take_answers(struct run *run)
{
    struct span answers = persist_answers(run->persistence);
    for (struct entry answer; !run_has_ended(run) && entry_take(&answers, &answer);) {
        /* A client that has reserved a call may be making it. */
        if (answer.kind == ENTRY_RESERVATION && calls_await_client(run->calls, answer.call))
            calls_find(run->calls, answer.call)->record.outcome = CALL_UNFINISHED;
        struct call *call = find_answered(run->calls, &answer);
        if (!call)
            continue;
        if (answer.flags & ENTRY_FROM_CLIENT)
            take_client_result(call, &answer);
        else if (answer.flags & ENTRY_APPROVED)
            take_approval(call, answer.number);
        else
            take_rejection(call, &answer);
    }
    if (!run_has_ended(run))
        propose_allowed(run);
}
