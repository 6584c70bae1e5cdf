/* hutch dev: serves a Worker over HTTP, with loader bindings. docs/workers.md describes it. */
#include <stdio.h>

#include "front/cli/commands.h"
#include "front/cli/main_loop.h"
#include "front/dev/relay.h"
#include "loader/network.h"
#include "loader/project/project.h"
#include "loader/project/wrangler.h"

#define MAX_BODY_BYTES (128 * MIB)

enum {
    /* Beyond the children: the parent, those that it has replaced, and the warm ones. */
    SPARE_WORKERS = 32
};

struct dev {
    struct main_loop main;
    const char *config_path; /* of a wrangler.json */
    struct texts names;      /* Host headers to accept besides addresses and localhost */
    struct loader_options limits;
    struct http_server_options listening;

    struct object *network;
    struct pool *pool;
    struct loader *loader;
    struct project *project;
    struct http_server *server;
};

static void on_request(void *owner, struct http_exchange *exchange,
                       const struct http_incoming *request)
{
    const struct dev *dev = owner;
    const char *problem;
    struct object *worker = project_worker(dev->project, &problem);
    struct span host = http_find_header(request->headers, "Host");
    if (!http_host_is_allowed(host, dev->names.items))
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

static bool read_policy(const struct args *args, struct network_policy *policy, struct error *error)
{
    /* Any name, but only where it leads to a public address. */
    AUTO_TEXTS struct texts entries = {0};
    args_list(args, "allow-net", &entries);
    TEXTS_ADD(&entries, "*");
    bool is_good = !entries.failed || error_no_memory(error);
    for (size_t i = 0; i < entries.count && is_good; i++)
        is_good = network_policy_allow(policy, entries.items[i], error) ||
                  error_wrap(error, "--allow-net");
    if (!is_good)
        network_policy_free(policy);
    return is_good;
}

static bool read_flags(const struct args *args, struct dev *dev, struct error *error)
{
    struct loader_options *limits = &dev->limits;
    int64_t port = 8787, children = (int64_t)limits->max_children;
    int64_t per_request = (int64_t)limits->max_children_per_request;
    int64_t memory_mb = (int64_t)(limits->child_memory_bytes / MIB);
    int64_t idle_ms = (int64_t)limits->idle_ms;
    if (!args_number(args, "port", 0, UINT16_MAX, &port, error) ||
        !args_number(args, "max-workers", 1, 4096, &children, error) ||
        !args_number(args, "max-children", 1, 4096, &per_request, error) ||
        !args_number(args, "memory-mb", 8, 65536, &memory_mb, error) ||
        !args_number(args, "idle-ms", 1, INT32_MAX, &idle_ms, error))
        return false;
    limits->max_children = (size_t)children;
    limits->max_children_per_request = (size_t)per_request;
    limits->child_memory_bytes = (size_t)memory_mb * MIB;
    limits->idle_ms = (double)idle_ms;
    const char *host = args_flag(args, "host");
    dev->listening =
        (struct http_server_options){host ? host : "127.0.0.1", (int)port,
                                     .max_body_bytes = MAX_BODY_BYTES, .on_request = on_request};
    args_list(args, "allow-host", &dev->names);
    TEXTS_ADD(&dev->names, dev->listening.host);
    return (dev->config_path = args_flag(args, "config")) ||
           (dev->config_path = wrangler_find(error));
}

static bool open_parts(const struct args *args, struct dev *dev, struct error *error)
{
    uv_loop_t *loop = &dev->main.loop;
    struct network_policy policy = {0};
    struct pool_options pool = POOL_DEFAULTS;
    pool.max = dev->limits.max_children + SPARE_WORKERS;
    return read_policy(args, &policy, error) &&
           (dev->network = network_object_new(loop, &policy, error)) &&
           (dev->pool = pool_open(loop, &pool, error)) &&
           (dev->loader = loader_open(loop, dev->pool, &dev->limits, error)) &&
           (dev->project =
                project_open(dev->loader, dev->config_path, dev->network, on_ready, dev, error)) &&
           (dev->server = http_server_open(loop, &dev->listening, dev, error));
}

static int dev_main(const struct args *args)
{
    struct error error;
    struct dev dev = {.limits = LOADER_DEFAULTS};
    if (!main_loop_open(&dev.main, NULL, &error))
        return command_fail(&error);
    dev.main.stops_on_signal = true;
    raise_descriptor_limit();
    bool is_open = read_flags(args, &dev, &error) && open_parts(args, &dev, &error);
    if (is_open)
        main_loop_run(&dev.main);
    http_server_free(dev.server);
    project_close(dev.project);
    loader_close(dev.loader);
    pool_close(dev.pool);
    object_release(dev.network);
    main_loop_close(&dev.main);
    texts_free(&dev.names);
    return is_open ? EXIT_OK : command_fail(&error);
}

const struct command command_dev = {
    .name = "dev",
    .summary = "Serve a Worker that loads others, as Cloudflare's Worker Loader does",
    .flags =
        (const struct flag[]){
            {"config", "FILE", "The wrangler.json or wrangler.jsonc; by default the one here"},
            {"host", "HOST", "The address to listen on (127.0.0.1)"},
            {"port", "N", "The port (8787); 0 picks a free one"},
            {"allow-net", "HOST[:PORT]", "Let fetch reach this private address; may be repeated"},
            {"allow-host", "NAME", "Answer requests for this name too; may be repeated"},
            {"max-workers", "N", "Loaded workers that may be warm at once (128)"},
            {"max-children", "N", "Those that one request may keep busy at once (64)"},
            {"idle-ms", "N", "How long an unused worker stays warm (60000)"},
            {"memory-mb", "N", "The memory of each loaded worker (128)"},
            {0},
        },
    .main = dev_main,
};
