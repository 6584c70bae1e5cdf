#include "run/durability/restore.h"

#include "run/api.h"
#include "run/calls/calls.h"
#include "run/clock.h"
#include "run/durability/journal.h"
#include "run/durability/lists.h"
#include "run/durability/persist.h"
#include "run/journal/settings.h"

#define CATALOG_PATIENCE_MS 30000

struct restoration {
    struct run *run;
    struct snapshot *snapshot;
    struct settings settings;
    struct stand_ins stand_ins;

    struct buf used_providers;
    struct run_request awaited; /* with only those */
    struct api_wait *wait;
};

static bool take_settings(struct restoration *restoration, struct error *error)
{
    struct run *run = restoration->run;
    struct settings *settings = &restoration->settings;
    const struct history *history = &restoration->snapshot->history;
    if (!settings_parse(settings, history, error))
        return false;
    settings_apply(settings, &run->request);
    memcpy(run->seed, settings->seed, sizeof run->seed);
    return run_copy_request(run, error) &&
           lists_restore_namespaces(run, settings->namespaces, history, &restoration->stand_ins,
                                    error);
}

/* Rather than fail a call for want of its function, the run is left for a resume that has it. */
static bool check_function(const struct past_call *past, const struct function *function,
                           struct error *error)
{
    if (!function->is_absent || (past->answers[FOR_APPROVAL].flags & ENTRY_REJECTED))
        return true;
    if (!function->provider->catalog)
        return error_as(error, ERROR_CONFLICT, "the run needs %s, but %s is unavailable: %s",
                        past->fn, function->provider->name, function->provider->problem);
    return error_as(error, ERROR_CONFLICT,
                    "the run needs %s, which is now missing, denied, or of another kind", past->fn);
}

static bool restore_calls(struct run *run, const struct history *history, struct error *error)
{
    for (const struct past_call *past = history->calls; past < history->calls + history->call_count;
         past++) {
        const struct function *function = functions_find(run->functions, &past->made);
        if (past->made.call != past - history->calls + 1 || (!function && !past->settled.kind))
            return error_set(error, "the journal of run %s is damaged", run->result.id);
        if (!past->settled.kind && !check_function(past, function, error))
            return false;
        if (!calls_restore(run->calls, past, function))
            return error_no_memory(error);
    }
    return true;
}

static bool restore_parts(struct restoration *restoration, struct error *error)
{
    struct run *run = restoration->run;
    struct history *history = &restoration->snapshot->history;
    journal_adopt(run->journal, &history->journal);
    if (!lists_restore(run, journal_entries(run->journal), &restoration->stand_ins))
        return error_no_memory(error);
    if (!calls_prepare_retry(run->calls, false, error) || !restore_calls(run, history, error))
        return false;
    for (size_t i = 0; i < history->log_count; i++)
        execution_restore_log(run->execution, &history->logs[i]);
    run->result.stats = history->result.stats;
    run_clock_catch_up(run->clock, history->result.stats.ms);
    run_clock_set_time_left(run->clock, (double)run->request.caps.timeout_ms - history->used_ms);
    persist_mark_stored(run->persistence, &history->answers);
    snapshot_free(restoration->snapshot);
    return true;
}

/* It goes ahead without the providers that have not answered. */
static void on_catalogs(void *owner)
{
    struct restoration *restoration = owner;
    struct run *run = restoration->run;
    struct error error;
    restoration->wait = NULL;
    if (!run_has_ended(run) &&
        !(restore_parts(restoration, &error) && run_launch(run, true, &error)))
        run_refuse(run, &error);
}

static void await_catalogs(struct restoration *restoration)
{
    static const struct api_patience patience = {CATALOG_PATIENCE_MS, CATALOG_PATIENCE_MS,
                                                 .needs_fresh = true, .counts_from_now = true};
    const struct run *run = restoration->run;
    struct buf *used = &restoration->used_providers;
    struct entry entry;
    for (struct span rest = buf_span(&restoration->snapshot->history.journal);
         entry_take(&rest, &entry);)
        if (lists_is_list(run, &entry))
            buf_append_bytes(used, &run->request.providers[entry.number],
                             sizeof(struct provider *));
    restoration->awaited.providers = (void *)used->data;
    restoration->awaited.provider_count = used->size / sizeof(struct provider *);
    restoration->wait = api_wait_start(run->context->loop, &restoration->awaited, patience,
                                       on_catalogs, restoration);
    if (!restoration->wait)
        on_catalogs(restoration);
}

struct restoration *restore_start(struct run *run, struct snapshot *snapshot)
{
    struct error error;
    struct restoration *restoration = malloc(sizeof *restoration);
    if (restoration)
        *restoration = (struct restoration){run, snapshot};
    else
        error_no_memory(&error);
    if (restoration && take_settings(restoration, &error))
        await_catalogs(restoration);
    else
        run_refuse(run, &error);
    return restoration;
}

bool restore_past_run(struct run *run, struct snapshot *snapshot, int64_t memory_mb,
                      struct restoration **restoration, struct error *error)
{
    if (!(*restoration = malloc(sizeof **restoration)))
        return error_no_memory(error);
    **restoration = (struct restoration){run, snapshot};
    if (!take_settings(*restoration, error))
        return false;
    /* A run that only just kept to its caps must not lose its session on a slower machine. */
    run->request.caps.busy_ms *= 2;
    run->request.caps.timeout_ms *= 2;
    run->request.caps.memory_mb = memory_mb;
    journal_adopt(run->journal, &snapshot->history.journal);
    bool ok = lists_restore(run, journal_entries(run->journal), &(*restoration)->stand_ins) ||
              error_no_memory(error);
    snapshot_free(snapshot);
    *snapshot = (struct snapshot){0};
    return ok && run_launch(run, true, error);
}

void restore_free(struct restoration *restoration)
{
    if (!restoration)
        return;
    api_wait_cancel(restoration->wait);
    buf_free(&restoration->used_providers);
    stand_ins_free(&restoration->stand_ins);
    settings_free(&restoration->settings);
    free(restoration);
}
