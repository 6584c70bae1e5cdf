#include "providers/packages/archive.h"

#include <fcntl.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/random.h"
#include "base/scan.h"

#define MAX_FILE_SIZE (2 * ARCHIVE_MAX_CODE)

/* A file is the code, the index, the stamps and this. The code comes first to spare it a copy. */
struct trailer {
    uint64_t code_size, index_size;
    uint8_t signature[SHA256_DIGEST_SIZE];
};

void archive_free(struct archive *archive)
{
    buf_free(&archive->stamps);
    buf_free(&archive->index);
    buf_free(&archive->code);
}

size_t archive_size(const struct archive *archive)
{
    return archive->stamps.size + archive->index.size + archive->code.size;
}

struct span archive_digest(const struct archive *archive)
{
    return scan_member(buf_span(&archive->index), "digest");
}

bool archive_load_key(const char *path, uint8_t key[static ARCHIVE_KEY_SIZE])
{
    struct error ignored;
    AUTO_BUF struct buf stored = {0};
    if (file_read(path, ARCHIVE_KEY_SIZE, &stored, &ignored) && stored.size == ARCHIVE_KEY_SIZE) {
        memcpy(key, stored.data, ARCHIVE_KEY_SIZE);
        return true;
    }
    /* If two processes race here, what the loser signs is only linked again. */
    return random_fill(key, ARCHIVE_KEY_SIZE, &ignored) &&
           file_replace(path, (struct span){(const char *)key, ARCHIVE_KEY_SIZE}, &ignored);
}

static void sign(struct span content, const char *path, const uint8_t key[static ARCHIVE_KEY_SIZE],
                 uint8_t signature[static SHA256_DIGEST_SIZE])
{
    struct hmac_sha256_ctx hmac;
    hmac_sha256_set_key(&hmac, ARCHIVE_KEY_SIZE, key);
    hmac_sha256_update(&hmac, strlen(path) + 1, (const uint8_t *)path);
    hmac_sha256_update(&hmac, content.size, (const uint8_t *)content.data);
    hmac_sha256_digest(&hmac, SHA256_DIGEST_SIZE, signature);
}

void archive_encode(const struct archive *archive, const char *path,
                    const uint8_t key[static ARCHIVE_KEY_SIZE], struct buf *out)
{
    struct trailer trailer = {archive->code.size, archive->index.size};
    buf_reserve(out, archive_size(archive) + sizeof trailer);
    buf_append(out, buf_span(&archive->code));
    buf_append(out, buf_span(&archive->index));
    buf_append(out, buf_span(&archive->stamps));
    buf_append_bytes(out, &trailer, offsetof(struct trailer, signature));
    sign(buf_span(out), path, key, trailer.signature);
    buf_append_bytes(out, trailer.signature, sizeof trailer.signature);
}

bool archive_read(struct archive *archive, const char *path,
                  const uint8_t key[static ARCHIVE_KEY_SIZE])
{
    struct error ignored;
    struct trailer trailer;
    struct buf *file = &archive->code;
    if (!file_read(path, MAX_FILE_SIZE, file, &ignored) || file->size < sizeof trailer)
        return false;
    struct span parts = {file->data, file->size - sizeof trailer};
    memcpy(&trailer, parts.data + parts.size, sizeof trailer);
    uint8_t signature[SHA256_DIGEST_SIZE];
    sign((struct span){file->data, file->size - sizeof signature}, path, key, signature);
    if (!memeql_sec(signature, trailer.signature, sizeof signature) ||
        trailer.code_size > parts.size || trailer.index_size > parts.size - trailer.code_size)
        return false;
    buf_append_bytes(&archive->index, parts.data + trailer.code_size, trailer.index_size);
    buf_append(&archive->stamps, span_after(parts, trailer.code_size + trailer.index_size));
    buf_truncate(file, trailer.code_size);
    utimensat(AT_FDCWD, path, NULL, 0); /* base/cache_file.h removes files that go unused */
    return !archive->index.failed && !archive->stamps.failed;
}
