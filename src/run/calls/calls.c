#include "run/calls/calls.h"

#include "base/clock.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "run/calls/approvals.h"
#include "run/calls/retry.h"
#include "run/clock.h"
#include "run/durability/journal.h"
#include "run/durability/persist.h"

struct calls {
    struct run *run;
    struct buf by_seq; /* of struct call *, each owned, or NULL */
    struct list stages[STAGE_CLOSED + 1];
    size_t turns_taken, suspended_count;
    double active_at;
    struct approvals *approvals;
    struct earlier *earlier; /* the calls of the run that this one retries, or NULL */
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
        approvals_end_question(calls->approvals);
}

/* A call's creation */

static size_t memory_of(const struct call *call)
{
    return sizeof *call + call->storage.size;
}

static void free_call(struct call *call)
{
    if (!call)
        return;
    buf_free(&call->storage);
    free(call->error);
    free(call);
}

/* After the name in the storage. The JSON loses its whitespace: a newline could end a message. */
static bool copy_input(struct call *call)
{
    struct buf *storage = &call->storage;
    struct value *input = &call->record.input;
    buf_append_char(storage, '\0');
    size_t json_at = storage->size;
    scan_compact(input->json, storage);
    size_t bytes_at = storage->size;
    buf_append(storage, input->bytes);
    if (storage->failed)
        return false;
    call->record.fn = storage->data;
    input->json = (struct span){storage->data + json_at, bytes_at - json_at};
    input->bytes.data = input->bytes.data ? storage->data + bytes_at : NULL;
    return true;
}

/* Takes the draft, whose storage has its name. NULL if it does not fit in the run's memory. */
static struct call *add_call(struct calls *calls, struct call draft)
{
    struct call *call = malloc(sizeof *call);
    if (!call) {
        buf_free(&draft.storage);
        return NULL;
    }
    *call = draft;
    call->run = calls->run;
    list_init(&call->record.link);
    list_init(&call->stage_link);
    while (!slot_of(calls, call->record.seq) && !calls->by_seq.failed)
        buf_append_bytes(&calls->by_seq, &(struct call *){NULL}, sizeof(struct call *));
    if (calls->by_seq.failed || !copy_input(call) ||
        !run_reserve_memory(call->run, memory_of(call))) {
        free_call(call);
        return NULL;
    }
    call_move(call, STAGE_NEW);
    return *slot_of(calls, call->record.seq) = call;
}

