#include "providers/jail/jail.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/spawn.h"
#include "providers/jail/filter.h"
#include "providers/workspace/paths.h"

#define MAX_MEMORY_MB (1 << 24)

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

/* What every jail makes for itself. */
static const char own_mounts[] = "/proc /dev /sys /tmp /workspace /artifacts /etc/passwd "
                                 "/etc/resolv.conf /etc/hosts";
static const char *const resolver_files[] = {"/etc/resolv.conf", "/etc/hosts", NULL};

struct view {
    struct texts *arguments;
    struct texts hidden; /* paths on the host */
};

enum secrecy {
    IS_PLAIN,
    HOLDS_HIDDEN,
    IS_HIDDEN,
};

static enum secrecy secrecy_of(const struct view *view, const char *path)
{
    enum secrecy secrecy = IS_PLAIN;
    for (size_t i = 0; i < view->hidden.count; i++) {
        const char *hidden = view->hidden.items[i];
        struct span rest = span_after(span_of(path), strlen(hidden));
        /* SQLite keeps parts of the store beside it. */
        if (path_contains(hidden, path) || (span_starts_with(span_of(path), span_of(hidden)) &&
                                            is_one_of(rest, "-wal -shm -journal")))
            return IS_HIDDEN;
        if (path_contains(path, hidden))
            secrecy = HOLDS_HIDDEN;
    }
    return secrecy;
}

static void show(struct view *view, const char *source, const char *place);

/* Shows a folder piece by piece, so that some of it can be left out. */
static void show_entries(struct view *view, const char *source, const char *place)
{
    DIR *folder = opendir(source);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        AUTO_TEXTS struct texts paths = {0};
        texts_printf(&paths, "%s/%s", strcmp(source, "/") ? source : "", entry->d_name);
        texts_printf(&paths, "%s/%s", strcmp(place, "/") ? place : "", entry->d_name);
        view->arguments->failed |= paths.failed;
        if (!paths.failed && !is_one_of(span_of(entry->d_name), ". .."))
            show(view, paths.items[0], paths.items[1]);
    }
    if (folder)
        closedir(folder);
}

/* Shows the host's `source` at `place`, read-only. A link stays a link, to be followed inside. */
static void show(struct view *view, const char *source, const char *place)
{
    enum secrecy secrecy = secrecy_of(view, source);
    struct stat info;
    char target[PATH_MAX] = "";
    if (secrecy == IS_HIDDEN || is_one_of(span_of(place), own_mounts) || lstat(source, &info) != 0)
        return;
    if (S_ISLNK(info.st_mode) && readlink(source, target, sizeof target - 1) > 0)
        TEXTS_ADD(view->arguments, "--symlink", target, place);
    else if (secrecy == HOLDS_HIDDEN || is_one_of(span_of(place), "/ /etc"))
        show_entries(view, source, place);
    else if (S_ISDIR(info.st_mode) || S_ISREG(info.st_mode))
        TEXTS_ADD(view->arguments, "--ro-bind-try", source, place);
}

/* A path from the settings, shown at `place`, or where the host has it. */
static bool show_chosen(struct view *view, const struct config *config, const char *path,
                        const char *place, struct error *error)
{
    AUTO_FREE char *source = path_from_config(config, path);
    if (!source)
        return error_no_memory(error);
    if (access(source, F_OK) != 0)
        return error_as(error, ERROR_INVALID, "cannot use %s: %s", source, strerror(errno));
    if (secrecy_of(view, source) == IS_HIDDEN || (!place && is_one_of(span_of(source), own_mounts)))
        return error_as(error, ERROR_INVALID,
                        "cannot show %s: it belongs to the workspace, to the "
                        "jail or to hutch itself",
                        source);
    show(view, source, place ? place : source);
    return true;
}

static void show_system(struct view *view)
{
    struct view narrower = {view->arguments};
    texts_add_all(&narrower.hidden, &view->hidden);
    /* An empty folder hides nothing, and is not worth the many mounts that leaving it out takes. */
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
    view->arguments->failed |= narrower.hidden.failed;
    texts_free(&narrower.hidden);
}

static bool add_files(struct jail *jail, const struct config *config, struct error *error)
{
    const struct jail_settings *settings = &jail->settings;
    struct view view = {&jail->arguments};
    texts_add_all(&view.hidden, &jail->workspace->private_paths);
    TEXTS_ADD(&view.hidden, jail->workspace->root);
    bool shown = !view.hidden.failed || error_no_memory(error);
    if (settings->rootfs)
        shown = shown && show_chosen(&view, config, settings->rootfs, "/", error);
    else
        show_system(&view);
    for (size_t i = 0; shown && i < settings->read_only_paths.count; i++)
        shown = show_chosen(&view, config, settings->read_only_paths.items[i], NULL, error);
    texts_free(&view.hidden);
    return shown;
}

