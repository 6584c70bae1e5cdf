#include "config/entries.h"

#include "base/scan.h"
#include "config/jsonc.h"

#define MAX_SERVERS 1000

void entries_free(struct entries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        free(entries->items[i].name);
    free(entries->items);
    *entries = (struct entries){0};
}

static bool put(struct entries *entries, const char *name, struct span json, struct error *error)
{
    for (size_t i = 0; i < entries->count; i++) {
        if (strcmp(entries->items[i].name, name) == 0) {
            entries->items[i].json = json;
            return true;
        }
    }
    if (entries->count == MAX_SERVERS)
        return error_as(error, ERROR_INVALID, "there are more than %d servers", MAX_SERVERS);
    struct entry *items = reallocarray(entries->items, entries->count + 1, sizeof *items);
    if (!items)
        return error_no_memory(error);
    entries->items = items;
    items[entries->count] = (struct entry){strdup(name), json};
    return items[entries->count++].name || error_no_memory(error);
}

/* Where real comments are refused, people write "//": "…" or "_comment": "…". */
static bool is_comment(const char *name, struct span json)
{
    return name[0] && strchr("/_$#", name[0]) && scan_kind(json) != SCAN_OBJECT;
}

static bool add_all(struct span parent, const char *key, struct entries *entries,
                    struct error *error)
{
    struct span servers = jsonc_member(parent, key), quoted, json;
    if (servers.data && scan_kind(servers) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "\"%s\" must be an object of servers by name", key);
    for (struct scan_cursor at = scan_enter(servers); scan_next_member(&at, &quoted, &json);) {
        AUTO_FREE char *name = scan_text(quoted);
        if (!name || !*name)
            return error_as(error, ERROR_INVALID, "%s: %.*s cannot be a server's name", key,
                            SPAN_ARGS(quoted));
        if (!is_comment(name, json) && !put(entries, name, json, error))
            return false;
    }
    return true;
}

/* ~/.claude.json has further servers for each folder that Claude Code is started in. */
static struct span current_project(struct span root)
{
    struct span projects = jsonc_member(root, "projects");
    AUTO_FREE char *folder = projects.data ? realpath(".", NULL) : NULL;
    return folder ? jsonc_member(projects, folder) : SPAN_NONE;
}

bool entries_find(struct span root, struct entries *entries, struct error *error)
{
    return add_all(jsonc_member(root, "mcp"), "servers", entries, error) &&
           add_all(root, "servers", entries, error) &&
           add_all(root, "mcpServers", entries, error) &&
           add_all(current_project(root), "mcpServers", entries, error);
}

bool entry_is_disabled(const struct entry *entry)
{
    struct span disabled = jsonc_member(entry->json, "disabled");
    return scan_is_true(disabled) || scan_is(disabled, "true") ||
           span_is(jsonc_member(entry->json, "enabled"), "false");
}