/* A call that has ended is kept only to be listed, so the start of a long input will do. */
static void cut_long_input(struct call *call)
{
    struct call_record *record = &call->record;
    if (record->input.json.size + record->input.bytes.size <= MAX_LISTED_INPUT)
        return;
    struct buf storage = {0};
    buf_append_bytes(&storage, record->fn, strlen(record->fn) + 1);
    size_t json_at = storage.size;
    if (record->input.json.size)
        call_input_cut(&storage, record->input.json);
    if (storage.failed) {
        buf_free(&storage);
        return;
    }
    budget_release(&call->run->budget, call->storage.size);
    budget_charge(&call->run->budget, storage.size);
    buf_free(&call->storage);
    call->storage = storage;
    record->fn = storage.data;
    record->input = (struct value){span_after(buf_span(&storage), json_at)};
    record->is_input_cut = true;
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

void calls_accept(struct calls *calls, const struct call_request *request)
{
    struct run *run = calls->run;
    const struct function *function = request->function;
    const struct tool *tool = function->tool;
    if (!count_call(run, tool))
        return;
    struct call draft = {.record = {.seq = request->seq,
                                    .input = request->input,
                                    .at_ms = run_clock_elapsed(run->clock)}};
    describe_by_function(&draft, function);
    buf_append_text(&draft.storage, function->provider->ident);
    buf_append_text(&draft.storage, *tool->ident ? "." : "");
    buf_append_text(&draft.storage, tool->ident);
    struct call *call = add_call(calls, draft);
    if (!call || !(request->fault.size || retry_match(calls->earlier, call))) {
        run_exceed_memory(run, request->input.json.size + request->input.bytes.size);
        return;
    }
    /* File operations are many, so the result lists only those that a person would ask about. */
    if (!(tool->flags & TOOL_FILE_OP) || function->is_gated ||
        call->record.decision == DECISION_REPLAYED)
        list_in_result(call);
    journal_add_call(run->journal, &call->record, function->namespace);
    if (request->fault.size)
        call_refuse_input(call, request->fault);
    run_post(run, EVENT_CALLS_CHANGED);
}

bool calls_restore(struct calls *calls, const struct past_call *past)
{
    const struct function *function = functions_find(calls->run->functions, &past->made);
    if (function && past->answers[FOR_APPROVAL].number >= SCOPE_RUN)
        approvals_allow_for_run(calls->approvals, function->tool);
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
        cut_long_input(call);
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
    return retry_match(calls->earlier, call);
}

/* The way to the provider */

void call_release(struct call *call)
{
    bool for_client = call->function.tool->flags & TOOL_CLIENT_SIDE;
    call->record.wait = for_client ? WAIT_CLIENT : WAIT_NONE;
    call_move(call, for_client ? STAGE_DEFERRED : STAGE_QUEUED);
    if (for_client)
        journal_add_step(call->run->journal, &call->record, ENTRY_WAIT, SPAN_NONE);
}

static void route(struct calls *calls, struct call *call)
{
    if (call->function.is_absent)
        call_fail(call, "UnknownFunction", "%s is not available since the run was resumed",
                  call->record.fn);
    else if (call->record.decision == DECISION_REPLAYED)
        retry_answer(calls->earlier, call);
    else if (retry_must_hold(calls->earlier, call))
        call_move(call, STAGE_HELD);
    else if (call->function.is_gated && call->record.decision != DECISION_APPROVED)
        approvals_gate(calls->approvals, call);
    else
        call_release(call);
}

/* A call that may have an effect is stored first: were we to die, it must not be sent twice. */
static void give_turn(struct call *call)
{
    call_move(call, STAGE_STORING);
    journal_add_step(call->run->journal, &call->record, ENTRY_SEND, SPAN_NONE);
    if (call->record.has_effects)
        call->commit = persist_now(call->run->persistence);
}

static void send_call(struct calls *calls, struct call *call)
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
        send_call(calls, call);
    else if ((call = calls_first(calls, STAGE_QUEUED)) &&
             (calls->turns_taken < (size_t)run->request.caps.max_concurrent_ops ||
              is_blocking(call)))
        give_turn(call);
    else if ((call = calls_first(calls, STAGE_LOOKUP)) &&
             !approvals_are_reading_grants(calls->approvals))
        approvals_gate(calls->approvals, call);
    else if ((call = calls_first(calls, STAGE_NEW)))
        route(calls, call);
    else
        return false;
    return true;
}

void calls_advance(struct calls *calls)
{
    /* Held calls were made before the new ones, and so go back in front of them. */
    struct list *first_new = calls->stages[STAGE_NEW].next;
    LIST_EACH(link, &calls->stages[STAGE_HELD]) {
        if (retry_must_hold(calls->earlier, call_at(link)))
            continue;
        list_remove(link);
        list_append(first_new, link);
        call_at(link)->stage = STAGE_NEW;
    }
    while (!run_has_ended(calls->run) && take_step(calls))
        continue;
}

/* A call's end */

static void note_duration(struct call *call)
{
    call->run->calls->active_at = clock_steady_ms();
    if (call->stage == STAGE_IN_FLIGHT)
        call->record.ms = call->run->calls->active_at - call->sent_at;
}

/* A call that the result does not list is freed. */
static void close_call(struct call *call, enum call_outcome outcome)
{
    struct run *run = call->run;
    call_set_suspended(call, false);
    call_move(call, STAGE_CLOSED);
    call->record.outcome = outcome;
    call->record.wait = WAIT_NONE;
    run_post(run, EVENT_CALLS_CHANGED);
    if (call_record_is_listed(&call->record)) {
        cut_long_input(call);
        run_announce_call(run, &call->record);
        return;
    }
    list_remove(&call->stage_link);
    *slot_of(run->calls, call->record.seq) = NULL;
    budget_release(&run->budget, memory_of(call));
    free_call(call);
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
                journal_add_step(calls->run->journal, &call->record, ENTRY_RECALL, SPAN_NONE);
            note_duration(call);
            close_call(call, call->record.outcome);
        }
    }
}

static void record_outcome(const struct call *call, unsigned entry_flags, struct value value)
{
    journal_add_outcome(call->run->journal, &call->record, entry_flags, call->earlier, value);
    if (call->record.has_effects)
        persist_soon(call->run->persistence);
}

static void answer_guest(struct call *call, unsigned entry_flags, struct value value)
{
    note_duration(call);
    if (!retry_accept_answer(call->run->calls->earlier, call, value))
        return;
    execution_answer_call(call->run->execution, call->record.seq, entry_flags & ENTRY_IS_ERROR,
                          value);
    /* Afterwards, so that the worker need not wait for a large result to be copied. */
    record_outcome(call, entry_flags, value);
}

