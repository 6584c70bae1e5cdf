/* The operations of stored.h that need no worker. Each is one query. */
#include "run/stored.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/emit.h"
#include "base/scan.h"
#include "run/durability/answer_store.h"
#include "run/durability/query.h"

#define CURSOR_SIZE 48
#define INTERRUPTED "interrupted"

static struct stored_summary summarise(const struct run_row *row, enum stored_state state)
{
    struct stored_summary summary = {
        .tenant = row->tenant.size ? buf_text(&row->tenant) : NULL,
        .state = state,
        .status = state == STORED_INTERRUPTED ? INTERRUPTED : row->status,
        .created_ms = row->created_ms,
        .updated_ms = row->updated_ms,
        .preview = buf_span(&row->preview),
    };
    memcpy(summary.id, row->id, sizeof summary.id);
    return summary;
}

/* One run */

struct run_query {
    struct query base;
    stored_run_callback *done;
    struct buf answers; /* encoded */
    struct snapshot snapshot;
};

static bool read_run(void *data, struct database *database, struct error *error)
{
    struct run_query *query = data;
    bool lock = query->base.job.access != JOB_READS;
    return snapshot_find(&query->snapshot, database, &query->base.key, lock, error) &&
           snapshot_load(&query->snapshot, database, error);
}

static bool answer_run(void *data, struct database *database, struct error *error)
{
    struct run_query *query = data;
    struct snapshot *snapshot = &query->snapshot;
    if (!read_run(query, database, error) ||
        !answer_store_stage(snapshot, database, buf_span(&query->answers), error))
        return false;
    /* A new answer extends a pending run's retention. Only its holder may renew a running run. */
    bool renews = snapshot->state == STORED_PENDING && answer_store_staged(snapshot).size;
    return answer_store_write(snapshot, database, error) &&
           (!renews || (rows_update(database, &snapshot->row, error) &&
                        rows_find(database, query->base.key.id, false, &snapshot->row, error)));
}

static bool cancel_run(void *data, struct database *database, struct error *error)
{
    struct run_query *query = data;
    if (!read_run(query, database, error))
        return false;
    if (query->snapshot.state == STORED_RUNNING)
        return rows_ask_to_cancel(database, query->base.key.id, error);
    return query->snapshot.state == STORED_ENDED ||
           snapshot_abort(&query->snapshot, database, error);
}

static void deliver_run(void *data, const struct error *error)
{
    const struct run_query *query = data;
    const struct history *history = &query->snapshot.history;
    struct stored_run run = {
        .summary = summarise(&query->snapshot.row, query->snapshot.state),
        .code = history->begin.value.bytes,
        .origin = scan_member(history->begin.value.json, "origin"),
        .input = history->input.value,
        .result = &history->result,
    };
    query->done(query->base.owner, error ? NULL : &run, error);
}

static void clear_run(void *data)
{
    struct run_query *query = data;
    snapshot_free(&query->snapshot);
    buf_free(&query->answers);
}

static const struct query_type reading = {sizeof(struct run_query), JOB_READS, read_run,
                                          deliver_run, clear_run},
                               answering = {sizeof(struct run_query), JOB_CHANGES, answer_run,
                                            deliver_run, clear_run},
                               cancelling = {sizeof(struct run_query), JOB_CHANGES, cancel_run,
                                             deliver_run, clear_run};

/* `query` is NULL if query_new has failed. */
static struct query *submit_run_query(struct run_query *query, const struct answers *answers,
                                      stored_run_callback *done, struct error *error)
{
    if (!query)
        return NULL;
    query->done = done;
    return query_submit(&query->base, answer_store_encode_all(&query->answers, answers, error),
                        error);
}

struct query *stored_read(const struct run_context *context, struct stored_scope scope,
                          const char *id, stored_run_callback *done, void *owner,
                          struct error *error)
{
    struct run_query *query = query_new(context, &reading, scope, id, owner, error);
    return submit_run_query(query, NULL, done, error);
}

struct query *stored_answer(const struct run_context *context, struct stored_scope scope,
                            const char *id, const struct answers *answers,
                            stored_run_callback *done, void *owner, struct error *error)
{
    struct run_query *query = query_new(context, &answering, scope, id, owner, error);
    return submit_run_query(query, answers, done, error);
}

struct query *stored_cancel(const struct run_context *context, struct stored_scope scope,
                            const char *id, stored_run_callback *done, void *owner,
                            struct error *error)
{
    struct run_query *query = query_new(context, &cancelling, scope, id, owner, error);
    return submit_run_query(query, NULL, done, error);
}

/* A page of runs */

struct page_query {
    struct query base;
    stored_page_callback *done;
    const char *status;
    struct run_key after;
    struct row_filter filter; /* for one row more than a page, to learn whether another follows */
    struct run_row *rows;
    struct stored_summary *summaries;
    size_t count;
    char next[CURSOR_SIZE];
};

