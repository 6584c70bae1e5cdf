/* Opens what the config's `workspace`, `modules`, `packages` and `network` ask for, and no more. */
#pragma once

#include <uv.h>

#include "config/config.h"
#include "run/provider.h"

/* The state that these providers share. It must outlive them, and the config must outlive it. */
struct capabilities;

/* Takes a provider, even on failure. NULL is a failure whose error is set already. */
typedef bool capability_taker(void *owner, struct provider *provider, struct error *error);

/* Reads the `workspace` section, and refuses a folder that holds the config or the store. */
struct capabilities *capabilities_new(uv_loop_t *loop, const struct config *config,
                                      struct error *error);
/* Hands each provider to `take`. Bad settings are an ERROR_INVALID. */
MUST_USE bool capabilities_open(struct capabilities *capabilities, capability_taker *take,
                                void *owner, struct error *error);
void capabilities_free(struct capabilities *capabilities);
