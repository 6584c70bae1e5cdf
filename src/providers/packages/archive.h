/*
 * What the linker makes of one import: the bytecode of every file that it leads to. Between
 * processes it is kept in a file, which is trusted only if it was signed with the user's own key.
 * The functions that touch files block.
 */
#pragma once

#include "base/buf.h"

#define ARCHIVE_KEY_SIZE 32
#define ARCHIVE_MAX_CODE (128 * MIB)

struct archive {
    struct buf stamps; /* of the files that it was made from, and of hutch-worker */
    struct buf index;  /* JSON: the `Index` of guest/packages/archive.ts */
    struct buf code;   /* each file's bytecode, after its size */
};

void archive_free(struct archive *archive);
size_t archive_size(const struct archive *archive);
/* The JSON string that stands for all the source that the archive was made from. */
struct span archive_digest(const struct archive *archive);

/* Reads the signing key, and makes its file first if there is none. */
MUST_USE bool archive_load_key(const char *path, uint8_t key[static ARCHIVE_KEY_SIZE]);

/* Appends what the file at `path` should hold. The signature covers the path too. */
void archive_encode(const struct archive *archive, const char *path,
                    const uint8_t key[static ARCHIVE_KEY_SIZE], struct buf *out);
/* Fills an empty archive. False if the file is missing, damaged or signed by another key. */
MUST_USE bool archive_read(struct archive *archive, const char *path,
                           const uint8_t key[static ARCHIVE_KEY_SIZE]);
