/* Keeps a gateway from starting itself, directly or through other programs. */
#pragma once

#include "config/config.h"

/* In each server's environment: the config files of the gateways above it. */
#define NESTING_VARIABLE "HUTCH_PARENTS"

/* Whether the server is `hutch mcp` with the config at `path`, or with none named. */
bool nesting_is_gateway(const struct server_config *server, const char *path);

/* Sets NESTING_VARIABLE for a server of the config at `path`, which may be NULL. */
void nesting_set_variable(struct texts *environment, const char *path);
/* Why this process, having been started by a gateway, must start no servers; or NULL. */
const char *nesting_refusal(const char *path);
