#include "providers/openapi/api.h"

#include <ctype.h>
#include <search.h>

#include "base/members.h"
#include "base/utf8.h"
#include "providers/network/outgoing.h"
#include "providers/openapi/reader.h"

#define MAX_OPERATIONS 50000
#define MAX_ABOUT 1000
#define MAX_MADE_NAME 200
/* In some APIs nearly every type reaches every other, so the schemas share a total. */
#define ALL_SCHEMA_BYTES (128 * MIB)
#define MOST_SCHEMA_BYTES (256 * KIB)

/* TRACE is left out: its response would show the credentials. */
static const struct {
    const char *key, *method;
} methods[] = {{"get", "GET"},     {"head", "HEAD"}, {"options", "OPTIONS"}, {"post", "POST"},
               {"patch", "PATCH"}, {"put", "PUT"},   {"delete", "DELETE"}};

/* Headers that frame a request, name its host, could change its method, or OpenAPI ignores. */
static const char reserved_headers[] =
    "Accept Accept-Encoding Authorization Connection Content-Length Content-Type Cookie Expect "
    "Host "
    "Proxy-Authorization TE Transfer-Encoding Upgrade X-HTTP-Method X-HTTP-Method-Override "
    "X-Method-Override";

static bool is_same_name(enum parameter_location location, struct span a, const char *b)
{
    return location == IN_HEADER ? span_is_caseless(a, b) : span_is(a, b);
}

const struct parameter *parameters_find(const struct parameters *parameters,
                                        enum parameter_location location, struct span name)
{
    for (size_t i = 0; i < parameters->count; i++) {
        const struct parameter *parameter = &parameters->items[i];
        if (parameter->location == location && is_same_name(location, name, parameter->name))
            return parameter;
    }
    return NULL;
}

bool api_reserves(const struct api *api, enum parameter_location location, struct span name)
{
    for (size_t i = 0; i < api->credential_count; i++)
        if (api->credentials[i].location == location &&
            is_same_name(location, name, api->credentials[i].name))
            return true;
    return location == IN_HEADER &&
           (token_is_one_of(name, reserved_headers) || headers_have(&api->headers, name));
}

/* Appends a struct operation_source for each operation of one Path Item. */
static void list_path(struct span path, struct span item, struct buf *sources)
{
    struct operation_source source = {.path = path};
    MEMBERS_PICK(item, MEMBER("parameters", &source.path_parameters),
                 MEMBER("servers", &source.path_servers));
    struct span key;
    for (struct scan_cursor at = scan_enter(item); scan_next_member(&at, &key, &source.json);) {
        for (size_t i = 0; i < COUNT_OF(methods); i++) {
            source.method = methods[i].method;
            if (scan_is(key, methods[i].key) && scan_kind(source.json) == SCAN_OBJECT)
                buf_append_bytes(sources, &source, sizeof source);
        }
    }
}

static bool list_operations(struct api_reader *reader, struct span paths, struct buf *sources,
                            struct error *error)
{
    struct span path, item;
    for (struct scan_cursor at = scan_enter(paths); scan_next_member(&at, &path, &item);) {
        if (span_starts_with(path, SPAN("\"x-")))
            continue;
        if (!document_follow(&reader->document, &item, error))
            return error_wrap(error, "the path %.*s", SPAN_ARGS(path));
        list_path(path, item, sources);
        if (sources->size > MAX_OPERATIONS * sizeof(struct operation_source))
            return error_as(error, ERROR_INVALID, "it has more than %d operations", MAX_OPERATIONS);
    }
    return !sources->failed || error_no_memory(error);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Unless the tree has the name, adds a copy and points `*slot` at it. False if memory ran out. */
static bool claim_name(void **taken, const struct buf *name, char **slot)
{
    if (tfind(buf_text(name), taken, compare_texts))
        return !name->failed;
    *slot = name->failed ? NULL : strdup(buf_text(name));
    if (*slot && !tsearch(*slot, taken, compare_texts))
        free(take_pointer(slot));
    return *slot != NULL;
}

/* GET /orders/{id} becomes get_orders_id. */
static void make_name(struct buf *name, const struct operation_source *source)
{
    AUTO_BUF struct buf path = {0};
    scan_string(source->path, &path);
    for (const char *at = source->method; *at; at++)
        buf_append_char(name, (char)tolower((unsigned char)*at));
    struct span start = utf8_prefix(buf_span(&path), MAX_MADE_NAME);
    bool is_in_word = false;
    for (size_t i = 0; i < start.size; i++) {
        unsigned char byte = (unsigned char)start.data[i];
        bool is_letter = isalnum(byte) || byte >= 0x80;
        if (is_letter)
            buf_printf(name, is_in_word ? "%c" : "_%c", byte);
        is_in_word = is_letter;
    }
}

/* Every operationId is given out first, so that no name made from a path can take one. */
static bool name_operations(const struct operation_source *sources, size_t count, char **names,
                            void **taken)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_BUF struct buf id = {0};
        scan_string(scan_member(sources[i].json, "operationId"), &id);
        if (id.size && id.size <= NAME_MAX_BYTES && id.size == strlen(buf_text(&id)) &&
            !claim_name(taken, &id, &names[i]))
            return false;
    }
    for (size_t i = 0, number = 2; i < count; i++) {
        AUTO_BUF struct buf name = {0};
        make_name(&name, &sources[i]);
        for (size_t stem = name.size, tries = 0; !names[i]; tries++) {
            buf_truncate(&name, stem);
            if (tries)
                buf_printf(&name, "_%zu", number++);
            if (!claim_name(taken, &name, &names[i]))
                return false;
        }
    }
    return true;
}

