#include "providers/workspace/git_paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "providers/workspace/git_config.h"
#include "providers/workspace/paths.h"

#define MAX_PROTECTED_PATHS 8192
#define MAX_CONFIG_SIZE (4 * MIB)
/* For one repository. A command can write a config of its own, so the work on one is bounded. */
#define MAX_NAMED_PATHS 256

void git_paths_free(struct git_paths *found)
{
    texts_free(&found->protected_paths);
    texts_free(&found->git_folders);
    texts_free(&found->nested_bare_folders);
    texts_free(&found->user_hooks);
}

bool git_paths_is_full(const struct git_paths *found)
{
    return found->protected_paths.count > MAX_PROTECTED_PATHS;
}

/* Lists a path of the host, once, if it lies in the workspace. */
static void add_path(struct git_paths *found, struct texts *list, const char *path,
                     const char *ending)
{
    AUTO_BUF struct buf entry = {0};
    if (!path_contains(found->root, path) || git_paths_is_full(found))
        return;
    buf_printf(&entry, "%s%s", path + strlen(found->root), ending);
    if (!texts_contain(list, buf_span(&entry)))
        texts_take(list, buf_take(&entry));
    found->failed |= list->failed;
}

void git_paths_protect(struct git_paths *found, const char *path, const char *ending)
{
    add_path(found, &found->protected_paths, path, ending);
}

void git_paths_add_nested_bare_folder(struct git_paths *found, const char *git_folder)
{
    AUTO_BUF struct buf entry = {0};
    buf_printf(&entry, "%s/", git_folder + strlen(found->root));
    if (!texts_contain(&found->git_folders, buf_span(&entry)))
        add_path(found, &found->nested_bare_folders, git_folder, "/");
}

/* Whether the path is, or lies in, a folder of the workspace that we own and may not search. */
static bool is_in_unsearchable_folder(const struct git_paths *found, const char *path)
{
    AUTO_BUF struct buf place = {0};
    struct stat info;
    buf_printf(&place, "%s/.", path);
    if (!path_contains(found->root, path) || lstat(buf_text(&place), &info) == 0 || errno != EACCES)
        return false;
    while (place.size && lstat(buf_text(&place), &info) != 0)
        path_step(&place, SPAN(".."));
    return info.st_uid == geteuid();
}

struct reader {
    struct git_paths *found;
    struct texts *hooks_paths; /* the values of core.hooksPath so far */
    const char *config_folder; /* of the config being parsed, where its includes start */
    int named_paths;
    bool has_worktree_config;
};

static void protect_link(void *found, const char *link)
{
    git_paths_protect(found, link, "");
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
    reader->found->failed |= path.failed;
    reader->found->met_unsearchable_folder |=
        is_in_unsearchable_folder(reader->found, buf_text(&path));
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
        reader->found->failed = true;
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
    git_paths_protect(reader->found, buf_text(&file), "");
    buf_truncate(&text, strcspn(text.data, "\r\n"));
    return follow(reader, folder, text.data + prefix.size);
}

static git_config_visitor take_variable;

static void read_config(struct reader *reader, const char *folder, const char *name)
{
    AUTO_BUF struct buf file = follow(reader, folder, name), text = {0};
    git_paths_protect(reader->found, buf_text(&file), "");
    read_text(reader, buf_text(&file), &text);

    /* If the file is a link, its includes start beside the link. */
    const char *slash = strrchr(name, '/'), *outer_folder = reader->config_folder;
    AUTO_FREE char *way = span_dup(span_between(name, slash ? slash + 1 : name));
    AUTO_BUF struct buf config_folder = follow(reader, folder, way && text.size ? way : "");
    reader->config_folder = buf_text(&config_folder);
    if (!way || !git_config_parse(buf_span(&text), take_variable, reader))
        reader->found->failed = true;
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
    struct git_paths *found = reader->found;
    git_paths_protect(found, folder, "/");
    DIR *hooks = opendir(folder);
    for (const struct dirent *entry;
         hooks && !git_paths_is_full(found) && (entry = readdir(hooks));) {
        if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
            continue;
        AUTO_BUF struct buf script = follow(reader, folder, entry->d_name);
        if (*entry->d_name != '.')
            git_paths_protect(found, buf_text(&script), "");
    }
    if (hooks)
        closedir(hooks);
}

/* A relative path starts at `tree`, where hooks run, and is passed over if that is NULL. */
static void protect_hooks(struct reader *reader, const char *tree, const struct texts *paths)
{
    reader->found->failed |= paths->failed;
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

void git_paths_add_repository(struct git_paths *found, const char *git_folder, const char *tree)
{
    AUTO_TEXTS struct texts hooks_paths = {0};
    struct reader reader = {found, &hooks_paths};
    add_path(found, &found->git_folders, git_folder, "/");
    /* A linked working tree shares the config and hooks of the folder that `commondir` names. */
    AUTO_BUF struct buf shared = follow_pointer(&reader, git_folder, "commondir", SPAN(""));
    const char *common = shared.size ? shared.data : git_folder;
    if (path_type(common, ".") != S_IFDIR)
        return;
    read_config(&reader, common, "config");
    if (reader.has_worktree_config || strcmp(common, git_folder) != 0)
        read_config(&reader, git_folder, "config.worktree");
    AUTO_BUF struct buf hooks = follow(&reader, common, "hooks");
    protect_hooks_folder(&reader, buf_text(&hooks));
    protect_hooks(&reader, tree, &hooks_paths);
    protect_hooks(&reader, tree, &found->user_hooks);
}

void git_paths_add_working_tree(struct git_paths *found, const char *tree)
{
    struct reader reader = {found};
    AUTO_BUF struct buf named = follow_pointer(&reader, tree, ".git", SPAN("gitdir: "));
    AUTO_BUF struct buf git_folder = named.size ? buf_move(&named) : follow(&reader, tree, ".git");
    if (path_type(buf_text(&git_folder), ".") == S_IFDIR)
        git_paths_add_repository(found, buf_text(&git_folder), tree);
    else /* The `.git` is another user's, or leads nowhere. */
        git_paths_protect(found, tree, "/.git");
}

void git_paths_add_user_configs(struct git_paths *found)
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
    found->failed |= path.failed;
}
