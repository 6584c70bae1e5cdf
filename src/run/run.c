/* A run's creation, and what its owner may ask of it. */
#include "base/clock.h"
#include "base/random.h"
#include "base/scan.h"
#include "base/timer.h"
#include "run/calls/calls.h"
#include "run/clock.h"
#include "run/dormant.h"
#include "run/durability/journal.h"
#include "run/durability/opening.h"
#include "run/durability/persist.h"
#include "run/durability/restore.h"
#include "run/execution/execution.h"
#include "run/execution/replay.h"
#include "run/lifecycle/lifecycle.h"
#include "run/sessions/session.h"
#include "run/stored.h"

void run_announce_call(struct run *run, const struct call_record *call)
{
    if (life_of(run)->monitor_data)
        run->context->monitor->on_call(life_of(run)->monitor_data, call);
    if (run->request.observer->on_call)
        run->request.observer->on_call(run->request.owner, call);
}

void run_update_stats(struct run *run)
{
    run->result.stats.ms = run_clock_elapsed(run->clock);
    execution_update_stats(run->execution);
}

/* Creation */

/* Moves a span into the run's copies, which have room for it. An absent one stays so. */
static void copy_span(struct buf *copies, struct span *span)
{
    const char *copy = copies->data + copies->size;
    buf_append(copies, *span);
    if (span->data)
        span->data = copy;
}

bool run_copy_request(struct run *run, struct error *error)
{
    struct run_request *request = &run->request;
    struct buf *copies = &life_of(run)->copies;
    if (request->input.json.size && !scan_validate(request->input.json, 0, error))
        return error_wrap(error, "the run's input");
    if (request->origin.size && !scan_validate(request->origin, SCAN_ANY_BYTES, error))
        return error_wrap(error, "the run's origin");
    /* Only now are the caps final, if the run came from the store. */
    run->budget.limit = (size_t)request->caps.memory_mb * MIB;
    budget_release(&run->budget, copies->size);
    buf_free(copies);
    if (!buf_reserve(copies,
                     request->code.size + request->input.json.size + request->origin.size + 1))
        return error_no_memory(error);
    request->code.data = request->code.data ? request->code.data : "";
    request->input.json.data = request->input.json.size ? request->input.json.data : NULL;
    copy_span(copies, &request->code);
    copy_span(copies, &request->input.json);
    copy_span(copies, &request->origin);
    budget_charge(&run->budget, copies->size);
    return true;
}

void run_discard(struct run *run)
{
    struct lifecycle *life = life_of(run);
    session_free(run->session);
    replay_free(life->replay);
    execution_free(run->execution);
    calls_free(run->calls);
    functions_free(run->functions);
    persist_free(run->persistence);
    journal_free(run->journal);
    restore_free(run->restoration);
    opening_free(life->opening);
    run_clock_free(run->clock);
    timer_free(life->queue_timer);
    timer_free(life->park_timer);
    run_error_free(&run->result.error);
    buf_free(&life->copies);
    buf_free(&life->value);
    budget_release(&run->budget, run->budget.used);
    free(life->refusal);
    free(life);
}

static struct run *new_run(const struct run_context *context, const struct run_request *request,
                           struct error *error)
{
    struct lifecycle *life = calloc(1, sizeof *life);
    if (!life) {
        error_no_memory(error);
        return NULL;
    }
    struct run *run = &life->run;
    *run = (struct run){
        .context = context, .request = *request, .budget.parent = request->tenant_budget};
    list_init(&run->result.logs);
    list_init(&run->result.calls);
    if ((life->queue_timer = timer_new(context->loop, lifecycle_drain, life)) &&
        (life->park_timer = timer_new(context->loop, lifecycle_on_park_timer, run)) &&
        (run->clock = run_clock_new(run)) && (run->execution = execution_new(run)) &&
        (run->functions = functions_new(run, &request->policy)) && (run->calls = calls_new(run)) &&
        (run->journal = journal_new(run)) && (run->persistence = persist_new(run)))
        return run;
    run_discard(run);
    error_no_memory(error);
    return NULL;
}

