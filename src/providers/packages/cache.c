#include "providers/packages/cache.h"

#include "base/cache_file.h"
#include "base/emit.h"
#include "base/file.h"
#include "base/scan.h"
#include "pool/locate.h"
#include "providers/packages/linker.h"
#include "providers/packages/stamps.h"
#include "providers/workspace/workspace.h"
#include "run/journal/digest.h"

#define MAX_MEMORY_BYTES (128 * MIB)
#define MAX_ENTRIES 1024
/* Programs choose what is imported, so one process writes no more than this to the cache folder. */
#define MAX_WRITTEN_BYTES (1024 * MIB)

struct archive_cache {
    uv_loop_t *loop;
    struct package_set set;
    char *worker_path;
    struct work_thread *thread;
    struct linker *linker;
    struct list entries; /* the least recently used first */
    size_t busy_count;
    bool is_closing;

    struct buf scope; /* all that an archive depends on besides its request and its stamps */
    char *key_path;   /* NULL to use no file */

    /* Only the work thread uses these. */
    uint8_t key[ARCHIVE_KEY_SIZE];
    bool has_key;
    size_t written_bytes;
};

struct cached_archive {
    struct list link;
    struct archive_cache *cache;
    char name[DIGEST_SIZE];
    struct buf request;
    struct list waiters;
    bool was_unwanted; /* it had no waiter at some point, so its linking was given up */
    size_t size;       /* of the archive, when it was last not busy */

    /* While the entry is busy, only the work thread may use the archive and `encoded`. */
    bool is_busy;
    struct work_item item;
    struct archive archive; /* without an index if there is none */
    char *path;             /* of its file, or NULL */
    struct buf encoded;     /* what is to be written there */
};

static void free_entry(struct cached_archive *entry)
{
    list_remove(&entry->link);
    archive_free(&entry->archive);
    buf_free(&entry->request);
    free(entry->path);
    free(entry);
}

static void free_cache(void *owner)
{
    struct archive_cache *cache = owner;
    LIST_EACH(link, &cache->entries)
        free_entry(CONTAINER_OF(link, struct cached_archive, link));
    linker_close(cache->linker);
    package_set_free(&cache->set);
    buf_free(&cache->scope);
    free(cache->worker_path);
    free(cache->key_path);
    free(cache);
}

static void evict(struct archive_cache *cache)
{
    size_t bytes = 0, count = 0;
    for (struct list *link = cache->entries.previous; link != &cache->entries;) {
        struct cached_archive *entry = CONTAINER_OF(link, struct cached_archive, link);
        link = link->previous;
        bytes += entry->size;
        if (++count > 1 && !entry->is_busy && (bytes > MAX_MEMORY_BYTES || count > MAX_ENTRIES))
            free_entry(entry);
    }
}

/* Answers the waiters with the archive, or with `error` if that is given. */
static void finish(struct cached_archive *entry, const struct error *error)
{
    struct archive_cache *cache = entry->cache;
    for (struct list *link; (link = list_shift(&entry->waiters));) {
        struct archive_waiter *waiter = CONTAINER_OF(link, struct archive_waiter, link);
        waiter->on_ready(waiter, error ? NULL : &entry->archive, error);
    }
    entry->is_busy = false;
    entry->size = archive_size(&entry->archive);
    evict(cache);
    if (--cache->busy_count == 0 && cache->is_closing)
        work_thread_close(cache->thread);
}

static void work_on(struct cached_archive *entry, void (*work)(struct work_item *item),
                    void (*on_done)(struct work_item *item))
{
    entry->item = (struct work_item){work, on_done};
    work_thread_add(entry->cache->thread, &entry->item);
}

/* On the work thread. */
static bool may_use_file(const struct cached_archive *entry)
{
    struct archive_cache *cache = entry->cache;
    if (entry->path && !cache->has_key)
        cache->has_key = archive_load_key(cache->key_path, cache->key);
    return entry->path && cache->has_key;
}

static void encode_on_thread(struct work_item *item)
{
    struct cached_archive *entry = CONTAINER_OF(item, struct cached_archive, item);
    struct archive_cache *cache = entry->cache;
    if (!may_use_file(entry) || cache->written_bytes > MAX_WRITTEN_BYTES)
        return;
    archive_encode(&entry->archive, entry->path, cache->key, &entry->encoded);
    cache->written_bytes += entry->encoded.size + 64 * KIB; /* so small files are bounded too */
}

static void on_encoded(struct work_item *item)
{
    struct cached_archive *entry = CONTAINER_OF(item, struct cached_archive, item);
    struct cache_file *file = entry->encoded.size && !entry->encoded.failed
                                  ? cache_file_new(entry->cache->loop, entry->path)
                                  : NULL;
    if (file)
        cache_file_write(file, buf_span(&entry->encoded));
    cache_file_free(file);
    buf_free(&entry->encoded);
    finish(entry, NULL);
}

static bool is_wanted(void *owner)
{
    struct cached_archive *entry = owner;
    entry->was_unwanted |= list_empty(&entry->waiters);
    return !list_empty(&entry->waiters);
}

static void on_checked(struct work_item *item);

