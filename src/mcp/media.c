#include "mcp/media.h"

#include <ctype.h>

#include "base/base64.h"
#include "base/emit.h"
#include "base/members.h"

#define MAX_BLOCKS 20
/* The official clients drop a connection whose line is over 10 MiB. */
#define MAX_BYTES (8 * MIB)
#define MAX_DEPTH 8
#define MAX_MIME_TYPE 128

struct lift {
    struct media *media;
    struct buf *rest;
    const char *copied; /* the end of what `rest` has of the value */
};

/* An image block, an audio block, or an embedded resource that holds either. */
struct attachment {
    bool is_audio;
    struct span data; /* a JSON string of base64 */
    char mime_type[MAX_MIME_TYPE];
};

/* The image types that every model takes. A client refuses a whole reply for any other. */
static const struct {
    const char *mime_type, *signature;
    size_t offset;
} image_types[] = {
    {"image/png", "\x89PNG"},
    {"image/jpeg", "\xFF\xD8\xFF"},
    {"image/gif", "GIF8"},
    {"image/webp", "WEBP", 8},
};

/* In lower case, and without its parameters. */
static bool read_mime_type(struct span json, char mime_type[static MAX_MIME_TYPE])
{
    AUTO_BUF struct buf text = {0};
    size_t size = 0;
    scan_string(json, &text);
    for (; size < text.size && size < MAX_MIME_TYPE - 1; size++) {
        unsigned char byte = (unsigned char)text.data[size];
        if (!isgraph(byte) || byte == ';')
            break;
        mime_type[size] = (char)tolower(byte);
    }
    mime_type[size] = '\0';
    return size > 0;
}

static bool read_attachment(struct span object, struct attachment *attachment)
{
    struct span given_type = SPAN_NONE, type = SPAN_NONE, data = SPAN_NONE, blob = SPAN_NONE;
    MEMBERS_PICK(object, MEMBER("mimeType", &given_type), MEMBER("type", &type),
                 MEMBER("data", &data), MEMBER("blob", &blob));
    if (!read_mime_type(given_type, attachment->mime_type))
        return false;
    struct span mime_type = span_of(attachment->mime_type);
    if (scan_is(type, "image") || scan_is(type, "audio")) {
        attachment->is_audio = scan_is(type, "audio");
        attachment->data = data;
        return true;
    }
    attachment->is_audio = span_starts_with(mime_type, SPAN("audio/"));
    attachment->data = blob;
    return attachment->is_audio || span_starts_with(mime_type, SPAN("image/"));
}

/* By its signature first, since clients also refuse an image of a misstated type; or NULL. */
static const char *accepted_image_type(const char *stated, struct span bytes)
{
    const char *accepted = NULL;
    for (size_t i = 0; i < COUNT_OF(image_types); i++) {
        if (bytes.size > image_types[i].offset &&
            span_starts_with(span_after(bytes, image_types[i].offset),
                             span_of(image_types[i].signature)))
            return image_types[i].mime_type;
        if (strcmp(stated, image_types[i].mime_type) == 0)
            accepted = image_types[i].mime_type;
    }
    return accepted;
}

/* Writes what stands in the value in place of the data, and adds a block if the client takes it. */
static void attach(struct lift *lift, const struct attachment *attachment, struct span bytes)
{
    struct media *media = lift->media;
    const char *stated = attachment->mime_type;
    const char *mime_type = attachment->is_audio ? stated : accepted_image_type(stated, bytes);
    if (!mime_type && strcmp(stated, "image/svg+xml") == 0) {
        emit_string(lift->rest, bytes); /* a model can read its source */
    } else if (!mime_type) {
        buf_append_text(lift->rest, "\"[left out: clients take only PNG, JPEG, GIF and WebP]\"");
    } else if (attachment->is_audio && !media->takes_audio) {
        buf_append_text(lift->rest, "\"[left out: this client takes no audio]\"");
    } else if (media->count == MAX_BLOCKS ||
               media->blocks.size + attachment->data.size > MAX_BYTES) {
        buf_append_text(lift->rest,
                        "\"[left out: a reply holds at most 20 attachments and 8 MiB]\"");
    } else {
        buf_printf(lift->rest, "\"[attachment %zu]\"", ++media->count);
        buf_append_text(&media->blocks, ",{");
        emit_text_field(&media->blocks, "type", attachment->is_audio ? "audio" : "image");
        emit_json_field(&media->blocks, "data", attachment->data);
        emit_text_field(&media->blocks, "mimeType", mime_type);
        buf_append_char(&media->blocks, '}');
    }
}

static bool lift_block(struct lift *lift, struct span object)
{
    struct attachment attachment;
    AUTO_BUF struct buf text = {0}, bytes = {0};
    /* A client refuses a whole reply for one block that is not base64. */
    if (!read_attachment(object, &attachment) || !scan_string(attachment.data, &text) ||
        !text.size || !base64_append_decoded(&bytes, buf_span(&text)))
        return false;
    buf_append(lift->rest, span_between(lift->copied, attachment.data.data));
    lift->copied = attachment.data.data + attachment.data.size;
    attach(lift, &attachment, buf_span(&bytes));
    return true;
}

static void lift_within(struct lift *lift, struct span json, unsigned depth)
{
    struct span key = SPAN("\"mimeType\""), part;
    if (depth > MAX_DEPTH || json.size < key.size ||
        !memmem(json.data, json.size, key.data, key.size) || lift_block(lift, json))
        return;
    for (struct scan_cursor cursor = scan_enter(json); scan_next_item(&cursor, &part);)
        lift_within(lift, part, depth + 1);
}

void media_lift(struct media *media, struct span json, struct buf *rest)
{
    struct lift lift = {media, rest, json.data};
    lift_within(&lift, json, 0);
    buf_append(rest, span_between(lift.copied, json.data + json.size));
}
