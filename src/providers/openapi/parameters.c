/* Reads an operation's parameters and the fields of its form, and gives each parameter its key. */
#include "base/emit.h"
#include "base/members.h"
#include "http/client.h"
#include "providers/openapi/reader.h"

#define MAX_PARAMETERS 512
#define MAX_NAME_BYTES 256
#define MAX_BRANCH_DEPTH 8

/* The parts of a Parameter Object that go into the function's schema. */
struct parameter_text {
    struct span schema, description;
};

static void free_parameter(struct parameter *parameter)
{
    free(parameter->name);
    free(parameter->key);
    free(parameter->content_type);
}

void parameters_free(struct parameters *parameters)
{
    for (size_t i = 0; i < parameters->count; i++)
        free_parameter(&parameters->items[i]);
    free(parameters->items);
    *parameters = (struct parameters){0};
}

/* A new, last item with a copy of the name. */
static struct parameter *add_parameter(struct parameters *parameters,
                                       enum parameter_location location, struct span name,
                                       struct error *error)
{
    if (parameters->count == MAX_PARAMETERS || name.size > MAX_NAME_BYTES) {
        error_as(error, ERROR_INVALID, "it has over %d parameters, or a name of over %d bytes",
                 MAX_PARAMETERS, MAX_NAME_BYTES);
        return NULL;
    }
    struct parameter *items = reallocarray(parameters->items, parameters->count + 1, sizeof *items);
    parameters->items = items ? items : parameters->items;
    char *copy = items ? span_dup(name) : NULL;
    if (!copy) {
        error_no_memory(error);
        return NULL;
    }
    bool is_simple = location == IN_PATH || location == IN_HEADER;
    items[parameters->count] = (struct parameter){.name = copy,
                                                  .location = location,
                                                  .style = is_simple ? STYLE_SIMPLE : STYLE_FORM,
                                                  .explodes = !is_simple,
                                                  .is_required = location == IN_PATH};
    return &items[parameters->count++];
}

static bool suits_location(enum parameter_style style, enum parameter_location location)
{
    if (location == IN_PATH)
        return style <= STYLE_MATRIX;
    return (location == IN_QUERY || location == IN_BODY) && style >= STYLE_FORM;
}

/* Parameter Objects and Encoding Objects have these members in common. */
static void read_style(struct parameter *parameter, struct span json)
{
    int style = -1;
    struct span explode = SPAN_NONE;
    MEMBERS_PICK(json, MEMBER("explode", &explode, .kind = SCAN_BOOLEAN),
                 MEMBER("allowReserved", &parameter->allows_reserved),
                 MEMBER("style", &style,
                        .names = NAMES("simple", "label", "matrix", "form", "spaceDelimited",
                                       "pipeDelimited", "deepObject")));
    if (style >= 0 && suits_location((enum parameter_style)style, parameter->location))
        parameter->style = (enum parameter_style)style;
    parameter->explodes = explode.data ? scan_is_true(explode) : parameter->style == STYLE_FORM;
    parameter->has_style = style >= 0 || explode.data || parameter->allows_reserved;
    parameter->allows_reserved &= parameter->location == IN_QUERY || parameter->location == IN_BODY;
}

static bool has_placeholder(const char *path, const char *name)
{
    AUTO_BUF struct buf placeholder = {0};
    buf_printf(&placeholder, "{%s}", name);
    return strstr(path, buf_text(&placeholder));
}

static bool may_be_set(const struct api_reader *reader, const struct operation *operation,
                       enum parameter_location location, const char *name)
{
    if (location == IN_PATH)
        return has_placeholder(operation->path, name);
    return (location == IN_QUERY || http_is_token(span_of(name))) &&
           !api_reserves(reader->api, location, span_of(name));
}

/* A parameter that is there already is skipped, so an operation's own override its path's. */
static bool read_parameter(struct api_reader *reader, struct operation *operation, struct span json,
                           struct parameter_text *texts, struct error *error)
{
    AUTO_FREE char *name = NULL;
    enum parameter_location location = IN_QUERY;
    if (!document_follow(&reader->document, &json, error) ||
        !MEMBERS_READ(json, MEMBERS_LENIENT, error,
                      MEMBER("name", &name, .required = true, .not_empty = true),
                      MEMBER("in", &location, .required = true, .names = NAMES(LOCATION_NAMES))))
        return error_wrap(error, "a parameter");
    struct parameters *parameters = &operation->parameters;
    if (parameters_find(parameters, location, span_of(name)) ||
        !may_be_set(reader, operation, location, name))
        return true;
    struct parameter *parameter = add_parameter(parameters, location, span_of(name), error);
    if (!parameter)
        return false;
    read_style(parameter, json);

    struct parameter_text *text = &texts[parameters->count - 1];
    struct span content = SPAN_NONE;
    MEMBERS_PICK(json, MEMBER("schema", &text->schema), MEMBER("content", &content),
                 MEMBER("description", &text->description, .kind = SCAN_STRING));
    parameter->is_required |= scan_is_true(scan_member(json, "required"));
    struct api_media media = media_choose(content);
    parameter->is_json = media.kind == MEDIA_JSON;
    text->schema = text->schema.data ? text->schema : media.schema;
    return true;
}

/* Documents often forget to declare a placeholder of the path. */
static bool add_undeclared(struct operation *operation, struct error *error)
{
    const char *open, *close = operation->path;
    while ((open = strchr(close, '{')) && (close = strchr(open, '}'))) {
        struct span name = span_between(open + 1, close);
        if (!parameters_find(&operation->parameters, IN_PATH, name) &&
            !add_parameter(&operation->parameters, IN_PATH, name, error))
            return false;
    }
    return true;
}

