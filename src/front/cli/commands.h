/* Every subcommand, in the order of `hutch --help`. A server's command is in its front's folder. */
#pragma once

#include "front/cli/command.h"

/* clang-format off */
#define EACH_COMMAND(X) \
    X(run) \
    X(repl) \
    X(mcp) \
    X(serve) \
    X(dev) \
    X(rpc) \
    X(ipc) \
    X(types) \
    X(search) \
    X(runs) \
    X(show) \
    X(approve) \
    X(reject) \
    X(cancel) \
    X(grants) \
    X(sessions) \
    X(init) \
    X(add) \
    X(remove) \
    X(login) \
    X(logout) \
    X(doctor)
/* clang-format on */

#define DECLARE_COMMAND(name) extern const struct command command_##name;
EACH_COMMAND(DECLARE_COMMAND)
