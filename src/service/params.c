/* The one decoder of requests: which params each method takes, and from which fronts. */
#include "base/members.h"
#include "service/methods.h"

#define MAX_ROWS 64

enum {
    RUN = 1 << SERVICE_RUN,
    RESUME = 1 << SERVICE_RESUME,
    DESCRIBE = 1 << SERVICE_DESCRIBE,
    LIST = 1 << SERVICE_LIST_RUNS,
    ONE_RUN = RESUME | 1 << SERVICE_GET_RUN | 1 << SERVICE_CANCEL_RUN,
    RESERVE = 1 << SERVICE_RESERVE_CALLS,
    REVOKE = 1 << SERVICE_REVOKE_GRANTS,
    END_SESSION = 1 << SERVICE_END_SESSION,
    ANY_METHOD = ~0,
};

enum {
    MCP = 1 << FRONT_MCP,
    HTTP = 1 << FRONT_HTTP,
    RPC = 1 << FRONT_RPC,
    LIBRARY = 1 << FRONT_LIBRARY,
    IPC = 1 << FRONT_IPC,
    /* The client is the operator's own program, so it may act for any tenant. */
    EMBEDDED = RPC | LIBRARY,
    /* Others define these protocols, so unknown keys are skipped. */
    FOREIGN = MCP | IPC,
};

#define PARAM(key, field, ...) MEMBER_OF(struct service_request, key, params.field, __VA_ARGS__)
#define SETTING(key, field, ...) MEMBER_OF(struct service_request, key, settings.field, __VA_ARGS__)

static const struct param {
    int methods, fronts;
    struct member row;
} params[] = {
    {RUN, HTTP | RPC | MCP | IPC, PARAM("code", code, .required = true)},
    {RUN, HTTP | EMBEDDED, SETTING("input", input.json, .keeps_null = true)},
    {RUN, HTTP | RPC, SETTING("tagged", input.tagged)},
    {RUN, HTTP | EMBEDDED | MCP, PARAM("retryOf", retry_of)},
    {RUN, HTTP | EMBEDDED | MCP, PARAM("session", session)},
    {RUN, EMBEDDED, PARAM("idempotencyKey", idempotency_key)},
    {RUN, HTTP | EMBEDDED, PARAM("caps", caps)},
    {RUN, HTTP | EMBEDDED, SETTING("keep", keep)},
    {RUN, HTTP | EMBEDDED, SETTING("clone", clone_value)},
    {RUN, HTTP | EMBEDDED, SETTING("freeze", freeze)},
    {RUN, HTTP | EMBEDDED, PARAM("timeZone", time_zone)},
    {RUN, HTTP | EMBEDDED, PARAM("locale", locale)},
    {RUN, HTTP, PARAM("approval", approval)},
    {RUN | RESUME, EMBEDDED, PARAM("approval", approval)},
    {RUN | RESUME, RPC, PARAM("events", events, .kind = SCAN_ARRAY)},
    {RUN | DESCRIBE, HTTP, PARAM("functions", functions)},
    {RUN | RESUME | DESCRIBE, RPC, PARAM("functions", functions)},
    {ONE_RUN, RPC | MCP, PARAM("runId", id, .required = true)},
    {RESUME, HTTP, MEMBER_OBJECT("skip", PARAM("calls", skip.calls), PARAM("logs", skip.logs))},
    {LIST, EMBEDDED, PARAM("status", status)},
    {LIST, EMBEDDED, PARAM("after", after)},
    {LIST, EMBEDDED, PARAM("limit", limit, .min = 1, .max = STORED_MAX_PAGE)},
    {RESERVE, HTTP, PARAM("client", client, .required = true, .not_empty = true)},
    {RESERVE, HTTP, PARAM("calls", calls, .required = true, .kind = SCAN_ARRAY)},
    {REVOKE, RPC, PARAM("grant", id, .required = true)},
    {END_SESSION, RPC, PARAM("session", id, .required = true)},
    {ANY_METHOD, EMBEDDED, PARAM("tenant", tenant, .not_empty = true)},
};

/* A model resumes a run over MCP, so nothing that it sends there may decide a call. */
static bool takes_answers(const struct service_request *request)
{
    return request->method == SERVICE_RESUME && request->client->front != FRONT_MCP;
}

static bool read_table(struct service_request *request, struct span json, struct error *error)
{
    static const char *const decision_keys[] = {DECISION_KEYS};
    int front = 1 << request->client->front;
    struct member rows[MAX_ROWS], *row = rows;
    for (const struct param *param = params; param < params + COUNT_OF(params); param++)
        if ((param->methods & 1 << request->method) && (param->fronts & front))
            *row++ = param->row;
    /* answers_read reads these keys. Their rows only keep them from being refused. */
    struct span skipped;
    for (size_t at = 0; takes_answers(request) && at < COUNT_OF(decision_keys); at++)
        *row++ = (struct member)MEMBER(decision_keys[at], &skipped);
    if (takes_answers(request) && front == HTTP)
        *row++ = (struct member)MEMBER("results", &skipped);
    *row = (struct member){0};
    return members_read(json, rows, request, front & FOREIGN ? MEMBERS_LENIENT : MEMBERS_STRICT,
                        error);
}

static bool read_approval_mode(struct service_request *request, struct error *error)
{
    enum approval_mode *mode = &request->settings.approval;
    if (!request->params.approval.data)
        return true;
    bool is_known = approval_mode_read(request->params.approval, mode);
    if (!request_is_remote(request))
        return is_known ||
               error_as(error, ERROR_INVALID, "approval must be deny, pause, later or all");
    return (is_known && (*mode == APPROVAL_LATER || *mode == APPROVAL_DENY)) ||
           error_as(error, ERROR_INVALID, "approval must be later or deny");
}

static bool read_regional(struct service_request *request, struct error *error)
{
    const struct service_params *given = &request->params;
    struct regional *regional = &request->settings.regional;
    return (!given->time_zone || regional_set_time_zone(regional, given->time_zone, error)) &&
           (!given->locale || regional_set_locale(regional, given->locale, error));
}

/* Some models fill in every optional argument, with an empty string if need be. */
static void drop_if_empty(char **param)
{
    if (*param && !**param)
        free(take_pointer(param));
}

static bool read_params(struct service_request *request, struct span json, struct error *error)
{
    struct service_params *given = &request->params;
    /* The answers borrow from the JSON, and may wait for their tenant's turn after it has gone. */
    if (json.data && request->method == SERVICE_RESUME && request->client->front == FRONT_RPC) {
        buf_append(&request->json_copy, json);
        json = buf_span(&request->json_copy);
    }
    if (request->json_copy.failed)
        return error_no_memory(error);
    if (!read_table(request, json, error) || !read_approval_mode(request, error) ||
        !read_regional(request, error) || !caps_read(&request->settings.caps, given->caps, error))
        return false;
    if (request_is_remote(request))
        caps_lower_to(&request->settings.caps, &request->client->defaults.caps);
    if (request->client->front == FRONT_MCP) {
        drop_if_empty(&given->retry_of);
        drop_if_empty(&given->session);
    }
    return !takes_answers(request) || answers_read(&given->answers, given->id, json, error);
}

void service_request_read(struct service_request *request, struct span json)
{
    struct error error;
    if (!request->has_failed && !read_params(request, json, &error))
        service_request_fail(request, &error);
}

void service_params_free(struct service_request *request)
{
    for (const struct param *param = params; param < params + COUNT_OF(params); param++)
        members_free((const struct member[]){param->row, {0}}, request);
    answers_free(&request->params.answers);
}
