#include "front/gateway/media.h"

#include "base/base64.h"
#include "base/emit.h"
#include "base/scan.h"

#define MAX_BLOCKS 20
/* The official clients drop a connection whose line is over 10 MiB. */
#define MAX_BYTES (8 * MIB)
#define MAX_DEPTH 8

struct lift {
    struct media *media;
    struct buf *rest;
    const char *copied; /* the end of what `rest` has of the value */
};

/* A client refuses a whole reply for one block that is not base64. */
static bool is_base64(struct span json)
{
    AUTO_BUF struct buf text = {0}, bytes = {0};
    return scan_string(json, &text) && text.size && base64_append_decoded(&bytes, buf_span(&text));
}

static bool lift_block(struct lift *lift, struct span object)
{
    struct span type = scan_member(object, "type");
    if (!scan_is(type, "image") && !scan_is(type, "audio"))
        return false;
    struct span data = scan_member(object, "data"), mime_type = scan_member(object, "mimeType");
    if (scan_kind(mime_type) != SCAN_STRING || mime_type.size > 256 || !is_base64(data))
        return false;

    struct media *media = lift->media;
    buf_append(lift->rest, span_between(lift->copied, data.data));
    lift->copied = data.data + data.size;
    if (scan_is(type, "audio") && !media->takes_audio) {
        buf_append_text(lift->rest, "\"[left out: this client takes no audio]\"");
    } else if (media->count == MAX_BLOCKS || media->blocks.size + data.size > MAX_BYTES) {
        buf_append_text(lift->rest,
                        "\"[left out: a reply holds at most 20 attachments and 8 MiB]\"");
    } else {
        buf_printf(lift->rest, "\"[attachment %zu]\"", ++media->count);
        buf_append_text(&media->blocks, ",{");
        emit_json_field(&media->blocks, "type", type);
        emit_json_field(&media->blocks, "data", data);
        emit_json_field(&media->blocks, "mimeType", mime_type);
        buf_append_char(&media->blocks, '}');
    }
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
