/* hutch rpc */
#include "front/rpc/rpc.h"

#include <fcntl.h>

#include "front/cli/commands.h"
#include "front/cli/session.h"

struct service {
    struct session session;
    const struct invocation *invocation;
    struct rpc *rpc;
    int status;
};

static struct config *load_config(void *owner, struct error *error)
{
    const struct service *service = owner;
    return invocation_config(service->invocation, error);
}

static void on_closed(void *owner, bool succeeded)
{
    struct service *service = owner;
    service->rpc = NULL;
    service->status = succeeded ? EXIT_OK : EXIT_ERROR;
    session_stop(&service->session);
}

static void on_signal(void *owner)
{
    const struct service *service = owner;
    if (service->rpc)
        rpc_stop(service->rpc);
}

/* Before hutch has opened anything, so that the number can only be one of the client's. */
static bool read_describe_fd(const struct invocation *invocation, int *fd, struct error *error)
{
    int64_t number = -1;
    if (!invocation_number(invocation, "describe-fd", STDERR_FILENO + 1, INT32_MAX, &number, error))
        return false;
    *fd = (int)number;
    return *fd < 0 || fcntl(*fd, F_SETFD, FD_CLOEXEC) == 0 ||
           error_as(error, ERROR_INVALID, "--describe-fd %d is not open", *fd);
}

static int rpc_main(const struct invocation *invocation)
{
    struct error error;
    struct service service = {.invocation = invocation};
    struct rpc_options options = {
        .load_config = load_config, .on_closed = on_closed, .owner = &service};
    if (!read_describe_fd(invocation, &options.describe_fd, &error))
        return command_fail(&error);
    /* The supervisor is opened later, since the client may bring the config. */
    if (!session_open(&service.session, NULL, &error))
        return command_fail(&error);
    service.session.on_signal = on_signal;
    service.session.owner = &service;

    if (session_copy_stdio(&options.read_fd, &options.write_fd, &error))
        service.rpc = rpc_open(&service.session.loop, &options, &error);
    if (service.rpc)
        session_run(&service.session);
    else
        service.status = command_fail(&error);
    session_close(&service.session);
    return service.status;
}

const struct command command_rpc = {
    .name = "rpc",
    .summary = "Serve JSON-RPC on stdio, for SDKs: many runs, with the caller's functions",
    .flags =
        (const struct flag[]){{"describe-fd", "FD", "Also answer describe on this socket"}, {0}},
    .takes_config = true,
    .main = rpc_main,
};
