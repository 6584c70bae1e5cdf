/* Puts the supervisor's side of a stored run back as it was. replay.c then does the worker's. */
#include "base/clock.h"
#include "base/timer.h"
#include "run/opening.h"

#define CATALOG_PATIENCE_MS 30000

static struct history *history_of(const struct run *run)
{
    return &run->opening->claim.snapshot.history;
}

static bool take_settings(struct run *run, struct error *error)
{
    struct settings *settings = &run->opening->settings;
    if (!settings_parse(settings, history_of(run), error))
        return false;
    const struct run_request *stored = &settings->request;
    struct run_request *request = &run->request;
    request->code = stored->code;
    request->input = stored->input;
    request->origin = stored->origin;
    request->caps = stored->caps;
    request->regional = stored->regional;
    request->strict = stored->strict;
    request->freeze = stored->freeze;
    request->clone_value = stored->clone_value;
    request->log_arguments = stored->log_arguments;
    request->policy.also = &stored->policy;
    if (request->approval == APPROVAL_DENY)
        request->approval = stored->approval == APPROVAL_PAUSE ? APPROVAL_LATER : stored->approval;
    memcpy(run->seed, settings->seed, sizeof run->seed);
    return run_copy_request(run, error) &&
           lists_restore_namespaces(run, settings->namespaces, history_of(run), error);
}

static bool is_rejected(const struct past_call *past)
{
    return past->answers[FOR_APPROVAL].flags & ENTRY_REJECTED;
}

/* Rather than fail a call for want of its function, the run is left for a resume that has it. */
static bool refuse_for(const struct past_call *past, const struct function *function,
                       struct error *error)
{
    const struct provider *provider = function->namespace->provider;
    if (!provider->catalog)
        return error_as(error, ERROR_CONFLICT, "the run needs %s, but %s is unavailable: %s",
                        past->fn, provider->name, provider->problem);
    return error_as(error, ERROR_CONFLICT,
                    "the run needs %s, which is now missing, denied, or of another kind", past->fn);
}

static bool restore_call(struct run *run, const struct past_call *past, struct error *error)
{
    bool is_listed = past->made.flags & ENTRY_IS_LISTED;
    const struct function *function = NULL;
    run->last_seq = past->made.call;
    if (past->answers[FOR_APPROVAL].number >= SCOPE_RUN)
        approvals_allow_for_run(run, lists_find_function(run, &past->made));
    if (past->settled.kind && !is_listed)
        return true;
    struct call_record record = past->record;
    if (!past->settled.kind) {
        function = lists_find_function(run, &past->made);
        if (!function)
            return error_set(error, "the journal of run %s is damaged", run->result.id);
        if (function->is_absent && !is_rejected(past))
            return refuse_for(past, function, error);
        static const enum call_wait waits[] = {WAIT_NONE, WAIT_APPROVAL, WAIT_CLIENT};
        record.wait = waits[past_call_open_wait(past) + 1];
        record.target = function->namespace->provider->target;
        /* One that a provider was sent is a read, and goes again. */
        record.outcome = past->reservation.kind ? CALL_UNFINISHED : CALL_NOT_SENT;
    }
    return broker_restore(run, &record, function, is_listed) || error_no_memory(error);
}

static bool restore_state(struct run *run, struct error *error)
{
    struct history *history = history_of(run);
    if (!lists_restore(run, buf_span(&history->journal), error))
        return false;
    for (size_t i = 0; i < history->call_count; i++)
        if (!restore_call(run, &history->calls[i], error))
            return false;
    for (size_t i = 0; i < history->log_count; i++)
        logs_restore(run, &history->logs[i]);
    run->result.stats = history->result.stats;
    run->started_at = clock_steady_ms() - history->result.stats.ms;
    double time_left = (double)run->request.caps.timeout_ms - history->used_ms;

    run->journal.entries = history->journal;
    run->journal.answers = history->answers;
    run->journal.collected = history->journal.size;
    history->journal = history->answers = (struct buf){0};
    snapshot_free(&run->opening->claim.snapshot);
    run->replay.is_resuming = true;
    run->replay.is_on = true;
    run->replay.time_left = time_left;
    return retry_open(run, error) && run_launch(run, error);
}

void restore_finish(struct run *run)
{
    struct error error;
    for (size_t i = 0; i < run->namespace_count; i++)
        list_remove(&run->namespaces[i].watcher.link);
    if (!restore_state(run, &error))
        resume_refuse(run, &error);
}

static bool is_awaiting_catalogs(const struct run *run)
{
    for (size_t i = 0; i < run->namespace_count; i++)
        if (!list_empty(&run->namespaces[i].watcher.link))
            return true;
    return false;
}

static void on_catalog(struct provider_watcher *watcher)
{
    struct run *run = CONTAINER_OF(watcher, struct namespace, watcher)->run;
    list_remove(&watcher->link);
    if (run->phase == PHASE_OPENING && !is_awaiting_catalogs(run))
        timer_start(run->watchdog, 0);
}

void restore_begin(struct run *run)
{
    struct error error;
    if (!take_settings(run, &error)) {
        resume_refuse(run, &error);
        return;
    }
    struct entry entry;
    for (struct span rest = buf_span(&history_of(run)->journal); entry_take(&rest, &entry);) {
        struct namespace *space = lists_namespace_of(run, &entry);
        if (!space || !list_empty(&space->watcher.link) || !provider_must_wait(space->provider))
            continue;
        space->watcher.on_change = on_catalog;
        provider_watch(space->provider, &space->watcher);
    }
    run->opening->is_restoring = true;
    timer_start(run->watchdog, is_awaiting_catalogs(run) ? CATALOG_PATIENCE_MS : 0);
}
