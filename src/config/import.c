#include "config/import.h"

#include "base/emit.h"
#include "base/scan.h"
#include "config/entries.h"
#include "config/jsonc.h"
#include "config/nesting.h"
#include "config/paths.h"
#include "config/settings.h"

struct importer {
    const struct config *config; /* the source, as hutch reads it */
    const char *project;
    const char *target;
    struct import *import;
};

static void copy_path(const struct importer *importer, const char *key, struct span json)
{
    struct buf *out = &importer->import->json;
    AUTO_FREE char *path = scan_text(json);
    if (!path || strchr("$~", path[0])) {
        emit_json_field(out, key, json);
        return;
    }
    AUTO_FREE char *whole = path_resolve(importer->project, path);
    out->failed |= !whole;
    emit_text_field(out, key, whole);
}

static void copy_members(const struct importer *importer, struct span entry)
{
    struct buf *out = &importer->import->json;
    struct span key, value;
    buf_append_char(out, '{');
    for (struct scan_cursor cursor = scan_enter(entry); scan_next_member(&cursor, &key, &value);) {
        if (scan_is(key, "cwd") || scan_is(key, "envFile"))
            continue;
        emit_item(out);
        buf_printf(out, "%.*s:%.*s", SPAN_ARGS(key), SPAN_ARGS(value));
    }
    struct span folder = jsonc_member(entry, "cwd");
    if (jsonc_member(entry, "command").data)
        copy_path(importer, "cwd", folder.data && !scan_is(folder, "") ? folder : SPAN("\".\""));
    copy_path(importer, "envFile", jsonc_member(entry, "envFile"));
    buf_append_char(out, '}');
}

static const struct server_config *find_server(const struct config *config, const char *name)
{
    for (size_t i = 0; i < config->server_count; i++)
        if (strcmp(config->servers[i].name, name) == 0)
            return &config->servers[i];
    return NULL;
}

static void copy_entry(const struct importer *importer, const struct entry *entry)
{
    struct import *import = importer->import;
    const struct server_config *server = find_server(importer->config, entry->name);
    if (server ? nesting_is_gateway(server, importer->target) : !entry_is_disabled(entry)) {
        texts_printf(&import->notes, "left out %s, which is hutch itself", entry->name);
        return;
    }
    if (server && server->problem)
        texts_printf(&import->notes, "%s cannot start from here: %s", entry->name, server->problem);
    if (server)
        variables_list_for_editor(entry->json, &import->passed);

    AUTO_BUF struct buf pinned = {0};
    if (path_is_user_wide(importer->config->folder))
        buf_append(&pinned, entry->json);
    else
        variables_pin_workspace(entry->json, importer->project, &pinned);
    import->json.failed |= pinned.failed;
    emit_key(&import->json, entry->name);
    if (scan_kind(entry->json) == SCAN_OBJECT)
        copy_members(importer, buf_span(&pinned));
    else
        buf_append(&import->json, entry->json);
    import->server_count++;
}

static void copy_settings(struct import *import, struct span root)
{
    const char *key;
    for (size_t i = 0; (key = settings_key(i)); i++) {
        struct span section = jsonc_member(root, key);
        emit_json_field(&import->json, key, section);
        if (section.data && is_one_of(span_of(key), "store workspace modules"))
            texts_printf(&import->notes, "a relative path in \"%s\" now starts at the new file",
                         key);
    }
}

static bool copy_all(const struct importer *importer, struct span root, struct error *error)
{
    struct import *import = importer->import;
    AUTO_ENTRIES struct entries entries = {0};
    if (!entries_find(root, &entries, error))
        return false;
    bool is_vs_code = jsonc_member(root, "servers").data || jsonc_member(root, "mcp").data;
    import->client_key = is_vs_code ? "servers" : "mcpServers";
    buf_append_text(&import->json, "{\"mcpServers\":{");
    for (size_t i = 0; i < entries.count; i++)
        copy_entry(importer, &entries.items[i]);
    buf_append_char(&import->json, '}');
    copy_settings(import, root);
    buf_append_char(&import->json, '}');
    return !(import->json.failed || import->passed.failed || import->notes.failed) ||
           error_no_memory(error);
}

bool import_config(const char *source, const char *target, struct import *import,
                   struct error *error)
{
    struct config *config = config_load(source, error);
    if (!config)
        return false;
    AUTO_BUF struct buf json = {0};
    AUTO_FREE char *project = path_project_of(config->folder);
    struct importer importer = {config, project, target, import};
    bool copied = (project || error_no_memory(error)) && jsonc_read(source, &json, error) &&
                  copy_all(&importer, buf_span(&json), error);
    config_free(config);
    return copied && (import->server_count ||
                      error_as(error, ERROR_INVALID, "%s has no servers to import", source));
}

void import_free(struct import *import)
{
    buf_free(&import->json);
    texts_free(&import->passed);
    texts_free(&import->notes);
}
