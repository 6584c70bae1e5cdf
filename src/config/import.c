#include "config/import.h"

#include "base/emit.h"
#include "base/members.h"
#include "config/convert.h"
#include "config/entries.h"
#include "config/jsonc.h"
#include "config/nesting.h"
#include "config/restrictions.h"
#include "config/settings.h"
#include "config/text_file.h"
#include "config/variables.h"

/* The files in which Claude Code keeps rules for its servers. Relative ones are the project's. */
static const char *const claude_files[] = {
    "/etc/claude-code/managed-settings.json",
    "~/.claude.json",
    "~/.claude/settings.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
};

struct importer {
    struct config_import *import;
    const char *target;
    struct error *error;

    /* The source. */
    struct buf json;
    struct config *config;
    struct entries entries;
    bool is_toml;

    struct buf settings[COUNT_OF(claude_files)];
    struct buf rules;    /* the restrictions outside the entries, in the source and `settings` */
    struct texts passed; /* "NAME=reference" for each variable that the client must pass on */
};

static bool read_source(struct importer *importer, const char *source)
{
    AUTO_BUF struct buf text = {0};
    struct error *error = importer->error;
    importer->is_toml = config_is_toml(source);
    bool is_read = importer->is_toml
                       ? text_file_read(source, &text, error) &&
                             (convert_now("toml", buf_span(&text), NULL, &importer->json, error) ||
                              error_wrap(error, "%s", source))
                       : jsonc_read(source, &importer->json, error);
    if (!is_read) {
        error->kind = error->kind == ERROR_MISSING ? ERROR_INVALID : error->kind;
        return false;
    }
    struct span root = buf_span(&importer->json);
    const struct config *config = importer->config = config_from_file(source, root, error);
    return config && entries_find(root, config->location.is_gemini, &importer->entries, error);
}

static bool read_rules(struct importer *importer)
{
    const char *path = importer->config->path, *project = importer->config->location.workspace;
    restrictions_find_in_file(buf_span(&importer->json), ".", &importer->rules);
    if (!is_one_of(span_of(path_last_part(path)), ".mcp.json .claude.json"))
        return true;
    for (size_t i = 0; i < COUNT_OF(claude_files); i++) {
        AUTO_FREE char *file = path_resolve(project, claude_files[i]);
        if (!file)
            return error_no_memory(importer->error);
        if (access(file, F_OK) != 0 || path_same_file(file, path))
            continue;
        if (!jsonc_read(file, &importer->settings[i], importer->error))
            return false;
        restrictions_find_in_file(buf_span(&importer->settings[i]), project, &importer->rules);
    }
    return true;
}

/* Adds the items of `patterns` that the list at `path` lacks. */
static bool add_patterns(struct importer *importer, const char *path, char *const *patterns)
{
    struct jsonc_document *config = &importer->import->config;
    for (; patterns && *patterns; patterns++) {
        struct scan_cursor cursor = scan_enter(jsonc_find(buf_span(&config->json), path));
        bool is_there = false;
        for (struct span item; !is_there && scan_next_item(&cursor, &item);)
            is_there = scan_is(item, *patterns);
        AUTO_BUF struct buf json = {0};
        emit_string(&json, span_of(*patterns));
        if (json.failed)
            return error_no_memory(importer->error);
        if (!is_there && !document_add(config, path, NULL, buf_span(&json), importer->error))
            return false;
    }
    return true;
}

/* Makes a relative path absolute. One that starts with a variable or `~` stays as it is. */
static void emit_absolute_path(struct buf *out, const char *key, struct span json,
                               const char *folder)
{
    AUTO_FREE char *path = scan_text(json);
    if (!path || strchr("${~", path[0])) {
        emit_json_field(out, key, json);
        return;
    }
    AUTO_FREE char *whole = path_resolve(folder, path);
    out->failed |= !whole;
    emit_text_field(out, key, whole);
}

/*
 * Many servers may write anywhere under the folder that they start in. So the home folder is never
 * written for them, nor is any folder for a server that belongs to no project.
 */
static void emit_folder(const struct importer *importer, const struct config_entry *entry,
                        struct span json, struct buf *out)
{
    const struct location *location = &importer->config->location;
    struct span given = jsonc_member(json, "cwd");
    bool has_project = entry->is_of_project || !location->is_user_wide;
    if (given.data && !scan_is(given, "."))
        emit_absolute_path(out, "cwd", given, location->project);
    else if (has_project && !path_is_home(location->workspace))
        emit_text_field(out, "cwd", location->workspace);
    else
        emit_text_field(out, "cwd", "${workspaceFolder}");
}