static bool begin(struct run *run, struct error *error)
{
    struct run_request *request = &run->request;
    if (!random_hex(run->result.id, sizeof run->result.id, error) ||
        !random_fill(run->seed, sizeof run->seed, error))
        return false;
    size_t most = (size_t)request->caps.max_input_bytes;
    if (request->code.size > most || request->input.json.size > most) {
        request->code = request->input.json = request->origin = SPAN_NONE; /* not copied */
        run_exceed(run, LIMIT_INPUT);
        lifecycle_tell_monitor(run);
        return true;
    }
    if (!run_copy_request(run, error))
        return false;
    if (request->retry_of || request->idempotency_key || request->session)
        return (life_of(run)->opening = opening_start(run, error)) != NULL;
    return run_launch(run, false, error);
}

struct run *run_start(const struct run_context *context, const struct run_request *request,
                      struct error *error)
{
    struct run *run = new_run(context, request, error);
    if (!run || begin(run, error))
        return run;
    run_discard(run);
    return NULL;
}

struct run *run_resume(const struct run_context *context, const struct run_request *request,
                       const char *id, const struct answers *answers, struct error *error)
{
    struct run *run = new_run(context, request, error);
    if (!run)
        return NULL;
    run->request.code = SPAN_NONE;
    if ((life_of(run)->opening = opening_resume(run, id, answers, error)))
        return run;
    run_discard(run);
    return NULL;
}

struct run *run_new_past(const struct run_context *context, const struct run_observer *observer,
                         void *owner)
{
    struct error ignored;
    struct run *run =
        new_run(context, &(struct run_request){.observer = observer, .owner = owner}, &ignored);
    if (run)
        life_of(run)->is_past = true;
    return run;
}

const char *run_id(const struct run *run)
{
    return run->result.id;
}

bool run_decide(struct run *run, const struct answer *decision)
{
    return !run_has_ended(run) && calls_decide(run->calls, decision);
}

void run_keep(struct run *run)
{
    run->request.keep = true;
    if (phase_of(run) != OPENING && !run_has_ended(run))
        persist_now(run->persistence);
}

bool run_is_stored(const struct run *run)
{
    return persist_has_lease(run->persistence);
}

struct buf run_take_value(struct run *run)
{
    struct buf value = life_of(run)->value;
    life_of(run)->value = (struct buf){0};
    budget_release(&run->budget, value.size);
    return value;
}

/* Dormancy */

bool run_stay_dormant(struct run *run)
{
    struct lifecycle *life = life_of(run);
    if (run->result.status != RUN_PENDING || !execution_is_suspended(run->execution) ||
        !persist_has_lease(run->persistence) || !lifecycle_enter(run, DORMANT))
        return false;
    run_clock_pause(run->clock);
    run->budget.parent = run->request.tenant_budget;
    budget_charge(run->budget.parent, run->budget.used);
    life->monitor_data = NULL;
    life->dormant_since = clock_steady_ms();
    return true;
}

static bool are_awaited_results(const struct run *run, const struct answers *answers)
{
    for (size_t i = 0; i < answers->count; i++) {
        const struct answer *answer = &answers->items[i];
        /* In rising order, so that none comes twice. */
        if ((answer->kind != ANSWER_RESULT && answer->kind != ANSWER_ERROR) ||
            !calls_await_client(run->calls, answer->seq) || (i && answer[-1].seq >= answer->seq))
            return false;
    }
    return answers->count > 0;
}

bool run_wake(struct run *run, const struct answers *answers, const struct run_observer *observer,
              void *owner)
{
    struct lifecycle *life = life_of(run);
    if (!are_awaited_results(run, answers) || !lifecycle_enter(run, WAKING))
        return false;
    run->request.observer = observer;
    run->request.owner = owner;
    life->is_stored_run = true;
    run_clock_set_elapsed(run->clock, run->result.stats.ms);
    persist_retake(run->persistence, answers, clock_steady_ms() - life->dormant_since);
    return true;
}

struct run_version run_version_for(const struct run *run, const uint32_t *seqs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!calls_await_client(run->calls, seqs[i]) || (i && seqs[i - 1] >= seqs[i]))
            return (struct run_version){0};
    return persist_version(run->persistence);
}
