#include "config/server.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/members.h"
#include "config/env_file.h"
#include "config/nesting.h"
#include "config/oauth_entry.h"
#include "config/secrets.h"
#include "http/client.h"

#define DEFAULT_IN_FLIGHT 32
#define DEFAULT_PING_TIMEOUT_MS 15000

/* What a server gets of hutch's environment: the basics, then proxies and certificates. */
#define INHERITED_VARIABLES                                                                 \
    "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER "                              \
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy "  \
    "NODE_USE_ENV_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE " \
    "CURL_CA_BUNDLE"

struct entry_reader {
    struct server_config *server;
    struct config *config;
    struct variables variables;
    struct error *error;
    struct span json;
    struct span type, command, args, cwd, env, env_file, url, headers; /* members of `json` */
    struct texts file_variables;                                       /* those of envFile */
    struct texts argv, environment, header_lines, credentials, url_variables; /* for `server` */
};

static bool refuse(struct entry_reader *reader, const char *key, const char *rule)
{
    return error_as(reader->error, ERROR_INVALID, "\"%s\" %s", key, rule);
}

/* People leave the quotes off a port or a flag, so numbers and booleans count as their text. */
static bool read_text(struct entry_reader *reader, const char *key, struct span json,
                      struct buf *out)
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
static bool read_path(struct entry_reader *reader, const char *key, struct span json, char **path)
{
    if (!json.data || scan_is(json, ""))
        return true;
    AUTO_BUF struct buf text = {0};
    if (!read_text(reader, key, json, &text))
        return false;
    free(*path);
    *path = path_resolve(reader->config->location.project, buf_text(&text));
    return *path || error_no_memory(reader->error);
}

static bool read_folder(struct entry_reader *reader)
{
    struct stat info;
    /* In a user-wide file, "." means where the client runs, and not the folder of its settings. */
    if (!scan_is(reader->cwd, ".") &&
        !read_path(reader, "cwd", reader->cwd, &reader->server->folder))
        return false;
    if (stat(reader->server->folder, &info) != 0 || !S_ISDIR(info.st_mode))
        return error_as(reader->error, ERROR_INVALID, "\"cwd\": there is no folder %s",
                        reader->server->folder);
    return true;
}

static bool read_env_file(struct entry_reader *reader)
{
    AUTO_FREE char *path = NULL;
    if (!read_path(reader, "envFile", reader->env_file, &path))
        return false;
    if (path && !env_file_read(path, &reader->file_variables, reader->error))
        return error_wrap(reader->error, "\"envFile\"");
    reader->variables.fallbacks = &reader->file_variables;
    reader->variables.expands_bare = true;
    return true;
}

/* `value` is absent for a null. */
typedef bool pair_handler(struct entry_reader *reader, const char *name, struct span value);

