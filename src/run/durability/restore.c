#include "run/durability/restore.h"

#include "run/api.h"
#include "run/calls/calls.h"
#include "run/calls/retry.h"
#include "run/durability/lists.h"
#include "run/durability/persist.h"
#include "run/journal/settings.h"

#define CATALOG_TIMEOUT_MS 30000

struct restoration {
    struct settings settings;
    struct stand_in *stand_ins;

    struct buf used_providers;
    struct run_request awaited; /* with only those */
    struct api_wait *wait;
    void (*on_ready)(void *owner);
    void *owner;
};

bool restore_settings(struct run *run, const struct history *history, struct error *error)
{
    struct restoration *restoration = run->restoration = calloc(1, sizeof *restoration);
    if (!restoration)
        return error_no_memory(error);
    struct settings *settings = &restoration->settings;
    if (!settings_parse(settings, history, error))
        return false;
    settings_apply(settings, &run->request);
    memcpy(run->seed, settings->seed, sizeof run->seed);
    return run_copy_request(run, error) &&
           lists_restore_namespaces(run, settings->namespaces, history, &restoration->stand_ins,
                                    error);
}

/* The resume goes ahead without the providers that have not answered. */
static void on_catalogs(void *owner)
{
    struct restoration *restoration = owner;
    restoration->wait = NULL;
    restoration->on_ready(restoration->owner);
}

void restore_await_catalogs(struct run *run, const struct history *history,
                            void (*on_ready)(void *owner), void *owner)
{
    static const struct api_timeouts timeouts = {CATALOG_TIMEOUT_MS, CATALOG_TIMEOUT_MS,
                                                 .needs_fresh = true, .counts_from_now = true};
    struct restoration *restoration = run->restoration;
    struct buf *used = &restoration->used_providers;
    struct entry entry;
    for (struct span rest = buf_span(&history->journal); entry_take(&rest, &entry);)
        if (lists_is_list(run, &entry))
            buf_append_bytes(used, &run->request.providers[entry.number],
                             sizeof(struct provider *));
    restoration->awaited.providers = (void *)used->data;
    restoration->awaited.provider_count = used->size / sizeof(struct provider *);
    restoration->on_ready = on_ready;
    restoration->owner = owner;
    restoration->wait = api_wait_start(run->context->loop, &restoration->awaited, timeouts,
                                       on_catalogs, restoration);
    if (!restoration->wait)
        on_ready(owner);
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

bool restore_functions(struct run *run, const struct history *history, struct error *error)
{
    if (!lists_restore(run, buf_span(&history->journal), &run->restoration->stand_ins))
        return error_no_memory(error);
    for (size_t i = 0; i < history->call_count; i++) {
        const struct past_call *past = &history->calls[i];
        bool is_open = !past->settled.kind;
        const struct function *function =
            is_open ? functions_find(run->functions, &past->made) : NULL;
        if (past->made.call != i + 1 || (is_open && !function))
            return error_set(error, "the journal of run %s is damaged", run->result.id);
        if (is_open && !check_function(past, function, error))
            return false;
    }
    return true;
}

bool restore_progress(struct run *run, struct history *history, struct error *error)
{
    journal_adopt(run, &history->journal);
    /*
     * A retry is refused if a provider has changed since the run that it retries. It may have been
     * stored before that check, so one that has made no call is checked again when it is resumed.
     */
    if (!retry_prepare(run, history->call_count == 0, error))
        return false;
    for (size_t i = 0; i < history->call_count; i++)
        if (!calls_restore(run->calls, &history->calls[i]))
            return error_no_memory(error);
    for (size_t i = 0; i < history->log_count; i++)
        logs_keep(run, &history->logs[i]);
    run->result.stats = history->result.stats;
    run_clock_catch_up(&run->clock, history->result.stats.ms);
    run_clock_set_time_left(&run->clock, (double)run->request.caps.timeout_ms - history->used_ms);
    persist_mark_stored(run->persistence, &history->answers);
    return true;
}

bool restore_past_run(struct run *run, struct history *history, int64_t memory_mb,
                      struct error *error)
{
    if (!restore_settings(run, history, error))
        return false;
    /* A run that only just kept to its caps must not lose its session on a slower machine. */
    run->request.caps.busy_ms *= 2;
    run->request.caps.timeout_ms *= 2;
    run->request.caps.memory_mb = memory_mb;
    journal_adopt(run, &history->journal);
    return lists_restore(run, journal_entries(run), &run->restoration->stand_ins) ||
           error_no_memory(error);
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
