#include "run/calls/calls.h"

#include "base/clock.h"
#include "run/calls/call.h"
#include "run/calls/retry.h"
#include "run/durability/persist.h"

struct calls {
    struct run *run;
    struct buf by_seq; /* of struct call *, each owned, or NULL */
    struct list stages[STAGE_CLOSED + 1];
    size_t turns_taken; /* by the calls of STAGE_STORING and STAGE_IN_FLIGHT */
    double active_at;   /* when a call was last sent, settled, suspended or unsuspended */
};

/* Stages */

static bool has(const struct calls *calls, enum call_stage stage)
{
    return !list_empty(&calls->stages[stage]);
}

struct call *calls_first(const struct calls *calls, enum call_stage stage)
{
    return has(calls, stage) ? call_at(calls->stages[stage].next) : NULL;
}

struct list *calls_in(struct calls *calls, enum call_stage stage)
{
    return &calls->stages[stage];
}

static struct call **slot_of(const struct calls *calls, uint32_t seq)
{
    struct call **slots = (void *)calls->by_seq.data;
    return seq >= 1 && seq <= calls->by_seq.size / sizeof(struct call *) ? &slots[seq - 1] : NULL;
}

struct call *calls_find(const struct calls *calls, uint32_t seq)
{
    return slot_of(calls, seq) ? *slot_of(calls, seq) : NULL;
}

static bool is_blocking(const struct call *call)
{
    return execution_is_blocked_on(call->run->execution, call->record.seq);
}

void call_move(struct call *call, enum call_stage stage)
{
    struct calls *calls = call->run->calls;
    struct list *queue = &calls->stages[stage];
    enum call_stage before = call->stage;
    calls->turns_taken += stage == STAGE_STORING;
    calls->turns_taken -= stage == STAGE_CLOSED && before >= STAGE_STORING;
    list_remove(&call->stage_link);
    call->stage = stage;
    /* The guest can do nothing until a blocking call is answered, so that goes first. */
    list_append(stage == STAGE_QUEUED && is_blocking(call) ? queue->next : queue,
                &call->stage_link);
    if (before == STAGE_ASKED && !has(calls, STAGE_ASKED))
        approvals_end_question(call->run);
}

/* A call's creation */

/* As call_new, and puts the call in STAGE_NEW. */
static struct call *add_call(struct calls *calls, struct call draft)
{
    while (!slot_of(calls, draft.record.seq) && !calls->by_seq.failed)
        buf_append_bytes(&calls->by_seq, &(struct call *){NULL}, sizeof(struct call *));
    draft.run = calls->run;
    draft.storage.failed |= calls->by_seq.failed;
    struct call *call = call_new(draft);
    if (!call)
        return NULL;
    call_move(call, STAGE_NEW);
    return *slot_of(calls, call->record.seq) = call;
}

static void list_in_result(struct call *call)
{
    list_append(&call->run->result.calls, &call->record.link);
}

static void describe_by_function(struct call *call, const struct function *function)
{
    call->function = *function;
    call->record.has_effects |= function->is_gated || (function->tool->flags & TOOL_DURABLE);
    call->record.is_read_only = function->tool->flags & TOOL_READ_ONLY;
    call->record.target = function->provider->target;
}

static bool count_call(struct run *run, const struct tool *tool)
{
    const struct caps *caps = &run->request.caps;
    bool on_files = tool->flags & TOOL_FILE_OP;
    uint64_t *used = on_files ? &run->result.stats.file_ops_used : &run->result.stats.ops_used;
    if (*used >= (uint64_t)(on_files ? caps->max_file_ops : caps->max_ops)) {
        run_exceed_cap(run, LIMIT_OPS, on_files ? "maxFileOps" : "maxOps");
        return false;
    }
    ++*used;
    return true;
}

void calls_accept(struct run *run, const struct call_request *request)
{
    const struct function *function = request->function;
    const struct tool *tool = function->tool;
    if (!count_call(run, tool))
        return;
    struct call draft = {.record = {.seq = request->seq,
                                    .input = request->input,
                                    .at_ms = run_clock_elapsed(&run->clock)}};
    describe_by_function(&draft, function);
    buf_append_text(&draft.storage, function->provider->ident);
    buf_append_text(&draft.storage, *tool->ident ? "." : "");
    buf_append_text(&draft.storage, tool->ident);
    struct call *call = add_call(run->calls, draft);
    if (!call || !(request->fault.size || retry_match(call))) {
        run_exceed_memory(run, request->input.json.size + request->input.bytes.size);
        return;
    }
    /* File operations are many, so the result lists only those that a person would ask about. */
    if (!(tool->flags & TOOL_FILE_OP) || function->is_gated ||
        call->record.decision == DECISION_REPLAYED)
        list_in_result(call);
    journal_add_call(run, &call->record, function->namespace);
    if (request->fault.size)
        call_refuse_input(call, request->fault);
    run_post(run, EVENT_CALLS_CHANGED);
}