void call_overflow(struct call *call)
{
    note_duration(call);
    record_outcome(call, ENTRY_VALUE_LOST, (struct value){0});
    run_exceed(call->run, LIMIT_OUTPUT);
    close_call(call, CALL_SUCCEEDED);
}

void call_resolve(struct call *call, struct value result)
{
    if (result.json.size + result.bytes.size > (size_t)call->run->request.caps.max_output_bytes) {
        call_overflow(call);
        return;
    }
    answer_guest(call, 0, result);
    close_call(call, CALL_SUCCEEDED);
}

void call_reject(struct call *call, const struct call_error *error)
{
    AUTO_BUF struct buf json = {0};
    call_error_emit(&json, error);
    bool fits =
        !json.failed && json.size <= (size_t)call->run->request.caps.max_output_bytes + 4 * KIB;
    if (!fits)
        run_exceed(call->run, json.failed ? LIMIT_MEMORY : LIMIT_OUTPUT);
    answer_guest(call, ENTRY_IS_ERROR | (error->is_in_doubt ? ENTRY_UNKNOWN : 0),
                 (struct value){fits ? buf_span(&json) : SPAN_NONE, error->content});
    call->record.is_in_doubt = error->is_in_doubt;
    call->record.error = call->error = span_dup(utf8_prefix(error->message, MAX_RECORDED_ERROR));
    close_call(call, call->record.outcome == CALL_NOT_SENT ? CALL_NOT_SENT : CALL_FAILED);
}

void call_set_suspended(struct call *call, bool is_suspended)
{
    if (call->is_suspended == is_suspended)
        return;
    struct calls *calls = call->run->calls;
    call->is_suspended = is_suspended;
    calls->suspended_count += is_suspended ? 1 : (size_t)-1;
    calls->active_at = clock_steady_ms();
    (is_suspended ? run_clock_pause : run_clock_unpause)(call->run->clock);
}

/* The set of calls */

struct calls *calls_new(struct run *run)
{
    AUTO_FREE struct calls *calls = calloc(1, sizeof *calls);
    if (!calls || !(calls->approvals = approvals_new(run)))
        return NULL;
    calls->run = run;
    for (size_t stage = 0; stage < COUNT_OF(calls->stages); stage++)
        list_init(&calls->stages[stage]);
    return take_pointer(&calls);
}

void calls_free(struct calls *calls)
{
    if (!calls)
        return;
    for (uint32_t seq = 1; slot_of(calls, seq); seq++)
        free_call(calls_find(calls, seq));
    buf_free(&calls->by_seq);
    approvals_free(calls->approvals);
    earlier_free(calls->earlier);
    free(calls);
}

bool calls_prepare_retry(struct calls *calls, bool check_identities, struct error *error)
{
    const struct run_request *request = &calls->run->request;
    if (!earlier_open(&calls->earlier, journal_entries(calls->run->journal), error))
        return false;
    for (size_t i = 0; check_identities && calls->earlier && i < request->provider_count; i++)
        if (!earlier_check_identity(calls->earlier, request->providers[i], error))
            return error_wrap(error, "the run cannot be retried with this config");
    return true;
}

void calls_ask(struct calls *calls)
{
    if (has(calls, STAGE_GATED) && !has(calls, STAGE_ASKED))
        approvals_ask(calls->approvals);
}

bool calls_decide(struct calls *calls, const struct answer *decision)
{
    struct call *call = calls_find(calls, decision->seq);
    if (!call || call->stage != STAGE_ASKED)
        return false;
    approvals_propose(call, *decision);
    return true;
}

void calls_take_answers(struct calls *calls, struct span answers)
{
    approvals_take_answers(calls->approvals, answers);
    calls_advance(calls);
}

void calls_refuse_held(struct calls *calls)
{
    retry_refuse(calls->earlier, calls_first(calls, STAGE_HELD), "is a new effect");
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

static bool awaits_decision(const struct calls *calls)
{
    return has(calls, STAGE_GATED) || has(calls, STAGE_ASKED) || has(calls, STAGE_DECIDED);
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

bool calls_can_be_retried(const struct calls *calls)
{
    return !list_empty(&calls->run->result.calls) || calls->earlier;
}

double calls_last_activity(const struct calls *calls)
{
    bool is_held_up = awaits_decision(calls) || has(calls, STAGE_LOOKUP) ||
                      has(calls, STAGE_STORING) || calls->suspended_count;
    return is_held_up ? clock_steady_ms() : calls->active_at;
}
