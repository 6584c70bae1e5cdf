/* hutch serve: starting the server, and draining it at the end. */
#include <stdio.h>

#include "base/log.h"
#include "base/random.h"
#include "front/cli/commands.h"
#include "front/gateway/gateway.h"
#include "front/http/routes.h"
#include "store/store.h"

#define DEFAULT_PORT 8080
/* The supervisor gets about nine times a guest's share of a core that both want. */
#define GUEST_NICENESS 10
/* Past http.maxConnections, for refusals and for probes. */
#define SPARE_CONNECTIONS 256

/* Without tokens, our own user may run code. Other users, and approvals, need the printed token. */
static bool add_default_tokens(struct api_server *server, struct error *error)
{
    struct token_rights *approver = http_settings_add_token(&server->settings, "approver");
    if (!approver)
        return error_no_memory(error);
    if (!random_hex(server->approver_token, sizeof server->approver_token, error))
        return false;
    token_digest(approver->digest, span_of(server->approver_token));
    approver->may_approve = true;
    return http_settings_add_token(&server->settings, "anonymous") || error_no_memory(error);
}

static bool open_clients(struct api_server *server, struct error *error)
{
    bool has_no_tokens = server->settings.token_count == 0;
    if (has_no_tokens && !add_default_tokens(server, error))
        return false;
    size_t count = server->settings.token_count;
    if (!(server->clients = calloc(count, sizeof *server->clients)))
        return error_no_memory(error);
    for (size_t at = 0; at < count; at++) {
        struct api_client *each = &server->clients[at];
        each->rights = &server->settings.tokens[at];
        each->client = service_client_for(server->main.service, FRONT_HTTP);
        each->client.name = each->rights->name;
        each->client.may_decide = each->rights->may_approve;
        each->client.defaults.tenant = each->rights->tenant;
        each->client.defaults.policy.only = each->rights->tools;
        list_init(&each->mcp_posts);
        if (!(each->tenant = tenant_pin(server->main.service, each->rights->tenant, error)))
            return false;
    }
    server->anonymous = has_no_tokens ? &server->clients[count - 1] : NULL;
    return true;
}

static void on_store_tried(void *owner, const struct stored_page *page, const struct error *error)
{
    (void)owner, (void)page;
    if (error)
        log_notice("%s", error->message);
}

/* Opens the store at the start, so that a wrong URL is logged, and expired runs are deleted. */
static void try_store(const struct run_context *context)
{
    struct error error;
    struct stored_filter one = {.limit = 1};
    if (!stored_list(context, (struct stored_scope){0}, &one, on_store_tried, NULL, &error))
        on_store_tried(NULL, NULL, &error);
}

static void on_trial_ready(void *owner)
{
    struct api_server *server = owner;
    const char *url = http_server_url(server->http);
    lease_release(take_pointer(&server->trial), RELEASE_IDLE);
    server->is_ready = true;
    /* In one write, so that whoever waits for the first line has the second too. */
    if (server->anonymous)
        fprintf(stderr, "Listening on %s\nTo approve calls, open %s/#token=%s\n", url, url,
                server->approver_token);
    else
        fprintf(stderr, "Listening on %s\n", url);
    if (server->main.service->supervisor->config->store)
        store_watch(server->main.service->context.store);
    try_store(&server->main.service->context);
}

static void on_trial_lost(void *owner, enum lease_loss loss, const char *why)
{
    (void)loss;
    struct api_server *server = owner;
    lease_release(take_pointer(&server->trial), RELEASE_IDLE);
    log_notice("%s", why);
    server->exit_status = EXIT_ERROR;
    main_loop_stop(&server->main);
}

/* A replica whose kernel refuses the confinement should fail at its start, not at each run. */
static bool lease_trial_worker(struct api_server *server, struct error *error)
{
    /* The pool is new, so the lease has to wait; and it is released before any frame can come. */
    static const struct lease_handler handler = {on_trial_ready, .on_lost = on_trial_lost};
    struct service *service = server->main.service;
    server->trial = pool_lease(service->context.pool, FLAVOR_PLAIN, "", &handler, server, error);
    service->metrics.uncounted_cold_starts = pool_stats(service->context.pool).cold_starts;
    return server->trial;
}

