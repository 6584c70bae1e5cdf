#include "config/server.h"

#include <strings.h>
#include <sys/stat.h>

#include "base/members.h"
#include "base/scan.h"
#include "config/env_file.h"
#include "config/jsonc.h"
#include "config/nesting.h"
#include "config/paths.h"
#include "config/secrets.h"
#include "config/section.h"

#define DEFAULT_IN_FLIGHT 32
#define DEFAULT_PING_TIMEOUT_MS 15000

struct reader {
    struct span json;
    const struct server_context *context;
    struct variables variables;
    struct server_config *server;
    struct error *error;
    struct texts from_file; /* the variables of envFile */
    struct texts argv, environment, headers;
};

static bool refuse(struct reader *reader, const char *key, const char *rule)
{
    return error_as(reader->error, ERROR_INVALID, "\"%s\" %s", key, rule);
}

/* People leave the quotes off a port or a flag, so numbers and booleans count as their text. */
static bool read_text(struct reader *reader, const char *key, struct span json, struct buf *out)
{
    enum scan_kind kind = scan_kind(json);
    if (kind == SCAN_NUMBER || kind == SCAN_BOOLEAN) {
        buf_append(out, json);
        return !out->failed || error_no_memory(reader->error);
    }
    AUTO_FREE char *text = scan_text(json);
    if (!text)
        return refuse(reader, key, "has a value that is not text");
    return variables_expand(&reader->variables, span_of(text), out, reader->error);
}

/* Leaves `path` alone if the entry has no such key. */
static bool read_path(struct reader *reader, const char *key, char **path)
{
    struct span json = jsonc_member(reader->json, key);
    if (!json.data || scan_is(json, ""))
        return true;
    AUTO_BUF struct buf text = {0};
    if (!read_text(reader, key, json, &text))
        return false;
    free(*path);
    *path = path_resolve(reader->context->project, buf_text(&text));
    return *path || error_no_memory(reader->error);
}

static bool read_folder(struct reader *reader)
{
    struct stat info;
    if (!read_path(reader, "cwd", &reader->server->folder))
        return false;
    if (stat(reader->server->folder, &info) != 0 || !S_ISDIR(info.st_mode))
        return error_as(reader->error, ERROR_INVALID, "\"cwd\": there is no folder %s",
                        reader->server->folder);
    return true;
}

static bool read_env_file(struct reader *reader)
{
    AUTO_FREE char *path = NULL;
    if (!read_path(reader, "envFile", &path))
        return false;
    if (path && !env_file_read(path, &reader->from_file, reader->error))
        return error_wrap(reader->error, "\"envFile\"");
    reader->variables.fallbacks = &reader->from_file;
    return true;
}

/* `value` is absent for a null. */
typedef bool pair_handler(struct reader *reader, const char *name, struct span value);

static bool read_pairs(struct reader *reader, const char *key, pair_handler *handle)
{
    struct span object = jsonc_member(reader->json, key), quoted, json;
    if (object.data && scan_kind(object) != SCAN_OBJECT)
        return refuse(reader, key, "must be an object of names and values");
    for (struct scan_cursor at = scan_enter(object); scan_next_member(&at, &quoted, &json);) {
        AUTO_FREE char *name = scan_text(quoted);
        AUTO_BUF struct buf value = {0};
        bool is_null = scan_kind(json) == SCAN_NULL;
        if (!name || !*name)
            return refuse(reader, key, "has an empty name");
        if (!is_null && !read_text(reader, key, json, &value))
            return false;
        if (!handle(reader, name, is_null ? SPAN_NONE : buf_span(&value)))
            return false;
    }
    return true;
}

static bool set_variable(struct reader *reader, const char *name, struct span value)
{
    if (strchr(name, '='))
        return refuse(reader, "env", "has a name with = in it");
    secrets_note(reader->variables.secrets, span_of(name), value);
    texts_set(&reader->environment, span_of(name), value);
    return true;
}

