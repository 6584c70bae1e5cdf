#include "front/http/routes.h"

#include "base/utf8.h"

#define SHOWN_PATH_SIZE 128
#define MAX_ID_SIZE 1024

enum route_flag {
    PUBLIC = 1, /* needs no token */
    PROBE = 2,  /* is answered even in a drain, and on a connection past the limit */
};

static const struct route {
    const char *method, *path; /* a star is the id of a run, a grant, a session or a server */
    http_route *serve;
    enum service_method service_method; /* for route_service */
    unsigned flags;
} routes[] = {
    {"POST", "/v1/runs", route_service, SERVICE_RUN},
    {"GET", "/v1/runs", route_service, SERVICE_LIST_RUNS},
    {"POST", "/v1/runs/*/resume", route_service, SERVICE_RESUME},
    {"POST", "/v1/runs/*/reserve", route_service, SERVICE_RESERVE_CALLS},
    {"GET", "/v1/runs/*", route_service, SERVICE_GET_RUN},
    {"DELETE", "/v1/runs/*", route_service, SERVICE_CANCEL_RUN},
    {"GET", "/v1/grants", route_service, SERVICE_LIST_GRANTS},
    {"DELETE", "/v1/grants/*", route_service, SERVICE_REVOKE_GRANTS},
    {"GET", "/v1/sessions", route_service, SERVICE_LIST_SESSIONS},
    {"DELETE", "/v1/sessions/*", route_service, SERVICE_END_SESSION},
    {"GET", "/v1/types", route_service, SERVICE_DESCRIBE},
    {"POST", "/v1/types", route_service, SERVICE_DESCRIBE},
    {"GET", "/v1/servers", route_servers},
    {"POST", "/v1/servers/*/sign-in", route_sign_in},
    {"GET", "/v1/tools", route_tools},
    {"GET", "/v1/status", route_status},
    {"POST", "/mcp", route_mcp},
    {"GET", "/healthz", route_health, .flags = PUBLIC | PROBE},
    {"GET", "/readyz", route_readiness, .flags = PUBLIC | PROBE},
    {"GET", "/metrics", route_metrics, .flags = PUBLIC | PROBE},
    {"GET", NULL, route_page, .flags = PUBLIC},
};

static bool has_path(const struct route *route, struct http_request *request)
{
    struct span path = request->incoming->path;
    if (!route->path)
        return page_exists(path);
    const char *star = strchr(route->path, '*');
    if (!star)
        return span_is(path, route->path);
    struct span prefix = span_between(route->path, star), rest = span_after(path, prefix.size);
    struct span id = span_take_until(&rest, "/");
    if (!span_starts_with(path, prefix) || !span_is(rest, star + 1) || id.size == 0 ||
        id.size >= MAX_ID_SIZE)
        return false;
    request->path_id = id;
    return true;
}

static void answer_preflight(struct http_request *request, const char *methods)
{
    struct span wanted = http_request_header(request, "Access-Control-Request-Headers");
    buf_printf(&request->headers, "Access-Control-Allow-Methods: %s\nAccess-Control-Max-Age: 600\n",
               methods);
    if (wanted.size)
        buf_printf(&request->headers, "Access-Control-Allow-Headers: %.*s\n", SPAN_ARGS(wanted));
    http_request_reply(request, 204, NULL, SPAN(""));
}

static void answer_without_route(struct http_request *request)
{
    AUTO_BUF struct buf methods = {0};
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
        if (has_path(route, request))
            buf_printf(&methods, "%s%s", methods.size ? ", " : "", route->method);
    struct span path = utf8_prefix(request->incoming->path, SHOWN_PATH_SIZE);
    if (!methods.size) {
        http_request_refuse(request, 404,
                            "there is nothing at %.*s; /openapi.json lists the routes",
                            SPAN_ARGS(path));
        return;
    }
    buf_printf(&request->headers, "Allow: %s\n", buf_text(&methods));
    if (strcmp(request->incoming->method, "OPTIONS") == 0)
        answer_preflight(request, buf_text(&methods));
    else
        http_request_refuse(request, 405, "%.*s takes only %s", SPAN_ARGS(path),
                            buf_text(&methods));
}

static const struct route *find_route(struct http_request *request)
{
    const char *method = request->incoming->method;
    if (strcmp(method, "HEAD") == 0)
        method = "GET";
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
        if (strcmp(route->method, method) == 0 && has_path(route, request))
            return route;
    return NULL;
}

void routes_take_request(void *owner, struct http_exchange *exchange,
                         const struct http_incoming *incoming)
{
    struct api_server *server = owner;
    struct http_request *request = http_request_new(server, exchange, incoming);
    if (!request || !guard_host_and_origin(request))
        return;
    const struct route *route = find_route(request);
    if (!route) {
        answer_without_route(request);
        return;
    }
    request->method = route->service_method;
    bool is_probe = route->flags & PROBE;
    if (incoming->is_surplus && !is_probe)
        http_request_refuse(request, 503, "all %zu connections are taken (http.maxConnections)",
                            server->settings.max_connections);
    else if (server->is_draining && !is_probe)
        http_request_refuse(request, 503, "this server is shutting down");
    else if (route->flags & PUBLIC)
        route->serve(request);
    else if (guard_token(request))
        http_request_await_body(request, route->serve);
}
