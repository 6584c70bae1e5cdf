/* Media types: how a body of each is written and read. */
#pragma once

#include "providers/openapi/document.h"

/* In order of preference. */
enum media_kind {
    MEDIA_JSON,
    MEDIA_MULTIPART,
    MEDIA_FORM,
    MEDIA_TEXT,
    MEDIA_BYTES,
    MEDIA_NONE,
};

/* One entry of a `content` map. */
struct api_media {
    enum media_kind kind;
    char type[128]; /* safe in a header. It may be a range, with a star */
    struct span schema, encoding;
};

/* `type` may have parameters, as a Content-Type does. */
enum media_kind media_kind_of(struct span type);
/* The entry of the most preferred kind. Of two of one kind, the first. */
struct api_media media_choose(struct span content);
/* Whether the text may be a header's value: it has no line break or other control character. */
bool media_is_header_value(struct span text);
