#include "run/durability/opening.h"

#include <math.h>

#include "base/timer.h"
#include "run/calls/retry.h"
#include "run/durability/answer_store.h"
#include "run/durability/claim.h"
#include "run/durability/persist.h"
#include "run/durability/restore.h"
#include "run/durability/run_lease.h"
#include "run/journal/settings.h"
#include "run/sessions/session.h"

#define FIRST_POLL_MS 10
#define LAST_POLL_MS 250
#define MAX_KEY_SIZE 255

struct opening {
    struct run *run;        /* NULL if it was freed while `is_with_store` */
    struct run_claim claim; /* the store thread's, while `is_with_store` */
    bool is_with_store, is_aborted;
    struct timer *poll_timer; /* while another holder has the run, or its session's turn */
    double poll_ms;
};

static void on_verdict(void *data, const struct error *failure);

static bool submit(struct opening *opening, struct error *error)
{
    opening->claim.job.data = &opening->claim;
    opening->is_with_store = store_submit(opening->run->context->store, &opening->claim.job, error);
    return opening->is_with_store;
}

static void submit_or_refuse(void *owner)
{
    struct opening *opening = owner;
    struct error error;
    if (!run_has_ended(opening->run) && !submit(opening, &error))
        run_refuse(opening->run, &error);
}

/* Takes the claim back from the store. NULL if its run has ended meanwhile. */
static struct opening *take_back(struct run_claim *claim)
{
    struct opening *opening = CONTAINER_OF(claim, struct opening, claim);
    opening->is_with_store = false;
    if (opening->run)
        return run_has_ended(opening->run) ? NULL : opening;
    opening_free(opening);
    return NULL;
}

static bool ask_to_resume(struct opening *opening, struct error *error)
{
    memcpy(opening->run->result.id, opening->claim.key.id, RUN_ID_SIZE);
    opening->claim.job = (struct store_job){JOB_CHANGES, claim_resume, on_verdict};
    return submit(opening, error);
}

static void launch_restored(struct opening *opening)
{
    struct run *run = opening->run;
    struct error error;
    bool is_restored = restore_progress(run, &opening->claim.snapshot.history, &error);
    claim_free(&opening->claim);
    if (!is_restored || !run_launch(run, true, &error))
        run_refuse(run, &error);
}

static void on_decisions_stored(void *claim, const struct error *failure)
{
    struct opening *opening = take_back(claim);
    if (!opening)
        return;
    if (failure)
        run_refuse(opening->run, failure);
    else if (opening->is_aborted)
        run_abort(opening->run);
    else
        launch_restored(opening);
}

static void store_decisions(struct opening *opening)
{
    opening->claim.job =
        (struct store_job){JOB_CHANGES, claim_store_decisions, on_decisions_stored};
    submit_or_refuse(opening);
}

static void on_catalogs(void *owner)
{
    struct opening *opening = owner;
    struct error error;
    if (opening->is_aborted || run_has_ended(opening->run))
        return;
    if (!restore_functions(opening->run, &opening->claim.snapshot.history, &error))
        run_refuse(opening->run, &error);
    else if (opening->claim.has_unstored_decision)
        store_decisions(opening);
    else
        launch_restored(opening);
}

static bool start_anew(struct run *run, struct run_claim *claim, struct error *error)
{
    journal_adopt(run, &claim->earlier);
    if (claim->is_stored_first)
        persist_mark_stored(run->persistence, &(struct buf){0});
    if (run->session)
        session_set_row(run->session, &claim->session_row);
    claim_free(claim);
    return retry_prepare(run, true, error) && run_launch(run, false, error);
}

static bool follow_verdict(struct opening *opening, struct error *error)
{
    struct run_claim *claim = &opening->claim;
    switch (claim->verdict) {
    case VERDICT_START:
        return start_anew(opening->run, claim, error);
    case VERDICT_FOLLOW:
        memcpy(claim->key.id, claim->snapshot.row.id, RUN_ID_SIZE);
        return ask_to_resume(opening, error);
    case VERDICT_WAIT:
        buf_free(&claim->answers); /* they are stored by now */
        timer_start(opening->poll_timer, opening->poll_ms);
        opening->poll_ms = fmin(opening->poll_ms * 2, LAST_POLL_MS);
        break;
    case VERDICT_REPORT:
        run_report(opening->run, &claim->snapshot.history.result);
        break;
    case VERDICT_CONTINUE:
        if (!restore_settings(opening->run, &claim->snapshot.history, error))
            return false;
        restore_await_catalogs(opening->run, &claim->snapshot.history, on_catalogs, opening);
        break;
    }
    return true;
}

