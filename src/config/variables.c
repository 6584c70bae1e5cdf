#include "config/variables.h"

#include <ctype.h>

#include "base/emit.h"
#include "base/scan.h"
#include "config/secrets.h"
#include "config/text_file.h"

#define MAX_NESTING 8
#define FOLDER_VARIABLES "workspaceFolder workspaceRoot cwd"

/* ${source:name:-fallback}, in which only the name is required; or OpenCode's {source:name}. */
struct variable_reference {
    struct span source, name, fallback;
    size_t size;
};

/* The text between the braces of the "${" that starts `text`. Absent if they are not closed. */
static struct span enclosed(struct span text)
{
    size_t depth = 0;
    for (size_t i = 1; i < text.size && depth <= MAX_NESTING; i++) {
        depth += text.data[i] == '{';
        if (text.data[i] == '}' && --depth == 0)
            return span_between(text.data + 2, text.data + i);
    }
    return SPAN_NONE;
}

static bool is_identifier(struct span name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_')
            return false;
    return name.size && !isdigit((unsigned char)name.data[0]);
}

/* The name of the $NAME that starts `text`, or an empty span. */
static struct span bare_name(struct span text)
{
    struct span name = {span_after(text, 1).data, 0};
    while (span_starts_with(text, SPAN("$")) && name.size + 1 < text.size &&
           (isalnum((unsigned char)name.data[name.size]) || name.data[name.size] == '_'))
        name.size++;
    return is_identifier(name) ? name : SPAN("");
}

static bool parse_opencode_reference(struct span text, struct variable_reference *reference)
{
    bool is_file = span_starts_with(text, SPAN("{file:"));
    if (!is_file && !span_starts_with(text, SPAN("{env:")))
        return false;
    struct span source = is_file ? SPAN("file") : SPAN("env");
    struct span name = span_after(text, source.size + 2), rest = name;
    while (rest.size && !strchr("{}\"", rest.data[0]))
        rest = span_after(rest, 1);
    name.size -= rest.size;
    *reference = (struct variable_reference){source, name, .size = source.size + name.size + 3};
    return span_starts_with(rest, SPAN("}")) && (is_file ? name.size > 0 : is_identifier(name));
}

/* False for what is no client's syntax, such as a shell's ${1} or ${file%.txt}. */
static bool parse_reference(struct span text, struct variable_reference *reference)
{
    struct span name = span_starts_with(text, SPAN("${")) ? enclosed(text) : SPAN_NONE;
    if (!name.data)
        return parse_opencode_reference(text, reference);
    *reference = (struct variable_reference){.size = name.size + 3};
    const char *end = name.data + name.size, *dash = memmem(name.data, name.size, ":-", 2);
    if (dash) {
        reference->fallback = span_between(dash + 2, end);
        end = dash;
    }
    const char *colon = memchr(name.data, ':', (size_t)(end - name.data));
    reference->name = span_between(colon ? colon + 1 : name.data, end);
    if (!colon)
        return is_identifier(reference->name) || span_is(reference->name, "/");
    reference->source = span_between(name.data, colon);
    return is_one_of(reference->source, "env input config command workspaceFolder");
}

/* The value of a variable that the editors define, such as ${userHome}; or NULL. */
static const char *predefined(const char *workspace_folder, struct span name)
{
    if (is_one_of(name, FOLDER_VARIABLES))
        return workspace_folder;
    if (span_is(name, "workspaceFolderBasename"))
        return path_last_part(workspace_folder);
    if (span_is(name, "pathSeparator") || span_is(name, "/"))
        return "/";
    return span_is(name, "userHome") ? getenv("HOME") : NULL;
}

/* VS Code does not share the answers to its prompts, so ${input:a-b} is HUTCH_INPUT_A_B. */
static void append_environment_name(struct buf *out, const struct variable_reference *reference)
{
    if (!span_is(reference->source, "input")) {
        buf_append(out, reference->name);
        return;
    }
    buf_append_text(out, "HUTCH_INPUT_");
    for (size_t i = 0; i < reference->name.size; i++) {
        unsigned char letter = (unsigned char)reference->name.data[i];
        buf_append_char(out, (char)(isalnum(letter) ? toupper(letter) : '_'));
    }
}

static const char *look_up(const struct variables *variables, const struct buf *name)
{
    const char *value = getenv(buf_text(name));
    if (!value && variables->fallbacks)
        value = texts_get(variables->fallbacks, buf_span(name));
    if (value)
        secrets_note(&variables->config->secrets, buf_span(name), span_of(value));
    return value;
}

