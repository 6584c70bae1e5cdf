#include "service/recent.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/emit.h"
#include "base/utf8.h"

#define MAX_ENDED_PER_TENANT 200
/* For all unpinned tenants together, since there may be any number of those. */
#define MAX_ENDED_UNPINNED 1000
#define MAX_KEPT_BYTES (64 * KIB)
/* Roughly what a log entry or a call takes as JSON, besides its text. */
#define ITEM_BYTES 100
#define LATENCY_SAMPLES 256

struct latency_sample {
    double at_ms, ms;
};

static struct recent_run *record_of(struct list *link)
{
    return CONTAINER_OF(link, struct recent_run, link);
}

static void free_record(struct recent_run *record)
{
    if (!list_empty(&record->service_link))
        record->tenant->service->ended_run_count--;
    if (!record->run)
        record->tenant->ended_count--;
    list_remove(&record->link);
    list_remove(&record->service_link);
    buf_free(&record->details);
    free(record);
}

static void drop_record(struct recent_run *record)
{
    struct tenant *tenant = record->tenant;
    free_record(record);
    tenant_release(tenant);
}

void recent_free_all(struct tenant *tenant)
{
    LIST_EACH(link, &tenant->ended)
        free_record(record_of(link));
    buf_free(&tenant->latencies);
}

struct recent_run *recent_begin(struct tenant *tenant, struct run *run,
                                const struct run_request *request)
{
    struct recent_run *record = malloc(sizeof *record);
    if (!record)
        return NULL;
    int64_t now_ms = (int64_t)clock_epoch_ms();
    struct span preview = utf8_prefix(request->code, sizeof record->preview);
    *record = (struct recent_run){
        .tenant = tenant,
        .summary = {.tenant = tenant->name,
                    .status = "running",
                    .created_ms = now_ms,
                    .updated_ms = now_ms,
                    .preview = {record->preview, preview.size}},
        .run = run,
        .request = request,
        .started_ms = clock_steady_ms(),
    };
    memcpy(record->summary.id, run_id(run), RUN_ID_SIZE);
    if (preview.size)
        memcpy(record->preview, preview.data, preview.size);
    list_append(&tenant->running, &record->link);
    list_init(&record->service_link);
    tenant->references++;
    return record;
}

static size_t estimate_size(const struct stored_run *run)
{
    const struct run_result *result = run->result;
    size_t size = run->code.size + run->input.json.size + result->value.json.size +
                  result->error.name.size + result->error.message.size + result->error.stack.size;
    LIST_EACH(link, &result->logs)
        size += ITEM_BYTES + CONTAINER_OF(link, struct log_entry, link)->text.size;
    LIST_EACH(link, &result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        size += ITEM_BYTES + call->input.json.size + span_of(call->error).size;
    }
    return size;
}

static void add_latency(struct tenant *tenant, struct latency_sample sample)
{
    size_t offset = tenant->latency_count++ % LATENCY_SAMPLES * sizeof sample;
    if (offset < tenant->latencies.size)
        memcpy(tenant->latencies.data + offset, &sample, sizeof sample);
    else
        buf_append_bytes(&tenant->latencies, &sample, sizeof sample);
}

static void move_to_ended(struct recent_run *record)
{
    struct tenant *tenant = record->tenant;
    struct service *service = tenant->service;
    record->run = NULL;
    record->request = NULL;
    list_remove(&record->link);
    list_append(&tenant->ended, &record->link);
    if (++tenant->ended_count > MAX_ENDED_PER_TENANT)
        drop_record(record_of(tenant->ended.next));
    if (tenant->is_pinned)
        return;
    list_append(&service->ended_runs, &record->service_link);
    if (++service->ended_run_count > MAX_ENDED_UNPINNED)
        drop_record(CONTAINER_OF(service->ended_runs.next, struct recent_run, service_link));
}

double recent_end(struct recent_run *record, const struct run_result *result)
{
    double now_ms = clock_steady_ms(), ms = now_ms - record->started_ms;
    add_latency(record->tenant, (struct latency_sample){now_ms, ms});
    if (recent_is_stored(record)) {
        drop_record(record);
        return ms;
    }
    record->summary.state = STORED_ENDED;
    record->summary.status = run_status_name(result->status);
    record->summary.updated_ms = (int64_t)clock_epoch_ms();
    struct stored_run whole = {record->summary, record->request->code,
                               .input = record->request->input, .result = result};
    if (estimate_size(&whole) <= MAX_KEPT_BYTES)
        stored_details_emit(&record->details, &whole);
    move_to_ended(record);
    return ms;
}

