#include "config/entries.h"

#include "base/array.h"
#include "base/scan.h"
#include "config/jsonc.h"

#define MAX_SERVERS 1000

struct entry_finder {
    struct entries *entries;
    bool is_gemini, is_of_project;
    struct error *error;
};

void entries_free(struct entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        free(entries->items[i].name);
        buf_free(&entries->items[i].json);
    }
    free(entries->items);
    *entries = (struct entries){0};
}

struct config_entry *entries_get(const struct entries *entries, const char *name)
{
    for (size_t i = 0; i < entries->count; i++)
        if (strcmp(entries->items[i].name, name) == 0)
            return &entries->items[i];
    return NULL;
}

static struct config_entry *append_entry(struct entries *entries, const char *name,
                                         struct error *error)
{
    if (entries->count == MAX_SERVERS) {
        error_as(error, ERROR_INVALID, "there are more than %d servers", MAX_SERVERS);
        return NULL;
    }
    if (array_reserve(&entries->items, &entries->capacity, entries->count + 1,
                      sizeof *entries->items)) {
        struct config_entry *entry = &entries->items[entries->count++];
        *entry = (struct config_entry){strdup(name)};
        if (entry->name)
            return entry;
    }
    error_no_memory(error);
    return NULL;
}

static bool add_entry(const struct entry_finder *finder, const char *name, struct span json)
{
    struct config_entry *entry = entries_get(finder->entries, name);
    if (!entry && !(entry = append_entry(finder->entries, name, finder->error)))
        return false;
    buf_truncate(&entry->json, 0);
    dialect_translate(json, finder->is_gemini, &entry->json);
    entry->is_of_project = finder->is_of_project;
    return !entry->json.failed || error_no_memory(finder->error);
}

static bool add_map(const struct entry_finder *finder, struct span root,
                    const struct dialect *dialect)
{
    struct span map = dialect_find_map(dialect, root), quoted, json;
    if (!map.data)
        return true;
    if (scan_kind(map) != SCAN_OBJECT)
        return error_as(finder->error, ERROR_INVALID, "\"%s\" must be an object of servers by name",
                        dialect->path);
    finder->entries->dialect = dialect;
    for (struct scan_cursor at = scan_enter(map); scan_next_member(&at, &quoted, &json);) {
        AUTO_FREE char *name = scan_text(quoted);
        if (!name || !*name)
            return error_as(finder->error, ERROR_INVALID, "%.*s cannot be a server's name",
                            SPAN_ARGS(quoted));
        if (dialect_is_server(dialect, name, json) && !add_entry(finder, name, json))
            return false;
    }
    return true;
}

struct span entries_project_section(struct span root, const char *folder)
{
    struct span projects = jsonc_member(root, "projects");
    AUTO_FREE char *real = projects.data ? realpath(folder, NULL) : NULL;
    return real ? jsonc_member(projects, real) : SPAN_NONE;
}

bool entries_find(struct span root, bool is_gemini, struct entries *entries, struct error *error)
{
    struct entry_finder finder = {entries, is_gemini, .error = error};
    for (const struct dialect *dialect = dialects; dialect < dialects + DIALECT_BARE; dialect++)
        if (!add_map(&finder, root, dialect))
            return false;
    if (!entries->dialect && !add_map(&finder, root, &dialects[DIALECT_BARE]))
        return false;
    finder.is_of_project = true;
    return add_map(&finder, entries_project_section(root, "."), &dialects[DIALECT_STANDARD]);
}

bool entries_add_apis(struct span root, struct entries *entries, struct error *error)
{
    struct span apis = jsonc_member(root, "apis"), key, value;
    if (apis.data && scan_kind(apis) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "it must be an object, with an entry for each API");
    for (struct scan_cursor at = scan_enter(apis); scan_next_member(&at, &key, &value);) {
        AUTO_FREE char *name = scan_text(key);
        if (!name || !*name)
            return error_as(error, ERROR_INVALID, "an entry has no name");
        if (jsonc_is_comment_key(name) && scan_kind(value) != SCAN_OBJECT)
            continue;
        if (entries_get(entries, name))
            return error_as(error, ERROR_INVALID, "a server or another API is named \"%s\"", name);
        struct config_entry *entry = append_entry(entries, name, error);
        if (!entry)
            return false;
        entry->is_api = true;
        buf_append(&entry->json, value);
        if (entry->json.failed)
            return error_no_memory(error);
    }
    return true;
}
