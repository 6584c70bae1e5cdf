#include "providers/packages/installed.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "providers/packages/stamps.h"
#include "providers/workspace/beneath.h"
#include "providers/workspace/paths.h"
#include "providers/workspace/workspace.h"

#define MAX_NAME_SIZE 214
#define MAX_FILE_SIZE (32 * MIB)
#define NODE_MODULES "/node_modules/"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

void package_set_free(struct package_set *set)
{
    free(set->folder);
    texts_free(&set->names);
    free(set->writable_root);
    texts_free(&set->private_paths);
}

void package_free(struct package *package)
{
    free(package->folder);
    free(package->guest_folder);
    buf_free(&package->manifest);
    *package = (struct package){0};
}

/* What follows a scope or a name at the start of `text`, or NULL if neither is there. */
static const char *skip_name_part(const char *text)
{
    size_t size = strspn(text, NAME_CHARACTERS);
    return size && *text != '.' ? text + size : NULL;
}

bool package_name_is_valid(const char *name)
{
    const char *rest = skip_name_part(name + (*name == '@'));
    if (rest && *name == '@')
        rest = *rest == '/' ? skip_name_part(rest + 1) : NULL;
    return rest && !*rest && strlen(name) <= MAX_NAME_SIZE;
}

static bool is_readable(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (!dot || span_starts_with(span_of(path), SPAN("node_modules/")))
        return false;
    /* A package that is linked to a working copy has its tools' settings in hidden files. */
    if (strcmp(dot, ".json") == 0)
        return *path != '.' && !strstr(path, "/.");
    return is_one_of(span_of(dot), ".js .mjs .cjs .ts .mts .cts .node .wasm") &&
           !strstr(path, "../") && !span_starts_with(span_of(path), SPAN("./"));
}

bool package_read(const struct package *package, const char *path, struct buf *content,
                  struct buf *stamps, struct error *error)
{
    if (!is_readable(path))
        return error_as(error, ERROR_MISSING, "%s is not one of a package's modules", path);
    stamps_add(stamps, package->folder, path);
    struct fault fault = {0};
    AUTO_CLOSE int root = open(package->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        fault_errno(&fault);
    AUTO_CLOSE int fd = root < 0 ? -1 : beneath_open_file(root, path, O_RDONLY, &fault);
    if (fd < 0) {
        bool is_missing = fault.code == ENOENT || fault.code == ENOTDIR || fault.code == EISDIR;
        return error_as(error, is_missing ? ERROR_MISSING : ERROR_FAILED, "cannot read %s/%s: %s",
                        package->guest_folder, path,
                        fault.reason ? fault.reason : strerror(fault.code));
    }
    return is_one_of(span_of(strrchr(path, '.')), ".node .wasm") ||
           file_read_fd(fd, MAX_FILE_SIZE, content, error) ||
           error_wrap(error, "cannot read %s/%s", package->guest_folder, path);
}

static bool declares(const struct package *package, const char *name)
{
    static const char *const keys[] = {"dependencies", "optionalDependencies", "peerDependencies",
                                       "peerDependenciesMeta"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (scan_member(scan_member(buf_span(&package->manifest), keys[i]), name).data)
            return true;
    return false;
}

/* As Node does: the nearest node_modules that has the package, from `start` upward. */
static bool search_upward(const char *start, const char *name, struct buf *place,
                          struct buf *stamps)
{
    for (size_t size = strlen(start);; size = (size_t)((char *)memrchr(start, '/', size) - start)) {
        buf_truncate(place, 0);
        buf_printf(place, "%.*s" NODE_MODULES "%s", (int)size, start, name);
        stamps_add(stamps, buf_text(place), NULL);
        if (stamps_add(stamps, buf_text(place), "package.json"))
            return true;
        if (size == 0)
            return false;
    }
}

/* A package outside the project's node_modules gets a hash of its path from the project. */
static char *name_for_guest(const char *project, const char *folder, const char *name)
{
    AUTO_BUF struct buf way = {0}, result = {0};
    size_t shared = 0;
    while (project[shared] && project[shared] == folder[shared])
        shared++;
    if (!project[shared] && span_starts_with(span_of(folder + shared), SPAN(NODE_MODULES)))
        return strdup(folder + shared);
    buf_printf(&way, "%s:%s", project + shared, folder + shared);
    buf_printf(&result, NODE_MODULES ".%016" PRIx64 "/%s", span_hash(buf_span(&way)), name);
    return way.failed ? NULL : buf_take(&result);
}

/* A package that one program could change would run its code in later ones, of any tenant. */
static bool check_place(const struct package_set *set, const char *name, const char *place,
                        const char *folder, struct error *error)
{
    const char *root = set->writable_root;
    if (root && (workspace_reaches(root, place) || path_contains(folder, root)))
        return error_as(error, ERROR_INVALID,
                        "the package %s overlaps the workspace, where programs could change its "
                        "code: choose another workspace, or make it read-only",
                        name);
    for (size_t i = 0; i < set->private_paths.count; i++)
        if (path_contains(folder, set->private_paths.items[i]))
            return error_as(error, ERROR_INVALID,
                            "the package %s contains hutch's config or store, which programs must "
                            "not read",
                            name);
    return true;
}

static bool read_manifest(struct package *package, struct buf *stamps, struct error *error)
{
    struct buf *manifest = &package->manifest;
    if (!package_read(package, "package.json", manifest, stamps, error))
        return false;
    buf_remove(manifest, 0, manifest->size - utf8_without_bom(buf_span(manifest)).size);
    return scan_validate(buf_span(manifest), 0, error) ||
           error_wrap(error, "%s/package.json", package->guest_folder);
}

bool package_find(const struct package_set *set, const struct package *parent, const char *name,
                  struct package *found, struct buf *stamps, struct error *error)
{
    *found = (struct package){0};
    bool is_allowed =
        texts_contain(&set->names, span_of(name)) || (parent && declares(parent, name));
    if (!is_allowed || !package_name_is_valid(name))
        return error_as(error, ERROR_MISSING,
                        "%s is neither a declared dependency nor one of the config's \"packages\"",
                        name);
    AUTO_BUF struct buf place = {0};
    /* A linked package may count on one that only the project has. */
    if (!(parent && search_upward(parent->folder, name, &place, stamps)) &&
        !(texts_contain(&set->names, span_of(name)) &&
          search_upward(set->folder, name, &place, stamps)))
        return error_as(error, ERROR_MISSING, "%s is not installed", name);
    found->folder = realpath(buf_text(&place), NULL);
    if (!found->folder)
        return error_errno(error, "cannot open the package %s", name);
    found->guest_folder = name_for_guest(set->folder, found->folder, name);
    if (!found->guest_folder)
        return error_no_memory(error);
    return check_place(set, name, buf_text(&place), found->folder, error) &&
           read_manifest(found, stamps, error);
}
