/* The methods that need no worker: they read or mark runs, grants and sessions in the store. */
#include "base/emit.h"
#include "base/scan.h"
#include "run/grants.h"
#include "run/sessions/records.h"
#include "service/dormant_runs.h"
#include "service/methods.h"
#include "service/recent.h"
#include "service/rights.h"

#define MAX_CLIENT_SIZE 64

static struct stored_filter filter_of(const struct service_params *params)
{
    return (struct stored_filter){params->status, params->after,
                                  params->limit ? params->limit : STORED_DEFAULT_PAGE};
}

static void on_page(void *owner, const struct stored_page *page, const struct error *error)
{
    struct service_request *request = owner;
    struct stored_filter filter = filter_of(&request->params);
    struct buf json = {0};
    if (request_refuse_if(request, error))
        return;
    recent_emit_page(&json, request->tenant, &filter, page);
    request_reply(request, &json);
}

bool query_list_runs(struct service_request *request, struct error *error)
{
    struct stored_filter filter = filter_of(&request->params);
    return stored_list(request_context(request), request_scope(request), &filter, on_page, request,
                       error);
}

/* Whether the run lacks nothing but a resume, which the HTTP front would carry out itself. */
static bool is_resumable_by_http(const struct stored_run *run)
{
    if (origin_read(run->origin).front != FRONT_HTTP)
        return false;
    if (run->summary.state != STORED_PENDING)
        return run->summary.state == STORED_INTERRUPTED;
    LIST_EACH(link, &run->result->calls) {
        if (CONTAINER_OF(link, struct call_record, link)->wait != WAIT_NONE)
            return false;
    }
    return true;
}

static void on_run(void *owner, const struct stored_run *run, const struct error *error)
{
    struct service_request *request = owner;
    struct buf json = {0};
    if (request_refuse_if(request, error))
        return;
    request->is_unfinished = run->summary.state != STORED_ENDED;
    if (request->method == SERVICE_RESUME)
        run_result_emit(&json, run->result);
    else
        stored_run_emit(&json, run);
    if (request_is_remote(request) && !json.failed && is_resumable_by_http(run)) {
        buf_truncate(&json, json.size - 1); /* reopens the object */
        buf_append_text(&json, ",\"resumable\":true}");
    }
    request_reply(request, &json);
}

/* False if the run is not one that only this process knows. */
static bool reply_from_memory(struct service_request *request, const struct recent_run *record)
{
    struct buf json = {0};
    if (!record || recent_is_stored(record))
        return false;
    request->is_unfinished = record->run != NULL;
    recent_emit(&json, record);
    request_reply(request, &json);
    return true;
}

bool query_get_run(struct service_request *request, struct error *error)
{
    const char *id = request->params.id;
    return reply_from_memory(request, recent_find(request->tenant, id)) ||
           stored_read(request_context(request), request_scope(request), id, on_run, request,
                       error);
}

bool query_cancel_run(struct service_request *request, struct error *error)
{
    const char *id = request->params.id;
    const struct recent_run *record = recent_find(request->tenant, id);
    if (record && record->run)
        run_abort(record->run);
    return reply_from_memory(request, record) ||
           stored_cancel(request_context(request), request_scope(request), id, on_run, request,
                         error);
}

bool query_store_answers(struct service_request *request, struct error *error)
{
    return stored_answer(request_context(request), request_scope(request), request->params.id,
                         &request->params.answers, on_run, request, error);
}

static void on_reserved(void *owner, const struct stored_calls *calls, const struct error *error)
{
    struct service_request *request = owner;
    struct buf json = {0};
    if (request_refuse_if(request, error))
        return;
    buf_append_text(&json, "{\"granted\":[");
    for (size_t at = 0; at < calls->count; at++) {
        char id[CALL_ID_SIZE];
        call_id_format(id, request->params.id, calls->seqs[at]);
        emit_text_item(&json, id);
    }
    buf_append_text(&json, "]}");
    request_reply(request, &json);
}

