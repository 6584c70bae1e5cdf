#include "config/dialects.h"

#include "base/emit.h"
#include "base/scan.h"
#include "config/jsonc.h"
#include "config/settings.h"
#include "config/variables.h"

const struct dialect dialects[DIALECT_COUNT] = {
    [DIALECT_OPENCODE] = {"mcp", "servers", .has_command_list = true},
    [DIALECT_VS_CODE_SETTINGS] = {"mcp.servers", ""},
    [DIALECT_ZED] = {"context_servers", ""},
    [DIALECT_CODEX] = {"mcp_servers", ""},
    [DIALECT_VS_CODE] = {"servers", ""},
    [DIALECT_STANDARD] = {"mcpServers", ""},
    [DIALECT_BARE] = {"", ""},
};

/* How a client's value becomes hutch's. */
enum alias_conversion {
    WHOLE,            /* as it is; the first alias that is given wins */
    TEXT,             /* the same, unless it is an object or an array */
    FIRST_ITEM,       /* of an array */
    OTHER_ITEMS,      /* all but the first */
    ITEMS,            /* of an array, after those of earlier aliases */
    PAIRS,            /* the members of an object, likewise */
    PASSED_VARIABLES, /* ["NAME"] becomes {"NAME": "${NAME:-}"} */
    VARIABLE_PAIRS,   /* {"Header": "NAME"} becomes {"Header": "${NAME:-}"} */
    BEARER_VARIABLE,  /* "NAME" becomes {"Authorization": "Bearer ${NAME}"} */
};

/* Where other clients keep each of hutch's keys. The rows for one key must be adjacent. */
static const struct key_alias {
    const char *key, *path;
    enum alias_conversion conversion;
} aliases[] = {
    {"type", "type", WHOLE},
    {"type", "transportType", WHOLE},  /* Cline */
    {"type", "transport.type", WHOLE}, /* Cline's CLI nests all that concerns the transport */
    {"type", "transport", TEXT},       /* OpenClaw */
    {"command", "command", TEXT},
    {"command", "command", FIRST_ITEM}, /* OpenCode */
    {"command", "command.path", WHOLE}, /* Zed's older form */
    {"command", "transport.command", WHOLE},
    {"args", "command", OTHER_ITEMS},
    {"args", "command.args", ITEMS},
    {"args", "transport.args", ITEMS},
    {"args", "args", ITEMS},
    {"cwd", "cwd", WHOLE},
    {"cwd", "transport.cwd", WHOLE},
    {"env", "env_vars", PASSED_VARIABLES}, /* Codex */
    {"env", "command.env", PAIRS},
    {"env", "transport.env", PAIRS},
    {"env", "environment", PAIRS}, /* OpenCode */
    {"env", "env", PAIRS},
    {"url", "url", WHOLE},
    {"url", "serverUrl", WHOLE}, /* Windsurf */
    {"url", "httpUrl", WHOLE},   /* Gemini CLI */
    {"url", "baseUrl", WHOLE},   /* Cherry Studio */
    {"url", "transport.url", WHOLE},
    {"headers", "transport.headers", PAIRS},
    {"headers", "headers", PAIRS},
    {"headers", "http_headers", PAIRS}, /* Codex, as are the next two */
    {"headers", "env_http_headers", VARIABLE_PAIRS},
    {"headers", "bearer_token_env_var", BEARER_VARIABLE},
};

/* Whether `value` says how to reach a server. */
static bool has_transport(struct span value)
{
    for (const struct key_alias *alias = aliases; alias < aliases + COUNT_OF(aliases); alias++)
        if (is_one_of(span_of(alias->key), "command url") && jsonc_find(value, alias->path).data)
            return true;
    return false;
}

bool dialect_is_server(const struct dialect *dialect, const char *name, struct span value)
{
    if (is_one_of(span_of(name), dialect->other_keys) ||
        (jsonc_is_comment_key(name) && scan_kind(value) != SCAN_OBJECT))
        return false;
    /* VS Code and Gemini CLI keep settings under "mcp", where OpenCode has its servers. */
    if (dialect == &dialects[DIALECT_OPENCODE])
        return has_transport(value);
    return dialect != &dialects[DIALECT_BARE] || !settings_has_key(name);
}

/* A config starts programs, so a stray "command" in some other kind of file must not count. */
static bool is_bare_map(struct span root)
{
    bool has_server = false;
    struct span key, value;
    for (struct scan_cursor at = scan_enter(root); scan_next_member(&at, &key, &value);) {
        AUTO_FREE char *name = scan_text(key);
        if (name && !dialect_is_server(&dialects[DIALECT_BARE], name, value))
            continue;
        if (scan_kind(value) != SCAN_OBJECT)
            return false;
        has_server |= has_transport(value);
    }
    return has_server;
}

struct span dialect_find_map(const struct dialect *dialect, struct span root)
{
    struct span map = jsonc_find(root, dialect->path);
    if (dialect == &dialects[DIALECT_BARE] && !is_bare_map(map))
        return SPAN_NONE;
    return map;
}

/* Starts an item among others that have no brackets around them yet. */
static void append_part(struct buf *parts, struct span json)
{
    if (parts->size && json.size)
        buf_append_char(parts, ',');
    buf_append(parts, json);
}

/* Adds `key: "<prefix>${NAME<fallback>}"`. Both `key` and `name` are JSON strings. */
static bool append_reference(struct buf *parts, struct span key, const char *prefix,
                             struct span name, const char *fallback)
{
    if (scan_kind(name) != SCAN_STRING)
        return false;
    append_part(parts, key);
    buf_printf(parts, ":\"%s${%.*s%s}\"", prefix, (int)name.size - 2, name.data + 1, fallback);
    return true;
}

