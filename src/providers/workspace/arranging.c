/* The file operations that make, move and remove names. Each acts on one name in an open folder. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/emit.h"
#include "providers/workspace/link_lock.h"
#include "providers/workspace/operation.h"
#include "providers/workspace/paths.h"

static int open_parent(struct operation *operation, const char *path, const char **name)
{
    return beneath_open_parent(operation->root, path, name, &operation->fault);
}

static int lock_links(struct operation *operation)
{
    return link_lock_take(operation->root, LOCK_SH, operation->cancelled, &operation->fault);
}

static bool make_folder(struct operation *operation, const char *path)
{
    const char *name;
    AUTO_CLOSE int parent = open_parent(operation, path, &name);
    mode_t mode = operation->mode == NO_MODE ? 0777 : (mode_t)operation->mode & 0777;
    return parent >= 0 && (mkdirat(parent, name, mode) == 0 || fault_errno(&operation->fault));
}

/* Makes `path` unless it exists. As in Node, the result is the first folder that was made. */
static bool ensure_folder(struct operation *operation, const char *path)
{
    if (!make_folder(operation, path))
        return operation->fault.code == EEXIST;
    if (!operation->json.size) {
        AUTO_BUF struct buf made = {0};
        buf_printf(&made, GUEST_ROOT "/%s", path);
        emit_string(&operation->json, buf_span(&made));
    }
    return true;
}

bool operation_make_folder(struct operation *operation)
{
    char *path = operation->path;
    if (!operation->recursive) {
        operation_emit_real_path(operation, NULL);
        return make_folder(operation, path);
    }
    for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        if (!ensure_folder(operation, path))
            return false;
    }
    if (!ensure_folder(operation, path))
        return false;
    AUTO_CLOSE int made =
        beneath_open(operation->root, path, O_PATH | O_DIRECTORY, &operation->fault);
    if (made < 0 && operation->fault.code == ENOTDIR)
        operation->fault.code = EEXIST;
    return made >= 0;
}

/* The way from the folder that holds `link` to `target`: some "..", and then only names. */
static void append_route(struct buf *route, const char *link, const char *target)
{
    for (size_t size; link[size = strcspn(link, "/")] && strncmp(link, target, size + 1) == 0;) {
        link += size + 1;
        target += size + 1;
    }
    for (; (link = strchr(link, '/')); link++)
        buf_append_text(route, "../");
    if (route->size && strcmp(target, ".") == 0)
        buf_truncate(route, route->size - 1);
    else
        buf_append_text(route, target);
}

/*
 * The user's own programs follow links without our checks. So a link is stored in a form that leads
 * to the same place inside the root on the host and in the container, even by way of other links.
 */
bool operation_make_link(struct operation *operation)
{
    const char *name, *given = operation->target;
    AUTO_CLOSE int lock = lock_links(operation);
    AUTO_CLOSE int parent = lock < 0 ? -1 : open_parent(operation, operation->path, &name);
    if (parent < 0)
        return false;
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%.*s%s", *given == '/' ? 0 : (int)(name - operation->path), operation->path,
               given);
    AUTO_FREE char *target = path_fold(buf_text(&text), &operation->fault);
    if (!target)
        return false;
    if (path_enters_git(target))
        return fault_set(&operation->fault, EACCES, "a link may not lead into .git");

    const char *names = given;
    while (span_starts_with(span_of(names), SPAN("../")))
        names += strlen("../");
    buf_truncate(&text, 0);
    if (*given == '/' || strstr(names, "..") || strstr(given, GUEST_ROOT))
        append_route(&text, operation->path, target);
    else
        buf_append_text(&text, given);
    return symlinkat(buf_text(&text), parent, name) == 0 || fault_errno(&operation->fault);
}

static int depth_of(const char *path)
{
    int depth = 0;
    for (; (path = strchr(path, '/')); path++)
        depth++;
    return depth;
}

/* The state of a walk through a tree that is about to move. `depth` is the depth it will have. */
struct move {
    struct operation *operation;
    int depth;
};

