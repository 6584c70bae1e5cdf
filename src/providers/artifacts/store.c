#include "providers/artifacts/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/emit.h"
#include "base/file.h"
#include "base/scan.h"
#include "providers/workspace/beneath.h"
#include "providers/workspace/paths.h"

#define MAX_NAME_SIZE 100
#define MAX_FILE_SIZE MIB
/* No run lasts this long, so an older staging folder was left by a crash or a cancellation. */
#define STAGING_LIFE_SECONDS (2 * 24 * 3600)

#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* Indexed by whether the artifact is read-only. */
static const struct {
    const char *folder, *mount;
} places[] = {{"writable", "/artifacts"}, {"read-only", "/artifacts-read-only"}};

/* The `cancelled` flag of removals that must finish. */
static const atomic_bool never;

/* A path within the artifact store, which the bound on names keeps short. */
struct path {
    char text[256];
};

static struct path path_of(const char *folder, const char *name, const char *ending)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s", folder, name, ending);
    return path;
}

bool artifact_store_is_name(const char *name)
{
    size_t size = strlen(name);
    return size <= MAX_NAME_SIZE && strspn(name, NAME_START) > 0 &&
           strspn(name, NAME_START "._-") == size;
}

char *artifact_store_folder(const char *root, const char *tenant)
{
    AUTO_BUF struct buf folder = {0};
    buf_printf(&folder, "%s/%s", root, tenant ? "tenants" : "local");
    if (tenant)
        path_append_tenant(&folder, tenant);
    return buf_take(&folder);
}

void artifact_store_mount(struct texts *arguments, const char *root, const char *tenant,
                          bool writable)
{
    AUTO_FREE char *folder = artifact_store_folder(root, tenant);
    arguments->failed |= !folder;
    for (size_t read_only = 0; folder && read_only < COUNT_OF(places); read_only++) {
        TEXTS_ADD(arguments, writable && !read_only ? "--bind-try" : "--ro-bind-try");
        texts_printf(arguments, "%s/%s", folder, places[read_only].folder);
        TEXTS_ADD(arguments, places[read_only].mount);
    }
}

int artifact_store_open(const char *folder, struct fault *fault)
{
    AUTO_BUF struct buf inside = {0};
    buf_printf(&inside, "%s/", folder);
    struct error unused;
    if (file_make_parents(buf_text(&inside), &unused))
        return beneath_open_root(folder, fault);
    fault_set(fault, EACCES, "the folder for artifacts cannot be made");
    return -1;
}

static bool make_folder(int store, const char *path, struct fault *fault)
{
    return mkdirat(store, path, 0777) == 0 || errno == EEXIST || fault_errno(fault);
}

static bool write_new(int store, const char *path, struct span text, struct fault *fault)
{
    AUTO_CLOSE int fd = beneath_open(store, path, O_WRONLY | O_CREAT | O_EXCL, fault);
    return fd >= 0 && (file_write_fd(fd, text) || fault_errno(fault));
}

static bool read_small(int store, const char *path, struct buf *text, struct fault *fault)
{
    AUTO_CLOSE int fd = beneath_open_file(store, path, O_RDONLY, fault);
    struct error unused;
    return fd >= 0 &&
           (file_read_fd(fd, MAX_FILE_SIZE, text, &unused) || fault_set(fault, EIO, NULL));
}

