/* Gets an API's document from its file or URL, and reads it on a thread of its own. */
#pragma once

#include "http/client.h"
#include "providers/openapi/api.h"

struct load;

/*
 * Called once, from the loop, when the load has been freed. It takes `api`, which is NULL if
 * `error` says why. `network` is that of the server that had the document.
 */
typedef void load_handler(void *owner, struct api *api, const char *network,
                          const struct error *error);

/* The client and the entry must last until `done` or load_cancel. */
struct load *load_start(uv_loop_t *loop, struct http_client *client,
                        const struct server_config *entry, load_handler *done, void *owner,
                        struct error *error);
/* No callback follows. */
void load_cancel(struct load *load);
