#include "base/sha256.h"

void sha256_of(struct span bytes, uint8_t digest[static SHA256_DIGEST_SIZE])
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, bytes.size, (const uint8_t *)bytes.data);
    sha256_digest(&hash, SHA256_DIGEST_SIZE, digest);
}

void sha256_append_hex(struct buf *out, struct span bytes, size_t size)
{
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_of(bytes, digest);
    for (size_t at = 0; at < size; at++)
        buf_printf(out, "%02x", digest[at]);
}
