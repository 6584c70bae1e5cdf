#include "providers/openapi/body.h"

#include "base/members.h"
#include "base/random.h"
#include "providers/openapi/style.h"
#include "providers/openapi/untag.h"

/* How a form's field is sent. `name` must outlive the result. */
static struct parameter field_of(const struct operation *operation, char *name)
{
    const struct parameter *field = parameters_find(&operation->fields, IN_BODY, span_of(name));
    return field ? *field : (struct parameter){name, NULL, IN_BODY, STYLE_FORM, .explodes = true};
}

/* Unless the document gives the field a style, an object is sent as JSON. */
static void write_form(struct buf *out, const struct operation *operation, struct span json)
{
    struct span key, value;
    for (struct scan_cursor at = scan_enter(json); scan_next_member(&at, &key, &value);) {
        AUTO_FREE char *name = scan_text(key);
        AUTO_BUF struct buf pairs = {0};
        if (!name || scan_is_unset(value) || out->size > STYLE_MAX_BYTES) {
            out->failed |= !scan_is_unset(value);
            continue;
        }
        struct parameter field = field_of(operation, name);
        field.is_json |= !field.has_style && scan_kind(value) == SCAN_OBJECT;
        style_append(&pairs, &field, value);
        buf_printf(out, "%s%s", out->size && pairs.size ? "&" : "", buf_text(&pairs));
        out->failed |= pairs.failed;
    }
}

struct part {
    struct buf content, filename, type;
    bool is_file;
};

static bool append_content(struct buf *out, struct span json)
{
    return scan_string(json, out) || untag_bytes(json, out);
}

/* A file is bytes, text where the document wants a file, or `{data, filename, type}`. */
static void read_part(struct part *part, const struct parameter *field, struct span json)
{
    struct span data = scan_kind(json) == SCAN_OBJECT ? scan_member(json, "data") : SPAN_NONE;
    if (field->is_file ? append_content(&part->content, data) : untag_bytes(data, &part->content)) {
        MEMBERS_PICK(json, MEMBER("filename", &part->filename), MEMBER("type", &part->type));
        part->is_file = true;
    } else if (untag_bytes(json, &part->content)) {
        part->is_file = true;
    } else {
        part->is_file = field->is_file;
        if (field->is_json && !field->is_file)
            buf_append(&part->content, json);
        else
            style_append_text(&part->content, json);
    }
    const char *usual = part->is_file                   ? "application/octet-stream"
                        : scan_kind(json) >= SCAN_ARRAY ? "application/json"
                                                        : "";
    if (!part->type.size)
        buf_append_text(&part->type, field->content_type ? field->content_type : usual);
}

/* As browsers do, so that no name can end its header. */
static void append_quoted(struct buf *out, const char *key, struct span text)
{
    buf_printf(out, "; %s=\"", key);
    for (size_t i = 0; i < text.size; i++)
        buf_printf(out, strchr("\"\r\n\\", text.data[i]) ? "%%%02X" : "%c", text.data[i]);
    buf_append_char(out, '"');
}

static bool write_part(struct buf *out, const char *boundary, const struct parameter *field,
                       struct span json, struct error *error)
{
    struct part part = {0};
    read_part(&part, field, json);
    buf_printf(out, "--%s\r\nContent-Disposition: form-data", boundary);
    append_quoted(out, "name", span_of(field->name));
    if (part.is_file)
        append_quoted(out, "filename",
                      part.filename.size ? buf_span(&part.filename) : span_of(field->name));
    if (part.type.size)
        buf_printf(out, "\r\nContent-Type: %s", buf_text(&part.type));
    buf_append_text(out, "\r\n\r\n");
    buf_append(out, buf_span(&part.content));
    buf_append_text(out, "\r\n");
    out->failed |= part.content.failed || part.filename.failed || part.type.failed;
    bool is_valid = media_is_header_value(buf_span(&part.type));
    buf_free(&part.content);
    buf_free(&part.filename);
    buf_free(&part.type);
    return is_valid ||
           error_as(error, ERROR_INVALID, "body.%s: its type has a control character", field->name);
}

/* A list makes one part of each item, unless the document wants the field as JSON. */
static bool write_field(struct buf *out, const char *boundary, const struct parameter *field,
                        struct span json, struct error *error)
{
    if (scan_kind(json) != SCAN_ARRAY || (field->is_json && !field->is_file))
        return scan_is_unset(json) || write_part(out, boundary, field, json, error);
    struct span item;
    for (struct scan_cursor at = scan_enter(json); !out->failed && scan_next_item(&at, &item);) {
        out->failed |= out->size > STYLE_MAX_BYTES;
        if (!write_part(out, boundary, field, item, error))
            return false;
    }
    return true;
}

static bool write_multipart(struct buf *out, struct buf *type, const struct operation *operation,
                            struct span json, struct error *error)
{
    char boundary[33];
    if (!random_hex(boundary, sizeof boundary, error))
        return false;
    buf_printf(type, "multipart/form-data; boundary=%s", boundary);
    struct span key, value;
    for (struct scan_cursor at = scan_enter(json); scan_next_member(&at, &key, &value);) {
        AUTO_FREE char *name = scan_text(key);
        if (!name)
            return error_as(error, ERROR_INVALID, "body: the name of a field holds a NUL");
        struct parameter field = field_of(operation, name);
        if (!write_field(out, boundary, &field, value, error))
            return false;
    }
    buf_printf(out, "--%s--\r\n", boundary);
    return true;
}

bool body_write(struct outgoing *request, const struct operation *operation, struct span json,
                struct error *error)
{
    AUTO_BUF struct buf type = {0};
    enum media_kind kind = operation->body_kind;
    if (kind == MEDIA_JSON) {
        buf_append(&request->body, json);
    } else if (kind == MEDIA_TEXT || kind == MEDIA_BYTES) {
        if (!append_content(&request->body, json))
            return error_as(error, ERROR_INVALID, "body: expected a string%s",
                            kind == MEDIA_BYTES ? " or a Uint8Array" : "");
    } else if (scan_kind(json) != SCAN_OBJECT) {
        return error_as(error, ERROR_INVALID, "body: expected an object with the form's fields");
    } else if (kind == MEDIA_FORM) {
        write_form(&request->body, operation, json);
    } else if (!write_multipart(&request->body, &type, operation, json, error)) {
        return false;
    }
    outgoing_add_header(request, "Content-Type",
                        type.size ? buf_span(&type) : span_of(operation->body_type));
    request->has_body = true;
    request->body.failed |= type.failed;
    return true;
}