bool calls_restore(struct calls *calls, const struct past_call *past)
{
    const struct function *function = functions_find(calls->run->functions, &past->made);
    if (function && past->answers[FOR_APPROVAL].number >= SCOPE_RUN)
        approvals_allow_for_run(calls->run, function->tool);
    bool is_listed = past->made.flags & ENTRY_IS_LISTED;
    if (past->settled.kind && !is_listed)
        return true;
    struct call draft = {.record = past->record};
    buf_append_text(&draft.storage, past->record.fn);
    struct call *call = add_call(calls, draft);
    if (!call)
        return false;
    call->record.error = call->error = past->record.error ? strdup(past->record.error) : NULL;
    call->record.target = NULL;
    if (is_listed)
        list_in_result(call);
    if (past->settled.kind || !function) {
        call_move(call, STAGE_CLOSED);
        call_cut_long_input(call);
        return true;
    }
    describe_by_function(call, function);
    call->record.wait = past_call_open_wait(past);
    /* An open call that a provider was sent is a read, and goes again. */
    call->record.outcome = past->reservation.kind ? CALL_UNFINISHED : CALL_NOT_SENT;
    bool is_to_be_asked =
        call->record.wait == WAIT_APPROVAL && approvals_can_ask(&calls->run->request);
    if (call->record.wait != WAIT_NONE)
        call_move(call, is_to_be_asked ? STAGE_GATED : STAGE_DEFERRED);
    return retry_match(call);
}

/* The way to the provider */

void call_forward(struct call *call)
{
    bool for_client = call->function.tool->flags & TOOL_CLIENT_SIDE;
    call->record.wait = for_client ? WAIT_CLIENT : WAIT_NONE;
    call_move(call, for_client ? STAGE_DEFERRED : STAGE_QUEUED);
    if (for_client)
        journal_add_step(call->run, &call->record, ENTRY_WAIT, SPAN_NONE);
}

static void route(struct call *call)
{
    if (call->function.is_absent)
        call_fail(call, "UnknownFunction", "%s is not available since the run was resumed",
                  call->record.fn);
    else if (call->record.decision == DECISION_REPLAYED)
        retry_answer(call);
    else if (retry_must_hold(call))
        call_move(call, STAGE_HELD);
    else if (call->function.is_gated && call->record.decision != DECISION_APPROVED)
        approvals_gate(call);
    else
        call_forward(call);
}

/* A call that may have an effect is stored first: were we to die, it must not be sent twice. */
static void give_turn(struct call *call)
{
    call_move(call, STAGE_STORING);
    journal_add_step(call->run, &call->record, ENTRY_SEND, SPAN_NONE);
    if (call->record.has_effects)
        call->commit = persist_now(call->run->persistence);
}

static void hand_to_provider(struct calls *calls, struct call *call)
{
    call_move(call, STAGE_IN_FLIGHT);
    call->record.outcome = CALL_UNFINISHED;
    call->sent_at = calls->active_at = clock_steady_ms();
    const struct run_context *context = call->run->context;
    const struct function *function = &call->function;
    const char *refusal = context->check_call
                              ? context->check_call(context->check_owner, function->provider,
                                                    function->tool, function->is_gated)
                              : NULL;
    if (refusal)
        call_fail(call, "Error", "%s was not called: %s", call->record.fn, refusal);
    else
        function->provider->ops->call(function->provider, call);
}

/* Moves one call on by one stage. False if none can move. */
static bool take_step(struct calls *calls)
{
    const struct run *run = calls->run;
    struct call *call = calls_first(calls, STAGE_STORING);
    if (call && persist_has_committed(run->persistence, call->commit))
        hand_to_provider(calls, call);
    else if ((call = calls_first(calls, STAGE_QUEUED)) &&
             (calls->turns_taken < (size_t)run->request.caps.max_concurrent_ops ||
              is_blocking(call)))
        give_turn(call);
    else if ((call = calls_first(calls, STAGE_LOOKUP)) && !approvals_await_grants(run))
        approvals_gate(call);
    else if ((call = calls_first(calls, STAGE_NEW)))
        route(call);
    else
        return false;
    return true;
}

void calls_advance(struct run *run)
{
    struct calls *calls = run->calls;
    /* Held calls were made before the new ones, and so go back in front of them. */
    struct list *first_new = calls->stages[STAGE_NEW].next;
    LIST_EACH(link, &calls->stages[STAGE_HELD]) {
        if (retry_must_hold(call_at(link)))
            continue;
        list_remove(link);
        list_append(first_new, link);
        call_at(link)->stage = STAGE_NEW;
    }
    while (!run_has_ended(run) && take_step(calls))
        continue;
}

/* A call's end */

