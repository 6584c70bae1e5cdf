#include "base/cache_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"

enum {
    UNUSED_SECONDS = 30 * 24 * 60 * 60
};

struct cache_file {
    uv_work_t work;
    uv_loop_t *loop;
    struct buf writing; /* belongs to the writing thread while `is_writing` */
    struct buf next;    /* has no `data` unless a write waits */
    bool is_writing, is_freed;
    char path[];
};

struct cache_file *cache_file_new(uv_loop_t *loop, const char *path)
{
    size_t size = strlen(path) + 1;
    struct cache_file *file = calloc(1, sizeof *file + size);
    if (!file)
        return NULL;
    file->work.data = file;
    file->loop = loop;
    memcpy(file->path, path, size);
    return file;
}

const char *cache_file_path(const struct cache_file *file)
{
    return file->path;
}

static void remove_unused_beside(const char *path)
{
    AUTO_FREE char *copy = strdup(path);
    DIR *files = copy ? opendir(dirname(copy)) : NULL;
    if (!files)
        return;
    struct stat info;
    for (const struct dirent *file; (file = readdir(files));)
        if (fstatat(dirfd(files), file->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(info.st_mode) && info.st_mtime < time(NULL) - UNUSED_SECONDS)
            unlinkat(dirfd(files), file->d_name, 0);
    closedir(files);
}

static void write_to_disk(uv_work_t *work)
{
    const struct cache_file *file = work->data;
    struct error ignored;
    if (file_replace(file->path, buf_span(&file->writing), &ignored))
        remove_unused_beside(file->path);
}

static void on_written(uv_work_t *work, int status);

/* Call only while no write is in progress. */
static void write_next_or_free(struct cache_file *file)
{
    buf_free(&file->writing);
    file->writing = buf_move(&file->next);
    file->is_writing = file->writing.data && !file->writing.failed &&
                       uv_queue_work(file->loop, &file->work, write_to_disk, on_written) == 0;
    if (file->is_freed && !file->is_writing) {
        buf_free(&file->writing);
        free(file);
    }
}

static void on_written(uv_work_t *work, int status)
{
    (void)status;
    write_next_or_free(work->data);
}

void cache_file_write(struct cache_file *file, struct span content)
{
    buf_free(&file->next);
    buf_reserve(&file->next, content.size);
    buf_append(&file->next, content);
    if (!file->is_writing)
        write_next_or_free(file);
}

void cache_file_free(struct cache_file *file)
{
    if (!file)
        return;
    file->is_freed = true;
    if (!file->is_writing)
        write_next_or_free(file);
}
