#include "supervisor/supervisor.h"

#include "base/buf.h"
#include "providers/capabilities.h"
#include "providers/discovery.h"
#include "providers/mcp/mcp.h"
#include "providers/openapi/openapi.h"
#include "providers/results.h"
#include "run/sessions/workers.h"
#include "store/store.h"

/*
 * A config with its providers. A provider borrows from the config that it was opened for, so that
 * generation owns it, and lasts for as long as later ones share it.
 */
struct generation {
    struct list link;
    const struct config *config;
    struct config *owned_config;       /* NULL for the first, which is the caller's */
    struct capabilities *capabilities; /* NULL if it shares those of an earlier one */
    struct buf providers;              /* of struct provider *: all that its runs get */
    struct buf opened;                 /* those of them that it owns */
};

static struct provider **items_of(const struct buf *providers)
{
    return (struct provider **)(void *)providers->data;
}

static size_t count_of(const struct buf *providers)
{
    return providers->size / sizeof(struct provider *);
}

static bool append(struct buf *providers, struct provider *provider, struct error *error)
{
    buf_append_bytes(providers, (const void *)&provider, sizeof(struct provider *));
    return !providers->failed || error_no_memory(error);
}

/* A capability_taker. */
static bool take_provider(void *owner, struct provider *provider, struct error *error)
{
    struct generation *generation = owner;
    if (!provider)
        return false;
    if (append(&generation->opened, provider, error))
        return append(&generation->providers, provider, error);
    provider->ops->close(provider);
    return false;
}

static bool is_in_force(const struct supervisor *supervisor, const struct provider *provider)
{
    for (size_t i = 0; i < supervisor->provider_count; i++)
        if (supervisor->providers[i] == provider)
            return true;
    return false;
}

/* Closes the providers that are not in force, and frees the generation if that is all of them. */
static void release(const struct supervisor *supervisor, struct generation *generation)
{
    struct provider **opened = items_of(&generation->opened);
    bool is_shared = false;
    for (size_t i = count_of(&generation->opened); i-- > 0;) {
        if (opened[i] && !is_in_force(supervisor, opened[i])) {
            opened[i]->ops->close(opened[i]);
            opened[i] = NULL;
        }
        is_shared |= opened[i] != NULL;
    }
    if (is_shared)
        return;
    list_remove(&generation->link);
    capabilities_free(generation->capabilities);
    config_free(generation->owned_config);
    buf_free(&generation->providers);
    buf_free(&generation->opened);
    free(generation);
}

static struct provider *find_same_server(const struct supervisor *supervisor,
                                         const struct server_config *server, const char *ident)
{
    const struct config *config = supervisor->config;
    const struct server_config *old = config ? config_find_server(config, server->name) : NULL;
    struct provider *provider = old ? supervisor->providers[old - config->servers] : NULL;
    return provider && server_config_equals(old, server) && strcmp(provider->ident, ident) == 0
               ? provider
               : NULL;
}

static bool add_server(const struct supervisor *supervisor, struct generation *generation,
                       const struct server_config *server, const char *ident, struct error *error)
{
    struct provider *same = find_same_server(supervisor, server, ident);
    if (same)
        return append(&generation->providers, same, error);
    return take_provider(generation,
                         (server->is_api ? api_provider_open : mcp_provider_open)(
                             supervisor->context.loop, generation->config, server, ident, error),
                         error);
}

static bool add_servers(const struct supervisor *supervisor, struct generation *generation,
                        struct error *error)
{
    const struct config *config = generation->config;
    size_t count = config->server_count;
    AUTO_FREE const char **names = calloc(count + 1, sizeof *names);
    AUTO_FREE char **idents = calloc(count + 1, sizeof *idents);
    if (!names || !idents)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++)
        names[i] = config->servers[i].name;
    bool added = names_assign(names, count, NAMING_FLAT, idents, error);
    for (size_t i = 0; i < count; i++) {
        added = added && add_server(supervisor, generation, &config->servers[i], idents[i], error);
        free(idents[i]);
    }
    return added;
}

/* The providers that follow the servers. */
static bool add_others(const struct supervisor *supervisor, struct generation *generation,
                       struct error *error)
{
    if (generation->capabilities)
        return capabilities_open(generation->capabilities, take_provider, generation, error) &&
               take_provider(generation,
                             discovery_open(supervisor->context.loop, supervisor->results, error),
                             error);
    for (size_t i = supervisor->config->server_count; i < supervisor->provider_count; i++)
        if (!append(&generation->providers, supervisor->providers[i], error))
            return false;
    return true;
}

/* A workspace must not hold an API's document, so a new document's file needs a new check. */
static bool has_new_api_file(const struct config *old, const struct config *new)
{
    for (size_t i = 0; i < new->server_count; i++) {
        const char *file = server_config_spec_file(&new->servers[i]);
        const struct server_config *same = config_find_server(old, new->servers[i].name);
        if (file && !(same && span_is(span_of(file), server_config_spec_file(same))))
            return true;
    }
    return false;
}

static bool have_same_capabilities(const struct config *a, const struct config *b)
{
    return span_is(span_of(a->network), b->network) && span_is(span_of(a->modules), b->modules) &&
           span_is(span_of(a->workspace), b->workspace) &&
           span_is(span_of(a->packages), b->packages) && !(b->workspace && has_new_api_file(a, b));
}