static void on_verdict(void *data, const struct error *failure)
{
    struct run_claim *claim = data;
    struct opening *opening = take_back(claim);
    if (!opening)
        return;
    struct run *run = opening->run;
    struct error error;
    if (failure && failure->kind == ERROR_CONFLICT && claim->job.work == claim_start &&
        claim->verdict == VERDICT_WAIT)
        failure = NULL;
    bool is_ours = claim->verdict == VERDICT_CONTINUE ||
                   (claim->verdict == VERDICT_START && claim->is_stored_first);
    if (!failure && is_ours &&
        !persist_take_lease(run->persistence, claim->fence, claim->snapshot.row.parts, &error))
        failure = &error;
    if (!failure && opening->is_aborted)
        run_abort(run);
    else if (failure || !follow_verdict(opening, &error))
        run_refuse(run, failure ? failure : &error);
}

/* A person's decision is kept even if the client that brought it has stopped waiting. */
bool opening_defer_abort(struct opening *opening)
{
    opening->is_aborted = true;
    if (!opening->is_with_store && opening->claim.has_unstored_decision)
        store_decisions(opening);
    return opening->is_with_store;
}

void opening_free(struct opening *opening)
{
    if (!opening)
        return;
    timer_free(take_pointer(&opening->poll_timer));
    opening->run = NULL;
    if (opening->is_with_store)
        return;
    claim_free(&opening->claim);
    free(opening);
}

static bool create_opening(struct run *run, const char *id, struct error *error)
{
    if (!run->context->store)
        return error_as(error, ERROR_MISSING, "there is no store, so no run is kept");
    struct opening *opening = run->opening = calloc(1, sizeof *opening);
    if (!opening)
        return error_no_memory(error);
    opening->run = run;
    opening->poll_timer = timer_new(run->context->loop, submit_or_refuse, opening);
    opening->poll_ms = FIRST_POLL_MS;
    struct run_claim *claim = &opening->claim;
    claim->can_decide = run->request.approval == APPROVAL_ALL || approvals_can_ask(&run->request);
    return (opening->poll_timer || error_no_memory(error)) &&
           run_key_init(&claim->key, (struct stored_scope){run->request.tenant}, id, error) &&
           run_lease_draw_fence(&claim->fence, error);
}

static bool describe_keyed_request(const struct run *run, struct run_claim *claim,
                                   struct error *error)
{
    const struct run_request *request = &run->request;
    size_t size = strlen(request->idempotency_key);
    if (size == 0 || size > MAX_KEY_SIZE)
        return error_as(error, ERROR_INVALID, "an idempotency key must have from 1 to %d bytes",
                        MAX_KEY_SIZE);
    claim->can_decide = false; /* a repeat must report the run, and not decide for it */
    buf_append_text(&claim->idempotency_key, request->idempotency_key);
    AUTO_BUF struct buf setting = {0};
    buf_append(&setting, request->origin);
    buf_append(&setting, span_of(request->session));
    struct value rest = {request->input.json, buf_span(&setting), request->input.tagged};
    return (digest_of(request->code, rest, claim->fingerprint) && !claim->idempotency_key.failed &&
            !setting.failed) ||
           error_no_memory(error);
}

/* The runs of this process ask the store for their turns in the order in which they came. */
static bool join_session(struct opening *opening, struct error *error)
{
    struct run *run = opening->run;
    if (!(run->session = session_new(run, error)))
        return false;
    opening->claim.session = *session_key_of(run->session);
    opening->claim.session_row.memory_mb = run->request.caps.memory_mb;
    return !session_await_first(run->session, submit_or_refuse, opening) || submit(opening, error);
}

bool opening_start(struct run *run, struct error *error)
{
    if (!create_opening(run, run->result.id, error))
        return false;
    struct opening *opening = run->opening;
    const struct run_request *request = &run->request;
    struct run_claim *claim = &opening->claim;
    struct stored_scope scope = {request->tenant};
    if ((request->retry_of && !run_key_init(&claim->retried, scope, request->retry_of, error)) ||
        (request->idempotency_key && !describe_keyed_request(run, claim, error)))
        return false;
    claim->is_stored_first = request->idempotency_key || request->session;
    if (claim->is_stored_first) {
        buf_append(&claim->preview, run_lease_preview(request->code));
        settings_append(&claim->settings, request, run->seed);
    }
    if (claim->settings.failed)
        return error_no_memory(error);
    claim->job = (struct store_job){claim->is_stored_first ? JOB_CREATES : JOB_READS, claim_start,
                                    on_verdict, .may_flush_later = true};
    return request->session ? join_session(opening, error) : submit(opening, error);
}

bool opening_resume(struct run *run, const char *id, const struct answers *answers,
                    struct error *error)
{
    return create_opening(run, id, error) &&
           answer_store_encode_all(&run->opening->claim.answers, answers, error) &&
           ask_to_resume(run->opening, error);
}