static bool list_runs(void *data, struct database *database, struct error *error)
{
    struct page_query *query = data;
    size_t found, page = query->filter.limit - 1;
    if (!rows_list(database, &query->filter, query->rows, &found, error))
        return false;
    query->count = 0;
    for (size_t i = 0; i < found && i < page; i++) {
        enum stored_state state;
        if (!snapshot_state_of(database, &query->rows[i], &state, error))
            return false;
        struct stored_summary summary = summarise(&query->rows[i], state);
        if (!query->status || strcmp(query->status, summary.status) == 0)
            query->summaries[query->count++] = summary;
    }
    const struct run_row *last = &query->rows[page - 1];
    query->next[0] = '\0';
    if (found > page)
        snprintf(query->next, sizeof query->next, "%" PRId64 "-%s", last->created_ms, last->id);
    return true;
}

static void deliver_page(void *data, const struct error *error)
{
    const struct page_query *query = data;
    struct stored_page page = {query->summaries, query->count, query->next[0] ? query->next : NULL};
    query->done(query->base.owner, error ? NULL : &page, error);
}

static void clear_page(void *data)
{
    struct page_query *query = data;
    for (size_t i = 0; query->rows && i < query->filter.limit; i++)
        run_row_free(&query->rows[i]);
    free(query->rows);
    free(query->summaries);
}

static bool set_status(struct page_query *query, const char *status, struct error *error)
{
    static const char *const known[] = {"running", INTERRUPTED, "pending", "ok",
                                        "error",   "limit",     "aborted"};
    for (size_t i = 0; status && i < COUNT_OF(known); i++)
        if (strcmp(status, known[i]) == 0)
            query->status = known[i];
    /* The table does not know which of the running runs were interrupted. */
    query->filter.status = span_is(span_of(status), INTERRUPTED) ? ROW_RUNNING : query->status;
    return !status || query->status ||
           error_as(error, ERROR_INVALID,
                    "status must be running, interrupted, pending, ok, error, limit or aborted");
}

static bool set_cursor(struct page_query *query, const char *after, struct error *error)
{
    query->filter.before_ms = INT64_MAX;
    query->filter.before_id = query->after.id;
    if (!after)
        return true;
    char *rest;
    query->filter.before_ms = strtoll(after, &rest, 10);
    struct stored_scope any = {.every_tenant = true};
    return (rest != after && *rest == '-' && run_key_init(&query->after, any, rest + 1, error)) ||
           error_as(error, ERROR_INVALID, "after must be the `next` of an earlier page");
}

static bool set_filter(struct page_query *query, const struct stored_filter *filter,
                       struct error *error)
{
    if (filter->limit > STORED_MAX_PAGE)
        return error_as(error, ERROR_INVALID, "limit must be at most %d", STORED_MAX_PAGE);
    if (!set_status(query, filter->status, error) || !set_cursor(query, filter->after, error))
        return false;
    query->filter.tenant = query->base.key.tenant;
    query->filter.limit = (filter->limit ? filter->limit : STORED_DEFAULT_PAGE) + 1;
    query->rows = calloc(query->filter.limit, sizeof *query->rows);
    query->summaries = calloc(query->filter.limit, sizeof *query->summaries);
    return (query->rows && query->summaries) || error_no_memory(error);
}

struct query *stored_list(const struct run_context *context, struct stored_scope scope,
                          const struct stored_filter *filter, stored_page_callback *done,
                          void *owner, struct error *error)
{
    static const struct query_type listing = {sizeof(struct page_query), JOB_READS, list_runs,
                                              deliver_page, clear_page};
    struct page_query *query = query_new(context, &listing, scope, NULL, owner, error);
    if (!query)
        return NULL;
    query->done = done;
    return query_submit(&query->base, set_filter(query, filter, error), error);
}

/* JSON */

void stored_heading_emit(struct buf *out, const struct stored_summary *summary)
{
    emit_text_field(out, "runId", summary->id);
    emit_text_field(out, "status", summary->status);
    emit_text_field(out, "tenant", summary->tenant);
    emit_time_field(out, "createdAt", summary->created_ms);
    emit_time_field(out, "updatedAt", summary->updated_ms);
}

void stored_details_emit(struct buf *out, const struct stored_run *run)
{
    emit_string_field(out, "code", run->code);
    if (run->input.json.size)
        emit_json_field(out, "input", run->input.json);
    emit_flag_field(out, "inputTagged", run->input.tagged);
    run_result_emit_fields(out, run->result, (struct result_omissions){0});
}

void stored_summary_emit(struct buf *out, const struct stored_summary *summary)
{
    buf_append_char(out, '{');
    stored_heading_emit(out, summary);
    emit_string_field(out, "preview", summary->preview);
    buf_append_char(out, '}');
}

void stored_run_emit(struct buf *out, const struct stored_run *run)
{
    buf_append_char(out, '{');
    stored_heading_emit(out, &run->summary);
    stored_details_emit(out, run);
    buf_append_char(out, '}');
}
