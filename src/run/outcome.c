/* The errors and limits that end a run, and their messages. */
#include <inttypes.h>
#include <stdio.h>

#include "run/internal.h"

/* A run that holds no more than this goes on even when its tenant's budget is spent. */
#define SMALL_RUN_BYTES (1 * MIB)

PRINTF_LIKE(4, 0)
static void end_with_error(struct run *run, enum run_status status, const char *name,
                           const char *format, va_list arguments)
{
    run_error_set(&run->result.error, name, "");
    buf_vprintf(&run->result.error.message, format, arguments);
    if (status != RUN_LIMIT)
        run->result.limit = LIMIT_NONE;
    run_end(run, status);
}

void run_overrule(struct run *run, enum run_status status, const char *name, const char *format,
                  ...)
{
    va_list arguments;
    va_start(arguments, format);
    end_with_error(run, status, name, format, arguments);
    va_end(arguments);
}

void run_fail(struct run *run, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!run_has_outcome(run))
        end_with_error(run, RUN_ERROR, name, format, arguments);
    va_end(arguments);
}

void run_end_as_pending(struct run *run)
{
    if (!journal_is_full(run)) {
        run_end(run, RUN_PENDING);
        return;
    }
    run_overrule(run, RUN_ERROR, "JournalFull",
                 "The run cannot wait to be resumed, since it has read and written more than the "
                 "%zu bytes that can be replayed (a quarter of memoryMb)%s",
                 journal_limit(run),
                 run->budget.parent ? ", or than its tenant had room for (pool.tenantMemoryMb)"
                                    : "");
}

static void end_at_limit(struct run *run, enum run_limit limit, const char *message)
{
    if (run_has_outcome(run))
        return;
    run->result.limit = limit;
    run_overrule(run, RUN_LIMIT, "SandboxLimit", "%s", message);
}

void run_exceed_cap(struct run *run, enum run_limit limit, const char *key)
{
    static const struct {
        const char *key, *what, *unit;
    } limits[] = {
        [LIMIT_TIMEOUT] = {"timeoutMs", "The run took longer than", "ms"},
        [LIMIT_BUSY] = {"busyMs", "The code used the CPU for longer than", "ms"},
        [LIMIT_MEMORY] = {"memoryMb", "The run needed more than", "MiB of memory"},
        [LIMIT_OPS] = {"maxOps", "The code tried to make more than", "calls"},
        [LIMIT_INPUT] = {"maxInputBytes", "The code, or an input, is larger than", "bytes"},
        [LIMIT_OUTPUT] = {"maxOutputBytes", "A call's result, or the value, is larger than",
                          "bytes"},
    };
    const struct cap_info *cap = cap_find(span_of(key ? key : limits[limit].key));
    char message[160];
    snprintf(message, sizeof message, "%s %" PRId64 " %s (%s)", limits[limit].what,
             cap_get(&run->request.caps, cap), limits[limit].unit, cap->key);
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