static bool open_context(struct run_context *context, const struct config *config,
                         struct error *error)
{
    context->pool = pool_open(context->loop, &config->pool, error);
    if (context->pool)
        context->store = store_open(
            context->loop, &(struct store_options){config->store, config->retention_days}, error);
    if (!context->store)
        return false;
    context->session_workers = session_workers_new(context->loop, context->pool, &config->pool);
    return context->session_workers || error_no_memory(error);
}

static bool fill(struct supervisor *supervisor, struct generation *generation, struct error *error)
{
    const struct config *config = generation->config, *old = supervisor->config;
    /* First, so that nothing is started or stored under a workspace that is then refused. */
    if ((!old || !have_same_capabilities(old, config)) &&
        !(generation->capabilities = capabilities_new(supervisor->context.loop, config, error)))
        return false;
    return (old || open_context(&supervisor->context, config, error)) &&
           add_servers(supervisor, generation, error) && add_others(supervisor, generation, error);
}

/* Takes `owned_config`, which is `config` or NULL. */
static bool put_in_force(struct supervisor *supervisor, const struct config *config,
                         struct config *owned_config, struct error *error)
{
    struct generation *generation = malloc(sizeof *generation);
    if (!generation) {
        config_free(owned_config);
        return error_no_memory(error);
    }
    *generation = (struct generation){.config = config, .owned_config = owned_config};
    list_append(&supervisor->generations, &generation->link);
    if (!fill(supervisor, generation, error)) {
        release(supervisor, generation);
        return false;
    }
    supervisor->config = config;
    supervisor->providers = items_of(&generation->providers);
    supervisor->provider_count = count_of(&generation->providers);
    return true;
}

/* A run may also have providers of its own, which no config opened. */
static bool is_retired(const struct supervisor *supervisor, const struct provider *provider)
{
    LIST_EACH(link, &supervisor->generations) {
        const struct buf *opened = &CONTAINER_OF(link, struct generation, link)->opened;
        for (size_t i = 0; i < count_of(opened); i++)
            if (items_of(opened)[i] == provider)
                return !is_in_force(supervisor, provider);
    }
    return false;
}

/* The context's `check_call`. It costs nothing until there has been a second config. */
static const char *check_call(void *owner, const struct provider *provider, const struct tool *tool,
                              bool is_gated)
{
    struct supervisor *supervisor = owner;
    /* A file operation cannot reach the config, which no workspace may contain. */
    supervisor->may_be_writing |= !(tool->flags & (TOOL_READ_ONLY | TOOL_FILE_OP));
    if (supervisor->generations.next == supervisor->generations.previous)
        return NULL;
    enum policy_rule rule = policy_judge(&supervisor->config->policy, provider, tool);
    if (rule == POLICY_DENY)
        return "the config has changed, and now denies it";
    if (rule == POLICY_ASK && !is_gated)
        return "the config has changed, and it now needs approval; call it from a new run";
    return is_retired(supervisor, provider)
               ? "the config has changed or removed its server or module; call it from a new run"
               : NULL;
}

struct supervisor *supervisor_open(uv_loop_t *loop, const struct config *config,
                                   struct error *error)
{
    struct supervisor *supervisor = malloc(sizeof *supervisor);
    if (!supervisor) {
        error_no_memory(error);
        return NULL;
    }
    *supervisor = (struct supervisor){
        .context = {.loop = loop, .check_call = check_call, .check_owner = supervisor}};
    list_init(&supervisor->generations);
    supervisor->results = results_new(&supervisor->context, RESULTS_DEFAULTS);
    if (supervisor->results ? put_in_force(supervisor, config, NULL, error)
                            : error_no_memory(error))
        return supervisor;
    supervisor_close(supervisor);
    return NULL;
}

bool supervisor_reconfigure(struct supervisor *supervisor, struct config *config,
                            struct error *error)
{
    /* The store stays where it is, and that is the file which a new workspace must keep out. */
    const char *store = supervisor->config->store;
    free(config->store);
    config->store = store ? strdup(store) : NULL;
    if (config->store || !store)
        return put_in_force(supervisor, config, config, error);
    config_free(config);
    return error_no_memory(error);
}

void supervisor_release_old(struct supervisor *supervisor)
{
    LIST_EACH(link, &supervisor->generations) {
        struct generation *generation = CONTAINER_OF(link, struct generation, link);
        if (generation->config != supervisor->config)
            release(supervisor, generation);
    }
}

void supervisor_close(struct supervisor *supervisor)
{
    supervisor->config = NULL;
    supervisor->provider_count = 0;
    supervisor_release_old(supervisor);
    session_workers_free(supervisor->context.session_workers);
    results_free(supervisor->results);
    store_close(supervisor->context.store);
    pool_close(supervisor->context.pool);
    free(supervisor);
}

void supervisor_update_request(const struct supervisor *supervisor, struct run_request *request)
{
    request->caps = supervisor->config->caps;
    request->regional = supervisor->config->regional;
    request->policy = supervisor->config->policy;
    request->providers = supervisor->providers;
    request->provider_count = supervisor->provider_count;
}

struct run_request supervisor_request(const struct supervisor *supervisor)
{
    struct run_request request = {0};
    supervisor_update_request(supervisor, &request);
    return request;
}