static bool read_environment(struct reader *reader)
{
    static const char *const inherited[] = {"HOME",  "LANG", "LC_ALL", "LOGNAME", "PATH",
                                            "SHELL", "TERM", "TMPDIR", "TZ",      "USER"};
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        texts_set(&reader->environment, span_of(inherited[i]), span_of(getenv(inherited[i])));
    for (size_t i = 0; i < reader->from_file.count; i++) {
        const char *setting = reader->from_file.items[i], *equals = strchrnul(setting, '=');
        secrets_note(reader->variables.secrets, span_between(setting, equals), span_of(equals + 1));
        texts_set(&reader->environment, span_between(setting, equals), span_of(equals + 1));
    }
    if (!read_pairs(reader, "env", set_variable))
        return false;
    texts_set(&reader->environment, SPAN(NESTING_VARIABLE), span_of(reader->context->chain));
    return true;
}

/*
 * A ${NAME} that the entry's own `env` defines is the server's to expand, as mcp-remote and shells
 * do. But if `env` merely passes ours on, the entry is Claude Code's, which would expand it.
 */
static void find_deferred(const struct reader *reader, struct texts *deferred)
{
    struct span env = jsonc_member(reader->json, "env"), quoted, json;
    bool expands = memmem(reader->json.data, reader->json.size, "mcp-remote", strlen("mcp-remote"));
    for (struct scan_cursor at = scan_enter(env); scan_next_member(&at, &quoted, &json);) {
        AUTO_FREE char *name = scan_text(quoted);
        const char *theirs = name ? texts_get(&reader->environment, span_of(name)) : NULL;
        const char *ours = theirs ? getenv(name) : NULL;
        if (theirs && (expands || !ours || strcmp(ours, theirs) != 0))
            texts_set(deferred, span_of(name), SPAN(""));
    }
}

static bool read_arguments(struct reader *reader)
{
    struct span list = jsonc_member(reader->json, "args"), item;
    if (list.data && scan_kind(list) != SCAN_ARRAY)
        return refuse(reader, "args", "must be a list");
    AUTO_TEXTS struct texts deferred = {0};
    find_deferred(reader, &deferred);
    reader->variables.deferred = &deferred;
    bool read = true;
    for (struct scan_cursor at = scan_enter(list); read && scan_next_item(&at, &item);) {
        AUTO_BUF struct buf argument = {0};
        read = read_text(reader, "args", item, &argument);
        texts_add(&reader->argv, buf_span(&argument));
    }
    reader->variables.deferred = NULL;
    return read;
}

static bool add_word(struct reader *reader, struct span word)
{
    AUTO_BUF struct buf text = {0};
    const char *home = getenv("HOME");
    if (reader->argv.count == 0 && home && span_starts_with(word, SPAN("~/"))) {
        buf_append_text(&text, home);
        word = span_after(word, 1);
    }
    if (!variables_expand(&reader->variables, word, &text, reader->error))
        return false;
    texts_add(&reader->argv, buf_span(&text));
    return true;
}

/* Splits before it expands, so that no variable's value can add a word. */
static bool add_words(struct reader *reader, const char *line)
{
    while (*(line += strspn(line, " "))) {
        const char *close = strchr("\"'", *line) ? strchr(line + 1, *line) : NULL;
        const char *end = close ? close : strchrnul(line, ' ');
        if (!add_word(reader, span_between(close ? line + 1 : line, end)))
            return false;
        line = close ? end + 1 : end;
    }
    return true;
}

static struct span without_blanks(const char *text)
{
    struct span rest = span_of(text + strspn(text, " "));
    while (rest.size && rest.data[rest.size - 1] == ' ')
        rest.size--;
    return rest;
}

/* Cursor lets `command` be a whole command line, which only the disk tells from a spaced path. */
static bool read_command(struct reader *reader)
{
    AUTO_FREE char *command = NULL;
    if (!section_text(reader->json, "command", &command, reader->error) ||
        !add_word(reader, without_blanks(command)))
        return false;
    if (reader->argv.failed)
        return error_no_memory(reader->error);
    AUTO_FREE char *path = path_resolve(reader->server->folder, reader->argv.items[0]);
    struct span list = jsonc_member(reader->json, "args");
    bool has_arguments = list.data && !span_is(list, "[]");
    if (has_arguments || !strchr(command, ' ') || !path || access(path, F_OK) == 0)
        return true;
    texts_free(&reader->argv);
    return add_words(reader, command) &&
           (reader->argv.count || refuse(reader, "command", "is blank"));
}

static bool read_local(struct reader *reader)
{
    bool read = read_folder(reader) && read_environment(reader) && read_command(reader) &&
                read_arguments(reader);
    secrets_note_arguments(reader->variables.secrets, &reader->argv);
    return read;
}

