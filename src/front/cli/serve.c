/* hutch serve */
#include <stdio.h>

#include "base/log.h"
#include "front/cli/commands.h"
#include "front/cli/session.h"
#include "front/http/service.h"
#include "run/stored.h"

#define DEFAULT_PORT 8080
/* The supervisor gets about nine times a guest's share of a core that both want. */
#define GUEST_NICENESS 10

struct daemon {
    struct session session;
    struct service *service;
    int status;
};

static void on_store_tried(void *owner, const struct stored_page *page, const struct error *error)
{
    (void)owner, (void)page;
    if (error)
        log_notice("%s", error->message);
}

/* Or a wrong URL would show only when the first run needs approval. Others can go on without. */
static void try_store(const struct run_context *context)
{
    struct error error;
    struct stored_filter one = {.limit = 1};
    if (!stored_list(context, (struct stored_scope){0}, &one, on_store_tried, NULL, &error))
        on_store_tried(NULL, NULL, &error);
}

static void on_ready(void *owner, const struct error *error)
{
    struct daemon *daemon = owner;
    if (error) {
        daemon->status = command_fail(error);
        service_drain(daemon->service);
        return;
    }
    const char *url = service_url(daemon->service);
    const char *token = service_approver_token(daemon->service);
    /* In one write, so that whoever waits for the first line has the second too. */
    if (token)
        fprintf(stderr, "Listening on %s\nTo approve calls, open %s/#token=%s\n", url, url, token);
    else
        fprintf(stderr, "Listening on %s\n", url);
    if (daemon->session.config->store)
        try_store(&daemon->session.supervisor->context);
}

static void on_closed(void *owner)
{
    struct daemon *daemon = owner;
    daemon->service = NULL;
    session_stop(&daemon->session);
}

static void on_signal(void *owner)
{
    struct daemon *daemon = owner;
    if (!daemon->service)
        return;
    log_notice("finishing the runs that were accepted; a second signal ends them");
    service_drain(daemon->service);
}

static int serve_main(const struct invocation *invocation)
{
    struct error error;
    struct daemon daemon = {.status = EXIT_OK};
    int64_t port = DEFAULT_PORT;
    if (!invocation_number(invocation, "port", 0, UINT16_MAX, &port, &error))
        return command_fail(&error);
    struct config *config = invocation_config(invocation, &error);
    if (!config)
        return command_fail(&error);
    config->pool.niceness = GUEST_NICENESS;
    session_raise_descriptor_limit();
    if (!session_open(&daemon.session, config, &error))
        return command_fail(&error);
    daemon.session.on_signal = on_signal;
    daemon.session.owner = &daemon;

    const char *host = invocation_flag(invocation, "host");
    struct service_options options = {host ? host : "127.0.0.1", (int)port, on_ready, on_closed,
                                      &daemon};
    daemon.service = service_open(daemon.session.supervisor, &options, &error);
    if (daemon.service)
        session_run(&daemon.session);
    else
        daemon.status = command_fail(&error);
    session_close(&daemon.session);
    return daemon.status;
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
    .takes_config = true,
    .takes_caps = true,
    .main = serve_main,
};
