/* The ways in which a run comes to its outcome. */
#include <stdarg.h>
#include <stdio.h>

#include "base/scan.h"
#include "run/calls/calls.h"
#include "run/clock.h"
#include "run/durability/journal.h"
#include "run/durability/opening.h"
#include "run/execution/execution.h"
#include "run/lifecycle/lifecycle.h"

/* A run that holds no more than this goes on even when its tenant's budget is spent. */
#define SMALL_RUN_BYTES (1 * MIB)

void lifecycle_end(struct run *run, enum run_status status)
{
    run->result.status = status;
    life_of(run)->is_turned_away |= phase_of(run) == OPENING;
    bool keeps_worker = status == RUN_PENDING && run->request.may_stay_dormant && !run->session &&
                        phase_of(run) == RUNNING && calls_await_only_clients(run->calls);
    if (!lifecycle_enter(run, ENDED))
        return;
    if (!keeps_worker || !execution_suspend(run->execution))
        execution_stop(run->execution, WORKER_MAY_BE_BUSY);
    run_post(run, EVENT_ENDED);
}

void run_overrule(struct run *run, enum run_status status, const char *name, const char *message)
{
    run_error_set(&run->result.error, name, message);
    if (status != RUN_LIMIT)
        run->result.limit = LIMIT_NONE;
    lifecycle_end(run, status);
}

void run_end_as_pending(struct run *run)
{
    if (!journal_is_full(run->journal)) {
        lifecycle_end(run, RUN_PENDING);
        return;
    }
    char message[256];
    snprintf(message, sizeof message,
             "The run cannot wait to be resumed, since it has read and written more than the "
             "%zu bytes that can be replayed (a quarter of memoryMb)%s",
             journal_limit(run->journal),
             run->budget.parent ? ", or than its tenant had room for (pool.tenantMemoryMb)" : "");
    run_overrule(run, RUN_ERROR, "JournalFull", message);
}

static bool has_outcome(const struct run *run)
{
    return phase_of(run) >= DRAINING;
}

void run_fail(struct run *run, const char *name, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!has_outcome(run))
        run_overrule(run, RUN_ERROR, name, message);
}

static void end_at_limit(struct run *run, enum run_limit limit, const char *message)
{
    if (has_outcome(run))
        return;
    run->result.limit = limit;
    run_overrule(run, RUN_LIMIT, "SandboxLimit", message);
}

void run_exceed_cap(struct run *run, enum run_limit limit, const char *key)
{
    char message[160];
    run_limit_describe(message, sizeof message, limit, &run->request.caps, key);
    end_at_limit(run, limit, message);
}

void run_exceed(struct run *run, enum run_limit limit)
{
    run_exceed_cap(run, limit, NULL);
}

void run_crash(struct run *run, const char *why)
{
    end_at_limit(run, LIMIT_CRASH, why);
}

void run_refuse(struct run *run, const struct error *error)
{
    struct lifecycle *life = life_of(run);
    if (run->request.observer->on_refused && (life->refusal = malloc(sizeof *error)))
        *life->refusal = *error;
    life->is_turned_away = true;
    bool is_store = error->kind == ERROR_BUSY || error->kind == ERROR_FAILED;
    run_overrule(run, RUN_ERROR, is_store ? "SandboxUnavailable" : "InvalidRun", error->message);
}

void run_lack_worker(struct run *run, const struct error *why)
{
    struct error busy;
    error_as(&busy, ERROR_BUSY, "%s", why->message);
    if (life_of(run)->is_stored_run || run->request.refuses_without_worker)
        run_refuse(run, &busy);
    else
        run_fail(run, "SandboxUnavailable", "%s", why->message);
}

void run_report(struct run *run, const struct run_result *stored)
{
    life_of(run)->stored_result = stored;
    lifecycle_end(run, stored->status);
}

void run_finish_program(struct run *run, const struct frame *done)
{
    struct run_result *result = &run->result;
    struct buf *value = &life_of(run)->value;
    bool threw = done->flags & FRAME_IS_ERROR;
    if (threw)
        run_error_read(&result->error, done->value.json);
    else if (!execution_take_value(run->execution, value))
        scan_compact(done->value.json.size ? done->value.json : SPAN("null"), value);
    budget_charge(&run->budget, value->size);
    if (value->failed) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    result->status = threw ? RUN_ERROR : RUN_OK;
    if (!threw)
        result->value = (struct value){.json = buf_span(value), .tagged = done->value.tagged};
    result->returned_nothing = !threw && done->value.json.size == 0;
    run_clock_set_time_left(run->clock, execution_drain_ms(run->execution));
    execution_stop(run->execution, threw ? WORKER_IS_IDLE : WORKER_HAS_RETURNED);
    lifecycle_enter(run, DRAINING);
    run_post(run, threw ? EVENT_PROGRAM_THREW : EVENT_CALLS_CHANGED);
}

void run_abort(struct run *run)
{
    if (phase_of(run) == OPENING && opening_defer_abort(life_of(run)->opening))
        return;
    if (phase_of(run) == DRAINING)
        lifecycle_end(run, run->result.status);
    else if (!run_has_ended(run))
        run_overrule(run, RUN_ABORTED, "AbortError", "The run was aborted");
}

/* Memory */

bool run_reserve_memory(struct run *run, size_t size)
{
    struct budget *budget = &run->budget;
    bool fits = budget_fits(budget, size) &&
                (budget_fits(budget->parent, size) || budget->used + size <= SMALL_RUN_BYTES);
    if (fits)
        budget_charge(budget, size);
    return fits;
}

void run_exceed_memory(struct run *run, size_t size)
{
    const struct budget *tenant = run->budget.parent;
    char message[160];
    if (budget_fits(tenant, size) || run->budget.used + size > run->budget.limit) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    snprintf(message, sizeof message,
             "This tenant's runs and unread replies needed more than %zu MiB of memory "
             "(pool.tenantMemoryMb)",
             tenant->limit / MIB);
    end_at_limit(run, LIMIT_MEMORY, message);
}
