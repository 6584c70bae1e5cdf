#include "service/metrics.h"

#include <inttypes.h>

#include "service/service.h"
#include "store/store.h"

static const double bounds_ms[HISTOGRAM_BOUNDS] = {0.25, 0.5, 1,   2.5,  5,    10,    25,
                                                   50,   100, 250, 1000, 2500, 10000, 60000};

void histogram_add(struct histogram *histogram, double ms)
{
    size_t at = 0;
    while (at < HISTOGRAM_BOUNDS && ms > bounds_ms[at])
        at++;
    histogram->counts[at]++;
    histogram->sum_ms += ms;
}

/* Writes one metric after another. */
struct metrics_writer {
    struct buf *out;
    const char *name, *label;
};

static void begin_metric(struct metrics_writer *writer, const char *type, const char *name,
                         const char *label, const char *help)
{
    writer->name = name;
    writer->label = label;
    buf_printf(writer->out, "# HELP hutch_%s %s\n# TYPE hutch_%s %s\n", name, help, name, type);
}

static void write_sample(const struct metrics_writer *writer, const char *label_value,
                         uint64_t number)
{
    buf_printf(writer->out, "hutch_%s{%s=\"%s\"} %" PRIu64 "\n", writer->name, writer->label,
               label_value, number);
}

static void write_single(struct metrics_writer *writer, const char *type, const char *name,
                         uint64_t number, const char *help)
{
    begin_metric(writer, type, name, NULL, help);
    buf_printf(writer->out, "hutch_%s %" PRIu64 "\n", name, number);
}

static void write_histogram(struct metrics_writer *writer, const char *name,
                            const struct histogram *data, const char *help)
{
    uint64_t total = 0;
    begin_metric(writer, "histogram", name, NULL, help);
    for (size_t at = 0; at < HISTOGRAM_BOUNDS; at++) {
        total += data->counts[at];
        buf_printf(writer->out, "hutch_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
                   bounds_ms[at] / 1000, total);
    }
    total += data->counts[HISTOGRAM_BOUNDS];
    buf_printf(writer->out, "hutch_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, total);
    buf_printf(writer->out, "hutch_%s_sum %.6f\n", name, data->sum_ms / 1000);
    buf_printf(writer->out, "hutch_%s_count %" PRIu64 "\n", name, total);
}

static void write_runs(struct metrics_writer *writer, const struct metrics *metrics)
{
    begin_metric(writer, "counter", "runs_total", "status",
                 "Runs that ended or began to wait here.");
    for (enum run_status status = 0; status < COUNT_OF(metrics->runs); status++)
        write_sample(writer, run_status_name(status), metrics->runs[status]);
    begin_metric(writer, "counter", "run_limits_total", "limit", "Runs that ended at a limit.");
    for (enum run_limit limit = LIMIT_TIMEOUT; limit < COUNT_OF(metrics->limits); limit++)
        write_sample(writer, run_limit_name(limit), metrics->limits[limit]);
    write_histogram(writer, "run_duration_seconds", &metrics->run_time,
                    "From a run's start or resume to its result.");
}

static void write_pool(struct metrics_writer *writer, const struct service *service)
{
    struct pool_stats pool = pool_stats(service->context.pool);
    begin_metric(writer, "counter", "worker_starts_total", "kind",
                 "Workers taken that were ready (warm) or had to be awaited (cold).");
    write_sample(writer, "warm", pool.warm_starts);
    write_sample(writer, "cold", pool.cold_starts - service->metrics.uncounted_cold_starts);
    begin_metric(writer, "gauge", "pool_workers", "state", "Workers alive.");
    write_sample(writer, "idle", pool.idle);
    write_sample(writer, "starting", pool.starting);
    write_sample(writer, "busy", pool.leased);
    write_single(writer, "gauge", "pool_max_workers", service->admission.limits.places,
                 "The most workers alive at once.");
    write_single(writer, "gauge", "queue_length", service->admission.waiting,
                 "Requests that wait for their turn.");
    write_histogram(writer, "queue_wait_seconds", &service->metrics.queue_time,
                    "How long requests waited for their turn.");
}

static void write_upstreams(struct metrics_writer *writer, const struct service *service)
{
    const struct metrics *metrics = &service->metrics;
    begin_metric(writer, "counter", "upstream_calls_total", "outcome", "Calls that guests made.");
    for (enum call_outcome outcome = 0; outcome < COUNT_OF(metrics->calls); outcome++)
        write_sample(writer, call_outcome_name(outcome), metrics->calls[outcome]);
    write_histogram(writer, "upstream_call_duration_seconds", &metrics->call_time,
                    "How long calls were in flight.");

    static const char *const states[] = {
        [PROVIDER_STARTING] = "starting", [PROVIDER_UP] = "up", [PROVIDER_DOWN] = "down"};
    uint64_t counts[COUNT_OF(states)] = {0};
    const struct supervisor *supervisor = service->supervisor;
    for (size_t at = 0; at < supervisor->provider_count; at++)
        counts[supervisor->providers[at]->state] +=
            supervisor->providers[at]->exposure == EXPOSE_IN_SDK;
    begin_metric(writer, "gauge", "upstream_servers", "state", "Configured MCP servers.");
    for (size_t state = 0; state < COUNT_OF(states); state++)
        write_sample(writer, states[state], counts[state]);
}

void metrics_emit(struct buf *out, const struct service *service)
{
    struct metrics_writer writer = {out};
    write_runs(&writer, &service->metrics);
    write_pool(&writer, service);
    write_upstreams(&writer, service);
    write_single(&writer, "gauge", "store_up", !store_outage(service->context.store),
                 "Whether the store answered when it was last tried.");
    write_single(&writer, "counter", "store_failures_total",
                 store_failure_count(service->context.store),
                 "Reads and commits that the store failed.");
    begin_metric(&writer, "counter", "http_responses_total", NULL, "Responses, by HTTP status.");
    for (int code = FIRST_HTTP_STATUS; code <= LAST_HTTP_STATUS; code++)
        if (service->metrics.responses[code])
            buf_printf(out, "hutch_http_responses_total{code=\"%d\"} %" PRIu64 "\n", code,
                       service->metrics.responses[code]);
    write_single(&writer, "counter", "audit_lines_lost_total", audit_lines_lost(service->audit),
                 "Audit lines that could not be written.");
}