static bool read_operations(struct api_reader *reader, const struct operation_source *sources,
                            size_t count, struct error *error)
{
    if (count == 0)
        return error_as(error, ERROR_INVALID, "it has no operations under \"paths\"");
    struct api *api = reader->api;
    const struct api_source *source = reader->source;
    AUTO_FREE char **names = calloc(count, sizeof *names);
    api->operations = calloc(count, sizeof *api->operations);
    if (!names || !api->operations)
        return error_no_memory(error);
    void *taken = NULL;
    bool is_read = name_operations(sources, count, names, &taken) || error_no_memory(error);

    size_t share = ALL_SCHEMA_BYTES / count;
    reader->most_schema_bytes = share < MOST_SCHEMA_BYTES ? share : MOST_SCHEMA_BYTES;
    for (size_t i = 0; is_read && i < count; i++) {
        if (source->cancelled && *source->cancelled)
            is_read = error_set(error, "it is no longer needed");
        else if (server_config_offers(source->entry, names[i]))
            is_read = operation_read(reader, &sources[i], names[i],
                                     &api->operations[api->operation_count++], error);
    }
    tdestroy(taken, free);
    return is_read && catalog_seal(api->catalog, error);
}

static bool read_about(struct api *api, struct span info, struct error *error)
{
    AUTO_BUF struct buf about = {0}, text = {0};
    MEMBERS_PICK(info, MEMBER("title", &about), MEMBER("summary", &text));
    if (!text.size)
        MEMBERS_PICK(info, MEMBER("description", &text));
    buf_printf(&about, "%s%s", about.size && text.size ? ": " : "", buf_text(&text));
    api->about = span_dup(utf8_prefix(buf_span(&about), MAX_ABOUT));
    return api->about || error_no_memory(error);
}

/* Unquoted in YAML, a version such as 3.1 is a number. */
static bool check_version(struct span version, struct span swagger, struct error *error)
{
    if (span_starts_with(version, SPAN("\"3.")) || span_starts_with(version, SPAN("3")))
        return true;
    return error_as(error, ERROR_INVALID, "%s",
                    swagger.data ? "it is Swagger 2.0; convert it to OpenAPI 3"
                                 : "it is not an OpenAPI 3 document: it has no such \"openapi\"");
}

static bool read_base_url(struct api_reader *reader, struct span servers, struct error *error)
{
    const char *given = reader->source->entry->url;
    char **url = &reader->api->base_url;
    if (given)
        return (*url = strdup(given)) || error_no_memory(error);
    /* Without servers, an API is at the root of the host that served its document. */
    return servers_choose(reader->source, servers, url, error) &&
           (*url || !reader->source->url ||
            servers_choose(reader->source, SPAN("[{\"url\":\"/\"}]"), url, error));
}

static bool check_has_address(const struct api *api, struct error *error)
{
    bool has_address = api->base_url;
    for (size_t i = 0; i < api->operation_count; i++)
        has_address |= api->operations[i].base_url != NULL;
    return has_address ||
           error_as(error, ERROR_INVALID, "it names no server, so the entry needs a \"baseUrl\"");
}

static bool read_document(struct api_reader *reader, struct error *error)
{
    struct span version = SPAN_NONE, swagger = SPAN_NONE, info = SPAN_NONE, servers = SPAN_NONE,
                paths = SPAN_NONE, schemes = SPAN_NONE;
    MEMBERS_PICK(reader->source->json, MEMBER("openapi", &version), MEMBER("swagger", &swagger),
                 MEMBER("info", &info), MEMBER("servers", &servers),
                 MEMBER("paths", &paths, .kind = SCAN_OBJECT),
                 MEMBER("security", &reader->security),
                 MEMBER_OBJECT("components", MEMBER("securitySchemes", &schemes)));
    AUTO_BUF struct buf sources = {0};
    return check_version(version, swagger, error) && read_about(reader->api, info, error) &&
           read_base_url(reader, servers, error) && security_read(reader, schemes, error) &&
           list_operations(reader, paths, &sources, error) &&
           read_operations(reader, (const void *)sources.data,
                           sources.size / sizeof(struct operation_source), error) &&
           check_has_address(reader->api, error);
}

struct api *api_read(const struct api_source *source, struct error *error)
{
    struct api *api = calloc(1, sizeof *api);
    if (!api) {
        error_no_memory(error);
        return NULL;
    }
    api->catalog = catalog_new(NAMING_PATHS);
    texts_add_list(&api->headers, (const char *const *)source->entry->headers);
    struct api_reader reader = {source, api, document_open(source->json), {&reader.document}};
    bool is_read = api->catalog && !api->headers.failed ? read_document(&reader, error)
                                                        : error_no_memory(error);
    schemas_free(&reader.schemas);
    document_close(&reader.document);
    if (is_read)
        return api;
    api_free(api);
    return NULL;
}

void api_free(struct api *api)
{
    if (!api)
        return;
    for (size_t i = 0; i < api->operation_count; i++)
        operation_free(&api->operations[i]);
    for (size_t i = 0; i < api->credential_count; i++) {
        free(api->credentials[i].scheme);
        free(api->credentials[i].name);
        free(api->credentials[i].value);
    }
    catalog_release(api->catalog);
    texts_free(&api->headers);
    free(api->operations);
    free(api->about);
    free(api->base_url);
    free(api->authorization_url);
    free(api->token_url);
    free(api);
}
