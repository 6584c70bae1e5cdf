#include "supervisor/supervisor.h"

#include "providers/capabilities.h"
#include "providers/discovery.h"
#include "providers/mcp/mcp.h"
#include "store/store.h"

/* A capability_taker. */
static bool add_provider(void *owner, struct provider *provider, struct error *error)
{
    struct supervisor *supervisor = owner;
    if (!provider)
        return false;
    struct provider **providers = reallocarray(
        supervisor->providers, supervisor->provider_count + 1, sizeof(struct provider *));
    if (!providers) {
        provider->ops->close(provider);
        return error_no_memory(error);
    }
    providers[supervisor->provider_count++] = provider;
    supervisor->providers = providers;
    return true;
}

static bool open_servers(struct supervisor *supervisor, struct error *error)
{
    const struct config *config = supervisor->config;
    size_t count = config->server_count;
    AUTO_FREE const char **names = calloc(count + 1, sizeof *names);
    AUTO_FREE char **idents = calloc(count + 1, sizeof *idents);
    if (!names || !idents)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++)
        names[i] = config->servers[i].name;
    bool opened = names_assign(names, count, NAMING_FLAT, idents, error);
    for (size_t i = 0; i < count; i++) {
        opened = opened && add_provider(supervisor,
                                        mcp_provider_open(supervisor->context.loop, config,
                                                          &config->servers[i], idents[i], error),
                                        error);
        free(idents[i]);
    }
    return opened;
}

static bool open_parts(struct supervisor *supervisor, struct error *error)
{
    struct run_context *context = &supervisor->context;
    const struct config *config = supervisor->config;
    /* First, so that nothing is started or stored under a workspace that is then refused. */
    supervisor->capabilities = capabilities_new(context->loop, config, error);
    if (!supervisor->capabilities)
        return false;
    context->pool = pool_open(context->loop, &config->pool, error);
    if (!context->pool)
        return false;
    context->store = store_open(
        context->loop, &(struct store_options){config->store, config->retention_days}, error);
    return context->store && open_servers(supervisor, error) &&
           capabilities_open(supervisor->capabilities, add_provider, supervisor, error) &&
           add_provider(supervisor, discovery_open(context->loop, error), error);
}

struct supervisor *supervisor_open(uv_loop_t *loop, const struct config *config,
                                   struct error *error)
{
    struct supervisor *supervisor = malloc(sizeof *supervisor);
    if (!supervisor) {
        error_no_memory(error);
        return NULL;
    }
    *supervisor = (struct supervisor){.config = config, .context.loop = loop};
    if (open_parts(supervisor, error))
        return supervisor;
    supervisor_close(supervisor);
    return NULL;
}

void supervisor_close(struct supervisor *supervisor)
{
    for (size_t i = supervisor->provider_count; i > 0; i--)
        supervisor->providers[i - 1]->ops->close(supervisor->providers[i - 1]);
    free(supervisor->providers);
    capabilities_free(supervisor->capabilities);
    store_close(supervisor->context.store);
    pool_close(supervisor->context.pool);
    free(supervisor);
}

struct run_request supervisor_request(const struct supervisor *supervisor)
{
    return (struct run_request){
        .caps = supervisor->config->caps,
        .regional = supervisor->config->regional,
        .policy = supervisor->config->policy,
        .providers = supervisor->providers,
        .provider_count = supervisor->provider_count,
    };
}
