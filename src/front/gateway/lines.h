/* A gateway on a pair of descriptors, one message to a line. */
#pragma once

#include "front/gateway/gateway.h"

struct gateway_lines;

/* `succeeded` is false if memory for the stream ran out. */
typedef void gateway_lines_callback(void *owner, bool succeeded);

/*
 * Serves until the input ends, and then calls `on_end` with the options' owner. By then every run
 * has ended, and the server is gone. It takes the descriptors, even on failure.
 */
struct gateway_lines *gateway_lines_open(const struct gateway_options *options, int input,
                                         int output, gateway_lines_callback *on_end,
                                         struct error *error);
/* Ends it without waiting for what the client has asked. `on_end` follows. Safe to repeat. */
void gateway_lines_stop(struct gateway_lines *lines);