/* Appends the file's text without the line break at its end, as OpenCode does. */
static bool append_file(const struct variables *variables, struct span name, struct buf *out,
                        struct error *error)
{
    AUTO_FREE char *given = span_dup(name);
    AUTO_FREE char *path = given ? path_resolve(variables->config->location.project, given) : NULL;
    AUTO_BUF struct buf text = {0};
    if (!path)
        return error_no_memory(error);
    if (!text_file_read(path, &text, error))
        return false;
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        buf_truncate(&text, text.size - 1);
    secrets_note(&variables->config->secrets, name, buf_span(&text));
    buf_append(out, buf_span(&text));
    return true;
}

static bool append_value(const struct variables *variables,
                         const struct variable_reference *reference, struct buf *out,
                         struct error *error)
{
    struct span source = reference->source;
    if (span_is(source, "file"))
        return append_file(variables, reference->name, out, error);
    if (source.data && !span_is(source, "env") && !span_is(source, "input"))
        return error_as(error, ERROR_INVALID, "only the editor knows the variable ${%.*s:%.*s}",
                        SPAN_ARGS(source), SPAN_ARGS(reference->name));
    AUTO_BUF struct buf name = {0};
    append_environment_name(&name, reference);
    const char *value =
        source.data ? NULL : predefined(variables->config->location.workspace, reference->name);
    if (!value)
        value = look_up(variables, &name);
    if (reference->fallback.data && (!value || !*value))
        return variables_expand(variables, reference->fallback, out, error);
    if (!value && span_is(source, "input"))
        return error_as(error, ERROR_INVALID, "${input:%.*s} has no value; set the variable %s",
                        SPAN_ARGS(reference->name), buf_text(&name));
    if (!value)
        return error_as(error, ERROR_INVALID, "the variable %s is not set", buf_text(&name));
    buf_append_text(out, value);
    return true;
}

static bool is_deferred(const struct variables *variables,
                        const struct variable_reference *reference)
{
    return variables->deferred && !reference->source.data && !reference->fallback.data &&
           texts_get(variables->deferred, reference->name);
}

/*
 * Expands the $NAME that starts `text`, or turns $$NAME into $NAME, if the variable is set. Returns
 * how many bytes it used. A password may hold a $ too, so an unset name is left as it is.
 */
static size_t append_bare(const struct variables *variables, struct span text, struct buf *out)
{
    bool is_escaped = span_starts_with(text, SPAN("$$"));
    AUTO_BUF struct buf name = {0};
    buf_append(&name, bare_name(span_after(text, is_escaped)));
    out->failed |= name.failed;
    const char *value = name.size ? look_up(variables, &name) : NULL;
    if (value && is_escaped)
        buf_printf(out, "$%s", buf_text(&name));
    else if (value)
        buf_append_text(out, value);
    return value ? name.size + 1 + is_escaped : 0;
}

bool variables_expand(const struct variables *variables, struct span text, struct buf *out,
                      struct error *error)
{
    for (bool starts_word = true; text.size && variables->config->path;) {
        struct variable_reference reference;
        bool may_be_bare = variables->expands_bare && starts_word && text.data[0] == '$';
        size_t used = may_be_bare ? append_bare(variables, text, out) : 0;
        if (span_starts_with(text, SPAN("$${"))) {
            used = span_starts_with(text, SPAN("$${env:")) ? strlen("$${env:") : strlen("$${");
            buf_append(out, (struct span){text.data + 1, used - 1});
        } else if (parse_reference(text, &reference) && !is_deferred(variables, &reference)) {
            if (!append_value(variables, &reference, out, error))
                return false;
            used = reference.size;
        } else if (!used) {
            buf_append_char(out, text.data[used++]);
        }
        starts_word = !isalnum((unsigned char)text.data[0]) && (used > 1 || text.data[0] != '$');
        text = span_after(text, used);
    }
    buf_append(out, text);
    return !out->failed || error_no_memory(error);
}

void variables_list(struct span json, bool all, struct texts *settings)
{
    for (size_t used; json.size; json = span_after(json, used)) {
        struct variable_reference reference;
        bool is_reference = parse_reference(json, &reference);
        used = is_reference && !reference.fallback.data ? reference.size : 1;
        if (!is_reference || (reference.source.size ? !is_one_of(reference.source, "env input")
                                                    : !all || predefined("", reference.name)))
            continue;
        AUTO_BUF struct buf name = {0};
        append_environment_name(&name, &reference);
        texts_set(settings, buf_span(&name), (struct span){json.data, reference.size});
        used += used == 1; /* so that ${env:…} is not found again as {env:…} */
    }
}