static bool is_key_taken(const struct operation *operation, const char *key)
{
    for (size_t i = 0; i < operation->parameters.count; i++)
        if (operation->parameters.items[i].key &&
            strcmp(operation->parameters.items[i].key, key) == 0)
            return true;
    return operation->body_kind != MEDIA_NONE && strcmp(key, "body") == 0;
}

/* A name that is taken gets its location in front, as `query_id`, once all others have theirs. */
static bool give_keys(struct operation *operation, struct error *error)
{
    static const char *const locations[] = {LOCATION_NAMES};
    struct parameter *items = operation->parameters.items;
    for (enum parameter_location location = IN_PATH; location < IN_BODY; location++)
        for (size_t i = 0; i < operation->parameters.count; i++)
            if (items[i].location == location && !is_key_taken(operation, items[i].name) &&
                !(items[i].key = strdup(items[i].name)))
                return error_no_memory(error);
    for (size_t i = 0; i < operation->parameters.count; i++) {
        if (items[i].key)
            continue;
        AUTO_BUF struct buf key = {0};
        buf_printf(&key, "%s_%s", locations[items[i].location], items[i].name);
        while (!key.failed && is_key_taken(operation, buf_text(&key)))
            buf_append_char(&key, '_');
        if (!(items[i].key = buf_take(&key)))
            return error_no_memory(error);
    }
    return true;
}

bool parameters_read(struct api_reader *reader, struct operation *operation, struct span own,
                     struct span inherited, struct argument_schema *schema, struct error *error)
{
    struct parameter_text texts[MAX_PARAMETERS] = {0};
    struct span lists[] = {own, inherited}, item;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (struct scan_cursor at = scan_enter(lists[i]); scan_next_item(&at, &item);)
            if (!read_parameter(reader, operation, item, texts, error))
                return false;
    if (!add_undeclared(operation, error) || !give_keys(operation, error))
        return false;
    for (size_t i = 0; i < operation->parameters.count; i++) {
        const struct parameter *parameter = &operation->parameters.items[i];
        emit_item(&schema->properties);
        emit_string(&schema->properties, span_of(parameter->key));
        buf_append_char(&schema->properties, ':');
        schemas_emit(&reader->schemas, &schema->properties, texts[i].schema, USE_REQUEST,
                     texts[i].description);
        if (parameter->is_required) {
            emit_item(&schema->required);
            emit_string(&schema->required, span_of(parameter->key));
        }
    }
    return true;
}

static struct parameter *field_named(struct parameters *fields, struct span quoted,
                                     struct error *error)
{
    AUTO_BUF struct buf name = {0};
    scan_string(quoted, &name);
    const struct parameter *found = parameters_find(fields, IN_BODY, buf_span(&name));
    return found ? &fields->items[found - fields->items]
                 : add_parameter(fields, IN_BODY, buf_span(&name), error);
}

/* Follows references. One that leads nowhere gives an absent span, as for any unknown schema. */
static struct span target_of(struct api_reader *reader, struct span schema)
{
    struct error ignored;
    return document_follow(&reader->document, &schema, &ignored) ? schema : SPAN_NONE;
}

static bool holds_files(struct api_reader *reader, struct span schema, unsigned depth)
{
    schema = depth < MAX_BRANCH_DEPTH ? target_of(reader, schema) : SPAN_NONE;
    struct span branch;
    for (struct scan_cursor at = scan_enter(scan_member(schema, "anyOf"));
         scan_next_item(&at, &branch);)
        if (holds_files(reader, branch, depth + 1))
            return true;
    return schema.data && (schema_is_binary(schema) ||
                           holds_files(reader, scan_member(schema, "items"), depth + 1));
}

static bool find_files(struct api_reader *reader, struct parameters *fields, struct span schema,
                       unsigned depth, struct error *error)
{
    schema = depth < MAX_BRANCH_DEPTH ? target_of(reader, schema) : SPAN_NONE;
    struct span lists[3] = {0}, properties = SPAN_NONE, key, value;
    MEMBERS_PICK(schema, MEMBER("properties", &properties), MEMBER("allOf", &lists[0]),
                 MEMBER("anyOf", &lists[1]), MEMBER("oneOf", &lists[2]));
    for (struct scan_cursor at = scan_enter(properties); scan_next_member(&at, &key, &value);) {
        if (!holds_files(reader, value, 0))
            continue;
        struct parameter *field = field_named(fields, key, error);
        if (!field)
            return false;
        field->is_file = true;
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (struct scan_cursor at = scan_enter(lists[i]); scan_next_item(&at, &value);)
            if (!find_files(reader, fields, value, depth + 1, error))
                return false;
    return true;
}

bool parameters_read_fields(struct api_reader *reader, struct operation *operation,
                            const struct api_media *media, struct error *error)
{
    struct span key, encoding;
    struct scan_cursor at = scan_enter(media->encoding);
    while (scan_next_member(&at, &key, &encoding)) {
        struct parameter *field = field_named(&operation->fields, key, error);
        if (!field)
            return false;
        read_style(field, encoding);
        MEMBERS_PICK(encoding, MEMBER("contentType", &field->content_type));
        /* A list or a range leaves the choice to the caller. */
        if (field->content_type && (strpbrk(field->content_type, ",*") ||
                                    !media_is_header_value(span_of(field->content_type))))
            free(take_pointer(&field->content_type));
        field->is_json = !field->has_style && field->content_type &&
                         media_kind_of(span_of(field->content_type)) == MEDIA_JSON;
    }
    return media->kind != MEDIA_MULTIPART ||
           find_files(reader, &operation->fields, media->schema, 0, error);
}
