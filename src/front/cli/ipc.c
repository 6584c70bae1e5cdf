/* hutch ipc */
#include "front/ipc/ipc.h"

#include <fcntl.h>

#include "base/scan.h"
#include "front/cli/commands.h"
#include "front/cli/session.h"

/* The protocol has no caps on calls or logs, so a program that was written for it meets none. */
#define WORKER_CONFIG                                                               \
    "{\"pool\":{\"size\":1},\"caps\":{\"maxOps\":100000,\"maxConcurrentOps\":1024," \
    "\"maxLogLines\":100000,\"maxLogChars\":16777216}}"

struct service {
    struct session session;
    struct ipc *ipc;
    bool succeeded;
};

static void on_closed(void *owner, bool succeeded)
{
    struct service *service = owner;
    service->ipc = NULL;
    service->succeeded = succeeded;
    session_stop(&service->session);
}

static void on_signal(void *owner)
{
    const struct service *service = owner;
    if (service->ipc)
        ipc_stop(service->ipc);
}

/* The parent decides what the code may call, so the user's own config is not read unasked. */
static struct config *choose_config(const struct invocation *invocation, struct error *error)
{
    if (invocation_flag(invocation, "config"))
        return invocation_config(invocation, error);
    struct config *config = config_from_json(SPAN(WORKER_CONFIG), "/", error);
    if (!config || invocation_caps(invocation, &config->caps, error))
        return config;
    config_free(config);
    return NULL;
}

static bool choose_channel(struct ipc_options *options, struct error *error)
{
    const char *number = getenv("NODE_CHANNEL_FD");
    const char *mode = getenv("NODE_CHANNEL_SERIALIZATION_MODE");
    if (!number)
        return session_copy_stdio(&options->read_fd, &options->write_fd, error);
    if (mode && strcmp(mode, "json") != 0)
        return error_as(error, ERROR_INVALID, "Node's channel must have the serialization 'json'");

    int64_t fd = -1;
    if (!scan_integer(span_of(number), &fd) || fd < 0 || fd > INT32_MAX ||
        fcntl((int)fd, F_SETFD, FD_CLOEXEC) != 0)
        return error_as(error, ERROR_INVALID, "NODE_CHANNEL_FD names no open descriptor");
    options->read_fd = options->write_fd = fcntl((int)fd, F_DUPFD_CLOEXEC, 0);
    return options->read_fd >= 0 || error_errno(error, "cannot use Node's channel");
}

static int ipc_main(const struct invocation *invocation)
{
    struct error error;
    struct service service = {0};
    struct ipc_options options = {.on_closed = on_closed, .owner = &service};
    /* First, while no descriptor of our own can be mistaken for the channel. */
    if (!choose_channel(&options, &error))
        return command_fail(&error);
    struct config *config = choose_config(invocation, &error);
    if (!config || !session_open(&service.session, config, &error))
        return command_fail(&error);
    service.session.on_signal = on_signal;
    service.session.owner = &service;

    service.ipc = ipc_open(service.session.supervisor, &options, &error);
    if (service.ipc)
        session_run(&service.session);
    else
        command_fail(&error);
    session_close(&service.session);
    return service.succeeded ? EXIT_OK : EXIT_ERROR;
}

const struct command command_ipc = {
    .name = "ipc",
    .summary = "Stand in for a Node subprocess worker, for one run",
    .takes_config = true,
    .takes_caps = true,
    .main = ipc_main,
};
