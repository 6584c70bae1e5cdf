/* Reads one Operation Object, and makes its tool. */
#include "base/emit.h"
#include "base/members.h"
#include "providers/network/outgoing.h"
#include "providers/openapi/reader.h"

#define MAX_PATH_BYTES 2048

struct operation_members {
    struct span parameters, body, responses, servers, security;
    struct span summary, description;
    bool is_deprecated;
};

void operation_free(struct operation *operation)
{
    parameters_free(&operation->parameters);
    parameters_free(&operation->fields);
    free(operation->path);
    free(operation->base_url);
    free(operation->problem);
    free(operation->body_type);
    free(operation->accept);
}

/* Some documents put a fragment after a path, to have it twice. */
static bool read_path(struct operation *operation, struct span json, struct error *error)
{
    operation->path = json.size <= MAX_PATH_BYTES ? scan_text(json) : NULL;
    if (!operation->path || operation->path[0] != '/')
        return error_as(error, ERROR_INVALID, "its path is too long, or does not start with /");
    operation->path[strcspn(operation->path, "#")] = '\0';
    return true;
}

static bool read_server(struct api_reader *reader, struct operation *operation, struct span own,
                        struct span inherited, struct error *error)
{
    char **url = &operation->base_url;
    if (reader->source->entry->url)
        return true;
    return servers_choose(reader->source, own, url, error) &&
           (*url || servers_choose(reader->source, inherited, url, error)) &&
           (*url || reader->api->base_url || error_as(error, ERROR_INVALID, "it has no server"));
}

/* The Content-Type of a request cannot be a range. */
static const char *concrete_type(const struct api_media *media)
{
    if (!strchr(media->type, '*'))
        return media->type;
    if (media->kind == MEDIA_JSON)
        return "application/json";
    return media->kind == MEDIA_TEXT ? "text/plain" : "application/octet-stream";
}

static void emit_body_schema(struct api_reader *reader, struct buf *out,
                             const struct api_media *media, struct span description)
{
    struct span schema = media->kind == MEDIA_TEXT    ? SPAN(SCHEMA_OF_TEXT)
                         : media->kind == MEDIA_BYTES ? SPAN(SCHEMA_OF_TEXT_OR_BYTES)
                                                      : SPAN_NONE;
    emit_key(out, "body");
    if (!schema.data) {
        enum schema_use use = media->kind == MEDIA_MULTIPART ? USE_UPLOAD : USE_REQUEST;
        schemas_emit(&reader->schemas, out, media->schema, use, description);
        return;
    }
    AUTO_BUF struct buf text = {0};
    scan_string(description, &text);
    buf_printf(&text, "%s(Sent as %s.)", text.size ? " " : "", concrete_type(media));
    buf_append(out, (struct span){schema.data, schema.size - 1});
    emit_string_field(out, "description", buf_span(&text));
    buf_append_char(out, '}');
}

static bool read_body(struct api_reader *reader, struct operation *operation, struct span json,
                      struct argument_schema *schema, struct error *error)
{
    struct span content = SPAN_NONE, description = SPAN_NONE;
    if (!document_follow(&reader->document, &json, error))
        return error_wrap(error, "its body");
    MEMBERS_PICK(json, MEMBER("content", &content), MEMBER("required", &operation->needs_body),
                 MEMBER("description", &description, .kind = SCAN_STRING));
    struct api_media media = media_choose(content);
    operation->body_kind = media.kind;
    operation->needs_body &= media.kind != MEDIA_NONE;
    if (media.kind == MEDIA_NONE)
        return true;
    emit_body_schema(reader, &schema->properties, &media, description);
    if (operation->needs_body)
        buf_append_text(&schema->required, "\"body\"");
    operation->body_type = strdup(concrete_type(&media));
    return operation->body_type ? parameters_read_fields(reader, operation, &media, error)
                                : error_no_memory(error);
}

static bool read_request(struct api_reader *reader, const struct operation_source *source,
                         const struct operation_members *members, struct operation *operation,
                         struct buf *out, struct error *error)
{
    struct argument_schema schema = {0};
    buf_append_char(&schema.properties, '{');
    buf_append_char(&schema.required, '[');
    bool is_read = read_path(operation, source->path, error) &&
                   read_server(reader, operation, members->servers, source->path_servers, error) &&
                   read_body(reader, operation, members->body, &schema, error) &&
                   parameters_read(reader, operation, members->parameters, source->path_parameters,
                                   &schema, error);
    buf_printf(out,
               "{\"type\":\"object\",\"properties\":%s},\"required\":%s],"
               "\"additionalProperties\":false",
               buf_text(&schema.properties), buf_text(&schema.required));
    schemas_emit_definitions(&reader->schemas, out, reader->most_schema_bytes);
    buf_append_char(out, '}');
    out->failed |= schema.properties.failed || schema.required.failed;
    buf_free(&schema.properties);
    buf_free(&schema.required);
    return is_read;
}