static bool start_listening(struct api_server *server, const char *host, int port,
                            struct error *error)
{
    const struct http_settings *settings = &server->settings;
    AUTO_BUF struct buf detail = {0};
    buf_printf(&detail, "the body is larger than %zu bytes (http.maxBodyBytes)",
               settings->max_body_bytes);
    problem_emit(&server->too_large_json, 413, buf_text(&detail));
    struct http_server_options options = {
        .host = host ? host : "127.0.0.1",
        .port = port,
        .why_only_loopback = server->anonymous
                                 ? "anyone could run code here, unless the config has \"tokens\""
                                 : NULL,
        .max_body_bytes = settings->max_body_bytes,
        .max_connections = (unsigned)settings->max_connections,
        .spare_connections = SPARE_CONNECTIONS,
        .timeout_seconds = (unsigned)((settings->client_timeout_ms + 999) / 1000),
        .on_request = routes_take_request,
        .too_large_json = buf_text(&server->too_large_json),
    };
    server->http = http_server_open(&server->main.loop, &options, server, error);
    return server->http;
}

static bool apply_settings(struct api_server *server, struct error *error)
{
    struct service *service = server->main.service;
    if (!http_settings_read(&server->settings, service->supervisor->config, error) ||
        !open_clients(server, error))
        return false;
    service->admission.limits.timeout_ms = (double)server->settings.queue_timeout_ms;
    return strcmp(server->settings.audit, "off") == 0 ||
           (service->audit = audit_open(service->loop, server->settings.audit, error));
}

void api_server_end_request(struct api_server *server)
{
    if (--server->open_requests == 0 && server->is_draining)
        uv_stop(&server->main.loop);
}

static void on_drained(void *server)
{
    main_loop_stop(&((struct api_server *)server)->main);
}

/* Finishes all that was accepted. The port stays open meanwhile, so that probes get an answer. */
static void drain(struct api_server *server)
{
    if (server->exit_status == EXIT_OK)
        log_notice("finishing the runs that were accepted; a second signal ends them");
    server->is_draining = true;
    lease_release(take_pointer(&server->trial), RELEASE_IDLE);
    for (size_t at = 0; at < server->settings.token_count; at++)
        mcp_end_subscriptions(&server->clients[at]);
    sign_ins_close(server);
    while (server->open_requests)
        uv_run(&server->main.loop, UV_RUN_DEFAULT);
    service_await_idle(server->main.service);
    http_server_drain(server->http, on_drained);
    main_loop_run(&server->main);
    for (size_t at = 0; at < server->settings.token_count; at++)
        gateway_close(server->clients[at].gateway);
}

static int serve_main(const struct args *args)
{
    struct error error;
    struct api_server server = {0};
    int64_t port = DEFAULT_PORT;
    if (!args_number(args, "port", 0, UINT16_MAX, &port, &error))
        return command_fail(&error);
    args->config->pool.niceness = GUEST_NICENESS;
    raise_descriptor_limit();
    if (!main_loop_open(&server.main, args->config, &error))
        return command_fail(&error);
    server.main.stops_on_signal = true;

    if (apply_settings(&server, &error) &&
        start_listening(&server, args_flag(args, "host"), (int)port, &error) &&
        lease_trial_worker(&server, &error)) {
        main_loop_run(&server.main);
        drain(&server);
    } else {
        server.exit_status = command_fail(&error);
    }
    http_server_free(server.http);
    main_loop_close(&server.main);
    http_settings_free(&server.settings);
    buf_free(&server.too_large_json);
    free(server.clients);
    return server.exit_status;
}

const struct command command_serve = {
    .name = "serve",
    .summary = "Serve the HTTP API, the gateway over HTTP, and the playground",
    .flags =
        (const struct flag[]){
            {"host", "ADDRESS",
             "Where to listen (default: 127.0.0.1). Beyond loopback needs tokens"},
            {"port", "N", "The port (default: 8080), or 0 for any that is free"},
            {0},
        },
    .loads_config = true,
    .runs_programs = true,
    .main = serve_main,
};
