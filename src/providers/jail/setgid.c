#include "providers/jail/setgid.h"

#include <dirent.h>
#include <fcntl.h>

#include "providers/workspace/beneath.h"

struct sweep {
    time_t since;
    int depth;
};

static bool visit(void *owner, int parent, const char *name, int type)
{
    const struct sweep *sweep = owner;
    struct fault fault;
    struct stat info;
    if (type == DT_DIR && sweep->depth < BENEATH_MAX_DEPTH)
        (void)!beneath_list(parent, name, visit, &(struct sweep){sweep->since, sweep->depth + 1},
                            &fault);
    if (type != DT_REG || fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return true;
    if ((info.st_mode & S_ISGID) && info.st_ctime >= sweep->since)
        (void)!fchmodat(parent, name, info.st_mode & ACCESSPERMS, AT_SYMLINK_NOFOLLOW);
    return true;
}

void setgid_clear_from_files(const char *folder, time_t since)
{
    struct fault fault;
    AUTO_CLOSE int root = beneath_open_root(folder, &fault);
    (void)!beneath_list(root, ".", visit, &(struct sweep){since}, &fault);
}
