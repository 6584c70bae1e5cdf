#include "config/config.h"

#include "base/file.h"
#include "base/scan.h"
#include "config/jsonc.h"
#include "config/nesting.h"
#include "config/paths.h"
#include "config/section.h"
#include "config/server.h"
#include "config/settings.h"

static bool add_server(struct config *config, const struct entry *entry,
                       const struct server_context *context, struct texts *skipped)
{
    if (entry_is_disabled(entry)) {
        texts_printf(skipped, "%s: it is disabled", entry->name);
        return true;
    }
    struct server_config *server = &config->servers[config->server_count++];
    if (!server_config_read(server, entry, context))
        return false;
    if (nesting_is_gateway(server, config->path)) {
        texts_printf(skipped, "%s: it would start this same gateway", entry->name);
        server_config_free(server);
        config->server_count--;
    }
    return true;
}

static bool read_servers(struct config *config, const struct entries *entries,
                         const struct variables *variables)
{
    AUTO_TEXTS struct texts skipped = {0};
    AUTO_BUF struct buf chain = {0};
    nesting_append_chain(&chain, config->path);
    AUTO_FREE char *project = path_project_of(config->folder);
    struct server_context context = {project, buf_text(&chain), *variables};
    config->servers = calloc(entries->count + 1, sizeof *config->servers);
    if (!project || chain.failed || !config->servers)
        return false;
    for (size_t i = 0; i < entries->count; i++)
        if (!add_server(config, &entries->items[i], &context, &skipped))
            return false;
    config->skipped = texts_release(&skipped);
    return config->skipped != NULL;
}

/* Problems are reworded last, when every secret is known: a path in one may hold a variable. */
static bool settle_problems(struct config *config)
{
    const char *refusal = config->server_count ? nesting_refusal(config->path) : NULL;
    for (size_t i = 0; i < config->server_count; i++) {
        struct server_config *server = &config->servers[i];
        if (!refusal && !server->problem)
            continue;
        AUTO_BUF struct buf problem = {0};
        config_redact(config, span_of(refusal ? refusal : server->problem), &problem);
        free(server->problem);
        server->problem = buf_take(&problem);
        if (!server->problem)
            return false;
    }
    return true;
}

/* A tool that the user switched off in their client stays off behind the gateway. */
static bool deny_disabled_tools(struct config *config, const struct entries *entries,
                                struct error *error)
{
    AUTO_TEXTS struct texts denied = {0};
    for (char *const *pattern = config->policy.deny; *pattern; pattern++)
        texts_add(&denied, span_of(*pattern));
    for (size_t at = 0; at < entries->count; at++) {
        const struct entry *entry = &entries->items[at];
        AUTO_TEXTS struct texts tools = {0};
        if (!section_texts(entry->json, "disabledTools", &tools, error) ||
            !section_texts(entry->json, "excludeTools", &tools, error))
            return error_wrap(error, "server %s", entry->name);
        for (size_t i = 0; i < tools.count; i++)
            texts_printf(&denied, "%s.%s", entry->name, tools.items[i]);
    }
    texts_free_array(config->policy.deny);
    config->policy.deny = texts_release(&denied);
    return config->policy.deny || error_no_memory(error);
}

static bool fill(struct config *config, struct span root, bool expand, struct error *error)
{
    if (scan_kind(root) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "a config must be a JSON object");
    AUTO_TEXTS struct texts secrets = {0};
    AUTO_ENTRIES struct entries entries = {0};
    AUTO_FREE char *workspace = path_workspace_of(config->folder);
    if (!workspace)
        return error_no_memory(error);
    struct variables variables = {!expand, workspace, &secrets};
    if (!settings_read(config, root, &variables, error) || !entries_find(root, &entries, error) ||
        !deny_disabled_tools(config, &entries, error))
        return false;
    if (!read_servers(config, &entries, &variables))
        return error_no_memory(error);
    config->secrets = texts_release(&secrets);
    return (config->secrets && settle_problems(config)) || error_no_memory(error);
}

/* `file` is NULL for JSON that came from a program, in which nothing is expanded. */
static struct config *make(struct span root, const char *folder, const char *file,
                           struct error *error)
{
    struct config *config = calloc(1, sizeof *config);
    if (!config) {
        error_no_memory(error);
        return NULL;
    }
    config->caps = caps_default();
    config->pool = POOL_DEFAULTS;
    config->folder = folder ? realpath(folder, NULL) : NULL;
    if (config->folder && file)
        config->path = config_resolve_path(config, path_last_part(file));

    if (!config->folder || (file && !config->path))
        error_errno(error, "cannot find the folder %s", folder ? folder : "of the config");
    else if (fill(config, root, file != NULL, error))
        return config;
    config_free(config);
    return NULL;
}

static struct config *load_file(const char *given, struct error *error)
{
    /* No shell expands the ~ in a client's `args`. */
    AUTO_FREE char *in_home = given[0] == '~' ? path_resolve(".", given) : NULL;
    const char *path = in_home ? in_home : given;
    AUTO_BUF struct buf json = {0};
    if (!jsonc_read(path, &json, error)) {
        error->kind = ERROR_INVALID;
        return NULL;
    }
    AUTO_FREE char *folder = path_folder_of(path);
    struct config *config = make(buf_span(&json), folder, path, error);
    if (!config)
        error_wrap(error, "%s", path);
    return config;
}

struct config *config_load(const char *path, struct error *error)
{
    const char *named = getenv("HUTCH_CONFIG");
    if (path || (named && *named))
        return load_file(path ? path : named, error);
    AUTO_FREE char *own = file_user_path(USER_CONFIG, CONFIG_FILE_NAME);
    if (own && access(own, F_OK) == 0)
        return load_file(own, error);
    return make(SPAN("{}"), ".", NULL, error);
}

struct config *config_from_json(struct span json, const char *folder, struct error *error)
{
    AUTO_BUF struct buf compact = {0};
    if (!scan_validate(json, 0, error))
        return NULL;
    scan_compact(json, &compact);
    if (compact.failed) {
        error_no_memory(error);
        return NULL;
    }
    return make(buf_span(&compact), folder ? folder : ".", NULL, error);
}

char *config_resolve_path(const struct config *config, const char *path)
{
    return path_resolve(config->folder, path);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < config->server_count; i++)
        server_config_free(&config->servers[i]);
    free(config->servers);
    texts_free_array(config->skipped);
    texts_free_array(config->policy.require);
    texts_free_array(config->policy.allow);
    texts_free_array(config->policy.deny);
    texts_free_array(config->secrets);
    free(config->store);
    free(config->network);
    free(config->workspace);
    free(config->modules);
    free(config->tokens);
    free(config->http);
    free(config->folder);
    free(config->path);
    free(config);
}
