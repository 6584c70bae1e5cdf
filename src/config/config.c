#include "config/config.h"

#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scan.h"
#include "config/jsonc.h"
#include "config/nesting.h"
#include "config/restrictions.h"
#include "config/server.h"
#include "config/settings.h"

/* False if memory ran out. */
static bool add_patterns(char *const **patterns, const struct texts *more)
{
    struct texts all = texts_adopt(*patterns);
    texts_add_all(&all, more);
    return (*patterns = texts_release(&all)) != NULL;
}

/* Adds the entry to the config's servers, or to `skipped`. False if memory ran out. */
static bool add_server(struct config *config, const struct config_entry *entry,
                       const struct buf *file_restrictions, struct texts *skipped)
{
    struct error fault;
    AUTO_RESTRICTIONS struct restrictions restrictions = {entry->name};
    bool is_honoured = restrictions_read_entry(&restrictions, buf_span(&entry->json), &fault) &&
                       restrictions_read_file(&restrictions, file_restrictions, &fault);
    if (restrictions.is_disabled) {
        texts_printf(skipped, "%s: it is disabled", entry->name);
        return true;
    }
    struct server_config *server = &config->servers[config->server_count++];
    if (!server_config_read(server, entry, config))
        return false;
    if (nesting_is_gateway(server, config->path)) {
        texts_printf(skipped, "%s: it would start this same gateway", entry->name);
        texts_add(&config->gateways, span_of(entry->name));
        server_config_free(server);
        config->server_count--;
        return !config->gateways.failed;
    }
    if (!is_honoured) {
        free(server->problem);
        return (server->problem = strdup(fault.message)) != NULL;
    }
    return add_patterns(&config->policy.deny, &restrictions.denied) &&
           add_patterns(&config->policy.require, &restrictions.ask) &&
           (!restrictions.is_limited || (server->only_tools = texts_release(&restrictions.only)));
}

/* False if memory ran out. */
static bool add_servers(struct config *config, struct span root, const struct entries *entries)
{
    AUTO_BUF struct buf file_restrictions = {0};
    struct texts skipped = {0};
    restrictions_find_in_file(root, ".", &file_restrictions);
    config->servers = calloc(entries->count + 1, sizeof *config->servers);
    /* Adding no patterns makes each list exist. */
    struct policy *policy = &config->policy;
    const struct texts none = {0};
    bool is_read = config->servers && add_patterns(&policy->deny, &none) &&
                   add_patterns(&policy->require, &none) && add_patterns(&policy->allow, &none);
    for (size_t i = 0; is_read && i < entries->count; i++)
        is_read = add_server(config, &entries->items[i], &file_restrictions, &skipped);
    config->skipped = texts_release(&skipped);
    return is_read && config->skipped;
}

/* A problem may quote a variable's value, so problems are redacted once every secret is known. */
static bool redact_problems(struct config *config)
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

/* A wrong file, or a client that hutch does not know, must not pass for one with no servers. */
static bool check_is_config(struct span root, struct error *error)
{
    bool is_empty = true;
    struct span key, value;
    for (struct scan_cursor cursor = scan_enter(root); scan_next_member(&cursor, &key, &value);) {
        AUTO_BUF struct buf name = {0};
        scan_string(key, &name);
        if (settings_has_key(buf_text(&name)) || scan_is(key, "mcpServers"))
            return true;
        is_empty &= jsonc_is_comment_key(buf_text(&name));
    }
    if (is_empty)
        return true;
    AUTO_BUF struct buf places = {0}, sections = {0};
    for (size_t i = DIALECT_BARE; i-- > 0;)
        buf_printf(&places, "\"%s\", ", dialects[i].path);
    for (size_t i = 0; settings_keys[i]; i++)
        buf_printf(&sections, "%s\"%s\"", i ? ", " : "", settings_keys[i]);
    return error_as(error, ERROR_INVALID,
                    "there is nothing here that hutch knows. It looked for servers under %sthis "
                    "folder's entry of \"projects\" and the top level; and for its own sections %s",
                    buf_text(&places), buf_text(&sections));
}

static bool fill(struct config *config, struct span root, struct error *error)
{
    if (scan_kind(root) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "a config must be a JSON object");
    if (!location_find(&config->location, config->folder, config->path))
        return error_no_memory(error);
    AUTO_ENTRIES struct entries entries = {0};
    if (!settings_read(config, root, error) ||
        !entries_find(root, config->location.is_gemini, &entries, error) ||
        (config->path && !entries.dialect && !check_is_config(root, error)))
        return false;
    if (!entries_add_apis(root, &entries, error))
        return error_wrap(error, "apis");
    return (add_servers(config, root, &entries) && !config->secrets.patterns.failed &&
            redact_problems(config)) ||
           error_no_memory(error);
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
    else if (fill(config, root, error))
        return config;
    config_free(config);
    return NULL;
}

struct config *config_from_file(const char *path, struct span json, struct error *error)
{
    AUTO_FREE char *folder = path_folder_of(path);
    struct config *config = make(json, folder, path, error);
    if (!config)
        error_wrap(error, "%s", path);
    return config;
}

bool config_is_toml(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".toml") == 0;
}

/* The path that the user chose, by a flag or by the variable; or NULL. */
static const char *named_path(const char *given)
{
    const char *named = getenv("HUTCH_CONFIG");
    return given || !named || !*named ? given : named;
}

char *config_choose_path(const char *given, struct error *error)
{
    given = named_path(given);
    /* No shell expands the ~ in a client's `args`. */
    char *path = !given            ? file_user_path(USER_CONFIG, CONFIG_FILE_NAME)
                 : given[0] == '~' ? path_resolve(".", given)
                                   : strdup(given);
    if (!path && given)
        error_no_memory(error);
    else if (!path)
        error_as(error, ERROR_INVALID, "there is no home folder, so name the config file");
    return path;
}

struct config *config_load(const char *given, struct error *error)
{
    AUTO_FREE char *path = config_choose_path(given, error);
    /* A link that leads nowhere is a config that has gone missing, and must not pass for none. */
    struct stat info;
    if (!named_path(given) && (!path || lstat(path, &info) != 0))
        return make(SPAN("{}"), ".", NULL, error);
    AUTO_BUF struct buf json = {0};
    if (path && config_is_toml(path))
        error_as(error, ERROR_INVALID, "%s is TOML; `hutch init %s` makes a config from it", path,
                 path);
    else if (path && jsonc_read(path, &json, error))
        return config_from_file(path, buf_span(&json), error);
    error->kind = ERROR_INVALID;
    return NULL;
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

const struct server_config *config_find_server(const struct config *config, const char *name)
{
    for (size_t i = 0; i < config->server_count; i++)
        if (strcmp(config->servers[i].name, name) == 0)
            return &config->servers[i];
    return NULL;
}

char *config_resolve_path(const struct config *config, const char *path)
{
    return path_resolve(config->folder, path);
}

void config_redact(const struct config *config, struct span text, struct buf *out)
{
    redact_text(&config->secrets, text, out);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < config->server_count; i++)
        server_config_free(&config->servers[i]);
    free(config->servers);
    texts_free_array(config->skipped);
    texts_free(&config->gateways);
    texts_free_array(config->policy.require);
    texts_free_array(config->policy.allow);
    texts_free_array(config->policy.deny);
    texts_free_array(config->direct);
    redactor_free(&config->secrets);
    free(config->store);
    free(config->network);
    free(config->workspace);
    free(config->modules);
    free(config->packages);
    free(config->tokens);
    free(config->http);
    location_free(&config->location);
    free(config->folder);
    free(config->path);
    free(config);
}
