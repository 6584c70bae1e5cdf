#include "providers/workspace/repositories.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>

#include "providers/workspace/beneath.h"
#include "providers/workspace/paths.h"

void repositories_free(struct repositories *found)
{
    git_paths_free(&found->paths);
    texts_free(&found->examined);
    buf_free(&found->last_parent);
}

/* Finding the repositories */

/* A jail cannot keep a command from moving HEAD aside, so a config and hooks count in its place. */
static bool is_bare_repository(const char *folder)
{
    return path_type(folder, "objects") && path_type(folder, "refs") &&
           (path_type(folder, "HEAD") ||
            (path_type(folder, "config") == S_IFREG && path_type(folder, "hooks")));
}

/* The innermost known working tree that has the host's `path` below it, or "". */
static const char *tree_above(const struct repositories *found, const char *path)
{
    const char *innermost = "";
    for (size_t i = 0; i < found->examined.count; i++) {
        const char *tree = found->examined.items[i];
        if (path_contains(tree, path) && strcmp(tree, path) != 0 &&
            strlen(tree) > strlen(innermost) && path_type(tree, ".git"))
            innermost = tree;
    }
    return innermost;
}

/* Whether a bare repository is mere content of a working tree, as a test's fixture is. */
static bool may_be_tracked(const struct repositories *found, const char *folder)
{
    const char *tree = tree_above(found, folder);
    return *tree && path_contains(found->paths.root, tree) && !path_type(folder, "index") &&
           !path_type(folder, "worktrees");
}

static void examine(struct repositories *found, const char *folder)
{
    bool is_tree = path_type(folder, ".git"), is_bare = is_bare_repository(folder);
    if (!(is_tree || is_bare) || texts_contain(&found->examined, span_of(folder)))
        return;
    TEXTS_ADD(&found->examined, folder);
    if (is_tree)
        git_paths_add_working_tree(&found->paths, folder);
    if (is_bare && may_be_tracked(found, folder))
        git_paths_add_nested_bare_folder(&found->paths, folder);
    if (is_bare)
        git_paths_add_repository(&found->paths, folder, folder);
}

/* A repository that holds the workspace may have its hooks in it, as may the user's own config. */
static void examine_surroundings(struct repositories *found)
{
    AUTO_BUF struct buf folder = {0};
    git_paths_add_user_configs(&found->paths);
    const char *rest = found->paths.root;
    for (struct span part; path_next_part(&rest, &part); path_step(&folder, part))
        examine(found, buf_text(&folder));
    found->paths.failed |= folder.failed;
}

/* A folder whose entries are being visited. */
struct search {
    struct repositories *found;
    const atomic_bool *cancelled;
    const char *folder; /* on the host */
    int depth;
    bool is_shallow;    /* its subfolders are examined, and not listed */
    bool is_in_git;     /* it lies in a `.git` */
    bool is_git_folder; /* it is a `.git`, or a git folder in one */
};

static beneath_visitor visit_entry;

/* `parent` and `name` open the folder of `search`. */
static void list_folder(struct search *search, int parent, const char *name)
{
    struct fault fault = {0};
    if (search->depth <= BENEATH_MAX_DEPTH && strlen(search->folder) < PATH_MAX - 2 * NAME_MAX &&
        (beneath_list(parent, name, visit_entry, search, &fault) || fault.code == ENOENT))
        return;
    /* A folder that cannot be searched may hide a repository. */
    git_paths_protect(&search->found->paths, search->folder, "/");
}

static bool visit_entry(void *owner, int parent, const char *name, int type)
{
    const struct search *outer = owner;
    struct repositories *found = outer->found;
    if (type != DT_DIR || *outer->cancelled || git_paths_is_full(&found->paths) ||
        (outer->is_git_folder && !is_one_of(span_of(name), "modules worktrees")))
        return true;

    AUTO_BUF struct buf path = {0};
    buf_printf(&path, "%s/%s", outer->folder, name);
    found->paths.failed |= path.failed;
    struct search search = {found, outer->cancelled, buf_text(&path), outer->depth + 1,
                            .is_in_git = outer->is_in_git || outer->is_git_folder};
    search.is_git_folder = search.is_in_git ? path_type(search.folder, "config") == S_IFREG
                                            : strcmp(name, ".git") == 0;
    bool is_linked_tree = span_is(span_of(strrchr(outer->folder, '/')), "/worktrees") &&
                          path_type(search.folder, "commondir") == S_IFREG;
    if (is_linked_tree || (search.is_in_git && search.is_git_folder))
        git_paths_add_repository(&found->paths, search.folder, NULL);
    else if (!search.is_git_folder)
        examine(found, search.folder);
    if (!outer->is_shallow)
        list_folder(&search, parent, name);
    return true;
}