/* Each scratch file system may hold as much as the processes may. */
static void add_scratch(struct jail *jail, const char *place)
{
    TEXTS_ADD(&jail->arguments, "--size");
    texts_printf(&jail->arguments, "%zu", (size_t)jail->settings.memory_mb * MIB);
    TEXTS_ADD(&jail->arguments, "--tmpfs", place);
}

static void add_walls(struct jail *jail)
{
    struct texts *arguments = &jail->arguments;
    /* --unshare-all only tries for a user namespace; naming it makes it a condition. */
    TEXTS_ADD(arguments, "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000");
    TEXTS_ADD(arguments, "--cap-drop", "ALL", "--die-with-parent", "--hostname", "hutch");
    TEXTS_ADD(arguments, "--proc", "/proc", "--dev", "/dev");
    add_scratch(jail, "/dev/shm");
    add_scratch(jail, "/tmp");
    TEXTS_ADD(arguments, "--remount-ro", "/dev", "--setenv", "HOME", "/tmp");
    TEXTS_ADD(arguments, "--setenv", "LANG", "C.UTF-8", "--setenv", "PATH",
              "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    if (!jail->settings.allow_network)
        return;
    TEXTS_ADD(arguments, "--share-net");
    for (const char *const *file = resolver_files; *file; file++)
        TEXTS_ADD(arguments, "--ro-bind-try", *file, *file);
}

/* Never one that a guest could have written, as when PATH has a folder in the workspace. */
static char *find_bubblewrap(const struct workspace *workspace)
{
    AUTO_FREE char *found = spawn_find_program("bwrap", (const char *const *)environ);
    AUTO_FREE char *real = found && *found == '/' ? realpath(found, NULL) : NULL;
    if (real && !(workspace->root && path_contains(workspace->root, real)))
        return strdup(real);
    return spawn_find_program("bwrap", NULL);
}

bool jail_add_environment(struct texts *arguments, const struct texts *pairs, struct error *error)
{
    for (size_t i = 0; i + 1 < pairs->count; i += 2) {
        const char *name = pairs->items[i];
        if (!*name || strchr(name, '='))
            return error_as(error, ERROR_INVALID, "\"%.80s\" cannot name a variable", name);
        TEXTS_ADD(arguments, "--setenv", name, pairs->items[i + 1]);
    }
    return true;
}

bool jail_prepare(struct jail *jail, const struct module_context *context, struct error *error)
{
    const struct jail_settings *settings = &jail->settings;
    if (settings->memory_mb < 1 || settings->memory_mb > MAX_MEMORY_MB)
        return error_as(error, ERROR_INVALID, "\"memoryMb\" must be from 1 to %d", MAX_MEMORY_MB);
    if (settings->max_processes < 2)
        return error_as(error, ERROR_INVALID, "\"maxProcesses\" must be at least 2");
    jail->loop = context->loop;
    jail->workspace = &context->workspace;
    jail->program = find_bubblewrap(jail->workspace);
    add_walls(jail);
    return add_files(jail, context->config, error) &&
           jail_add_environment(&jail->arguments, &settings->environment, error) &&
           filter_compile(&jail->filter, error) &&
           (!jail->arguments.failed || error_no_memory(error));
}

void jail_free(struct jail *jail)
{
    free(jail->program);
    texts_free(&jail->arguments);
    buf_free(&jail->filter);
}

static bool setting_is(const char *path, const char *value)
{
    AUTO_BUF struct buf text = {0};
    struct error unused;
    return file_read(path, KIB, &text, &unused) && span_is(buf_span(&text), value);
}

const char *jail_remedy(const struct jail *jail)
{
    if (!jail->program)
        return "install bubblewrap 0.8 or newer, as with `apt install bubblewrap`";
    if (access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
        getenv("KUBERNETES_SERVICE_HOST"))
        return "let this container make namespaces: with Docker, `--security-opt "
               "seccomp=unconfined --security-opt apparmor=unconfined --security-opt "
               "systempaths=unconfined`; on Kubernetes, `hostUsers: false`, `procMount: Unmasked` "
               "and a seccomp profile that allows them";
    if (setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n"))
        return "AppArmor refuses user namespaces: give bwrap a profile with the rule `userns,`, or "
               "run `sysctl kernel.apparmor_restrict_unprivileged_userns=0`";
    if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
        return "allow user namespaces with `sysctl kernel.unprivileged_userns_clone=1`";
    if (setting_is("/proc/sys/user/max_user_namespaces", "0\n"))
        return "allow user namespaces with `sysctl user.max_user_namespaces=15000`";
    return "use bubblewrap 0.8 or newer, and allow it user namespaces (with systemd, no "
           "RestrictNamespaces= or ProtectKernelTunables=)";
}
