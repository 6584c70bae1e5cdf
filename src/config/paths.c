#include "config/paths.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"

char *path_resolve(const char *folder, const char *path)
{
    const char *home = getenv("HOME");
    AUTO_BUF struct buf whole = {0};
    if (path[0] == '/')
        buf_append_text(&whole, path);
    else if (home && path[0] == '~' && (path[1] == '/' || path[1] == '\0'))
        buf_printf(&whole, "%s%s", home, path + 1);
    else if (strcmp(path, ".") == 0)
        buf_append_text(&whole, folder);
    else
        buf_printf(&whole, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder,
                   path + (strncmp(path, "./", 2) == 0 ? 2 : 0));
    return buf_take(&whole);
}

static char *parent_of(const char *path)
{
    AUTO_FREE char *copy = strdup(path);
    return copy ? realpath(dirname(copy), NULL) : NULL;
}

char *path_folder_of(const char *file)
{
    struct stat info;
    bool is_stream = stat(file, &info) == 0 && !S_ISREG(info.st_mode);
    return is_stream ? realpath(".", NULL) : parent_of(file);
}

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

char *path_project_of(const char *folder)
{
    const char *name = path_last_part(folder);
    bool is_settings = strcmp(name, ".vscode") == 0 || strcmp(name, ".cursor") == 0;
    return is_settings ? parent_of(folder) : strdup(folder);
}

bool path_is_user_wide(const char *folder)
{
    AUTO_FREE char *own = file_user_path(USER_CONFIG, "");
    AUTO_FREE char *cursor = path_resolve("/", "~/.cursor");
    AUTO_FREE char *profile = path_resolve(folder, "globalStorage");
    return path_same_file(folder, own) || path_same_file(folder, cursor) ||
           (profile && access(profile, F_OK) == 0);
}

char *path_workspace_of(const char *folder)
{
    char *current = path_is_user_wide(folder) ? realpath(".", NULL) : NULL;
    return current ? current : path_project_of(folder);
}