/* Examines the host's `folder` and those in it, to any depth unless `is_shallow`. */
static void search_from(struct repositories *found, const char *folder, bool is_shallow,
                        const atomic_bool *cancelled)
{
    AUTO_CLOSE int top = open(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    examine(found, folder);
    list_folder(&(struct search){found, cancelled, folder, .is_shallow = is_shallow}, top, ".");
}

static bool check_complete(const struct repositories *found, const atomic_bool *cancelled,
                           struct fault *fault)
{
    if (*cancelled)
        return fault_set(fault, ECANCELED, NULL);
    if (found->paths.failed)
        return fault_set(fault, EIO, "cannot read the workspace's git repositories");
    if (found->paths.met_unsearchable_folder)
        return fault_set(fault, EACCES,
                         "git's hooks or config lie in a folder that its owner may not search; "
                         "`chmod -R u+X` on the workspace mends that");
    return !git_paths_is_full(&found->paths) ||
           fault_set(fault, EMFILE, "the workspace has too many git repositories to protect");
}

bool repositories_find_all(struct repositories *found, const atomic_bool *cancelled,
                           struct fault *fault)
{
    examine_surroundings(found);
    search_from(found, found->paths.root, false, cancelled);
    return check_complete(found, cancelled, fault);
}

/* Judging a change */

/* Whether `inner` is `outer` or lies below it, in any case, as on a file system that folds case. */
static bool covers(const char *outer, const char *inner)
{
    size_t size = strlen(outer);
    size -= size && outer[size - 1] == '/';
    return strncasecmp(outer, inner, size) == 0 && (inner[size] == '/' || inner[size] == '\0');
}

static bool would_have(const char *folder, struct span new_name, const char *wanted)
{
    return span_is_caseless(new_name, wanted) || path_type(folder, wanted);
}

/* git takes any folder with these names in it for a repository, and obeys the config there. */
static bool would_complete_repository(const char *folder, struct span name)
{
    bool is_part = span_is_caseless(name, "HEAD") || span_is_caseless(name, "commondir") ||
                   span_is_caseless(name, "objects") || span_is_caseless(name, "refs");
    return is_part && would_have(folder, name, "HEAD") &&
           (would_have(folder, name, "commondir") ||
            (would_have(folder, name, "objects") && would_have(folder, name, "refs")));
}

/*
 * A repository stays where it is if it has a protected path outside its `.git`, since that path
 * could otherwise be changed while it was away.
 */
static bool check_may_move(const struct repositories *known, const char *folder,
                           const atomic_bool *cancelled, struct fault *fault)
{
    AUTO_REPOSITORIES struct repositories found = {{known->paths.root}};
    struct stat info;
    if (lstat(folder, &info) != 0 || !S_ISDIR(info.st_mode))
        return true;
    texts_add_all(&found.paths.user_hooks, &known->paths.user_hooks);
    search_from(&found, folder, false, cancelled);
    for (size_t i = 0; i < found.paths.protected_paths.count; i++)
        if (!path_enters_git(found.paths.protected_paths.items[i]))
            return fault_set(fault, EACCES, "a folder with git's hooks or config cannot be moved");
    return check_complete(&found, cancelled, fault);
}

/* The files of a linked working tree that lies in a git folder are not part of that folder. */
static bool is_in_git_folder(const struct repositories *found, const char *place)
{
    const char *path = place + strlen(found->paths.root);
    for (size_t i = 0; i < found->paths.git_folders.count; i++) {
        const char *folder = found->paths.git_folders.items[i];
        if (covers(folder, path) && !covers(path, folder) &&
            strlen(tree_above(found, place)) < strlen(found->paths.root) + strlen(folder))
            return true;
    }
    return false;
}

/* `place` is a path of the host. */
static bool check_unprotected(const struct repositories *found, const char *place,
                              enum path_change change, struct fault *fault)
{
    const char *path = place + strlen(found->paths.root);
    if (is_in_git_folder(found, place))
        return fault_set(fault, EACCES, "nothing in a git repository's folder may be changed");
    for (size_t i = 0; i < found->paths.protected_paths.count; i++) {
        const char *entry = found->paths.protected_paths.items[i];
        if (covers(entry, path) ||
            (change != CHANGE_IN_PLACE && covers(path, entry) && !path_enters_git(entry)))
            return fault_set(
                fault, EACCES,
                "git takes its hooks or its config from there, so it may not be changed");
    }
    return true;
}

bool repositories_allow(struct repositories *found, const char *path, enum path_change change,
                        const atomic_bool *cancelled, struct fault *fault)
{
    if (!found->is_started) {
        examine_surroundings(found);
        search_from(found, found->paths.root, true, cancelled);
        found->is_started = !*cancelled;
    }
    /* One look at a path's folders is enough, since check_may_move keeps repositories in place. */
    const char *slash = strrchr(path, '/');
    struct span parent = span_between(path, slash ? slash : path);
    bool is_examined = span_equals(parent, buf_span(&found->last_parent));
    buf_truncate(&found->last_parent, 0);
    buf_append(&found->last_parent, parent);

    AUTO_BUF struct buf place = {0};
    buf_append_text(&place, found->paths.root);
    bool completes = false;
    for (struct span part; path_next_part(&path, &part); path_step(&place, part)) {
        if (!is_examined)
            examine(found, buf_text(&place));
        completes |= would_complete_repository(buf_text(&place), part);
    }
    if (completes)
        return fault_set(fault, EACCES, "only ws:git may make or change a git repository");
    found->paths.failed |= place.failed;
    return check_complete(found, cancelled, fault) &&
           check_unprotected(found, place.data, change, fault) &&
           (change != CHANGE_MOVES_AWAY || check_may_move(found, place.data, cancelled, fault));
}
