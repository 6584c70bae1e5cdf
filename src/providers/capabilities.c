#include "providers/capabilities.h"

#include "providers/artifacts/artifacts.h"
#include "providers/container.h"
#include "providers/git/git.h"
#include "providers/library.h"
#include "providers/network/fetch.h"
#include "providers/packages/packages.h"
#include "providers/workspace/files.h"

struct capabilities {
    struct module_context context;
    capability_taker *take;
    void *owner;
};

static const struct jail_module_type *const built_in[] = {&git_module, &container_module,
                                                          &artifacts_module};

static bool add(const struct capabilities *capabilities, struct provider *provider,
                struct error *error)
{
    return capabilities->take(capabilities->owner, provider, error);
}

/* Adds a provider that acts on the workspace, whose folder is then its identity. */
static bool add_on_workspace(const struct capabilities *capabilities, struct provider *provider,
                             struct error *error)
{
    struct span root = span_of(capabilities->context.workspace.root);
    return add(capabilities, provider, error) &&
           (provider_identify(provider, root, root) || error_no_memory(error));
}

static bool needs_workspace(const struct module_context *context, struct error *error)
{
    return context->workspace.root ||
           error_as(
               error, ERROR_INVALID,
               "it needs a workspace: set \"workspace\": { \"root\": ... }, or use --workspace");
}

static bool open_module(struct capabilities *capabilities, const char *name, struct span settings,
                        struct error *error)
{
    const struct module_context *context = &capabilities->context;
    if (!span_starts_with(span_of(name), SPAN("ws:")))
        return add(capabilities, library_open(context, name, settings, error), error);
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (strcmp(name, built_in[i]->name) == 0)
            return needs_workspace(context, error) &&
                   add_on_workspace(capabilities,
                                    jail_module_open(built_in[i], context, settings, error), error);
    return error_as(error, ERROR_INVALID,
                    "no such module: a config has ws:git, ws:container and ws:artifacts, and "
                    "libraries, whose names do not start with ws:");
}

static bool open_modules(struct capabilities *capabilities, struct span modules,
                         struct error *error)
{
    struct module_context *context = &capabilities->context;
    if (modules.data && scan_kind(modules) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "modules: expected an object");
    struct span artifacts = scan_member(modules, "ws:artifacts");
    if (artifacts.data &&
        !(needs_workspace(context, error) && artifacts_find_root(context, artifacts, error)))
        return error_wrap(error, "modules: \"ws:artifacts\"");

    struct span key, settings;
    for (struct scan_cursor at = scan_enter(modules); scan_next_member(&at, &key, &settings);) {
        AUTO_FREE char *name = scan_text(key);
        if (!open_module(capabilities, name ? name : "", settings, error))
            return error_wrap(error, "modules: %.*s", SPAN_ARGS(key));
    }
    return true;
}

static bool open_packages(const struct capabilities *capabilities, struct span section,
                          struct error *error)
{
    return scan_is_unset(section) ||
           add(capabilities, packages_open(&capabilities->context, section, error), error) ||
           error_wrap(error, "packages");
}

static bool open_network(const struct capabilities *capabilities, struct span section,
                         struct error *error)
{
    struct network_policy policy = {0};
    if (!network_policy_read(&policy, section, error)) {
        network_policy_free(&policy);
        return error_wrap(error, "network");
    }
    return policy.count == 0 ||
           add(capabilities, fetch_open(capabilities->context.loop, policy, error), error);
}

struct capabilities *capabilities_new(uv_loop_t *loop, const struct config *config,
                                      struct error *error)
{
    struct capabilities *capabilities = calloc(1, sizeof *capabilities);
    if (!capabilities) {
        error_no_memory(error);
        return NULL;
    }
    capabilities->context = (struct module_context){.loop = loop, .config = config};
    if (workspace_read(&capabilities->context.workspace, config, error))
        return capabilities;
    capabilities_free(capabilities);
    return NULL;
}

bool capabilities_open(struct capabilities *capabilities, capability_taker *take, void *owner,
                       struct error *error)
{
    struct module_context *context = &capabilities->context;
    const struct config *config = context->config;
    capabilities->take = take;
    capabilities->owner = owner;
    if (context->workspace.root &&
        !add_on_workspace(capabilities, files_open(context, error), error))
        return false;
    return (open_modules(capabilities, span_of(config->modules), error) &&
            open_packages(capabilities, span_of(config->packages), error) &&
            open_network(capabilities, span_of(config->network), error)) ||
           (config->path && error_wrap(error, "%s", config->path));
}

void capabilities_free(struct capabilities *capabilities)
{
    if (!capabilities)
        return;
    workspace_free(&capabilities->context.workspace);
    free(capabilities->context.artifacts_root);
    free(capabilities);
}
