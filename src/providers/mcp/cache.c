#include "providers/mcp/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/sha256.h"
#include "config/nesting.h"

#define MAX_FILE (64 * MIB)

/* With its NUL, so that no two entries give the same bytes. */
static void append_text(struct buf *key, const char *text)
{
    buf_append(key, span_of(text));
    buf_append_char(key, '\0');
}

static void append_list(struct buf *key, char *const *texts)
{
    for (; *texts; texts++) {
        /* This variable has the config's inode, which changes whenever an editor saves the file. */
        if (span_starts_with(span_of(*texts), SPAN(NESTING_VARIABLE "=")))
            continue;
        append_text(key, "item");
        append_text(key, *texts);
    }
    append_text(key, "end");
}

struct cache_file *tool_cache_open(uv_loop_t *loop, const struct server_config *server)
{
    AUTO_BUF struct buf key = {0};
    append_text(&key, server->name);
    append_list(&key, server->argv);
    append_list(&key, server->environment);
    append_text(&key, server->folder);
    append_text(&key, server->url);
    append_list(&key, server->headers);
    append_text(&key, server->protocol);

    AUTO_BUF struct buf name = {.failed = key.failed};
    buf_append_text(&name, "tools/");
    sha256_append_hex(&name, buf_span(&key), SHA256_DIGEST_SIZE);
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
