#include "providers/workspace/repositories.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "base/file.h"
#include "providers/workspace/beneath.h"
#include "providers/workspace/git_config.h"
#include "providers/workspace/paths.h"

#define MAX_PROTECTED_PATHS 8192
#define MAX_CONFIG_SIZE (4 * MIB)
/* For one repository. A command can write a config of its own, so the work on one is bounded. */
#define MAX_NAMED_PATHS 256

void repositories_free(struct repositories *found)
{
    texts_free(&found->protected_paths);
    texts_free(&found->git_folders);
    texts_free(&found->user_hooks);
    texts_free(&found->examined);
}

static bool is_full(const struct repositories *found)
{
    return found->protected_paths.count > MAX_PROTECTED_PATHS;
}

/* Lists a path of the host, once, if it lies in the workspace. */
static void add_path(struct repositories *found, struct texts *list, const char *path,
                     const char *ending)
{
    AUTO_BUF struct buf entry = {0};
    if (!path_contains(found->root, path) || is_full(found))
        return;
    buf_printf(&entry, "%s%s", path + strlen(found->root), ending);
    if (!texts_contain(list, buf_span(&entry)))
        texts_take(list, buf_take(&entry));
}

/* The S_IFMT bits of `folder/name`, or 0 if there is no such file. */
static mode_t type_of(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat info;
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX;
    return fits && lstat(path, &info) == 0 ? info.st_mode & S_IFMT : 0;
}

/* Reading one repository */

struct reader {
    struct repositories *found;
    struct texts *hooks_paths; /* the values of core.hooksPath so far */
    const char *config_folder; /* of the config being parsed, where its includes start */
    int named_paths;
    bool has_worktree_config;
};

static void protect_link(void *found, const char *link)
{
    add_path(found, &((struct repositories *)found)->protected_paths, link, "");
}

/* Where `name` leads from `folder`, which has no link in it. Each link on the way is protected. */
static struct buf follow(struct reader *reader, const char *folder, const char *name)
{
    struct buf path = {0};
    const char *home = getenv("HOME");
    if (span_starts_with(span_of(name), SPAN("~/")) && home) {
        path_follow(&path, home, protect_link, reader->found);
        name += strspn(name + 1, "/") + 1;
    } else {
        buf_append_text(&path, folder);
    }
    path_follow(&path, name, protect_link, reader->found);
    reader->found->protected_paths.failed |= path.failed;
    return path;
}

/* A guest may have chosen the path, so no device or file of /proc, which has no size, is opened. */
static void read_text(struct reader *reader, const char *path, struct buf *text)
{
    struct stat info;
    struct error unused;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0)
        return;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 ? errno != EACCES && errno != ENOENT
               : !file_read_fd(fd, MAX_CONFIG_SIZE, text, &unused) && text->failed)
        reader->found->protected_paths.failed = true;
}

/* Follows a file that holds a path after `prefix`. Gives an empty path if there is no such file. */
static struct buf follow_pointer(struct reader *reader, const char *folder, const char *name,
                                 struct span prefix)
{
    AUTO_BUF struct buf file = follow(reader, folder, name), text = {0};
    read_text(reader, buf_text(&file), &text);
    if (text.size <= prefix.size || text.size > PATH_MAX ||
        !span_starts_with(buf_span(&text), prefix))
        return (struct buf){0};
    add_path(reader->found, &reader->found->protected_paths, buf_text(&file), "");
    buf_truncate(&text, strcspn(text.data, "\r\n"));
    return follow(reader, folder, text.data + prefix.size);
}

static git_config_visitor take_variable;

static void read_config(struct reader *reader, const char *folder, const char *name)
{
    AUTO_BUF struct buf file = follow(reader, folder, name), text = {0};
    add_path(reader->found, &reader->found->protected_paths, buf_text(&file), "");
    read_text(reader, buf_text(&file), &text);

    /* If the file is a link, its includes start beside the link. */
    const char *slash = strrchr(name, '/'), *outer_folder = reader->config_folder;
    AUTO_FREE char *way = span_dup(span_between(name, slash ? slash + 1 : name));
    AUTO_BUF struct buf config_folder = follow(reader, folder, way && text.size ? way : "");
    reader->config_folder = buf_text(&config_folder);
    if (!way || !git_config_parse(buf_span(&text), take_variable, reader))
        reader->found->protected_paths.failed = true;
    reader->config_folder = outer_folder;
}