/* Writes the entry's members so that they mean the same from any folder, and leaves it open. */
static void emit_members(const struct importer *importer, const struct config_entry *entry,
                         struct buf *out)
{
    const struct location *location = &importer->config->location;
    bool has_own_project = !location->is_user_wide && !path_is_home(location->project);
    AUTO_BUF struct buf resolved = {0};
    variables_resolve_paths(buf_span(&entry->json), location->project, has_own_project, &resolved);
    out->failed |= resolved.failed;
    struct span json = buf_span(&resolved), key, value;
    buf_append_char(out, '{');
    for (struct scan_cursor cursor = scan_enter(json); scan_next_member(&cursor, &key, &value);) {
        if (scan_is(key, "cwd") || scan_is(key, "envFile"))
            continue;
        emit_item(out);
        buf_append(out, span_between(key.data, value.data + value.size));
    }
    if (jsonc_member(json, "command").data)
        emit_folder(importer, entry, json, out);
    emit_absolute_path(out, "envFile", jsonc_member(json, "envFile"), location->project);
}

/*
 * An entry keeps its own restrictions. Those from outside it go into `out` as further members, or
 * into the config's `approval`.
 */
static bool copy_rules(struct importer *importer, const struct config_entry *entry, struct buf *out)
{
    struct error fault;
    AUTO_RESTRICTIONS struct restrictions own = {entry->name};
    bool is_honoured = restrictions_read_entry(&own, buf_span(&entry->json), &fault);
    AUTO_RESTRICTIONS struct restrictions outer = {entry->name, .is_limited = own.is_limited};
    if (!restrictions_read_file(&outer, &importer->rules, &fault) && is_honoured) {
        texts_printf(&importer->import->notes, "disabled %s: %s", entry->name, fault.message);
        outer.is_disabled = true;
    }
    emit_flag_field(out, "disabled", outer.is_disabled && !own.is_disabled);
    if (outer.is_limited && !own.is_limited)
        emit_texts_field(out, "includeTools", outer.only.items);
    for (size_t i = 0; i < outer.denied.count; i++)
        texts_printf(&importer->import->notes, "%s stays denied", outer.denied.items[i]);
    for (size_t i = 0; i < outer.ask.count; i++)
        texts_printf(&importer->import->notes, "%s still needs approval", outer.ask.items[i]);
    out->failed |= outer.only.failed || outer.denied.failed || outer.ask.failed;
    return add_patterns(importer, "approval.deny", outer.denied.items) &&
           add_patterns(importer, "approval.require", outer.ask.items);
}

/* Adds a member to the config, unless it has the same one. Another by that key is an error. */
static bool merge(struct importer *importer, const char *path, const char *key, struct span json,
                  size_t *added)
{
    struct jsonc_document *config = &importer->import->config;
    struct span present = jsonc_member(jsonc_find(buf_span(&config->json), path), key);
    AUTO_BUF struct buf compact = {0};
    scan_compact(present, &compact);
    if (present.data)
        return span_equals(buf_span(&compact), json) ||
               error_as(importer->error, ERROR_INVALID,
                        "%s already has a different \"%s\"; remove or rename one of them",
                        importer->target, key);
    ++*added;
    return document_add(config, path, key, json, importer->error);
}

static bool copy_entry(struct importer *importer, const struct config_entry *entry,
                       const char *path)
{
    struct config_import *import = importer->import;
    const struct config *config = importer->config;
    const struct server_config *server = config_find_server(config, entry->name);
    if (server ? nesting_is_gateway(server, importer->target)
               : texts_contain(&config->gateways, span_of(entry->name))) {
        texts_printf(&import->notes, "left out %s, which is hutch itself", entry->name);
        return true;
    }
    if (server && server->problem)
        texts_printf(&import->notes, "%s cannot start from here: %s", entry->name, server->problem);
    /* Codex and Gemini CLI keep most of their environment from the servers that they start. */
    if (server)
        variables_list(buf_span(&entry->json),
                       importer->is_toml || importer->config->location.is_gemini,
                       &importer->passed);

    if (scan_kind(buf_span(&entry->json)) != SCAN_OBJECT)
        return merge(importer, path, entry->name, buf_span(&entry->json), &import->server_count);
    AUTO_BUF struct buf json = {0};
    emit_members(importer, entry, &json);
    if (!copy_rules(importer, entry, &json))
        return false;
    buf_append_char(&json, '}');
    return (!json.failed || error_no_memory(importer->error)) &&
           merge(importer, path, entry->name, buf_span(&json), &import->server_count);
}

static bool copy_servers(struct importer *importer)
{
    struct jsonc_document *config = &importer->import->config;
    AUTO_ENTRIES struct entries present = {0};
    if (!entries_find(buf_span(&config->json), false, &present, importer->error))
        return false;
    const char *path = (present.dialect ? present.dialect : &dialects[DIALECT_STANDARD])->path;
    if (!present.dialect && !document_add(config, "", path, SPAN("{}"), importer->error))
        return false;
    for (size_t i = 0; i < importer->entries.count; i++)
        if (!copy_entry(importer, &importer->entries.items[i], path))
            return false;
    return true;
}