static bool sweep_entry(void *owner, int staging, const char *name, int type)
{
    (void)type;
    struct stat info;
    if (fstatat(staging, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        time(NULL) - info.st_ctime > STAGING_LIFE_SECONDS)
        beneath_remove_tree(staging, name, &never, owner);
    return true;
}

static bool refuse_taken(struct fault *fault)
{
    return fault_set(fault, EEXIST, "an artifact of that name exists");
}

bool artifact_store_prepare(int store, const struct artifact *artifact, struct fault *fault)
{
    if (!make_folder(store, "records", fault) || !make_folder(store, "staging", fault) ||
        !make_folder(store, places[artifact->read_only].folder, fault))
        return false;
    if (faccessat(store, path_of("records", artifact->name, ".json").text, F_OK, 0) == 0)
        return refuse_taken(fault);
    return beneath_list(store, "staging", sweep_entry, fault, fault) &&
           make_folder(store, path_of("staging", artifact->id, "").text, fault);
}

/* Writes the least that gitrepository-layout(5) asks for, so an empty one needs no jail. */
bool artifact_store_stage_empty(int store, const struct artifact *artifact, struct fault *fault)
{
    AUTO_BUF struct buf head = {0};
    buf_printf(&head, "ref: refs/heads/%s\n", artifact->branch ? artifact->branch : "main");
    const char *id = artifact->id;
    return make_folder(store, path_of("staging", id, "/objects").text, fault) &&
           make_folder(store, path_of("staging", id, "/refs").text, fault) &&
           write_new(store, path_of("staging", id, "/HEAD").text, buf_span(&head), fault) &&
           write_new(store, path_of("staging", id, "/config").text,
                     SPAN("[core]\n\trepositoryformatversion = 0\n\tbare = true\n"), fault);
}

static void emit_text_or_null(struct buf *json, const char *key, const char *text)
{
    if (text)
        emit_text_field(json, key, text);
    else
        emit_json_field(json, key, SPAN("null"));
}

static bool claim_name(int store, const struct artifact *artifact, struct fault *fault)
{
    AUTO_BUF struct buf record = {0};
    buf_append_char(&record, '{');
    emit_text_field(&record, "id", artifact->id);
    emit_text_field(&record, "name", artifact->name);
    emit_text_or_null(&record, "description", artifact->description);
    emit_text_or_null(&record, "source", artifact->source);
    emit_boolean_field(&record, "readOnly", artifact->read_only);
    /* File times come from this clock, so no push seems to be older than its artifact. */
    emit_time_field(&record, "createdAt", (int64_t)clock_read_ms(CLOCK_REALTIME_COARSE));
    buf_append_char(&record, '}');
    if (record.failed || record.size > MAX_FILE_SIZE)
        return fault_set(fault, EFBIG, "the description is too long");

    struct path draft = path_of("staging", artifact->id, ".json");
    bool claimed = write_new(store, draft.text, buf_span(&record), fault) &&
                   (linkat(store, draft.text, store,
                           path_of("records", artifact->name, ".json").text, 0) == 0 ||
                    (errno == EEXIST ? refuse_taken(fault) : fault_errno(fault)));
    unlinkat(store, draft.text, 0);
    return claimed;
}

static bool remove_in(int store, const char *path, const atomic_bool *cancelled,
                      struct fault *fault)
{
    const char *name;
    AUTO_CLOSE int parent = beneath_open_parent(store, path, &name, fault);
    return parent >= 0 && beneath_remove_tree(parent, name, cancelled, fault);
}

bool artifact_store_publish(int store, const struct artifact *artifact, struct fault *fault)
{
    struct path staged = path_of("staging", artifact->id, "");
    struct path place = path_of(places[artifact->read_only].folder, artifact->name, ".git");
    if (claim_name(store, artifact, fault)) {
        /* The name is now claimed, so a repository that is already in its place is a leftover. */
        if (remove_in(store, place.text, &never, fault) &&
            (renameat(store, staged.text, store, place.text) == 0 || fault_errno(fault)))
            return true;
        unlinkat(store, path_of("records", artifact->name, ".json").text, 0);
    }
    remove_in(store, staged.text, &never, &(struct fault){0});
    return false;
}

static bool read_record(int store, const char *name, struct buf *record, struct fault *fault)
{
    struct error unused;
    if (!read_small(store, path_of("records", name, ".json").text, record, fault))
        return fault->code == ENOENT && fault_set(fault, ENOENT, "there is no such artifact");
    return (scan_validate(buf_span(record), 0, &unused) &&
            scan_kind(buf_span(record)) == SCAN_OBJECT) ||
           fault_set(fault, EIO, "the artifact's record is damaged");
}

static bool is_read_only(const struct buf *record)
{
    return scan_is_true(scan_member(buf_span(record), "readOnly"));
}

/* Emits the fields that git changes, which are read from the repository itself. */
static void emit_state(int store, const char *name, const struct buf *record, struct buf *json)
{
    const char *place = places[is_read_only(record)].folder;
    struct fault unused;
    AUTO_BUF struct buf head = {0};
    read_small(store, path_of(place, name, ".git/HEAD").text, &head, &unused);
    struct span prefix = SPAN("ref: refs/heads/"),
                branch = span_after(buf_span(&head), prefix.size);
    branch.size = span_starts_with(buf_span(&head), prefix) ? strcspn(branch.data, "\n") : 0;
    emit_string_field(json, "defaultBranch", branch);

    struct stat pushed;
    AUTO_CLOSE int refs =
        beneath_open(store, path_of(place, name, ".git/info/refs").text, O_PATH, &unused);
    if (refs >= 0 && fstat(refs, &pushed) == 0) {
        int64_t pushed_ms = pushed.st_mtim.tv_sec * 1000 + pushed.st_mtim.tv_nsec / 1000000;
        emit_time_field(json, "updatedAt", pushed_ms);
        emit_time_field(json, "lastPushAt", pushed_ms);
    } else {
        emit_json_field(json, "updatedAt", scan_member(buf_span(record), "createdAt"));
        emit_json_field(json, "lastPushAt", SPAN("null"));
    }
}

static bool describe(int store, const char *name, bool with_remote, struct buf *json,
                     struct fault *fault)
{
    AUTO_BUF struct buf record = {0};
    if (!read_record(store, name, &record, fault))
        return false;
    emit_item(json);
    scan_compact(buf_span(&record), json);
    if (json->failed)
        return fault_set(fault, ENOMEM, NULL);
    buf_truncate(json, json->size - 1); /* reopens the object */
    emit_state(store, name, &record, json);
    if (with_remote) {
        emit_key(json, "remote");
        buf_printf(json, "\"file://%s/%s.git\"", places[is_read_only(&record)].mount, name);
    }
    buf_append_char(json, '}');
    return true;
}

bool artifact_store_describe(int store, const char *name, struct buf *json, struct fault *fault)
{
    return describe(store, name, true, json, fault);
}

static bool collect_name(void *owner, int records, const char *file, int type)
{
    (void)records;
    (void)type;
    const char *dot = strrchr(file, '.');
    if (dot && strcmp(dot, ".json") == 0)
        texts_take(owner, span_dup(span_between(file, dot)));
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool artifact_store_list(int store, struct buf *json, struct fault *fault)
{
    AUTO_TEXTS struct texts names = {0};
    if (!beneath_list(store, "records", collect_name, &names, fault) && fault->code != ENOENT)
        return false;
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    buf_append_char(json, '[');
    for (size_t i = 0; i < names.count; i++)
        if (artifact_store_is_name(names.items[i]) &&
            !describe(store, names.items[i], false, json, fault) && fault->code != ENOENT)
            return false;
    buf_append_char(json, ']');
    return !names.failed || fault_set(fault, ENOMEM, NULL);
}

bool artifact_store_remove(int store, const struct artifact *artifact, const atomic_bool *cancelled,
                           struct fault *fault)
{
    AUTO_BUF struct buf record = {0};
    if (!read_record(store, artifact->name, &record, fault))
        return false;
    /* The repository is first moved away in one step, so that no clone finds half of it. */
    struct path place = path_of(places[is_read_only(&record)].folder, artifact->name, ".git");
    struct path staged = path_of("staging", artifact->id, "");
    if ((renameat(store, place.text, store, staged.text) != 0 && errno != ENOENT) ||
        unlinkat(store, path_of("records", artifact->name, ".json").text, 0) != 0)
        return fault_errno(fault);
    return remove_in(store, staged.text, cancelled, fault);
}
