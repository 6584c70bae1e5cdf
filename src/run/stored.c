/* The operations of stored.h that need no worker. Each is one job. */
#include "run/stored.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/scan.h"
#include "run/durability/answer_store.h"
#include "run/durability/reservation.h"
#include "store/store.h"

#define CURSOR_SIZE 48

struct stored_query {
    struct store_job job;
    struct run_key key;
    void *owner;

    /* About one run. */
    stored_run_callback *on_run;
    struct buf answers;
    int64_t retention_ms;
    struct snapshot snapshot;

    /* For reservations. */
    stored_calls_callback *on_calls;
    struct reservations reservations;

    /* For a page. It reads one row more, to learn whether another page follows. */
    stored_page_callback *on_page;
    struct row_filter filter;
    const char *status;
    struct run_row *rows;
    struct stored_summary *summaries;
    size_t count;
    char next[CURSOR_SIZE];
};

static struct stored_query *query_of(struct store_job *job)
{
    return CONTAINER_OF(job, struct stored_query, job);
}

static void query_free(struct stored_query *query)
{
    for (size_t i = 0; query->rows && i < query->filter.limit; i++)
        run_row_free(&query->rows[i]);
    free(query->rows);
    free(query->summaries);
    snapshot_free(&query->snapshot);
    buf_free(&query->answers);
    reservations_free(&query->reservations);
    run_key_free(&query->key);
    free(query);
}

static struct stored_query *query_new(const struct run_context *context, void *owner,
                                      struct error *error)
{
    if (!context->store) {
        error_as(error, ERROR_MISSING, "there is no store, so no run is kept");
        return NULL;
    }
    struct stored_query *query = calloc(1, sizeof *query);
    if (!query) {
        error_no_memory(error);
        return NULL;
    }
    query->owner = owner;
    query->retention_ms = store_retention_ms(context->store);
    return query;
}

static struct stored_query *submit_if(bool is_ready, struct store *store,
                                      struct stored_query *query, struct error *error)
{
    if (is_ready && store_submit(store, &query->job, error))
        return query;
    query_free(query);
    return NULL;
}

static struct stored_summary summarise(const struct run_row *row, enum stored_state state)
{
    struct stored_summary summary = {
        .tenant = row->tenant.size ? buf_text(&row->tenant) : NULL,
        .state = state,
        .status = state == STORED_INTERRUPTED ? "interrupted" : row->status,
        .created_ms = row->created_ms,
        .updated_ms = row->updated_ms,
        .preview = buf_span(&row->preview),
    };
    memcpy(summary.id, row->id, sizeof summary.id);
    return summary;
}

static void deliver_run(struct store_job *job, const struct error *error)
{
    struct stored_query *query = query_of(job);
    const struct history *history = &query->snapshot.history;
    struct stored_run run = {
        .summary = summarise(&query->snapshot.row, query->snapshot.state),
        .code = history->begin.value.bytes,
        .origin = scan_member(history->begin.value.json, "origin"),
        .input = history->input.value,
        .result = &history->result,
    };
    query->on_run(query->owner, error ? NULL : &run, error);
    query_free(query);
}

static bool read_run(struct store_job *job, struct database *database, struct error *error)
{
    struct stored_query *query = query_of(job);
    bool lock = job->access != JOB_READS;
    return snapshot_find(&query->snapshot, database, &query->key, lock, error) &&
           snapshot_load(&query->snapshot, database, error);
}

static bool answer_run(struct store_job *job, struct database *database, struct error *error)
{
    struct stored_query *query = query_of(job);
    struct snapshot *snapshot = &query->snapshot;
    if (!read_run(job, database, error))
        return false;
    size_t size_before = snapshot->history.answers.size;
    if (!answer_store_accept(snapshot, database, buf_span(&query->answers), query->retention_ms,
                             NULL, error))
        return false;
    /* The time of a running run is its holder's lease, which nobody else may renew. */
    if (snapshot->state != STORED_PENDING || snapshot->history.answers.size == size_before)
        return true;
    return rows_update(database, &snapshot->row, query->retention_ms, error) &&
           rows_find(database, query->key.id, false, &snapshot->row, error);
}

static bool cancel_run(struct store_job *job, struct database *database, struct error *error)
{
    struct stored_query *query = query_of(job);
    if (!read_run(job, database, error))
        return false;
    if (query->snapshot.state == STORED_RUNNING)
        return rows_ask_to_cancel(database, query->key.id, error);
    return query->snapshot.state == STORED_ENDED ||
           snapshot_abort(&query->snapshot, database, query->retention_ms, error);
}

static struct stored_query *query_run(const struct run_context *context, struct stored_scope scope,
                                      const char *id, const struct store_job *job,
                                      const struct answers *answers, stored_run_callback *done,
                                      void *owner, struct error *error)
{
    struct stored_query *query = query_new(context, owner, error);
    if (!query)
        return NULL;
    query->job = *job;
    query->on_run = done;
    bool is_ready = run_key_init(&query->key, scope, id, error) &&
                    answer_store_encode_all(&query->answers, answers, error);
    return submit_if(is_ready, context->store, query, error);
}

struct stored_query *stored_read(const struct run_context *context, struct stored_scope scope,
                                 const char *id, stored_run_callback *done, void *owner,
                                 struct error *error)
{
    struct store_job job = {JOB_READS, read_run, deliver_run};
    return query_run(context, scope, id, &job, NULL, done, owner, error);
}