/* Every value counts, even one that a later one overrides, and every condition is taken as met. */
static void take_variable(void *owner, const char *key, const char *value)
{
    struct reader *reader = owner;
    bool is_include = is_one_of(span_of(key), "include.path includeif.path");
    reader->has_worktree_config |= strcmp(key, "extensions.worktreeconfig") == 0;
    if (!(is_include || strcmp(key, "core.hookspath") == 0) || !*value ||
        strlen(value) >= PATH_MAX || ++reader->named_paths > MAX_NAMED_PATHS)
        return;
    if (is_include)
        read_config(reader, reader->config_folder, value);
    else
        TEXTS_ADD(reader->hooks_paths, value);
}

/* Protects the folder, and the script behind each hook that is a link. */
static void protect_hooks_folder(struct reader *reader, const char *folder)
{
    struct repositories *found = reader->found;
    add_path(found, &found->protected_paths, folder, "/");
    DIR *hooks = opendir(folder);
    for (const struct dirent *entry; hooks && !is_full(found) && (entry = readdir(hooks));) {
        if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
            continue;
        AUTO_BUF struct buf script = follow(reader, folder, entry->d_name);
        if (*entry->d_name != '.')
            add_path(found, &found->protected_paths, buf_text(&script), "");
    }
    if (hooks)
        closedir(hooks);
}

/* A relative path starts at `tree`, where hooks run, and is passed over if that is NULL. */
static void protect_hooks(struct reader *reader, const char *tree, const struct texts *paths)
{
    reader->found->protected_paths.failed |= paths->failed;
    for (size_t i = 0; i < paths->count; i++) {
        if (!tree && !strchr("/~", *paths->items[i]))
            continue;
        AUTO_BUF struct buf folder = follow(reader, tree ? tree : "", paths->items[i]);
        protect_hooks_folder(reader, buf_text(&folder));
        /* Each of husky's hooks, in `.husky/_`, only runs the script of its name in `.husky`. */
        bool is_husky = span_is(span_of(strrchr(buf_text(&folder), '/')), "/_");
        path_step(&folder, SPAN(".."));
        if (is_husky && !(tree && span_is(buf_span(&folder), tree)))
            protect_hooks_folder(reader, buf_text(&folder));
    }
}

static void read_repository(struct repositories *found, const char *git_folder, const char *tree)
{
    AUTO_TEXTS struct texts hooks_paths = {0};
    struct reader reader = {found, &hooks_paths};
    add_path(found, &found->git_folders, git_folder, "/");
    /* A linked working tree shares the config and hooks of the folder that `commondir` names. */
    AUTO_BUF struct buf shared = follow_pointer(&reader, git_folder, "commondir", SPAN(""));
    const char *common = shared.size ? shared.data : git_folder;
    if (type_of(common, ".") != S_IFDIR)
        return;
    read_config(&reader, common, "config");
    if (reader.has_worktree_config || strcmp(common, git_folder) != 0)
        read_config(&reader, git_folder, "config.worktree");
    AUTO_BUF struct buf hooks = follow(&reader, common, "hooks");
    protect_hooks_folder(&reader, buf_text(&hooks));
    protect_hooks(&reader, tree, &hooks_paths);
    protect_hooks(&reader, tree, &found->user_hooks);
}

/* `.git` is the git folder, a link to it, or a file that names it. */
static void read_working_tree(struct repositories *found, const char *tree)
{
    struct reader reader = {found};
    AUTO_BUF struct buf named = follow_pointer(&reader, tree, ".git", SPAN("gitdir: "));
    AUTO_BUF struct buf git_folder = named.size ? buf_move(&named) : follow(&reader, tree, ".git");
    if (type_of(buf_text(&git_folder), ".") == S_IFDIR)
        read_repository(found, buf_text(&git_folder), tree);
    else /* It cannot be searched, or leads nowhere. */
        add_path(found, &found->protected_paths, tree, "/.git");
}

static void read_user_configs(struct repositories *found)
{
    struct reader reader = {found, &found->user_hooks};
    const char *folder = getenv("XDG_CONFIG_HOME"), *chosen = getenv("GIT_CONFIG_GLOBAL");
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, "%s/git/config", folder && *folder ? folder : "~/.config");
    read_config(&reader, "", "/etc/gitconfig");
    read_config(&reader, "", buf_text(&path));
    read_config(&reader, "", "~/.gitconfig");
    if (chosen)
        read_config(&reader, "", chosen);
    protect_hooks(&reader, NULL, &found->user_hooks);
    found->protected_paths.failed |= path.failed;
}

/* Finding the repositories */

/* A jail cannot keep a command from moving HEAD aside, so a config counts in its place. */
static bool is_bare_repository(const char *folder)
{
    return type_of(folder, "objects") && type_of(folder, "refs") &&
           (type_of(folder, "HEAD") || type_of(folder, "config") == S_IFREG);
}

