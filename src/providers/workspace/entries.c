/* The file operations that make, move and remove names. Each acts on one name in an open folder. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/emit.h"
#include "providers/workspace/file_op.h"
#include "providers/workspace/link_lock.h"
#include "providers/workspace/paths.h"

static int open_parent(struct file_op *op, const char *path, const char **name)
{
    return beneath_open_parent(op->root, path, name, &op->fault);
}

static int lock_links(struct file_op *op)
{
    return link_lock_take(op->root, LOCK_SH, op->cancelled, &op->fault);
}

static bool make_folder(struct file_op *op, const char *path)
{
    const char *name;
    AUTO_CLOSE int parent = open_parent(op, path, &name);
    return parent >= 0 &&
           (mkdirat(parent, name, file_op_mode(op, 0777)) == 0 || fault_errno(&op->fault));
}

/* Makes `path` unless it exists. As in Node, the result is the first folder that was made. */
static bool ensure_folder(struct file_op *op, const char *path)
{
    if (!make_folder(op, path))
        return op->fault.code == EEXIST;
    if (!op->json.size) {
        AUTO_BUF struct buf made = {0};
        buf_printf(&made, GUEST_ROOT "/%s", path);
        emit_string(&op->json, buf_span(&made));
    }
    return true;
}

bool file_op_make_folder(struct file_op *op)
{
    char *path = op->path;
    if (!op->recursive) {
        file_op_emit_real_path(op, NULL);
        return make_folder(op, path);
    }
    for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        if (!ensure_folder(op, path))
            return false;
    }
    if (!ensure_folder(op, path))
        return false;
    AUTO_CLOSE int made = beneath_open(op->root, path, O_PATH | O_DIRECTORY, &op->fault);
    if (made < 0 && op->fault.code == ENOTDIR)
        op->fault.code = EEXIST;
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
bool file_op_make_link(struct file_op *op)
{
    const char *name, *given = op->target;
    AUTO_CLOSE int lock = lock_links(op);
    AUTO_CLOSE int parent = lock < 0 ? -1 : open_parent(op, op->path, &name);
    if (parent < 0)
        return false;
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%.*s%s", *given == '/' ? 0 : (int)(name - op->path), op->path, given);
    AUTO_FREE char *target = path_normalize(buf_text(&text), &op->fault);
    if (!target)
        return false;
    if (path_enters_git(target))
        return fault_set(&op->fault, EACCES, "a link may not lead into .git");

    const char *names = given;
    while (span_starts_with(span_of(names), SPAN("../")))
        names += strlen("../");
    buf_truncate(&text, 0);
    if (*given == '/' || strstr(names, "..") || strstr(given, GUEST_ROOT))
        append_route(&text, op->path, target);
    else
        buf_append_text(&text, given);
    return symlinkat(buf_text(&text), parent, name) == 0 || fault_errno(&op->fault);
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
    struct file_op *op;
    int depth;
};

static bool link_stays_inside(const struct move *move, int folder, const char *name)
{
    char target[PATH_MAX] = "";
    if (readlinkat(folder, name, target, sizeof target - 1) < 0)
        return fault_errno(&move->op->fault);
    int depth = move->depth;
    for (char *rest = target, *part; depth >= 0 && (part = strsep(&rest, "/"));)
        depth -= strcmp(part, "..") == 0;
    return depth >= 0 || fault_set(&move->op->fault, EACCES,
                                   "a symbolic link would then lead outside " GUEST_ROOT);
}

static bool entry_stays_inside(void *owner, int folder, const char *name, int type)
{
    const struct move *move = owner;
    struct fault *fault = &move->op->fault;
    if (*move->op->cancelled)
        return fault_set(fault, ECANCELED, NULL);
    if (type != DT_DIR)
        return type != DT_LNK || link_stays_inside(move, folder, name);
    if (move->depth >= BENEATH_MAX_DEPTH)
        return fault_set(fault, ENAMETOOLONG, "the folders are nested too deeply");
    struct move inner = {move->op, move->depth + 1};
    return beneath_list(folder, name, entry_stays_inside, &inner, fault);
}

/* A link that climbs with ".." would climb out of the root, if it were moved nearer to it. */
static bool may_move(struct file_op *op, int folder, const char *name)
{
    struct move move = {op, depth_of(op->to)};
    struct stat info;
    if (move.depth >= depth_of(op->path))
        return true;
    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return fault_errno(&op->fault);
    return entry_stays_inside(&move, folder, name, (int)IFTODT(info.st_mode));
}

bool file_op_rename(struct file_op *op)
{
    const char *old_name, *new_name;
    AUTO_CLOSE int lock = lock_links(op);
    AUTO_CLOSE int from = lock < 0 ? -1 : open_parent(op, op->path, &old_name);
    AUTO_CLOSE int to = from < 0 ? -1 : open_parent(op, op->to, &new_name);
    return to >= 0 && may_move(op, from, old_name) &&
           (renameat(from, old_name, to, new_name) == 0 || fault_errno(&op->fault));
}

bool file_op_chmod(struct file_op *op)
{
    if (op->mode == NO_MODE)
        return fault_set(&op->fault, EINVAL, "there is no mode");
    const char *name;
    AUTO_CLOSE int file = beneath_open(op->root, op->path, O_PATH, &op->fault);
    struct stat info;
    if (file < 0 || !beneath_may_alter(file, &info, &op->fault))
        return false;
    AUTO_CLOSE int parent = open_parent(op, op->path, &name);
    return parent >= 0 && (fchmodat(parent, name, file_op_mode(op, 0), AT_SYMLINK_NOFOLLOW) == 0 ||
                           fault_errno(&op->fault));
}

static bool remove_name(struct file_op *op, int flags)
{
    const char *name;
    AUTO_CLOSE int parent = open_parent(op, op->path, &name);
    return parent >= 0 && (unlinkat(parent, name, flags) == 0 || fault_errno(&op->fault));
}

bool file_op_unlink(struct file_op *op)
{
    return remove_name(op, 0);
}

bool file_op_remove_folder(struct file_op *op)
{
    return remove_name(op, AT_REMOVEDIR);
}

bool file_op_remove(struct file_op *op)
{
    struct fault *fault = &op->fault;
    if (strcmp(op->path, ".") == 0)
        return fault_set(fault, EBUSY, "the workspace itself cannot be removed");
    if (file_op_unlink(op) || (fault->code == ENOENT && op->force))
        return true;
    if (fault->code != EISDIR)
        return false;
    if (!op->recursive)
        return fault_set(fault, EISDIR, "removing a folder needs { recursive: true }");
    const char *name;
    AUTO_CLOSE int parent = open_parent(op, op->path, &name);
    return parent >= 0 && beneath_remove_tree(parent, name, op->cancelled, fault);
}
