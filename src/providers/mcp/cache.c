#include "providers/mcp/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <nettle/sha2.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/scan.h"

enum {
    MAX_FILE = 64 * 1024 * 1024,
    UNUSED_SECONDS = 30 * 24 * 60 * 60,
};

struct cache_write {
    uv_work_t work;
    char *path;
    struct buf tools;
};

/* With its NUL, so that no two entries give the same bytes. */
static void hash_text(struct sha256_ctx *hash, const char *text)
{
    text = text ? text : "";
    sha256_update(hash, strlen(text) + 1, (const uint8_t *)text);
}

static void hash_list(struct sha256_ctx *hash, char *const *texts)
{
    for (; *texts; texts++) {
        hash_text(hash, "item");
        hash_text(hash, *texts);
    }
    hash_text(hash, "end");
}

char *tool_cache_path(const struct server_config *server)
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    hash_text(&hash, server->name);
    hash_list(&hash, server->argv);
    hash_list(&hash, server->environment);
    hash_text(&hash, server->folder);
    hash_text(&hash, server->url);
    hash_list(&hash, server->headers);
    hash_text(&hash, server->protocol);
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(&hash, sizeof digest, digest);

    AUTO_BUF struct buf name = {0};
    buf_append_text(&name, "tools/");
    for (size_t i = 0; i < sizeof digest; i++)
        buf_printf(&name, "%02x", digest[i]);
    buf_append_text(&name, ".json");
    return name.failed ? NULL : file_user_path(USER_CACHE, buf_text(&name));
}

bool tool_cache_read(const char *path, struct buf *tools)
{
    struct error ignored;
    if (!file_read(path, MAX_FILE, tools, &ignored) ||
        !scan_validate(buf_span(tools), 0, &ignored) || scan_kind(buf_span(tools)) != SCAN_ARRAY)
        return false;
    utimensat(AT_FDCWD, path, NULL, 0);
    return true;
}

static void remove_unused(const char *folder)
{
    DIR *files = opendir(folder);
    if (!files)
        return;
    struct stat info;
    for (const struct dirent *file; (file = readdir(files));)
        if (fstatat(dirfd(files), file->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(info.st_mode) && info.st_mtime < time(NULL) - UNUSED_SECONDS)
            unlinkat(dirfd(files), file->d_name, 0);
    closedir(files);
}

static void write_file(uv_work_t *work)
{
    struct cache_write *job = work->data;
    struct error ignored;
    if (file_replace(job->path, buf_span(&job->tools), &ignored))
        remove_unused(dirname(job->path));
}

static void free_job(uv_work_t *work, int status)
{
    (void)status;
    struct cache_write *job = work->data;
    buf_free(&job->tools);
    free(job->path);
    free(job);
}

void tool_cache_write(uv_loop_t *loop, const char *path, struct span tools)
{
    struct cache_write *job = malloc(sizeof *job);
    if (!job)
        return;
    *job = (struct cache_write){.work.data = job, .path = strdup(path)};
    buf_append(&job->tools, tools);
    if (!job->path || job->tools.failed || uv_queue_work(loop, &job->work, write_file, free_job))
        free_job(&job->work, 0);
}
