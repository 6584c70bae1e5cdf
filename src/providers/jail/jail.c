#include "providers/jail/jail.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/spawn.h"
#include "providers/jail/filter.h"
#include "providers/jail/mounts.h"
#include "providers/workspace/paths.h"

/* Each scratch file system may hold as much as the processes may. */
static void add_scratch(struct jail *jail, const char *place)
{
    TEXTS_ADD(&jail->arguments, "--size");
    texts_printf(&jail->arguments, "%zu", (size_t)jail->settings.memory_mb * MIB);
    TEXTS_ADD(&jail->arguments, "--tmpfs", place);
}

static void add_isolation(struct jail *jail)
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
    if (jail->settings.allow_network) {
        TEXTS_ADD(arguments, "--share-net", "--ro-bind-try", "/etc/hosts", "/etc/hosts");
        TEXTS_ADD(arguments, "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf");
    }
}

/* Passes over a bwrap in the workspace, which a guest could have written. */
static char *find_bubblewrap(const char *workspace_root)
{
    AUTO_FREE char *found = spawn_find_program("bwrap", (const char *const *)environ);
    AUTO_FREE char *real = found && *found == '/' ? realpath(found, NULL) : NULL;
    if (real && !(workspace_root && path_contains(workspace_root, real)))
        return take_pointer(&real);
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
    const char *root = context->workspace.root;
    struct stat info;
    jail->context = context;
    jail->is_setgid = root && stat(root, &info) == 0 && (info.st_mode & S_ISGID);
    jail->program = find_bubblewrap(root);
    add_isolation(jail);
    return mounts_add(jail, error) &&
           jail_add_environment(&jail->arguments, &jail->settings.environment, error) &&
           filter_compile(&jail->filter, jail->is_setgid, error) &&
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