static bool link_stays_inside(const struct move *move, int folder, const char *name)
{
    char target[PATH_MAX] = "";
    if (readlinkat(folder, name, target, sizeof target - 1) < 0)
        return fault_errno(&move->operation->fault);
    int depth = move->depth;
    for (char *rest = target, *part; depth >= 0 && (part = strsep(&rest, "/"));)
        depth -= strcmp(part, "..") == 0;
    return depth >= 0 || fault_set(&move->operation->fault, EACCES,
                                   "a symbolic link would then lead outside " GUEST_ROOT);
}

static bool entry_stays_inside(void *owner, int folder, const char *name, int type)
{
    const struct move *move = owner;
    struct fault *fault = &move->operation->fault;
    if (*move->operation->cancelled)
        return fault_set(fault, ECANCELED, NULL);
    if (type != DT_DIR)
        return type != DT_LNK || link_stays_inside(move, folder, name);
    if (move->depth >= BENEATH_MAX_DEPTH)
        return fault_set(fault, ENAMETOOLONG, "the folders are nested too deeply");
    struct move inner = {move->operation, move->depth + 1};
    return beneath_list(folder, name, entry_stays_inside, &inner, fault);
}

/* A link that climbs with ".." would climb out of the root, if it were moved nearer to it. */
static bool may_move(struct operation *operation, int folder, const char *name)
{
    struct move move = {operation, depth_of(operation->to)};
    struct stat info;
    if (move.depth >= depth_of(operation->path))
        return true;
    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return fault_errno(&operation->fault);
    return entry_stays_inside(&move, folder, name, (int)IFTODT(info.st_mode));
}

bool operation_rename(struct operation *operation)
{
    const char *old_name, *new_name;
    AUTO_CLOSE int lock = lock_links(operation);
    AUTO_CLOSE int from = lock < 0 ? -1 : open_parent(operation, operation->path, &old_name);
    AUTO_CLOSE int to = from < 0 ? -1 : open_parent(operation, operation->to, &new_name);
    return to >= 0 && may_move(operation, from, old_name) &&
           (renameat(from, old_name, to, new_name) == 0 || fault_errno(&operation->fault));
}

bool operation_chmod(struct operation *operation)
{
    if (operation->mode == NO_MODE)
        return fault_set(&operation->fault, EINVAL, "there is no mode");
    const char *name;
    AUTO_CLOSE int file = beneath_open(operation->root, operation->path, O_PATH, &operation->fault);
    struct stat info;
    if (file < 0 || !beneath_may_alter(file, &info, &operation->fault))
        return false;
    AUTO_CLOSE int parent = open_parent(operation, operation->path, &name);
    /* Never set-user-ID: the file belongs to whoever runs hutch. */
    mode_t mode = (mode_t)operation->mode & 0777;
    return parent >= 0 && (fchmodat(parent, name, mode, AT_SYMLINK_NOFOLLOW) == 0 ||
                           fault_errno(&operation->fault));
}

static bool remove_name(struct operation *operation, int flags)
{
    const char *name;
    AUTO_CLOSE int parent = open_parent(operation, operation->path, &name);
    return parent >= 0 && (unlinkat(parent, name, flags) == 0 || fault_errno(&operation->fault));
}

bool operation_unlink(struct operation *operation)
{
    return remove_name(operation, 0);
}

bool operation_remove_folder(struct operation *operation)
{
    return remove_name(operation, AT_REMOVEDIR);
}

bool operation_remove(struct operation *operation)
{
    struct fault *fault = &operation->fault;
    if (strcmp(operation->path, ".") == 0)
        return fault_set(fault, EBUSY, "the workspace itself cannot be removed");
    if (operation_unlink(operation) || (fault->code == ENOENT && operation->force))
        return true;
    if (fault->code != EISDIR)
        return false;
    if (!operation->recursive)
        return fault_set(fault, EISDIR, "removing a folder needs { recursive: true }");
    const char *name;
    AUTO_CLOSE int parent = open_parent(operation, operation->path, &name);
    return parent >= 0 && beneath_remove_tree(parent, name, operation->cancelled, fault);
}
