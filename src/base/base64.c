#include "base/base64.h"

#include <nettle/base64.h>

void base64_append(struct buf *out, struct span bytes)
{
    size_t size = BASE64_ENCODE_RAW_LENGTH(bytes.size);
    char *room = size ? buf_reserve(out, size) : NULL;
    if (!room)
        return;
    base64_encode_raw(room, bytes.size, (const uint8_t *)bytes.data);
    buf_commit(out, size);
}

bool base64_append_decoded(struct buf *out, struct span text)
{
    size_t size = BASE64_DECODE_LENGTH(text.size);
    char *room = buf_reserve(out, size);
    if (!room)
        return false;
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    bool valid = base64_decode_update(&decoder, &size, (uint8_t *)room, text.size, text.data) &&
                 base64_decode_final(&decoder);
    buf_commit(out, valid ? size : 0);
    return valid;
}
