#include "front/dev/dev.h"

#include <stdio.h>
#include <strings.h>

#include "front/dev/project.h"
#include "front/dev/relay.h"
#include "loader/network.h"

#define MAX_BODY_BYTES (128 * MIB)

enum {
    /* Beyond the children: the parent, those that it has replaced, and the warm ones. */
    SPARE_WORKERS = 32
};

struct dev {
    const struct texts *names;
    struct object *network;
    struct pool *pool;
    struct loader *loader;
    struct project *project;
    struct http_server *server;
};

static bool is_our_host(const struct dev *dev, struct span host)
{
    const char *colon = host.size ? memchr(host.data, ':', host.size) : NULL;
    struct span name = colon ? span_between(host.data, colon) : host;
    struct span port = span_after(host, name.size + 1);
    for (size_t i = 0; i < dev->names->count; i++)
        if (name.size && strlen(dev->names->items[i]) == name.size &&
            strncasecmp(dev->names->items[i], name.data, name.size) == 0)
            return !port.size || strspn(port.data, "0123456789") == port.size;
    return http_host_is_literal(host);
}

static void on_request(void *owner, struct http_exchange *exchange,
                       const struct http_incoming *request)
{
    const struct dev *dev = owner;
    const char *problem;
    struct object *worker = project_worker(dev->project, &problem);
    struct span host = http_find_header(request->headers, "Host");
    if (!is_our_host(dev, host))
        relay_refuse(exchange, 403, "This Host is not allowed. See `hutch dev --allow-host`.");
    else if (request->target[0] != '/')
        relay_refuse(exchange, 400, "The request's target must be a path.");
    else if (!worker)
        relay_refuse(exchange, 500, problem);
    else
        relay_begin(worker, exchange, request, host);
}

static void on_ready(void *owner)
{
    const struct dev *dev = owner;
    fprintf(stderr, "Listening on %s\n", http_server_url(dev->server));
}

static bool open_parts(struct dev *dev, uv_loop_t *loop, struct dev_options *options,
                       struct error *error)
{
    struct pool_options pool = POOL_DEFAULTS;
    pool.max = options->loader.max_children + SPARE_WORKERS;
    struct http_server_options server = {
        .host = options->host,
        .port = options->port,
        .max_body_bytes = MAX_BODY_BYTES,
        .on_request = on_request,
    };
    return (dev->network = network_object_new(loop, &options->policy, error)) &&
           (dev->pool = pool_open(loop, &pool, error)) &&
           (dev->loader = loader_open(loop, dev->pool, &options->loader, error)) &&
           (dev->project = project_open(dev->loader, options->config_path, dev->network, on_ready,
                                        dev, error)) &&
           (dev->server = http_server_open(loop, &server, dev, error));
}

struct dev *dev_open(uv_loop_t *loop, struct dev_options *options, struct error *error)
{
    struct dev *dev = calloc(1, sizeof *dev);
    if (!dev) {
        network_policy_free(&options->policy);
        error_no_memory(error);
        return NULL;
    }
    dev->names = options->names;
    if (open_parts(dev, loop, options, error))
        return dev;
    dev_close(dev);
    return NULL;
}

void dev_close(struct dev *dev)
{
    if (!dev)
        return;
    http_server_free(dev->server);
    project_close(dev->project);
    loader_close(dev->loader);
    pool_close(dev->pool);
    object_release(dev->network);
    free(dev);
}
