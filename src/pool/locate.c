#include "pool/locate.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <sys/auxv.h>

#include "base/buf.h"
#include "base/spawn.h"

#define WORKER_NAME "hutch-worker"

/* The file that this code was loaded from. */
static char *own_path(void)
{
    static const char marker;
    Dl_info info;
    struct link_map *object = NULL;
    bool in_library = dladdr1(&marker, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name;
    char *path = realpath(in_library ? object->l_name : "/proc/self/exe", NULL);
    /* Without /proc, as in a bare chroot, there is still the path that execve was given. */
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval returns addresses as integers. */
    return path ? path : realpath((const char *)getauxval(AT_EXECFN), NULL);
}

char *locate_worker(struct error *error)
{
    static const char *const places[] = {"", "../libexec/hutch/", "../../libexec/hutch/"};
    const char *chosen = secure_getenv("HUTCH_WORKER");
    char *found = chosen && *chosen ? strdup(chosen) : NULL;

    AUTO_FREE char *own = own_path();
    const char *folder = own ? dirname(own) : NULL;
    for (size_t i = 0; !found && folder && i < COUNT_OF(places); i++) {
        AUTO_BUF struct buf path = {0};
        buf_printf(&path, "%s/%s" WORKER_NAME, folder, places[i]);
        if (access(buf_text(&path), X_OK) == 0)
            found = buf_take(&path);
    }
    if (!found)
        found = spawn_find_program(WORKER_NAME, (const char *const *)environ);
    if (!found)
        error_as(error, ERROR_MISSING,
                 "cannot find " WORKER_NAME
                 " beside hutch or in PATH; set HUTCH_WORKER to its path");
    return found;
}