static void announce(const struct run *run, const struct call_record *record)
{
    if (run->monitor_data)
        run->context->monitor->on_call(run->monitor_data, record);
    if (run->request.observer->on_call)
        run->request.observer->on_call(run->request.owner, record);
}

void call_close(struct call *call, enum call_outcome outcome)
{
    struct run *run = call->run;
    run->calls->active_at = clock_steady_ms();
    call_set_suspended(call, false);
    call_move(call, STAGE_CLOSED);
    call->record.outcome = outcome;
    call->record.wait = WAIT_NONE;
    run_post(run, EVENT_CALLS_CHANGED);
    if (call_record_is_listed(&call->record)) {
        call_cut_long_input(call);
        announce(run, &call->record);
        return;
    }
    list_remove(&call->stage_link);
    *slot_of(run->calls, call->record.seq) = NULL;
    call_free(call);
}

void calls_abandon(struct calls *calls, enum calls_selection which)
{
    enum call_stage end = which == CALLS_UNSENT ? STAGE_STORING : STAGE_CLOSED;
    for (enum call_stage stage = 0; stage < end; stage++) {
        if (stage == STAGE_DEFERRED && which == CALLS_NOT_DEFERRED)
            continue;
        for (struct call *call; (call = calls_first(calls, stage));) {
            struct provider *provider = call->function.provider;
            if (stage == STAGE_IN_FLIGHT && provider->ops->cancel)
                provider->ops->cancel(provider, call);
            if (stage == STAGE_STORING)
                journal_add_step(calls->run, &call->record, ENTRY_NOT_SENT, SPAN_NONE);
            call_note_duration(call);
            call_close(call, call->record.outcome);
        }
    }
}

void call_set_suspended(struct call *call, bool is_suspended)
{
    if (call->is_suspended == is_suspended)
        return;
    call->is_suspended = is_suspended;
    call->run->calls->active_at = clock_steady_ms();
    (is_suspended ? run_clock_pause : run_clock_unpause)(&call->run->clock);
}

/* The set of calls */

struct calls *calls_new(struct run *run)
{
    struct calls *calls = calloc(1, sizeof *calls);
    if (!calls)
        return NULL;
    calls->run = run;
    for (size_t stage = 0; stage < COUNT_OF(calls->stages); stage++)
        list_init(&calls->stages[stage]);
    return calls;
}

void calls_free(struct calls *calls)
{
    if (!calls)
        return;
    for (uint32_t seq = 1; slot_of(calls, seq); seq++)
        call_free(calls_find(calls, seq));
    buf_free(&calls->by_seq);
    free(calls);
}

enum calls_state calls_state(const struct calls *calls)
{
    if (has(calls, STAGE_NEW) || has(calls, STAGE_LOOKUP) || has(calls, STAGE_DECIDED) ||
        has(calls, STAGE_QUEUED) || calls->turns_taken)
        return CALLS_UNDER_WAY;
    if (has(calls, STAGE_GATED) || has(calls, STAGE_ASKED))
        return CALLS_WITH_PERSON;
    if (has(calls, STAGE_DEFERRED))
        return CALLS_DEFERRED;
    return has(calls, STAGE_HELD) ? CALLS_HELD : CALLS_NONE;
}

bool calls_await_resume(const struct calls *calls)
{
    return has(calls, STAGE_DEFERRED);
}

bool calls_await_client(const struct calls *calls, uint32_t seq)
{
    const struct call *call = calls_find(calls, seq);
    return call && call->record.wait == WAIT_CLIENT;
}

bool calls_await_only_clients(const struct calls *calls)
{
    LIST_EACH(link, &calls->stages[STAGE_DEFERRED])
        if (call_at(link)->record.wait != WAIT_CLIENT)
            return false;
    return calls_state(calls) == CALLS_DEFERRED && !has(calls, STAGE_HELD);
}

uint32_t calls_first_unanswered(const struct calls *calls)
{
    uint32_t first = 0;
    for (enum call_stage stage = STAGE_GATED; stage <= STAGE_DECIDED; stage++)
        LIST_EACH(link, &calls->stages[stage])
            if (!first || call_at(link)->record.seq < first)
                first = call_at(link)->record.seq;
    return first;
}

bool calls_await_commit(const struct calls *calls)
{
    return has(calls, STAGE_STORING) || has(calls, STAGE_DECIDED);
}

double calls_last_activity(const struct calls *calls)
{
    bool is_held_up = has(calls, STAGE_LOOKUP) || has(calls, STAGE_GATED) ||
                      has(calls, STAGE_ASKED) || calls_await_commit(calls);
    LIST_EACH(link, &calls->stages[STAGE_IN_FLIGHT])
        is_held_up |= call_at(link)->is_suspended;
    return is_held_up ? clock_steady_ms() : calls->active_at;
}