static void on_linked(void *owner, struct archive *archive, const struct error *error)
{
    struct cached_archive *entry = owner;
    if (entry->was_unwanted && !entry->cache->is_closing) {
        on_checked(&entry->item); /* starts afresh, for any waiter that has come since */
        return;
    }
    if (!archive) {
        finish(entry, error);
        return;
    }
    entry->archive = *archive;
    *archive = (struct archive){0};
    work_on(entry, encode_on_thread, on_encoded);
}

static void check_on_thread(struct work_item *item)
{
    struct cached_archive *entry = CONTAINER_OF(item, struct cached_archive, item);
    struct archive *archive = &entry->archive;
    bool exists = archive->index.size ||
                  (may_use_file(entry) && archive_read(archive, entry->path, entry->cache->key));
    if (!exists || !stamps_are_current(buf_span(&archive->stamps)))
        archive_free(archive);
}

static void on_checked(struct work_item *item)
{
    static const struct link_handler handler = {is_wanted, on_linked};
    struct cached_archive *entry = CONTAINER_OF(item, struct cached_archive, item);
    struct error error;
    entry->was_unwanted = false;
    if (entry->archive.index.size || !is_wanted(entry))
        finish(entry, NULL);
    else if (!linker_start(entry->cache->linker, buf_span(&entry->request), &handler, entry,
                           &error))
        finish(entry, &error);
}

static struct cached_archive *add_entry(struct archive_cache *cache, const char *name,
                                        struct span request)
{
    struct cached_archive *entry = malloc(sizeof *entry);
    if (!entry)
        return NULL;
    *entry = (struct cached_archive){.cache = cache};
    memcpy(entry->name, name, DIGEST_SIZE);
    list_init(&entry->waiters);
    list_append(&cache->entries, &entry->link);
    AUTO_BUF struct buf file = {0};
    buf_printf(&file, "packages/%s", name);
    if (cache->key_path && !file.failed)
        entry->path = file_user_path(USER_CACHE, buf_text(&file));
    buf_append(&entry->request, request);
    if (!entry->request.failed)
        return entry;
    free_entry(entry);
    return NULL;
}

/* NULL if memory ran out. */
static struct cached_archive *entry_for(struct archive_cache *cache, struct span request)
{
    char name[DIGEST_SIZE];
    if (!digest_of(buf_span(&cache->scope), (struct value){request}, name))
        return NULL;
    LIST_EACH(link, &cache->entries) {
        struct cached_archive *entry = CONTAINER_OF(link, struct cached_archive, link);
        if (strcmp(entry->name, name) == 0) {
            list_remove(link);
            list_append(&cache->entries, link);
            return entry;
        }
    }
    return add_entry(cache, name, request);
}

void archive_cache_get(struct archive_cache *cache, struct span request, struct span known_digest,
                       struct archive_waiter *waiter)
{
    struct cached_archive *entry = entry_for(cache, request);
    list_init(&waiter->link);
    if (!entry) {
        struct error error;
        error_no_memory(&error);
        waiter->on_ready(waiter, NULL, &error);
    } else if (entry->is_busy) {
        list_append(&entry->waiters, &waiter->link);
    } else if (known_digest.size && span_equals(known_digest, archive_digest(&entry->archive))) {
        waiter->on_ready(waiter, &entry->archive, NULL);
    } else {
        list_append(&entry->waiters, &waiter->link);
        entry->is_busy = true;
        cache->busy_count++;
        work_on(entry, check_on_thread, on_checked);
    }
}

static void describe_scope(struct archive_cache *cache)
{
    const struct package_set *set = &cache->set;
    emit_text_field(&cache->scope, "worker", cache->worker_path);
    emit_text_field(&cache->scope, "folder", set->folder);
    emit_text_field(&cache->scope, "writable", set->writable_root);
    for (size_t i = 0; i < set->names.count; i++)
        emit_text_field(&cache->scope, "name", set->names.items[i]);
    for (size_t i = 0; i < set->private_paths.count; i++)
        emit_text_field(&cache->scope, "private", set->private_paths.items[i]);
}

struct archive_cache *archive_cache_open(uv_loop_t *loop, struct package_set *set,
                                         const char *worker_path, const char *workspace_root,
                                         struct error *error)
{
    struct archive_cache *cache = malloc(sizeof *cache);
    error_no_memory(error);
    if (!cache)
        return NULL;
    *cache = (struct archive_cache){loop, *set,
                                    worker_path ? strdup(worker_path) : locate_worker(error)};
    *set = (struct package_set){0};
    list_init(&cache->entries);
    describe_scope(cache);
    cache->key_path = file_user_path(USER_STATE, "packages.key");
    if (cache->key_path && workspace_root && workspace_reaches(workspace_root, cache->key_path))
        free(take_pointer(&cache->key_path));
    if (cache->worker_path && !cache->scope.failed)
        cache->thread = work_thread_open(loop, free_cache, cache, error);
    if (!cache->thread) {
        free_cache(cache);
        return NULL;
    }
    cache->linker = linker_open(loop, &cache->set, cache->thread, cache->worker_path, error);
    if (cache->linker)
        return cache;
    work_thread_close(cache->thread);
    return NULL;
}

void archive_cache_close(struct archive_cache *cache)
{
    if (!cache)
        return;
    cache->is_closing = true;
    linker_abort(cache->linker);
    if (cache->busy_count == 0)
        work_thread_close(cache->thread);
}
