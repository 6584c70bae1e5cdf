#include "providers/openapi/request.h"

#include "providers/openapi/body.h"
#include "providers/openapi/style.h"
#include "providers/openapi/untag.h"

/* What a path may have beside the unreserved characters. A few documents put a query in theirs. */
#define PATH_CHARACTERS "/%!$&'()*+,;=:@?"

struct builder {
    struct outgoing *request;
    const struct api *api;
    const struct operation *operation;
    struct span *values; /* of each parameter; absent if it is not given */
    struct span body;
    struct buf query, cookies;
    struct error *error;
};

static bool refuse(const struct builder *builder, const char *key, const char *why)
{
    return error_as(builder->error, ERROR_INVALID, "%s: %s", key, why);
}

static bool take_member(struct builder *builder, struct span key, struct span value)
{
    const struct parameters *parameters = &builder->operation->parameters;
    if (builder->operation->body_kind != MEDIA_NONE && scan_is(key, "body")) {
        builder->body = value;
        return true;
    }
    for (size_t i = 0; i < parameters->count; i++) {
        if (scan_is(key, parameters->items[i].key)) {
            builder->values[i] = scan_is_unset(value) ? SPAN_NONE : value;
            return true;
        }
    }
    return scan_is_unset(value) ||
           error_as(builder->error, ERROR_INVALID, "it has no parameter %.*s%s", SPAN_ARGS(key),
                    builder->operation->body_kind == MEDIA_NONE ? "" : "; fields go in `body`");
}

static bool take_argument(struct builder *builder, struct span json)
{
    if (!scan_is_unset(json) && scan_kind(json) != SCAN_OBJECT)
        return error_as(builder->error, ERROR_INVALID,
                        "it takes one object, which holds its named arguments");
    struct span key, value;
    for (struct scan_cursor at = scan_enter(json); scan_next_member(&at, &key, &value);)
        if (!take_member(builder, key, value))
            return false;
    return true;
}

/* Whether a client or a server would take the segment to mean this folder or the one above. */
static bool is_dot_segment(const char *segment)
{
    size_t dots = strspn(segment, ".");
    return (dots == 1 || dots == 2) && strchr("/?;", segment[dots]);
}

static bool append_path_value(struct builder *builder, struct buf *path, struct span name)
{
    const struct parameters *parameters = &builder->operation->parameters;
    const struct parameter *parameter = parameters_find(parameters, IN_PATH, name);
    struct span value = builder->values[parameter - parameters->items];
    if (!value.data)
        return refuse(builder, parameter->key, "required");
    size_t start = path->size;
    style_append(path, parameter, value);
    return path->size > start || path->failed ||
           refuse(builder, parameter->key, "it is a part of the path, so it cannot be empty");
}

static bool append_path(struct builder *builder, struct buf *path)
{
    const char *rest = builder->operation->path;
    for (const char *open, *close; (open = strchr(rest, '{')) && (close = strchr(open, '}'));
         rest = close + 1) {
        style_append_keeping(path, span_between(rest, open), PATH_CHARACTERS);
        if (!append_path_value(builder, path, span_between(open + 1, close)))
            return false;
    }
    style_append_keeping(path, span_of(rest), PATH_CHARACTERS);
    for (const char *slash = buf_text(path); (slash = strchr(slash, '/')); slash++)
        if (is_dot_segment(slash + 1))
            return error_as(builder->error, ERROR_INVALID, "no part of the path can be . or ..");
    return true;
}

/* The keys of an exploded object become names themselves, and must not pass for other ones. */
static bool check_exploded_keys(const struct builder *builder, const struct parameter *parameter,
                                struct span json)
{
    if (scan_kind(json) != SCAN_OBJECT || !parameter->explodes || parameter->is_json ||
        parameter->style == STYLE_DEEP_OBJECT || parameter->location == IN_HEADER)
        return true;
    struct span key, value;
    for (struct scan_cursor at = scan_enter(json); scan_next_member(&at, &key, &value);) {
        AUTO_BUF struct buf name = {0};
        scan_string(key, &name);
        const struct parameter *other =
            parameters_find(&builder->operation->parameters, parameter->location, buf_span(&name));
        /* Many frameworks let `_method` turn a request that only reads into one that writes. */
        if ((other && other != parameter) || scan_is(key, "_method") ||
            api_reserves(builder->api, parameter->location, buf_span(&name)))
            return error_as(builder->error, ERROR_INVALID, "%s: it cannot have the key %.*s",
                            parameter->key, SPAN_ARGS(key));
    }
    return true;
}

static void append_joined(struct buf *list, const char *separator, struct span text)
{
    buf_append_text(list, list->size && text.size ? separator : "");
    buf_append(list, text);
}

/* `text` is a header's value, or pairs for the query or the cookies. */
static void place(struct builder *builder, enum parameter_location location, const char *name,
                  const struct buf *text)
{
    builder->query.failed |= text->failed;
    if (location == IN_HEADER)
        outgoing_add_header(builder->request, name, buf_span(text));
    else if (location == IN_QUERY)
        append_joined(&builder->query, "&", buf_span(text));
    else
        append_joined(&builder->cookies, "; ", buf_span(text));
}