bool query_reserve_calls(struct service_request *request, struct error *error)
{
    const struct service_params *params = &request->params;
    if (params->client.size > MAX_CLIENT_SIZE)
        return error_as(error, ERROR_INVALID, "client must be a string of 1 to %d bytes",
                        MAX_CLIENT_SIZE);
    AUTO_BUF struct buf seqs = {0};
    struct span id;
    for (struct scan_cursor cursor = scan_enter(params->calls); scan_next_item(&cursor, &id);) {
        uint32_t seq;
        if (!answers_read_call_id(id, params->id, &seq, error))
            return false;
        buf_append_bytes(&seqs, &seq, sizeof seq);
    }
    if (seqs.failed)
        return error_no_memory(error);
    struct stored_calls calls = {(const void *)seqs.data, seqs.size / sizeof *calls.seqs};
    const struct dormant_run *dormant = dormant_runs_find(request);
    if (dormant)
        calls.known = run_version_for(dormant->run, calls.seqs, calls.count);
    return stored_reserve(request_context(request), request_scope(request), params->id,
                          buf_span(&params->client), calls, on_reserved, request, error);
}

static void on_grants(void *owner, const struct stored_grant *grants, size_t count,
                      const struct error *error)
{
    static const struct error missing = {ERROR_MISSING, "there is no such grant"};
    struct service_request *request = owner;
    struct buf json = {0};
    if (!error && !count && request->method == SERVICE_REVOKE_GRANTS)
        error = &missing;
    if (request_refuse_if(request, error))
        return;
    buf_append_text(&json, "{\"grants\":[");
    for (size_t at = 0; at < count; at++) {
        if (!rights_cover_function(request->client, grants[at].fn))
            continue;
        emit_item(&json);
        grant_emit(&json, &grants[at]);
    }
    buf_append_text(&json, "]}");
    request_reply(request, &json);
}

bool query_list_grants(struct service_request *request, struct error *error)
{
    return grants_list(request_context(request), request_scope(request), on_grants, request, error);
}

/* Revokes by id, so that "*" or a function's name reaches no grant that the client cannot list. */
static void revoke_listed(void *owner, const struct stored_grant *grants, size_t count,
                          const struct error *failure)
{
    struct service_request *request = owner;
    struct span which = span_of(request->params.id);
    AUTO_BUF struct buf ids = {0};
    struct error error;
    if (request_refuse_if(request, failure))
        return;
    for (const struct stored_grant *grant = grants; grant < grants + count; grant++) {
        struct span id = {grant->key.subject, GRANT_ID_LENGTH};
        if ((span_is(which, "*") || span_is(which, grant->fn) || span_equals(which, id)) &&
            rights_cover_function(request->client, grant->fn))
            buf_printf(&ids, "%.*s ", SPAN_ARGS(id));
    }
    if (ids.failed ? !error_no_memory(&error)
                   : !grants_revoke(request_context(request), request_scope(request),
                                    buf_span(&ids), on_grants, request, &error))
        request_refuse_if(request, &error);
}

bool query_revoke_grants(struct service_request *request, struct error *error)
{
    if (!request->client->may_decide)
        return error_as(error, ERROR_FORBIDDEN, "this token may not revoke grants");
    return grants_list(request_context(request), request_scope(request), revoke_listed, request,
                       error);
}

static void on_sessions(void *request, struct span sessions, const struct error *error)
{
    struct buf json = {0};
    if (request_refuse_if(request, error))
        return;
    buf_printf(&json, "{\"sessions\":%.*s}", SPAN_ARGS(sessions));
    request_reply(request, &json);
}

bool query_list_sessions(struct service_request *request, struct error *error)
{
    return sessions_list(request_context(request), request_scope(request), on_sessions, request,
                         error);
}

bool query_end_session(struct service_request *request, struct error *error)
{
    return sessions_end(request_context(request), request->tenant->name, request->params.id,
                        on_sessions, request, error);
}
