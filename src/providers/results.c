#include "providers/results.h"

#include "base/clock.h"
#include "base/scan.h"
#include "base/timer.h"
#include "providers/module.h"
#include "run/stored.h"

struct results {
    const struct run_context *context;
    struct results_limits limits;
    struct list kept; /* oldest first */
    struct timer *expiry;
};

struct kept_value {
    struct list link;
    char run_id[RUN_ID_SIZE];
    char *tenant; /* or NULL */
    double expires_ms;
    struct buf json;
};

/* A call that waits for the store, whose queries cannot be cancelled. */
struct reading {
    struct call *call; /* NULL once it is cancelled */
    struct results_limits limits;
    char run_id[RUN_ID_SIZE];
};

static struct kept_value *value_at(struct list *link)
{
    return CONTAINER_OF(link, struct kept_value, link);
}

static bool belongs_to(const struct kept_value *value, const char *tenant)
{
    return value->tenant && tenant ? strcmp(value->tenant, tenant) == 0 : value->tenant == tenant;
}

static void free_value(struct kept_value *value)
{
    list_remove(&value->link);
    buf_free(&value->json);
    free(value->tenant);
    free(value);
}

static void drop_expired(void *owner)
{
    struct results *results = owner;
    double now_ms = clock_steady_ms();
    LIST_EACH(link, &results->kept) {
        if (value_at(link)->expires_ms > now_ms) {
            timer_start(results->expiry, value_at(link)->expires_ms - now_ms);
            return;
        }
        free_value(value_at(link));
    }
}

struct results *results_new(const struct run_context *context, struct results_limits limits)
{
    AUTO_FREE struct results *results = malloc(sizeof *results);
    struct timer *expiry = results ? timer_new(context->loop, drop_expired, results) : NULL;
    if (!expiry)
        return NULL;
    *results = (struct results){context, limits, .expiry = expiry};
    list_init(&results->kept);
    return take_pointer(&results);
}

void results_free(struct results *results)
{
    if (!results)
        return;
    LIST_EACH(link, &results->kept)
        free_value(value_at(link));
    timer_free(results->expiry);
    free(results);
}

/* Drops the oldest values, until the tenant can add `size` bytes within both limits. */
static void make_room(struct results *results, const char *tenant, size_t size)
{
    size_t own = size, total = size;
    for (struct list *link = results->kept.previous; link != &results->kept;) {
        struct kept_value *value = value_at(link);
        link = link->previous;
        bool is_own = belongs_to(value, tenant);
        own += is_own ? value->json.size : 0;
        if ((is_own && own > results->limits.tenant_bytes) ||
            total + value->json.size > results->limits.total_bytes)
            free_value(value);
        else
            total += value->json.size;
    }
}

bool results_keep(struct results *results, const char *tenant, const char *run_id, struct span json)
{
    if (results_find(results, tenant, run_id).data)
        return true;
    struct kept_value *value =
        json.size <= results->limits.tenant_bytes ? malloc(sizeof *value) : NULL;
    if (!value)
        return false;
    make_room(results, tenant, json.size);
    *value = (struct kept_value){.tenant = tenant ? strdup(tenant) : NULL,
                                 .expires_ms = clock_steady_ms() + results->limits.keep_ms};
    memcpy(value->run_id, run_id, RUN_ID_SIZE);
    buf_append(&value->json, json);
    list_append(&results->kept, &value->link);
    if (value->json.failed || (tenant && !value->tenant)) {
        free_value(value);
        return false;
    }
    drop_expired(results);
    return true;
}

struct span results_find(const struct results *results, const char *tenant, const char *run_id)
{
    LIST_EACH(link, &results->kept) {
        const struct kept_value *value = value_at(link);
        if (strcmp(value->run_id, run_id) == 0 && belongs_to(value, tenant))
            return buf_span(&value->json);
    }
    return SPAN_NONE;
}

/* The error for another tenant's run is that for a run that does not exist. */
static void on_read(void *owner, const struct stored_run *run, const struct error *error)
{
    AUTO_FREE struct reading *reading = owner;
    struct call *call = reading->call;
    if (!call)
        return;
    if (run && run->result->status == RUN_OK)
        call_resolve(call, run->result->value);
    else if (run)
        call_fail(call, "ResultUnavailable", "Run %s has no value: its status is %s.",
                  reading->run_id, run->summary.status);
    else if (error->kind == ERROR_MISSING)
        call_fail(call, "ResultUnavailable",
                  "The value of run %s is no longer kept, or never was. A value that was cut is "
                  "kept for %.0f minutes, while the newer ones come to less than %zu MiB, by the "
                  "process that cut it. Compute it again.",
                  reading->run_id, reading->limits.keep_ms / 60000,
                  reading->limits.tenant_bytes / MIB);
    else
        call_fail(call, "Error", "The value of run %s cannot be read now: the store failed.",
                  reading->run_id);
}

void results_start_call(struct results *results, struct call *call)
{
    const char *tenant = call_request(call)->tenant;
    AUTO_FREE char *id = scan_text(scan_member(call_input(call).json, "runId"));
    if (!id || strlen(id) != RUN_ID_SIZE - 1) {
        call_fail(call, "TypeError", "hutch.result takes a run's id, which has %d hex digits",
                  RUN_ID_SIZE - 1);
        return;
    }
    struct span kept = results_find(results, tenant, id);
    if (kept.data) {
        call_resolve(call, (struct value){kept});
        return;
    }
    struct reading *reading = module_new_record(call, sizeof *reading);
    if (!reading)
        return;
    *reading = (struct reading){call, results->limits};
    memcpy(reading->run_id, id, RUN_ID_SIZE);
    struct error error;
    if (!stored_read(results->context, (struct stored_scope){tenant}, id, on_read, reading, &error))
        on_read(reading, NULL, &error);
}

void results_cancel_call(struct call *call)
{
    ((struct reading *)call_data(call))->call = NULL;
}
