#include "providers/jail/mounts.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

#include "providers/workspace/paths.h"

/* The system's programs, and the little of /etc that they need, none of which is secret. */
static const char *const system_paths[] = {
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
    "/etc/ca-certificates",
    "/etc/protocols",
    "/etc/services",
    "/etc/os-release",
    NULL,
};

/* Where applications keep their own code and settings among the system's programs. */
static const char *const application_paths[] = {"/usr/src", "/usr/local/src", "/usr/local/etc",
                                                "/usr/local/var", NULL};

/* The places that every jail mounts for itself, where nothing of the host's is shown. */
static const char own_mounts[] = "/proc /dev /sys /tmp /workspace /artifacts /etc/passwd "
                                 "/etc/resolv.conf /etc/hosts";

struct mounts {
    struct texts *arguments;
    struct texts hidden; /* paths on the host */
};

enum visibility {
    IS_VISIBLE,
    HOLDS_HIDDEN,
    IS_HIDDEN,
};

static enum visibility visibility_of(const struct mounts *mounts, const char *path)
{
    enum visibility visibility = IS_VISIBLE;
    for (size_t i = 0; i < mounts->hidden.count; i++) {
        const char *hidden = mounts->hidden.items[i];
        struct span rest = span_after(span_of(path), strlen(hidden));
        /* SQLite keeps parts of the store beside it. */
        if (path_contains(hidden, path) || (span_starts_with(span_of(path), span_of(hidden)) &&
                                            is_one_of(rest, "-wal -shm -journal")))
            return IS_HIDDEN;
        if (path_contains(path, hidden))
            visibility = HOLDS_HIDDEN;
    }
    return visibility;
}

static void show(struct mounts *mounts, const char *source, const char *place);

/* Shows a folder piece by piece, so that some of it can be left out. */
static void show_entries(struct mounts *mounts, const char *source, const char *place)
{
    DIR *folder = opendir(source);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        AUTO_TEXTS struct texts paths = {0};
        texts_printf(&paths, "%s/%s", strcmp(source, "/") ? source : "", entry->d_name);
        texts_printf(&paths, "%s/%s", strcmp(place, "/") ? place : "", entry->d_name);
        mounts->arguments->failed |= paths.failed;
        if (!paths.failed && !is_one_of(span_of(entry->d_name), ". .."))
            show(mounts, paths.items[0], paths.items[1]);
    }
    if (folder)
        closedir(folder);
}

/* Shows the host's `source` at `place`, read-only. A link stays a link, to be followed inside. */
static void show(struct mounts *mounts, const char *source, const char *place)
{
    enum visibility visibility = visibility_of(mounts, source);
    struct stat info;
    char target[PATH_MAX] = "";
    if (visibility == IS_HIDDEN || is_one_of(span_of(place), own_mounts) ||
        lstat(source, &info) != 0)
        return;
    if (S_ISLNK(info.st_mode) && readlink(source, target, sizeof target - 1) > 0)
        TEXTS_ADD(mounts->arguments, "--symlink", target, place);
    else if (visibility == HOLDS_HIDDEN || is_one_of(span_of(place), "/ /etc"))
        show_entries(mounts, source, place);
    else if (S_ISDIR(info.st_mode) || S_ISREG(info.st_mode))
        TEXTS_ADD(mounts->arguments, "--ro-bind-try", source, place);
}

/* A path from the settings, shown at `place`, or where the host has it. */
static bool show_chosen(struct mounts *mounts, const struct config *config, const char *path,
                        const char *place, struct error *error)
{
    AUTO_FREE char *source = path_from_config(config, path);
    if (!source)
        return error_no_memory(error);
    if (access(source, F_OK) != 0)
        return error_as(error, ERROR_INVALID, "cannot use %s: %s", source, strerror(errno));
    if (visibility_of(mounts, source) == IS_HIDDEN ||
        (!place && is_one_of(span_of(source), own_mounts)))
        return error_as(error, ERROR_INVALID,
                        "cannot show %s: it belongs to the workspace, to the "
                        "jail or to hutch itself",
                        source);
    show(mounts, source, place ? place : source);
    return true;
}

static void show_system(struct mounts *mounts)
{
    struct mounts narrower = {mounts->arguments};
    texts_add_all(&narrower.hidden, &mounts->hidden);
    /* Hiding a folder takes a mount for each of its siblings, so an empty one is left in view. */
    for (const char *const *path = application_paths; *path; path++) {
        DIR *folder = opendir(*path);
        size_t entries = 0;
        while (folder && entries <= 2 && readdir(folder))
            entries++;
        if (folder)
            closedir(folder);
        if (entries > 2)
            TEXTS_ADD(&narrower.hidden, *path);
    }
    for (const char *const *path = system_paths; *path; path++)
        show(&narrower, *path, *path);
    mounts->arguments->failed |= narrower.hidden.failed;
    texts_free(&narrower.hidden);
}

bool mounts_add(struct jail *jail, struct error *error)
{
    const struct config *config = jail->context->config;
    const struct jail_settings *settings = &jail->settings;
    struct mounts mounts = {&jail->arguments};
    texts_add_all(&mounts.hidden, &jail->context->workspace.private_paths);
    TEXTS_ADD(&mounts.hidden, jail->context->workspace.root);
    bool shown = !mounts.hidden.failed || error_no_memory(error);
    if (settings->rootfs)
        shown = shown && show_chosen(&mounts, config, settings->rootfs, "/", error);
    else
        show_system(&mounts);
    for (size_t i = 0; shown && i < settings->read_only_paths.count; i++)
        shown = show_chosen(&mounts, config, settings->read_only_paths.items[i], NULL, error);
    texts_free(&mounts.hidden);
    return shown;
}