static void emit_response_schema(struct api_reader *reader, struct buf *out, struct span status,
                                 const struct api_media *media)
{
    emit_item(out);
    if (media->kind == MEDIA_JSON)
        schemas_emit(&reader->schemas, out, media->schema, USE_RESPONSE, SPAN_NONE);
    else if (media->kind == MEDIA_NONE)
        /* With any other status, a document that gives no content may just have left it out. */
        buf_append_text(out, is_one_of(status, "\"204\" \"205\"") ? "{\"type\":\"null\"}" : "{}");
    else if (media->kind == MEDIA_TEXT || media->kind == MEDIA_FORM)
        buf_append_text(out, SCHEMA_OF_TEXT);
    else if (media->schema.data && !schema_is_binary(media->schema))
        buf_append_text(out, SCHEMA_OF_TEXT_OR_BYTES);
    else
        buf_append_text(out, SCHEMA_OF_BYTES);
}

/* Appends the schema of each response with that status prefix, and notes the best media type. */
static size_t read_responses_like(struct api_reader *reader, struct span responses,
                                  struct span start, struct buf *out, struct api_media *best)
{
    size_t count = 0;
    struct span status, response;
    for (struct scan_cursor at = scan_enter(responses);
         scan_next_member(&at, &status, &response);) {
        struct error ignored;
        if (!span_starts_with(status, start))
            continue;
        bool is_found = document_follow(&reader->document, &response, &ignored);
        struct api_media media =
            media_choose(is_found ? scan_member(response, "content") : SPAN_NONE);
        emit_response_schema(reader, out, status, &media);
        *best = media.kind < best->kind ? media : *best;
        count++;
    }
    return count;
}

/* Leaves `out` empty if the document does not say what a success gives. */
static void read_responses(struct api_reader *reader, struct operation *operation,
                           struct span responses, struct buf *out)
{
    struct api_media best = {MEDIA_NONE};
    buf_append_text(out, "{\"anyOf\":[");
    bool is_known = read_responses_like(reader, responses, SPAN("\"2"), out, &best) ||
                    read_responses_like(reader, responses, SPAN("\"default\""), out, &best);
    buf_append_char(out, ']');
    schemas_emit_definitions(&reader->schemas, out, reader->most_schema_bytes);
    buf_append_char(out, '}');
    if (!is_known || strcmp(operation->method, "HEAD") == 0)
        buf_truncate(out, 0);
    operation->response_kind = best.kind;
    if (best.kind != MEDIA_NONE) {
        operation->accept = strdup(best.kind == MEDIA_JSON ? concrete_type(&best) : best.type);
        out->failed |= !operation->accept;
    }
}

static void describe(struct buf *out, const struct operation *operation,
                     const struct operation_members *members)
{
    if (scan_string(members->summary, out) && out->size)
        buf_append_text(out, strchr(".!?", out->data[out->size - 1]) ? "\n" : ".\n");
    if (operation->problem)
        buf_printf(out, "It cannot be called: %s.\n", operation->problem);
    if (members->is_deprecated)
        buf_append_text(out, "Deprecated.\n");
    if (!span_equals(members->description, members->summary) &&
        scan_string(members->description, out))
        buf_append_char(out, '\n');
    if (operation->path)
        buf_printf(out, "%s %s", operation->method, operation->path);
}

/* Only a function that takes bytes needs its argument's structured-clone types. */
static unsigned flags_of(const struct operation *operation)
{
    bool takes_bytes =
        operation->body_kind == MEDIA_BYTES || operation->body_kind == MEDIA_MULTIPART;
    return (method_is_safe(operation->method) ? TOOL_READ_ONLY : TOOL_GATED | TOOL_DURABLE) |
           (takes_bytes ? TOOL_CLONES : 0);
}

bool operation_read(struct api_reader *reader, const struct operation_source *source,
                    const char *name, struct operation *operation, struct error *error)
{
    struct operation_members members = {.security = reader->security};
    MEMBERS_PICK(source->json, MEMBER("parameters", &members.parameters, .kind = SCAN_ARRAY),
                 MEMBER("requestBody", &members.body), MEMBER("responses", &members.responses),
                 MEMBER("servers", &members.servers), MEMBER("security", &members.security),
                 MEMBER("summary", &members.summary), MEMBER("description", &members.description),
                 MEMBER("deprecated", &members.is_deprecated));
    *operation = (struct operation){.method = source->method,
                                    .body_kind = MEDIA_NONE,
                                    .credentials = security_choose(reader->api, members.security)};

    AUTO_BUF struct buf input = {0}, output = {0}, description = {0};
    if (!read_request(reader, source, &members, operation, &input, error)) {
        if (error->kind != ERROR_INVALID || !(operation->problem = strdup(error->message)))
            return error_no_memory(error);
        buf_truncate(&input, 0);
    }
    read_responses(reader, operation, members.responses, &output);
    describe(&description, operation, &members);
    document_check_memory(&reader->document,
                          !input.failed && !output.failed && !description.failed);
    if (!document_spend(&reader->document, input.size + output.size + members.security.size))
        return error_as(error, ERROR_INVALID, "%s", reader->document.fault);
    struct tool_spec spec = {span_of(name), buf_span(&description), buf_span(&input),
                             buf_span(&output), flags_of(operation)};
    return catalog_add(reader->api->catalog, &spec, error);
}
