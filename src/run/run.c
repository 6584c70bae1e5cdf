/* A run's creation, and what its owner may ask of it. */
#include "base/random.h"
#include "base/scan.h"
#include "run/calls/calls.h"
#include "run/dormant.h"
#include "run/durability/opening.h"
#include "run/durability/persist.h"
#include "run/durability/restore.h"
#include "run/journal/earlier.h"
#include "run/sessions/session.h"
#include "run/stored.h"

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
    struct buf *copies = &run->copies;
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
    session_free(run->session);
    execution_free(run->execution);
    calls_free(run->calls);
    approvals_free(&run->approvals);
    earlier_free(run->earlier);
    functions_free(run->functions);
    persist_free(run->persistence);
    restore_free(run->restoration);
    opening_free(run->opening);
    logs_free(run);
    run_clock_free(&run->clock);
    after_return_free(&run->after_return);
    replay_free(&run->replay);
    run_error_free(&run->result.error);
    journal_free(&run->journal);
    buf_free(&run->copies);
    buf_free(&run->value);
    budget_release(&run->budget, run->budget.used);
    lifecycle_free(run);
}

struct run *run_new(const struct run_context *context, const struct run_request *request,
                    struct error *error)
{
    struct run *run = lifecycle_new(context->loop);
    if (!run) {
        error_no_memory(error);
        return NULL;
    }
    run->context = context;
    run->request = *request;
    run->budget.parent = request->tenant_budget;
    list_init(&run->result.logs);
    list_init(&run->result.calls);
    if (run_clock_init(run) && (run->execution = execution_new(run)) &&
        (run->functions = functions_new(run, &request->policy)) && (run->calls = calls_new(run)) &&
        (run->persistence = persist_new(run)))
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
        run_tell_monitor(run);
        return true;
    }
    if (!run_copy_request(run, error))
        return false;
    if (request->retry_of || request->idempotency_key || request->session)
        return opening_start(run, error);
    return run_launch(run, false, error);
}

struct run *run_start(const struct run_context *context, const struct run_request *request,
                      struct error *error)
{
    struct run *run = run_new(context, request, error);
    if (!run || begin(run, error))
        return run;
    run_discard(run);
    return NULL;
}

struct run *run_resume(const struct run_context *context, const struct run_request *request,
                       const char *id, const struct answers *answers, struct error *error)
{
    struct run *run = run_new(context, request, error);
    if (!run)
        return NULL;
    run->request.code = SPAN_NONE;
    if (opening_resume(run, id, answers, error))
        return run;
    run_discard(run);
    return NULL;
}

const char *run_id(const struct run *run)
{
    return run->result.id;
}

struct buf run_take_value(struct run *run)
{
    budget_release(&run->budget, run->value.size);
    return buf_move(&run->value);
}
