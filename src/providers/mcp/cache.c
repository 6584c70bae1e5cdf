#include "providers/mcp/cache.h"

#include <fcntl.h>
#include <nettle/sha2.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scan.h"
#include "config/nesting.h"

#define MAX_FILE (64 * MIB)

/* With its NUL, so that no two entries give the same bytes. */
static void hash_text(struct sha256_ctx *hash, const char *text)
{
    text = text ? text : "";
    sha256_update(hash, strlen(text) + 1, (const uint8_t *)text);
}

/* Without the item that starts with `except`, unless that is NULL. */
static void hash_list(struct sha256_ctx *hash, char *const *texts, const char *except)
{
    for (; *texts; texts++) {
        if (except && strncmp(*texts, except, strlen(except)) == 0)
            continue;
        hash_text(hash, "item");
        hash_text(hash, *texts);
    }
    hash_text(hash, "end");
}

struct cache_file *tool_cache_open(uv_loop_t *loop, const struct server_config *server)
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    hash_text(&hash, server->name);
    hash_list(&hash, server->argv, NULL);
    /* That variable has the config's inode, which changes whenever an editor saves the file. */
    hash_list(&hash, server->environment, NESTING_VARIABLE "=");
    hash_text(&hash, server->folder);
    hash_text(&hash, server->url);
    hash_list(&hash, server->headers, NULL);
    hash_text(&hash, server->protocol);
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(&hash, sizeof digest, digest);

    AUTO_BUF struct buf name = {0};
    buf_append_text(&name, "tools/");
    for (size_t i = 0; i < sizeof digest; i++)
        buf_printf(&name, "%02x", digest[i]);
    buf_append_text(&name, ".json");
    AUTO_FREE char *path = name.failed ? NULL : file_user_path(USER_CACHE, buf_text(&name));
    return path ? cache_file_new(loop, path) : NULL;
}

bool tool_cache_read(const struct cache_file *file, struct buf *tools)
{
    const char *path = cache_file_path(file);
    struct error ignored;
    if (!file_read(path, MAX_FILE, tools, &ignored) ||
        !scan_validate(buf_span(tools), 0, &ignored) || scan_kind(buf_span(tools)) != SCAN_ARRAY)
        return false;
    utimensat(AT_FDCWD, path, NULL, 0);
    return true;
}