static bool place_parameters(struct builder *builder)
{
    const struct parameters *parameters = &builder->operation->parameters;
    for (size_t i = 0; i < parameters->count; i++) {
        const struct parameter *parameter = &parameters->items[i];
        if (parameter->location == IN_PATH || !builder->values[i].data)
            continue;
        AUTO_BUF struct buf text = {0};
        if (!check_exploded_keys(builder, parameter, builder->values[i]))
            return false;
        style_append(&text, parameter, builder->values[i]);
        if (!media_is_header_value(buf_span(&text)))
            return refuse(builder, parameter->key, "a header cannot hold a control character");
        place(builder, parameter->location, parameter->name, &text);
    }
    return true;
}

static void place_credential(struct builder *builder, const struct credential *credential)
{
    AUTO_BUF struct buf text = {0};
    if (credential->location == IN_QUERY) {
        style_append_encoded(&text, span_of(credential->name));
        buf_append_char(&text, '=');
        style_append_encoded(&text, span_of(credential->value));
    } else if (credential->location == IN_COOKIE) {
        buf_printf(&text, "%s=%s", credential->name, credential->value);
    } else {
        buf_append_text(&text, credential->value);
    }
    place(builder, credential->location, credential->name, &text);
}

/* The config's headers and credentials go first, so they win over any other of the same name. */
static void place_configured(struct builder *builder)
{
    const struct api *api = builder->api;
    for (size_t i = 0; i < api->headers.count; i++) {
        const char *header = api->headers.items[i];
        if (span_is_caseless(header_name(header), "Cookie"))
            append_joined(&builder->cookies, "; ", span_of(header + strlen("Cookie: ")));
        /* People copy this header from examples, but only the operation knows its body's type. */
        else if (!span_is_caseless(header_name(header), "Content-Type"))
            texts_add(&builder->request->headers, span_of(header));
    }
    for (size_t i = 0; i < api->credential_count; i++)
        if (builder->operation->credentials >> i & 1)
            place_credential(builder, &api->credentials[i]);
}

static bool write_url(struct builder *builder)
{
    const char *base =
        builder->operation->base_url ? builder->operation->base_url : builder->api->base_url;
    struct span start = {base, strcspn(base, "?#")};
    const char *base_query = base[start.size] == '?' ? base + start.size + 1 : "";
    append_joined(&builder->query, "&", (struct span){base_query, strcspn(base_query, "#")});
    while (start.size && start.data[start.size - 1] == '/')
        start.size--;
    AUTO_BUF struct buf path = {0};
    if (!append_path(builder, &path))
        return false;
    struct buf *url = &builder->request->url;
    buf_printf(url, "%.*s%s", SPAN_ARGS(start), buf_text(&path));
    append_joined(url, strchr(buf_text(&path), '?') ? "&" : "?", buf_span(&builder->query));
    url->failed |= path.failed || builder->query.failed || builder->cookies.failed;
    return true;
}

static bool write_body(struct builder *builder)
{
    const struct operation *operation = builder->operation;
    bool takes_null = operation->body_kind == MEDIA_JSON && operation->needs_body;
    if (takes_null ? builder->body.data != NULL : !scan_is_unset(builder->body))
        return body_write(builder->request, operation, builder->body, builder->error);
    /* Servers refuse a POST that has no Content-Length. */
    builder->request->has_body = is_one_of(span_of(operation->method), "POST PUT PATCH");
    return !operation->needs_body || refuse(builder, "body", "required");
}

static bool build(struct builder *builder, struct span json)
{
    struct outgoing *request = builder->request;
    place_configured(builder);
    if (!take_argument(builder, json) || !place_parameters(builder) || !write_url(builder) ||
        !write_body(builder))
        return false;
    if (builder->cookies.size)
        outgoing_add_header(request, "Cookie", buf_span(&builder->cookies));
    if (builder->operation->accept)
        outgoing_add_header(request, "Accept", span_of(builder->operation->accept));
    return !(request->url.failed || request->headers.failed || request->body.failed) ||
           error_as(builder->error, ERROR_INVALID, "the request is too large");
}

bool api_request_make(struct outgoing *request, const struct api *api,
                      const struct operation *operation, struct value argument, struct error *error)
{
    if (operation->problem)
        return error_set(error, "its description cannot be used: %s", operation->problem);
    AUTO_BUF struct buf plain = {0};
    if (argument.tagged && !untag(argument.json, &plain, error))
        return false;
    AUTO_FREE struct span *values = calloc(operation->parameters.count + 1, sizeof *values);
    if (!values)
        return error_no_memory(error);
    request->method = operation->method;
    struct builder builder = {request, api, operation, values, .error = error};
    bool is_made = build(&builder, argument.tagged ? buf_span(&plain) : argument.json);
    buf_free(&builder.query);
    buf_free(&builder.cookies);
    return is_made;
}
