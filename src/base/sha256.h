/* SHA-256 of bytes that are all in memory. */
#pragma once

#include <nettle/sha2.h>

#include "base/buf.h"

void sha256_of(struct span bytes, uint8_t digest[static SHA256_DIGEST_SIZE]);
/* Appends the first `size` bytes of the digest, in hex. */
void sha256_append_hex(struct buf *out, struct span bytes, size_t size);