/* Adds the items or members that `value` stands for. False if it has the wrong type. */
static bool append_parts(struct buf *parts, struct span value, enum alias_conversion conversion)
{
    struct scan_cursor cursor = scan_enter(value);
    struct span key, item;
    bool is_array = conversion == ITEMS || conversion == PASSED_VARIABLES;
    bool fits = scan_kind(value) == (is_array ? SCAN_ARRAY : SCAN_OBJECT);
    switch (conversion) {
    case BEARER_VARIABLE:
        return append_reference(parts, SPAN("\"Authorization\""), "Bearer ", value, "");
    case PASSED_VARIABLES:
        while (fits && scan_next_item(&cursor, &item)) {
            key = scan_kind(item) == SCAN_OBJECT ? jsonc_member(item, "name") : item;
            fits = append_reference(parts, key, "", key, ":-");
        }
        return fits;
    case VARIABLE_PAIRS:
        while (fits && scan_next_member(&cursor, &key, &item))
            fits = append_reference(parts, key, "", item, ":-");
        return fits;
    case OTHER_ITEMS:
        if (scan_kind(value) == SCAN_ARRAY && scan_next_item(&cursor, &item))
            while (scan_next_item(&cursor, &item))
                append_part(parts, item);
        return true;
    default:
        if (fits)
            append_part(parts, (struct span){value.data + 1, value.size - 2});
        return fits;
    }
}

/* The value of an alias whose conversion gives a single one. */
static struct span single_value(struct span value, enum alias_conversion conversion)
{
    struct scan_cursor cursor = scan_enter(value);
    struct span first = SPAN_NONE;
    if (conversion != FIRST_ITEM)
        return conversion == TEXT && cursor.at ? SPAN_NONE : value;
    return scan_kind(value) == SCAN_ARRAY && scan_next_item(&cursor, &first) ? first : SPAN_NONE;
}

/* Writes the key of the aliases from `alias` up to `end`. */
static void emit_aliased(struct span entry, const struct key_alias *alias,
                         const struct key_alias *end, struct buf *out)
{
    const char *key = alias->key, *brackets = alias->conversion <= ITEMS ? "[]" : "{}";
    AUTO_BUF struct buf parts = {0};
    for (; alias < end; alias++) {
        struct span value = jsonc_find(entry, alias->path), whole = SPAN_NONE;
        if (!value.data)
            continue;
        if (alias->conversion <= FIRST_ITEM)
            whole = scan_is(value, "") ? SPAN_NONE : single_value(value, alias->conversion);
        else if (!append_parts(&parts, value, alias->conversion))
            whole = SPAN("false"); /* which the entry's reader refuses, by the key's name */
        if (whole.data) {
            emit_json_field(out, key, whole);
            return;
        }
    }
    out->failed |= parts.failed;
    if (parts.size) {
        emit_key(out, key);
        buf_printf(out, "%c%s%c", brackets[0], buf_text(&parts), brackets[1]);
    }
}

static bool is_alias(struct span key)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (scan_is(key, aliases[i].path))
            return true;
    return false;
}

void dialect_translate(struct span entry, bool is_gemini, struct buf *out)
{
    AUTO_BUF struct buf compact = {0}, braced = {0};
    scan_compact(entry, &compact);
    if (is_gemini)
        variables_add_braces(buf_span(&compact), &braced);
    entry = buf_span(is_gemini ? &braced : &compact);
    out->failed |= compact.failed || braced.failed;
    if (scan_kind(entry) != SCAN_OBJECT) {
        buf_append(out, entry);
        return;
    }
    buf_append_char(out, '{');
    const struct key_alias *end = aliases + COUNT_OF(aliases);
    for (const struct key_alias *first = aliases, *next = first; first < end; first = next) {
        while (next < end && strcmp(next->key, first->key) == 0)
            next++;
        emit_aliased(entry, first, next, out);
    }
    struct span key, value;
    for (struct scan_cursor at = scan_enter(entry); scan_next_member(&at, &key, &value);) {
        if (is_alias(key))
            continue;
        emit_item(out);
        buf_append(out, span_between(key.data, value.data + value.size));
    }
    buf_append_char(out, '}');
}

static void emit_pairs(struct buf *out, const char *key, const struct texts *pairs)
{
    if (!pairs->count)
        return;
    emit_json_field(out, key, SPAN("{"));
    for (size_t i = 0; i + 1 < pairs->count; i += 2)
        emit_text_field(out, pairs->items[i], pairs->items[i + 1]);
    buf_append_char(out, '}');
}

void dialect_emit_entry(const struct dialect *dialect, const struct new_entry *entry,
                        struct buf *out)
{
    bool has_list = dialect->has_command_list;
    size_t first = has_list ? 0 : 1;
    out->failed |= entry->argv.failed || entry->env.failed || entry->headers.failed;
    buf_append_char(out, '{');
    if (has_list)
        emit_text_field(out, "type", entry->url ? "remote" : "local");
    else if (entry->argv.count)
        emit_text_field(out, "command", entry->argv.items[0]);
    if (entry->argv.count > first)
        emit_texts_field(out, has_list ? "command" : "args", entry->argv.items + first);
    emit_text_field(out, "cwd", entry->cwd);
    emit_pairs(out, has_list ? "environment" : "env", &entry->env);
    emit_text_field(out, "url", entry->url);
    emit_pairs(out, "headers", &entry->headers);
    buf_append_char(out, '}');
}

void new_entry_free(struct new_entry *entry)
{
    texts_free(&entry->argv);
    texts_free(&entry->env);
    texts_free(&entry->headers);
}