static struct recent_run *find_in(const struct list *records, const char *id)
{
    LIST_EACH(link, records) {
        if (strcmp(record_of(link)->summary.id, id) == 0)
            return record_of(link);
    }
    return NULL;
}

struct recent_run *recent_find(const struct tenant *tenant, const char *id)
{
    struct recent_run *record = find_in(&tenant->running, id);
    return record ? record : find_in(&tenant->ended, id);
}

bool recent_is_stored(const struct recent_run *record)
{
    return record->run && run_is_stored(record->run);
}

void recent_emit(struct buf *out, const struct recent_run *record)
{
    buf_append_char(out, '{');
    stored_heading_emit(out, &record->summary);
    if (record->details.size && !record->details.failed) {
        emit_item(out);
        buf_append(out, buf_span(&record->details));
    } else {
        emit_string_field(out, "preview", record->summary.preview);
        emit_boolean_field(out, "truncated", true);
    }
    buf_append_char(out, '}');
}

/* The order in which the store lists runs. */
static int newest_first(const void *left, const void *right)
{
    const struct stored_summary *a = left, *b = right;
    if (a->created_ms != b->created_ms)
        return a->created_ms > b->created_ms ? -1 : 1;
    return strcmp(b->id, a->id);
}

/* Whether the run comes after a cursor, whose form the store has checked, in a listing. */
static bool is_past(const struct stored_summary *summary, const char *cursor)
{
    char *rest;
    int64_t created_ms = strtoll(cursor, &rest, 10);
    return summary->created_ms < created_ms ||
           (summary->created_ms == created_ms && strcmp(summary->id, rest + 1) < 0);
}

static void gather_summaries(struct buf *summaries, const struct list *records,
                             const struct stored_filter *filter, const struct stored_page *page)
{
    LIST_EACH(link, records) {
        const struct stored_summary *summary = &record_of(link)->summary;
        if (!recent_is_stored(record_of(link)) &&
            (!filter->status || strcmp(filter->status, summary->status) == 0) &&
            (!filter->after || is_past(summary, filter->after)) &&
            (!page->next || !is_past(summary, page->next)))
            buf_append_bytes(summaries, summary, sizeof *summary);
    }
}

void recent_emit_page(struct buf *out, const struct tenant *tenant,
                      const struct stored_filter *filter, const struct stored_page *page)
{
    AUTO_BUF struct buf gathered = {0};
    buf_append_bytes(&gathered, page->runs, page->count * sizeof *page->runs);
    gather_summaries(&gathered, &tenant->running, filter, page);
    gather_summaries(&gathered, &tenant->ended, filter, page);
    out->failed |= gathered.failed;
    struct stored_summary *runs = (void *)gathered.data;
    size_t count = gathered.size / sizeof *runs;
    if (count)
        qsort(runs, count, sizeof *runs, newest_first);

    buf_append_text(out, "{\"runs\":[");
    for (size_t at = 0; at < count && at < filter->limit; at++) {
        emit_item(out);
        stored_summary_emit(out, &runs[at]);
    }
    buf_append_char(out, ']');
    if (count > filter->limit)
        buf_printf(out, ",\"next\":\"%" PRId64 "-%s\"", runs[filter->limit - 1].created_ms,
                   runs[filter->limit - 1].id);
    else
        emit_text_field(out, "next", page->next);
    buf_append_char(out, '}');
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void recent_emit_latency(struct buf *out, const struct tenant *tenant, double window_ms)
{
    const struct latency_sample *samples = (const void *)tenant->latencies.data;
    double times[LATENCY_SAMPLES], since_ms = clock_steady_ms() - window_ms;
    size_t count = 0;
    for (size_t at = 0; at < tenant->latencies.size / sizeof *samples; at++)
        if (samples[at].at_ms >= since_ms)
            times[count++] = samples[at].ms;
    buf_append_char(out, '{');
    emit_integer_field(out, "runs", (int64_t)count);
    if (count) {
        qsort(times, count, sizeof *times, ascending);
        emit_decimal_field(out, "p50", times[count / 2]);
        emit_decimal_field(out, "p90", times[count * 90 / 100]);
        emit_decimal_field(out, "p99", times[count * 99 / 100]);
    }
    buf_append_char(out, '}');
}