static bool read_pairs(struct entry_reader *reader, const char *key, struct span object,
                       pair_handler *handle)
{
    struct span quoted, json;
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

static bool set_variable(struct entry_reader *reader, const char *name, struct span value)
{
    if (strchr(name, '='))
        return refuse(reader, "env", "has a name with = in it");
    secrets_note(&reader->config->secrets, span_of(name), value);
    texts_set(&reader->environment, span_of(name), value);
    return true;
}

static bool read_environment(struct entry_reader *reader)
{
    for (struct span names = SPAN(INHERITED_VARIABLES); names.size;) {
        AUTO_FREE char *name = span_dup(span_take_field(&names, " "));
        if (!name)
            return error_no_memory(reader->error);
        struct span value = span_of(getenv(name));
        secrets_note_url(&reader->config->secrets, value); /* a proxy's password */
        texts_set(&reader->environment, span_of(name), value);
    }
    for (size_t i = 0; i < reader->file_variables.count; i++) {
        struct span value = span_of(reader->file_variables.items[i]);
        struct span name = span_take_field(&value, "=");
        secrets_note(&reader->config->secrets, name, value);
        texts_set(&reader->environment, name, value);
    }
    if (!read_pairs(reader, "env", reader->env, set_variable))
        return false;
    /* In a command or its arguments, a $NAME may be meant for a shell. */
    reader->variables.expands_bare = false;
    nesting_set_variable(&reader->environment, reader->config->path);
    return true;
}

/*
 * A ${NAME} that the entry's own `env` defines is the server's to expand, as mcp-remote and shells
 * do. But if `env` merely passes ours on, the entry is Claude Code's, which would expand it.
 */
static void find_deferred(const struct entry_reader *reader, struct texts *deferred)
{
    struct span quoted, json;
    bool expands = memmem(reader->json.data, reader->json.size, "mcp-remote", strlen("mcp-remote"));
    for (struct scan_cursor at = scan_enter(reader->env); scan_next_member(&at, &quoted, &json);) {
        AUTO_FREE char *name = scan_text(quoted);
        const char *theirs = name ? texts_get(&reader->environment, span_of(name)) : NULL;
        const char *ours = theirs ? getenv(name) : NULL;
        if (theirs && (expands || !ours || strcmp(ours, theirs) != 0))
            texts_set(deferred, span_of(name), SPAN(""));
    }
}

/*
 * No shell stands between a client and its server, so hutch expands `~/` and `--flag=~/`. In a
 * config that has no file, it does so only for the command.
 */
static void add_argument(struct entry_reader *reader, const char *text)
{
    const char *home = getenv("HOME"), *equals = text[0] == '-' ? strchr(text, '=') : NULL;
    const char *path = equals ? equals + 1 : text;
    if (home && (reader->config->path || !reader->argv.count) && path[0] == '~' &&
        (path[1] == '/' || !path[1]))
        texts_printf(&reader->argv, "%.*s%s%s", (int)(path - text), text, home, path + 1);
    else
        texts_add(&reader->argv, span_of(text));
}

static bool read_arguments(struct entry_reader *reader)
{
    struct span item;
    AUTO_TEXTS struct texts deferred = {0};
    find_deferred(reader, &deferred);
    reader->variables.deferred = &deferred;
    bool read = true;
    for (struct scan_cursor at = scan_enter(reader->args); read && scan_next_item(&at, &item);) {
        AUTO_BUF struct buf argument = {0};
        read = read_text(reader, "args", item, &argument);
        add_argument(reader, buf_text(&argument));
    }
    reader->variables.deferred = NULL;
    return read;
}

static bool add_word(struct entry_reader *reader, struct span word)
{
    AUTO_BUF struct buf text = {0};
    if (!variables_expand(&reader->variables, word, &text, reader->error))
        return false;
    add_argument(reader, buf_text(&text));
    return true;
}

/* Splits the line before it expands the words, so that no variable's value can add a word. */
static bool add_words(struct entry_reader *reader, const char *line)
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

/* Cursor lets `command` be a whole command line. It is one if no file has that name. */
static bool read_command(struct entry_reader *reader)
{
    AUTO_FREE char *command = scan_text(reader->command);
    if (!command)
        return refuse(reader, "command", "must be a string");
    if (!add_word(reader, span_trim(span_of(command), " ")))
        return false;
    if (reader->argv.failed)
        return error_no_memory(reader->error);
    AUTO_FREE char *path = path_resolve(reader->server->folder, reader->argv.items[0]);
    if (reader->args.data || !strchr(command, ' ') || !path || access(path, F_OK) == 0)
        return true;
    texts_free(&reader->argv);
    return add_words(reader, command) &&
           (reader->argv.count || refuse(reader, "command", "is blank"));
}

static bool read_local(struct entry_reader *reader)
{
    bool read = read_folder(reader) && read_environment(reader) && read_command(reader) &&
                read_arguments(reader);
    secrets_note_arguments(&reader->config->secrets, &reader->argv);
    return read;
}

/*
 * Checks a value that goes into an HTTP request, where a line break would start a new header. Also
 * notes the credentials of any URL in it.
 */
static bool check_one_line(struct entry_reader *reader, const char *kind, const char *name,
                           struct span value)
{
    for (size_t i = 0; i < value.size; i++)
        if (iscntrl((unsigned char)value.data[i]) && value.data[i] != '\t')
            return error_as(reader->error, ERROR_INVALID,
                            "the %s %s holds a line break or a control character", kind, name);
    secrets_note_url(&reader->config->secrets, value);
    return true;
}

static bool add_header(struct entry_reader *reader, const char *name, struct span value)
{
    if (!value.data)
        return true;
    secrets_note(&reader->config->secrets, span_of(name), value);
    if (!http_is_token(span_of(name)))
        return refuse(reader, "headers", "has a name that HTTP does not allow");
    texts_printf(&reader->header_lines, "%s: %s", name, value.data);
    return check_one_line(reader, "header", name, value);
}

static bool read_url(struct entry_reader *reader, const char *key)
{
    AUTO_BUF struct buf url = {0};
    if (!read_text(reader, key, reader->url, &url) ||
        !check_one_line(reader, "key", key, buf_span(&url)))
        return false;
    if (!path_is_url(buf_text(&url)))
        return refuse(reader, key, "must start with http:// or https://");
    reader->server->url = buf_take(&url);
    return true;
}

static bool read_oauth(struct entry_reader *reader)
{
    return oauth_entry_read(reader->json, reader->server->url, &reader->header_lines,
                            &reader->variables, &reader->server->oauth, reader->error);
}

static bool read_remote(struct entry_reader *reader)
{
    reader->server->prefers_sse = scan_is(reader->type, "sse");
    return read_url(reader, "url") && read_pairs(reader, "headers", reader->headers, add_header) &&
           read_oauth(reader);
}

static bool read_mcp_members(struct entry_reader *reader)
{
    struct server_config *server = reader->server;
    struct span roots = SPAN_NONE;
    bool is_read = MEMBERS_READ(
        reader->json, MEMBERS_LAST, reader->error, MEMBER("type", &reader->type),
        MEMBER("command", &reader->command), MEMBER("args", &reader->args, .kind = SCAN_ARRAY),
        MEMBER("cwd", &reader->cwd), MEMBER("env", &reader->env, .kind = SCAN_OBJECT),
        MEMBER("envFile", &reader->env_file), MEMBER("url", &reader->url),
        MEMBER("headers", &reader->headers, .kind = SCAN_OBJECT),
        MEMBER("protocol", &server->protocol), MEMBER("checkInput", &server->check_input),
        MEMBER("maxInFlight", &server->max_in_flight, .min = 1, .max = 65536),
        MEMBER("pingTimeoutMs", &server->ping_timeout_ms, .min = 1, .max = INT32_MAX),
        MEMBER("roots", &roots, .kind = SCAN_BOOLEAN));
    if (roots.data)
        server->roots = scan_is_true(roots) ? ROOTS_ALWAYS : ROOTS_NEVER;
    return is_read;
}

static bool read_mcp_server(struct entry_reader *reader)
{
    if (scan_kind(reader->json) != SCAN_OBJECT)
        return error_as(reader->error, ERROR_INVALID, "its entry must be an object");
    if (!read_mcp_members(reader))
        return false;
    const char *protocol = reader->server->protocol;
    if (protocol && !is_one_of(span_of(protocol), "legacy modern"))
        return refuse(reader, "protocol", "must be \"legacy\" or \"modern\"");
    if (!reader->command.data && !reader->url.data)
        return error_as(reader->error, ERROR_INVALID, "it has neither a \"command\" nor a \"url\"");
    if (reader->command.data && reader->url.data && !reader->type.data)
        return error_as(reader->error, ERROR_INVALID,
                        "it has both a \"command\" and a \"url\", and no \"type\" to choose");
    bool is_local = reader->command.data &&
                    (!reader->url.data || is_one_of(reader->type, "\"stdio\" \"local\""));
    return read_env_file(reader) && (is_local ? read_local(reader) : read_remote(reader));
}

static bool add_credential(struct entry_reader *reader, const char *name, struct span value)
{
    secrets_note(&reader->config->secrets, SPAN("secret"), value);
    if (value.data)
        TEXTS_ADD(&reader->credentials, name, value.data);
    return check_one_line(reader, "credential", name, value);
}

static bool add_url_variable(struct entry_reader *reader, const char *name, struct span value)
{
    if (value.data)
        TEXTS_ADD(&reader->url_variables, name, value.data);
    return check_one_line(reader, "server variable", name, value);
}

static bool read_spec(struct entry_reader *reader, struct span json)
{
    struct server_config *api = reader->server;
    AUTO_BUF struct buf text = {0};
    if (!read_text(reader, "spec", json, &text) ||
        !check_one_line(reader, "key", "spec", buf_span(&text)))
        return false;
    if (!text.size)
        return refuse(reader, "spec", "must be a string that is not empty");
    api->spec = path_is_url(buf_text(&text))
                    ? buf_take(&text)
                    : path_resolve(reader->config->location.project, buf_text(&text));
    struct stat info;
    if (api->spec && stat(api->spec, &info) == 0)
        api->spec_changed_ns = info.st_ctim.tv_sec * INT64_C(1000000000) + info.st_ctim.tv_nsec;
    return api->spec || error_no_memory(reader->error);
}

/* Unlike an MCP server, an API uses OAuth only if its entry asks: a 401 is otherwise a status. */
static bool read_api_oauth(struct entry_reader *reader, struct span oauth)
{
    if (!oauth.data || span_is(oauth, "false"))
        return true;
    if (!reader->server->url)
        return refuse(reader, "oauth",
                      "needs a \"baseUrl\", the one place that its tokens are for");
    return read_oauth(reader);
}

static bool read_api(struct entry_reader *reader)
{
    struct span spec = SPAN_NONE, url_variables = SPAN_NONE, credentials = SPAN_NONE;
    struct span oauth = SPAN_NONE, restriction; /* restrictions.c reads those */
    if (!MEMBERS_READ(reader->json, MEMBERS_STRICT, reader->error,
                      MEMBER("spec", &spec, .required = true, .kind = SCAN_STRING),
                      MEMBER("baseUrl", &reader->url, .kind = SCAN_STRING),
                      MEMBER("serverVariables", &url_variables, .kind = SCAN_OBJECT),
                      MEMBER("headers", &reader->headers, .kind = SCAN_OBJECT),
                      MEMBER("credentials", &credentials, .kind = SCAN_OBJECT),
                      MEMBER("oauth", &oauth), MEMBER("checkInput", &reader->server->check_input),
                      MEMBER("disabled", &restriction), MEMBER("includeTools", &restriction),
                      MEMBER("excludeTools", &restriction)) ||
        !read_spec(reader, spec) ||
        !read_pairs(reader, "serverVariables", url_variables, add_url_variable) ||
        !read_pairs(reader, "credentials", credentials, add_credential))
        return false;
    reader->variables.expands_bare = true;
    return (!reader->url.data || read_url(reader, "baseUrl")) &&
           read_pairs(reader, "headers", reader->headers, add_header) &&
           read_api_oauth(reader, oauth);
}

bool server_config_read(struct server_config *server, const struct config_entry *entry,
                        struct config *config)
{
    *server = (struct server_config){.name = strdup(entry->name),
                                     .entry = strdup(buf_text(&entry->json)),
                                     .folder = strdup(config->location.workspace),
                                     .is_api = entry->is_api,
                                     .max_in_flight = DEFAULT_IN_FLIGHT,
                                     .check_input = true,
                                     .ping_timeout_ms = DEFAULT_PING_TIMEOUT_MS};
    if (!server->name || !server->entry || !server->folder)
        return false;
    struct error error;
    struct entry_reader reader = {server, config, {config}, &error, buf_span(&entry->json)};
    bool is_usable = entry->is_api ? read_api(&reader) : read_mcp_server(&reader);
    server->problem = is_usable ? NULL : strdup(error.message);
    server->argv = texts_release(&reader.argv);
    server->environment = texts_release(&reader.environment);
    server->headers = texts_release(&reader.header_lines);
    server->credentials = texts_release(&reader.credentials);
    server->url_variables = texts_release(&reader.url_variables);
    texts_free(&reader.file_variables);
    return (is_usable || server->problem) && server->folder && server->argv &&
           server->environment && server->headers && server->credentials && server->url_variables;
}

bool server_config_is_ambient(struct span variable)
{
    return is_one_of(variable, INHERITED_VARIABLES " " NESTING_VARIABLE);
}