struct stored_query *stored_answer(const struct run_context *context, struct stored_scope scope,
                                   const char *id, const struct answers *answers,
                                   stored_run_callback *done, void *owner, struct error *error)
{
    struct store_job job = {JOB_CHANGES, answer_run, deliver_run};
    return query_run(context, scope, id, &job, answers, done, owner, error);
}

struct stored_query *stored_cancel(const struct run_context *context, struct stored_scope scope,
                                   const char *id, stored_run_callback *done, void *owner,
                                   struct error *error)
{
    struct store_job job = {JOB_CHANGES, cancel_run, deliver_run};
    return query_run(context, scope, id, &job, NULL, done, owner, error);
}

static bool reserve_calls(struct store_job *job, struct database *database, struct error *error)
{
    struct stored_query *query = query_of(job);
    return snapshot_find(&query->snapshot, database, &query->key, true, error) &&
           reservations_make(&query->reservations, &query->snapshot, database, query->retention_ms,
                             error);
}

static void deliver_calls(struct store_job *job, const struct error *error)
{
    struct stored_query *query = query_of(job);
    const struct buf *granted = &query->reservations.granted;
    struct stored_calls calls = {(const void *)granted->data, granted->size / sizeof *calls.seqs};
    query->on_calls(query->owner, error ? NULL : &calls, error);
    query_free(query);
}

struct stored_query *stored_reserve(const struct run_context *context, struct stored_scope scope,
                                    const char *id, struct span client, struct stored_calls calls,
                                    stored_calls_callback *done, void *owner, struct error *error)
{
    struct stored_query *query = query_new(context, owner, error);
    if (!query)
        return NULL;
    struct reservations *reservations = &query->reservations;
    query->job = (struct store_job){JOB_CHANGES, reserve_calls, deliver_calls};
    query->on_calls = done;
    reservations->known = calls.known;
    buf_append(&reservations->client, client);
    buf_append_bytes(&reservations->wanted, calls.seqs, calls.count * sizeof *calls.seqs);
    bool is_copied = !reservations->client.failed && !reservations->wanted.failed;
    bool is_ready =
        (is_copied || error_no_memory(error)) && run_key_init(&query->key, scope, id, error);
    return submit_if(is_ready, context->store, query, error);
}

static bool list_runs(struct store_job *job, struct database *database, struct error *error)
{
    struct stored_query *query = query_of(job);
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

static void deliver_page(struct store_job *job, const struct error *error)
{
    struct stored_query *query = query_of(job);
    struct stored_page page = {query->summaries, query->count, query->next[0] ? query->next : NULL};
    query->on_page(query->owner, error ? NULL : &page, error);
    query_free(query);
}

static bool set_status(struct stored_query *query, const char *status, struct error *error)
{
    static const char *const known[] = {"running", "interrupted", "pending", "ok",
                                        "error",   "limit",       "aborted"};
    for (size_t i = 0; status && i < COUNT_OF(known); i++)
        if (strcmp(status, known[i]) == 0)
            query->status = known[i];
    if (status && !query->status)
        return error_as(error, ERROR_INVALID,
                        "status must be running, interrupted, pending, ok, "
                        "error, limit or aborted");
    /* The table does not know which of the running ones were interrupted. */
    query->filter.status = query->status == known[1] ? ROW_RUNNING : query->status;
    return true;
}

static bool set_cursor(struct stored_query *query, const char *after, struct error *error)
{
    query->filter.before_ms = INT64_MAX;
    query->filter.before_id = query->key.id;
    if (!after)
        return true;
    char *rest;
    query->filter.before_ms = strtoll(after, &rest, 10);
    struct stored_scope any = {.every_tenant = true};
    return (rest != after && *rest == '-' && run_key_init(&query->key, any, rest + 1, error)) ||
           error_as(error, ERROR_INVALID, "after must be the `next` of an earlier page");
}

static bool set_filter(struct stored_query *query, struct stored_scope scope,
                       const struct stored_filter *filter, struct error *error)
{
    if (filter->limit > STORED_MAX_PAGE)
        return error_as(error, ERROR_INVALID, "limit must be at most %d", STORED_MAX_PAGE);
    if (!set_status(query, filter->status, error) || !set_cursor(query, filter->after, error))
        return false;
    if (!scope.every_tenant && !(query->key.tenant = strdup(scope.tenant ? scope.tenant : "")))
        return error_no_memory(error);
    query->filter.tenant = query->key.tenant;
    query->filter.limit = (filter->limit ? filter->limit : STORED_DEFAULT_PAGE) + 1;
    query->rows = calloc(query->filter.limit, sizeof *query->rows);
    query->summaries = calloc(query->filter.limit, sizeof *query->summaries);
    return (query->rows && query->summaries) || error_no_memory(error);
}

struct stored_query *stored_list(const struct run_context *context, struct stored_scope scope,
                                 const struct stored_filter *filter, stored_page_callback *done,
                                 void *owner, struct error *error)
{
    struct stored_query *query = query_new(context, owner, error);
    if (!query)
        return NULL;
    query->job = (struct store_job){JOB_READS, list_runs, deliver_page};
    query->on_page = done;
    return submit_if(set_filter(query, scope, filter, error), context->store, query, error);
}
