#include "config/api_entry.h"

#include <ctype.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/members.h"
#include "config/oauth_entry.h"
#include "config/secrets.h"
#include "http/client.h"

struct api_reader {
    struct server_config *api;
    struct variables variables;
    struct texts header_pairs, headers, credentials, url_variables;
    struct error error;
};

bool api_entry_is_url(const char *text)
{
    return strncasecmp(text, "http://", strlen("http://")) == 0 ||
           strncasecmp(text, "https://", strlen("https://")) == 0;
}

const char *api_entry_file(const struct server_config *server)
{
    return server->is_api && !server->problem && !api_entry_is_url(server->spec) ? server->spec
                                                                                 : NULL;
}

/* Replaces the text, which may be NULL. */
static bool expand(struct api_reader *reader, const char *key, char **text)
{
    AUTO_BUF struct buf expanded = {0};
    if (!*text)
        return true;
    if (!variables_expand(&reader->variables, span_of(*text), &expanded, &reader->error))
        return error_wrap(&reader->error, "\"%s\"", key);
    for (size_t i = 0; i < expanded.size; i++)
        if (iscntrl((unsigned char)expanded.data[i]) && expanded.data[i] != '\t')
            return error_as(&reader->error, ERROR_INVALID,
                            "\"%s\" holds a line break or a control character", key);
    secrets_note_url(reader->variables.secrets, buf_span(&expanded));
    char *result = expanded.failed ? NULL : strdup(buf_text(&expanded));
    if (!result)
        return error_no_memory(&reader->error);
    free(*text);
    *text = result;
    return true;
}

static bool expand_values(struct api_reader *reader, const char *key, struct texts *pairs)
{
    for (size_t i = 1; i < pairs->count; i += 2)
        if (!expand(reader, key, &pairs->items[i]))
            return false;
    return true;
}

static bool read_secrets(struct api_reader *reader)
{
    struct texts *pairs = &reader->header_pairs, *credentials = &reader->credentials;
    if (!expand_values(reader, "headers", pairs) ||
        !expand_values(reader, "credentials", credentials))
        return false;
    for (size_t i = 0; i + 1 < pairs->count; i += 2) {
        struct span name = span_of(pairs->items[i]);
        secrets_note(reader->variables.secrets, name, span_of(pairs->items[i + 1]));
        if (!http_is_token(name))
            return error_as(&reader->error, ERROR_INVALID,
                            "\"headers\" has a name that HTTP does not allow");
        texts_printf(&reader->headers, "%s: %s", name.data, pairs->items[i + 1]);
    }
    for (size_t i = 1; i < credentials->count; i += 2)
        secrets_note(reader->variables.secrets, SPAN("secret"), span_of(credentials->items[i]));
    return true;
}

static bool read_places(struct api_reader *reader, const char *folder)
{
    struct server_config *api = reader->api;
    if (!expand(reader, "spec", &api->spec) || !expand(reader, "baseUrl", &api->url) ||
        !expand_values(reader, "serverVariables", &reader->url_variables))
        return false;
    if (api->url && !api_entry_is_url(api->url))
        return error_as(&reader->error, ERROR_INVALID,
                        "\"baseUrl\" must start with http:// or https://");
    if (api_entry_is_url(api->spec))
        return true;
    AUTO_FREE char *given = take_pointer(&api->spec);
    api->spec = path_resolve(folder, given);
    struct stat info;
    if (api->spec && stat(api->spec, &info) == 0)
        api->spec_changed_ns = info.st_ctim.tv_sec * INT64_C(1000000000) + info.st_ctim.tv_nsec;
    return api->spec || error_no_memory(&reader->error);
}

/* Unlike an MCP server, an API uses OAuth only if its entry asks: a 401 is otherwise a status. */
static bool read_oauth(struct api_reader *reader, struct span entry, struct span oauth)
{
    struct server_config *api = reader->api;
    if (!oauth.data || span_is(oauth, "false"))
        return true;
    if (!api->url)
        return error_as(&reader->error, ERROR_INVALID,
                        "\"oauth\" needs a \"baseUrl\", the one place that its tokens are for");
    return oauth_entry_read(entry, api->url, &reader->headers, &reader->variables, &api->oauth,
                            &reader->error);
}

static bool read_entry(struct api_reader *reader, struct span json, const char *folder)
{
    struct server_config *api = reader->api;
    struct span oauth = SPAN_NONE, restriction; /* restrictions.c reads those */
    return MEMBERS_READ(json, MEMBERS_STRICT, &reader->error,
                        MEMBER("spec", &api->spec, .required = true, .not_empty = true),
                        MEMBER("baseUrl", &api->url),
                        MEMBER("serverVariables", &reader->url_variables, .pairs = true),
                        MEMBER("headers", &reader->header_pairs, .pairs = true),
                        MEMBER("credentials", &reader->credentials, .pairs = true),
                        MEMBER("oauth", &oauth), MEMBER("checkInput", &api->check_input),
                        MEMBER("disabled", &restriction), MEMBER("includeTools", &restriction),
                        MEMBER("excludeTools", &restriction)) &&
           read_places(reader, folder) && read_secrets(reader) && read_oauth(reader, json, oauth);
}

static char **copy_list(char *const *list)
{
    struct texts copy = {0};
    texts_add_list(&copy, (const char *const *)list);
    return texts_release(&copy);
}

bool api_entry_read(struct server_config *api, const struct entry *entry,
                    const struct server_context *context)
{
    *api = (struct server_config){.name = strdup(entry->name),
                                  .entry = strdup(buf_text(&entry->json)),
                                  .argv = copy_list(NULL),
                                  .environment = copy_list(NULL),
                                  .folder = strdup(context->location->project),
                                  .is_api = true,
                                  .check_input = true};
    if (!api->name || !api->entry || !api->argv || !api->environment || !api->folder)
        return false;
    struct api_reader reader = {api, context->variables};
    bool is_usable = read_entry(&reader, buf_span(&entry->json), api->folder);
    if (!is_usable) {
        api->problem = strdup(reader.error.message);
        free(take_pointer(&api->url));
        texts_free(&reader.url_variables);
        texts_free(&reader.credentials);
    }
    api->headers = texts_release(&reader.headers);
    api->credentials = texts_release(&reader.credentials);
    api->url_variables = texts_release(&reader.url_variables);
    texts_free(&reader.header_pairs);
    return (is_usable || api->problem) && api->headers && api->credentials && api->url_variables;
}

bool api_entry_copy(struct server_config *copy, const struct server_config *api,
                    struct error *error)
{
    *copy = (struct server_config){
        .spec = strdup(api->spec),
        .url = api->url ? strdup(api->url) : NULL,
        .oauth = api->oauth ? strdup(api->oauth) : NULL,
        .only_tools = api->only_tools ? copy_list(api->only_tools) : NULL,
        .headers = copy_list(api->headers),
        .credentials = copy_list(api->credentials),
        .url_variables = copy_list(api->url_variables),
    };
    return (copy->spec && !copy->url == !api->url && !copy->oauth == !api->oauth &&
            !copy->only_tools == !api->only_tools && copy->headers && copy->credentials &&
            copy->url_variables) ||
           error_no_memory(error);
}
