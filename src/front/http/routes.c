#include "front/http/routes.h"

#include "base/utf8.h"

#define SHOWN_PATH_SIZE 128

enum route_flag {
    PUBLIC = 1, /* needs no token */
    PROBE = 2,  /* is answered even in a drain, and on a connection past the limit */
};

static const struct route {
    const char *method, *path; /* a star is the id of a run or a grant */
    visit_step *serve;
    unsigned flags;
} routes[] = {
    {"POST", "/v1/runs", route_start_run},
    {"GET", "/v1/runs", route_list_runs},
    {"POST", "/v1/runs/*/resume", route_resume_run},
    {"POST", "/v1/runs/*/reserve", route_reserve_calls},
    {"GET", "/v1/runs/*", route_read_run},
    {"DELETE", "/v1/runs/*", route_cancel_run},
    {"GET", "/v1/grants", route_list_grants},
    {"DELETE", "/v1/grants/*", route_revoke_grant},
    {"GET", "/v1/types", route_types},
    {"POST", "/v1/types", route_types},
    {"GET", "/v1/status", route_status},
    {"POST", "/mcp", route_mcp},
    {"GET", "/healthz", route_health, PUBLIC | PROBE},
    {"GET", "/readyz", route_readiness, PUBLIC | PROBE},
    {"GET", "/metrics", route_metrics, PUBLIC | PROBE},
    {"GET", NULL, route_page, PUBLIC},
};

static bool has_path(const struct route *route, struct visit *visit)
{
    struct span path = visit->incoming->path;
    if (!route->path)
        return page_exists(path);
    const char *star = strchr(route->path, '*');
    if (!star)
        return span_is(path, route->path);
    struct span prefix = span_between(route->path, star), rest = span_after(path, prefix.size);
    const char *slash = memchr(rest.data, '/', rest.size);
    struct span id = slash ? span_between(rest.data, slash) : rest;
    if (!span_starts_with(path, prefix) || !span_is(span_after(rest, id.size), star + 1) ||
        id.size == 0 || id.size >= sizeof visit->id)
        return false;
    memcpy(visit->id, id.data, id.size);
    return true;
}

static void answer_preflight(struct visit *visit, const char *methods)
{
    struct span wanted = visit_header(visit, "Access-Control-Request-Headers");
    buf_printf(&visit->headers, "Access-Control-Allow-Methods: %s\nAccess-Control-Max-Age: 600\n",
               methods);
    if (wanted.size)
        buf_printf(&visit->headers, "Access-Control-Allow-Headers: %.*s\n", SPAN_ARGS(wanted));
    visit_reply(visit, 204, NULL, SPAN(""));
}

static void answer_without_route(struct visit *visit)
{
    AUTO_BUF struct buf methods = {0};
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
        if (has_path(route, visit))
            buf_printf(&methods, "%s%s", methods.size ? ", " : "", route->method);
    struct span path = utf8_prefix(visit->incoming->path, SHOWN_PATH_SIZE);
    if (!methods.size) {
        visit_refuse(visit, 404, "there is nothing at %.*s; /openapi.json lists the routes",
                     SPAN_ARGS(path));
        return;
    }
    buf_printf(&visit->headers, "Allow: %s\n", buf_text(&methods));
    if (strcmp(visit->incoming->method, "OPTIONS") == 0)
        answer_preflight(visit, buf_text(&methods));
    else
        visit_refuse(visit, 405, "%.*s takes only %s", SPAN_ARGS(path), buf_text(&methods));
}

static const struct route *find_route(struct visit *visit)
{
    const char *method = visit->incoming->method;
    if (strcmp(method, "HEAD") == 0)
        method = "GET";
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
        if (strcmp(route->method, method) == 0 && has_path(route, visit))
            return route;
    return NULL;
}

void routes_take_request(void *owner, struct http_exchange *exchange,
                         const struct http_incoming *incoming)
{
    struct service *service = owner;
    struct visit *visit = visit_new(service, exchange, incoming);
    if (!visit || !guard_host_and_origin(visit))
        return;
    const struct route *route = find_route(visit);
    if (!route) {
        answer_without_route(visit);
        return;
    }
    bool is_probe = route->flags & PROBE;
    if (incoming->is_surplus && !is_probe)
        visit_refuse(visit, 503, "all %zu connections are taken (http.maxConnections)",
                     service->settings.max_connections);
    else if (service->is_draining && !is_probe)
        visit_refuse(visit, 503, "this server is shutting down");
    else if (route->flags & PUBLIC)
        route->serve(visit);
    else if (guard_token(visit))
        visit_await_body(visit, route->serve);
}
