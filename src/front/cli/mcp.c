/* hutch mcp */
#include "front/cli/commands.h"
#include "front/cli/origin.h"
#include "front/cli/session.h"
#include "front/gateway/lines.h"

struct service {
    struct session session;
    struct gateway_lines *lines;
    bool succeeded;
};

static void on_end(void *owner, bool succeeded)
{
    struct service *service = owner;
    service->lines = NULL;
    service->succeeded = succeeded;
    session_stop(&service->session);
}

static void on_signal(void *owner)
{
    struct service *service = owner;
    if (service->lines)
        gateway_lines_stop(service->lines);
}

static bool serve(struct service *service, int64_t patience_ms, struct error *error)
{
    AUTO_BUF struct buf approve_command = {0};
    buf_append_text(&approve_command, "hutch approve");
    origin_append_config_flag(&approve_command, service->session.config);
    struct gateway_options options = {
        .context = &service->session.supervisor->context,
        .request = supervisor_request(service->session.supervisor),
        .patience_ms = (double)patience_ms,
        .may_elicit = true,
        .is_one_connection = true,
        .approve_command = approve_command.data,
        .owner = service,
    };
    options.request.origin = SPAN("{\"front\":\"mcp\"}");
    int input, output;
    if (!session_copy_stdio(&input, &output, error))
        return false;
    service->lines = gateway_lines_open(&options, input, output, on_end, error);
    if (!service->lines)
        return false;
    session_run(&service->session);
    return service->succeeded || error_no_memory(error);
}

static int mcp_main(const struct invocation *invocation)
{
    struct error error;
    struct service service = {0};
    int64_t patience_ms = GATEWAY_PATIENCE_MS;
    if (!invocation_number(invocation, "patience-ms", 1, INT32_MAX, &patience_ms, &error))
        return command_fail(&error);
    struct config *config = invocation_config(invocation, &error);
    if (!config || !session_open(&service.session, config, &error))
        return command_fail(&error);
    service.session.on_signal = on_signal;
    service.session.owner = &service;
    int status = serve(&service, patience_ms, &error) ? EXIT_OK : command_fail(&error);
    session_close(&service.session);
    return status;
}

const struct command command_mcp = {
    .name = "mcp",
    .summary = "Serve the code-mode gateway, as an MCP server on stdio",
    .flags =
        (const struct flag[]){
            {"patience-ms", "N",
             "How long execute waits before it leaves a run to resume (default: 50000)"},
            {0},
        },
    .takes_config = true,
    .takes_caps = true,
    .main = mcp_main,
};