void variables_add_braces(struct span json, struct buf *out)
{
    while (json.size) {
        struct span name = bare_name(json);
        AUTO_FREE char *text = name.size ? span_dup(name) : NULL;
        bool is_variable = text && (getenv(text) || !strpbrk(text, "abcdefghijklmnopqrstuvwxyz"));
        if (is_variable)
            buf_printf(out, "${%s}", text);
        else
            buf_append_char(out, json.data[0]);
        json = span_after(json, is_variable ? name.size + 1 : 1);
    }
}

/* Appends `text` as the inside of a JSON string. */
static void append_escaped(struct buf *out, const char *text)
{
    size_t start = out->size;
    emit_string(out, span_of(text));
    if (out->failed)
        return;
    buf_truncate(out, out->size - 1);
    buf_remove(out, start, 1);
}

void variables_resolve_paths(struct span json, const char *project, bool resolves_workspace,
                             struct buf *out)
{
    for (size_t used; json.size; json = span_after(json, used)) {
        struct variable_reference reference;
        bool is_reference = parse_reference(json, &reference);
        if (is_reference && span_is(reference.source, "file") &&
            !strchr("/~", reference.name.data[0])) {
            buf_append_text(out, "{file:");
            append_escaped(out, project);
            buf_append_char(out, '/');
            used = strlen("{file:");
        } else if (is_reference && resolves_workspace && !reference.source.data &&
                   is_one_of(reference.name, FOLDER_VARIABLES " workspaceFolderBasename")) {
            append_escaped(out, predefined(project, reference.name));
            used = reference.size;
        } else {
            buf_append_char(out, json.data[0]);
            used = 1;
        }
    }
}

/* Where a value stands in a section. */
struct value_place {
    struct span key;
    bool in_headers;
};

static bool expand_value(struct config *config, struct span json, struct value_place place,
                         struct buf *out, struct error *error);

static bool expand_string(struct config *config, struct span json, struct value_place place,
                          struct buf *out, struct error *error)
{
    AUTO_BUF struct buf text = {0}, expanded = {0};
    scan_string(json, &text);
    out->failed |= text.failed;
    struct variables variables = {config, .expands_bare = place.in_headers};
    if (!variables_expand(&variables, buf_span(&text), &expanded, error))
        return false;
    if (place.in_headers || secrets_is_secret_name(place.key))
        secrets_note(&config->secrets, place.key, buf_span(&expanded));
    secrets_note_url(&config->secrets, buf_span(&expanded));
    emit_string(out, buf_span(&expanded));
    return true;
}

static bool expand_object(struct config *config, struct span json, struct value_place place,
                          struct buf *out, struct error *error)
{
    AUTO_TEXTS struct texts seen = {0};
    struct span key, value;
    buf_append_char(out, '{');
    for (struct scan_cursor cursor = scan_enter(json); scan_next_member(&cursor, &key, &value);) {
        AUTO_BUF struct buf name = {0};
        scan_string(key, &name);
        if (texts_contain(&seen, buf_span(&name)))
            return error_as(error, ERROR_INVALID, "%.*s is given twice", SPAN_ARGS(key));
        texts_add(&seen, buf_span(&name));
        emit_item(out);
        buf_printf(out, "%.*s:", SPAN_ARGS(key));
        struct value_place inner = {buf_span(&name), span_is(place.key, "headers")};
        if (!expand_value(config, value, inner, out, error))
            return false;
    }
    buf_append_char(out, '}');
    return true;
}

static bool expand_value(struct config *config, struct span json, struct value_place place,
                         struct buf *out, struct error *error)
{
    struct span item;
    switch (scan_kind(json)) {
    case SCAN_STRING:
        return expand_string(config, json, place, out, error);
    case SCAN_OBJECT:
        return expand_object(config, json, place, out, error);
    case SCAN_ARRAY:
        buf_append_char(out, '[');
        for (struct scan_cursor cursor = scan_enter(json); scan_next_item(&cursor, &item);) {
            emit_item(out);
            if (!expand_value(config, item, place, out, error))
                return false;
        }
        buf_append_char(out, ']');
        return true;
    default:
        buf_append(out, json);
        return true;
    }
}

bool variables_expand_json(struct config *config, struct span json, struct buf *out,
                           struct error *error)
{
    return expand_value(config, json, (struct value_place){SPAN(""), false}, out, error) &&
           (!out->failed || error_no_memory(error));
}
