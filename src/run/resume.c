/* Runs that the store must be asked about first: a resume, a retry, an idempotency key. */
#include "base/timer.h"
#include "run/journal/hold.h"
#include "run/journal/inbox.h"
#include "run/opening.h"

#define FIRST_POLL_MS 10
#define LAST_POLL_MS 250
#define MAX_KEY_SIZE 255

static struct opening *opening_of(struct store_job *job)
{
    return CONTAINER_OF(job, struct opening, job);
}

static bool work_to_start(struct store_job *job, struct database *database, struct error *error)
{
    return claim_start(&opening_of(job)->claim, database, error);
}

static bool work_to_resume(struct store_job *job, struct database *database, struct error *error)
{
    return claim_resume(&opening_of(job)->claim, database, error);
}

static void on_verdict(struct store_job *job, const struct error *failure);

static bool submit(struct opening *opening, struct store_job job, struct error *error)
{
    opening->job = job;
    opening->is_with_store = store_submit(opening->run->context->store, &opening->job, error);
    return opening->is_with_store;
}

static bool ask_to_resume(struct opening *opening, struct error *error)
{
    memcpy(opening->run->result.id, opening->claim.key.id, RUN_ID_SIZE);
    return submit(opening, (struct store_job){JOB_CHANGES, work_to_resume, on_verdict}, error);
}

void resume_refuse(struct run *run, const struct error *error)
{
    run->opening->is_refused = true;
    run->opening->refusal = *error;
    run->is_turned_away = true;
    bool is_store = error->kind == ERROR_BUSY || error->kind == ERROR_FAILED;
    run_overrule(run, RUN_ERROR, is_store ? "SandboxUnavailable" : "InvalidRun", error->message);
}

static bool start_anew(struct run *run, struct error *error)
{
    struct claim *claim = &run->opening->claim;
    run->journal.entries = claim->earlier;
    claim->earlier = (struct buf){0};
    if (claim->has_idempotency_key)
        run->journal.collected = run->journal.entries.size;
    snapshot_free(&claim->snapshot);
    return retry_open(run, error) && run_launch(run, error);
}

static bool follow_verdict(struct opening *opening, struct error *error)
{
    struct run *run = opening->run;
    struct claim *claim = &opening->claim;
    switch (claim->verdict) {
    case VERDICT_START:
        return start_anew(run, error);
    case VERDICT_FOLLOW:
        memcpy(claim->key.id, claim->snapshot.row.id, RUN_ID_SIZE);
        return ask_to_resume(opening, error);
    case VERDICT_WAIT:
        opening->poll_ms =
            opening->poll_ms * 2 < LAST_POLL_MS ? opening->poll_ms * 2 : LAST_POLL_MS;
        timer_start(run->watchdog, opening->poll_ms);
        break;
    case VERDICT_REPORT:
        opening->has_stored_result = true;
        run_end(run, claim->snapshot.history.result.status);
        break;
    case VERDICT_CONTINUE:
        restore_begin(run);
        break;
    }
    return true;
}

static void on_verdict(struct store_job *job, const struct error *failure)
{
    struct opening *opening = opening_of(job);
    struct run *run = opening->run;
    struct claim *claim = &opening->claim;
    struct error error;
    opening->is_with_store = false;
    buf_free(&claim->answers);
    buf_free(&claim->settings);
    bool is_ours = claim->verdict == VERDICT_CONTINUE ||
                   (claim->verdict == VERDICT_START && claim->has_idempotency_key);
    if (!failure && is_ours &&
        !keep_take_hold(run, claim->fence, claim->snapshot.row.parts, &error))
        failure = &error;
    if (!failure && opening->is_aborted)
        run_abort(run);
    else if (failure || !follow_verdict(opening, &error))
        resume_refuse(run, failure ? failure : &error);
}

void resume_on_timer(struct run *run)
{
    struct error error;
    if (run->opening->is_restoring)
        restore_finish(run);
    else if (!ask_to_resume(run->opening, &error))
        resume_refuse(run, &error);
}

bool resume_defer_abort(struct run *run)
{
    run->opening->is_aborted = true;
    return run->opening->is_with_store;
}

static bool open_for(struct run *run, const char *id, struct error *error)
{
    struct store *store = run->context->store;
    if (!store)
        return error_as(error, ERROR_MISSING, "there is no store, so no run is kept");
    struct opening *opening = run->opening = calloc(1, sizeof *opening);
    if (!opening)
        return error_no_memory(error);
    run->phase = PHASE_OPENING;
    opening->run = run;
    opening->poll_ms = FIRST_POLL_MS / 2.0;
    struct claim *claim = &opening->claim;
    claim->retention_ms = store_retention_ms(store);
    claim->can_decide = run->request.approval == APPROVAL_ALL || approvals_can_ask(run);
    return run_key_init(&claim->key, (struct stored_scope){run->request.tenant}, id, error) &&
           hold_draw_fence(&claim->fence, error);
}

static bool describe_keyed_request(struct run *run, struct error *error)
{
    const struct run_request *request = &run->request;
    struct claim *claim = &run->opening->claim;
    size_t size = strlen(request->idempotency_key);
    if (size == 0 || size > MAX_KEY_SIZE)
        return error_as(error, ERROR_INVALID, "an idempotency key must have from 1 to %d bytes",
                        MAX_KEY_SIZE);
    claim->has_idempotency_key = true;
    claim->can_decide = false; /* a repeat must report the run, and not decide for it */
    buf_append_text(&claim->idempotency_key, request->idempotency_key);
    buf_append(&claim->preview, hold_preview(request->code));
    settings_append(&claim->settings, request, run->seed);
    struct value rest = {request->input.json, request->origin, request->input.tagged};
    return (digest_of(request->code, rest, claim->fingerprint) && !claim->idempotency_key.failed &&
            !claim->settings.failed) ||
           error_no_memory(error);
}

bool resume_open_new(struct run *run, struct error *error)
{
    const struct run_request *request = &run->request;
    if (!open_for(run, run->result.id, error))
        return false;
    struct stored_scope scope = {request->tenant};
    if ((request->retry_of &&
         !run_key_init(&run->opening->claim.retried, scope, request->retry_of, error)) ||
        (request->idempotency_key && !describe_keyed_request(run, error)))
        return false;
    enum job_access access = request->idempotency_key ? JOB_CREATES : JOB_READS;
    return submit(run->opening, (struct store_job){access, work_to_start, on_verdict}, error);
}

struct run *run_resume(const struct run_context *context, const struct run_request *request,
                       const char *id, const struct answers *answers, struct error *error)
{
    struct run *run = run_new(context, request, error);
    if (!run)
        return NULL;
    run->request.code = SPAN_NONE;
    if (open_for(run, id, error) &&
        inbox_encode_all(&run->opening->claim.answers, answers, error) &&
        ask_to_resume(run->opening, error))
        return run;
    run_free(run);
    return NULL;
}

bool resume_deliver(struct run *run)
{
    const struct opening *opening = run->opening;
    const struct run_observer *observer = run->request.observer;
    if (opening->has_stored_result)
        observer->on_done(run->request.owner, &opening->claim.snapshot.history.result);
    else if (opening->is_refused && observer->on_refused)
        observer->on_refused(run->request.owner, &opening->refusal);
    else
        return false;
    return true;
}

void resume_free(struct run *run)
{
    if (!run->opening)
        return;
    claim_free(&run->opening->claim);
    settings_free(&run->opening->settings);
    free(run->opening);
}