static bool has_control(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' && *text != '\t')
            return true;
    return false;
}

static bool add_header(struct reader *reader, const char *name, struct span value)
{
    if (!value.data)
        return true;
    secrets_note(reader->variables.secrets, span_of(name), value);
    if (has_control(name) || strpbrk(name, ": \t"))
        return refuse(reader, "headers", "has a name that HTTP does not allow");
    if (has_control(value.data))
        return error_as(reader->error, ERROR_INVALID,
                        "the header %s holds a line break or a control character", name);
    texts_printf(&reader->headers, "%s: %s", name, value.data);
    return true;
}

static bool read_remote(struct reader *reader, struct span json)
{
    AUTO_BUF struct buf url = {0};
    if (!read_text(reader, "url", json, &url))
        return false;
    secrets_note_url(reader->variables.secrets, buf_span(&url));
    const char *text = buf_text(&url);
    if (strncasecmp(text, "http://", strlen("http://")) != 0 &&
        strncasecmp(text, "https://", strlen("https://")) != 0)
        return refuse(reader, "url", "must start with http:// or https://");
    reader->server->url = buf_take(&url);
    return read_pairs(reader, "headers", add_header);
}

static bool read_options(struct reader *reader)
{
    struct server_config *server = reader->server;
    struct span protocol = jsonc_member(reader->json, "protocol");
    if (protocol.data && !scan_is(protocol, "legacy") && !scan_is(protocol, "modern"))
        return refuse(reader, "protocol", "must be \"legacy\" or \"modern\"");
    return section_text(reader->json, "protocol", &server->protocol, reader->error) &&
           MEMBERS_READ(reader->json, MEMBERS_LENIENT, reader->error,
                        MEMBER("checkInput", &server->check_input)) &&
           section_count(reader->json, "maxInFlight", 1, 65536, &server->max_in_flight,
                         reader->error) &&
           section_count(reader->json, "pingTimeoutMs", 1, INT32_MAX, &server->ping_timeout_ms,
                         reader->error);
}

static struct span find_url(struct span entry)
{
    static const char *const keys[] = {"url", "serverUrl", "httpUrl"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct span url = jsonc_member(entry, keys[i]);
        if (url.data && !scan_is(url, ""))
            return url;
    }
    return SPAN_NONE;
}

static bool read_entry(struct reader *reader)
{
    if (scan_kind(reader->json) != SCAN_OBJECT)
        return error_as(reader->error, ERROR_INVALID, "its entry must be an object");
    struct span url = find_url(reader->json), type = jsonc_member(reader->json, "type");
    struct span command = jsonc_member(reader->json, "command");
    bool has_command = command.data && !scan_is(command, "");
    if (!has_command && !url.data)
        return error_as(reader->error, ERROR_INVALID, "it has neither a \"command\" nor a \"url\"");
    if (has_command && url.data && !type.data)
        return error_as(reader->error, ERROR_INVALID,
                        "it has both a \"command\" and a \"url\", and no \"type\" to choose");
    bool is_local = has_command && (!url.data || scan_is(type, "stdio"));
    return read_options(reader) && read_env_file(reader) &&
           (is_local ? read_local(reader) : read_remote(reader, url));
}

bool server_config_read(struct server_config *server, const struct entry *entry,
                        const struct server_context *context)
{
    *server = (struct server_config){.name = strdup(entry->name),
                                     .folder = strdup(context->project),
                                     .max_in_flight = DEFAULT_IN_FLIGHT,
                                     .check_input = true,
                                     .ping_timeout_ms = DEFAULT_PING_TIMEOUT_MS};
    if (!server->name || !server->folder)
        return false;
    struct error error;
    struct reader reader = {entry->json, context, context->variables, server, &error};
    bool usable = read_entry(&reader);
    server->problem = usable ? NULL : strdup(error.message);
    server->argv = texts_release(&reader.argv);
    server->environment = texts_release(&reader.environment);
    server->headers = texts_release(&reader.headers);
    texts_free(&reader.from_file);
    return (usable || server->problem) && server->folder && server->argv && server->environment &&
           server->headers;
}

void server_config_free(struct server_config *server)
{
    free(server->name);
    free(server->problem);
    texts_free_array(server->argv);
    texts_free_array(server->environment);
    free(server->folder);
    free(server->url);
    texts_free_array(server->headers);
    free(server->protocol);
}