static bool copy_approval(struct importer *importer, struct span approval)
{
    AUTO_TEXTS struct texts require = {0}, allow = {0}, deny = {0};
    return MEMBERS_READ(approval, MEMBERS_STRICT, importer->error, MEMBER("require", &require),
                        MEMBER("allow", &allow), MEMBER("deny", &deny)) &&
           add_patterns(importer, "approval.require", require.items) &&
           add_patterns(importer, "approval.allow", allow.items) &&
           add_patterns(importer, "approval.deny", deny.items);
}

/* Copies hutch's own sections, which the source has if it was once a hutch config too. */
static bool copy_settings(struct importer *importer)
{
    const char *key;
    for (size_t i = 0, added = 0; (key = settings_keys[i]); i++) {
        struct span section = jsonc_member(buf_span(&importer->json), key);
        if (!section.data)
            continue;
        if (!(strcmp(key, "approval") == 0 ? copy_approval(importer, section)
                                           : merge(importer, "", key, section, &added)))
            return false;
        if (is_one_of(span_of(key), "store workspace modules packages apis"))
            texts_printf(&importer->import->notes,
                         "a relative path in \"%s\" now starts at the new file", key);
    }
    return true;
}

/* TOML's strings and arrays are written as JSON's are. */
static void append_toml_entry(struct buf *out, const struct new_entry *entry)
{
    buf_append_text(out, "[mcp_servers.hutch]\ncommand = ");
    for (size_t i = 0; i < entry->argv.count; i++) {
        buf_append_text(out, i == 0 ? "" : i == 1 ? "\nargs = [" : ", ");
        emit_string(out, span_of(entry->argv.items[i]));
    }
    for (size_t i = 0; i < entry->env.count; i += 2) {
        buf_append_text(out, i == 0 ? "]\nenv_vars = [" : ", ");
        emit_string(out, span_of(entry->env.items[i]));
    }
    buf_append_text(out, "]\n");
}

/* Paths are absolute, since a desktop client starts its servers with a bare PATH, from anywhere. */
static void add_own_command(struct texts *argv)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    /* A path into npx's cache would stop working when npm clears that. */
    if (program && strstr(program, "/_npx/"))
        TEXTS_ADD(argv, "npx", "-y", "hutch@" HUTCH_VERSION);
    else
        TEXTS_ADD(argv, program ? program : "hutch");
}

static bool write_client_entry(struct importer *importer)
{
    AUTO_NEW_ENTRY struct new_entry entry = {0};
    add_own_command(&entry.argv);
    TEXTS_ADD(&entry.argv, "mcp", "--config", importer->target);
    for (size_t i = 0; i < importer->passed.count; i++) {
        struct span setting = span_of(importer->passed.items[i]);
        texts_add(&entry.env, span_take_field(&setting, "="));
        texts_add(&entry.env, setting);
    }
    const struct dialect *dialect = importer->entries.dialect;
    struct buf *out = &importer->import->client_entry;
    AUTO_BUF struct buf json = {0};
    AUTO_DOCUMENT struct jsonc_document shown = {0};
    dialect_emit_entry(dialect, &entry, &json);
    if (json.failed || importer->passed.failed)
        return error_no_memory(importer->error);
    if (importer->is_toml)
        append_toml_entry(out, &entry);
    else if (document_read(&shown, NULL, importer->error) &&
             document_add(&shown, dialect->path, "hutch", buf_span(&json), importer->error))
        buf_append(out, buf_span(&shown.text));
    else
        return false;
    return !(out->failed || importer->import->notes.failed) || error_no_memory(importer->error);
}

bool import_config(const char *source, const char *target, struct config_import *import,
                   struct error *error)
{
    struct importer importer = {import, target, error};
    bool copied = read_source(&importer, source) &&
                  (importer.entries.count > importer.config->gateways.count ||
                   error_as(error, ERROR_INVALID, "%s has no servers to import", source)) &&
                  read_rules(&importer) && copy_servers(&importer) && copy_settings(&importer) &&
                  write_client_entry(&importer);
    buf_free(&importer.json);
    config_free(importer.config);
    entries_free(&importer.entries);
    for (size_t i = 0; i < COUNT_OF(importer.settings); i++)
        buf_free(&importer.settings[i]);
    buf_free(&importer.rules);
    texts_free(&importer.passed);
    return copied;
}

void import_free(struct config_import *import)
{
    document_free(&import->config);
    buf_free(&import->client_entry);
    texts_free(&import->notes);
}