static void examine(struct repositories *found, const char *folder)
{
    bool is_tree = type_of(folder, ".git"), is_bare = is_bare_repository(folder);
    if (!(is_tree || is_bare) || texts_contain(&found->examined, span_of(folder)))
        return;
    TEXTS_ADD(&found->examined, folder);
    if (is_tree)
        read_working_tree(found, folder);
    if (is_bare)
        read_repository(found, folder, folder);
}

/* A repository that holds the workspace may have its hooks in it, as may the user's own config. */
static void examine_surroundings(struct repositories *found)
{
    AUTO_BUF struct buf folder = {0};
    read_user_configs(found);
    const char *rest = found->root;
    for (struct span part; path_next_part(&rest, &part); path_step(&folder, part))
        examine(found, buf_text(&folder));
    found->protected_paths.failed |= folder.failed;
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
    add_path(search->found, &search->found->protected_paths, search->folder, "/");
}

static bool visit_entry(void *owner, int parent, const char *name, int type)
{
    const struct search *outer = owner;
    struct repositories *found = outer->found;
    /* The `worktrees` of a bare repository has git folders too. */
    if (type == DT_REG && strcmp(name, "commondir") == 0 && !outer->is_git_folder)
        read_repository(found, outer->folder, NULL);
    if (type != DT_DIR || *outer->cancelled || is_full(found) ||
        (outer->is_git_folder && !is_one_of(span_of(name), "modules worktrees")))
        return true;

    AUTO_BUF struct buf path = {0};
    buf_printf(&path, "%s/%s", outer->folder, name);
    found->protected_paths.failed |= path.failed;
    struct search search = {found, outer->cancelled, buf_text(&path), outer->depth + 1,
                            .is_in_git = outer->is_in_git || outer->is_git_folder};
    search.is_git_folder =
        search.is_in_git ? type_of(search.folder, "config") == S_IFREG : strcmp(name, ".git") == 0;
    if (search.is_in_git && search.is_git_folder)
        read_repository(found, search.folder, NULL);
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
    if (found->protected_paths.failed || found->git_folders.failed)
        return fault_set(fault, EIO, "cannot read the workspace's git repositories");
    return !is_full(found) ||
           fault_set(fault, EMFILE, "the workspace has too many git repositories to protect");
}

bool repositories_find_all(struct repositories *found, const atomic_bool *cancelled,
                           struct fault *fault)
{
    examine_surroundings(found);
    search_from(found, found->root, false, cancelled);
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

static bool is_named(struct span name, const char *wanted)
{
    return name.size == strlen(wanted) && strncasecmp(name.data, wanted, name.size) == 0;
}

static bool would_have(const char *folder, struct span new_name, const char *wanted)
{
    return is_named(new_name, wanted) || type_of(folder, wanted);
}

/* git takes any folder with these names in it for a repository, and obeys the config there. */
static bool would_complete_repository(const char *folder, struct span name)
{
    bool is_part = is_named(name, "HEAD") || is_named(name, "commondir") ||
                   is_named(name, "objects") || is_named(name, "refs");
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
    AUTO_REPOSITORIES struct repositories found = {known->root};
    struct stat info;
    if (lstat(folder, &info) != 0 || !S_ISDIR(info.st_mode))
        return true;
    texts_add_all(&found.user_hooks, &known->user_hooks);
    search_from(&found, folder, false, cancelled);
    for (size_t i = 0; i < found.protected_paths.count; i++)
        if (!path_enters_git(found.protected_paths.items[i]))
            return fault_set(fault, EACCES, "a folder with git's hooks or config cannot be moved");
    return check_complete(&found, cancelled, fault);
}

static bool check_unprotected(const struct repositories *found, const char *path,
                              enum path_change change, struct fault *fault)
{
    for (size_t i = 0; i < found->git_folders.count; i++)
        if (covers(found->git_folders.items[i], path) && !covers(path, found->git_folders.items[i]))
            return fault_set(fault, EACCES, "nothing in a git repository's folder may be changed");
    for (size_t i = 0; i < found->protected_paths.count; i++) {
        const char *entry = found->protected_paths.items[i];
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
        search_from(found, found->root, true, cancelled);
        found->is_started = !*cancelled;
    }
    AUTO_BUF struct buf place = {0};
    buf_append_text(&place, found->root);
    for (struct span part; path_next_part(&path, &part); path_step(&place, part)) {
        examine(found, buf_text(&place));
        if (would_complete_repository(buf_text(&place), part))
            return fault_set(fault, EACCES, "only ws:git may make or change a git repository");
    }
    if (place.failed)
        return fault_set(fault, ENOMEM, NULL);
    return check_complete(found, cancelled, fault) &&
           check_unprotected(found, place.data + strlen(found->root), change, fault) &&
           (change != CHANGE_MOVES_AWAY || check_may_move(found, place.data, cancelled, fault));
}
