#include "config/paths.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/texts.h"

/* The folders in which clients keep a project's settings; or, in the home folder, the user's. */
#define SETTINGS_FOLDERS ".vscode .cursor .gemini .codex .zed .roo .copilot"
/* The folders under ~/.config, and the names of the files, that are only ever the user's. */
#define USER_FOLDERS "Claude zed opencode"
#define USER_FILES ".claude.json claude_desktop_config.json cline_mcp_settings.json mcp_config.json"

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

bool path_is_home(const char *folder)
{
    return path_same_file(folder, getenv("HOME"));
}

bool path_exists(struct span text)
{
    AUTO_FREE char *path = span_starts_with(text, SPAN("/")) ? span_dup(text) : NULL;
    return path && access(path, F_OK) == 0;
}

bool path_is_url(const char *text)
{
    return strncasecmp(text, "http://", strlen("http://")) == 0 ||
           strncasecmp(text, "https://", strlen("https://")) == 0;
}

/* Whether the file has the servers for all of the user's projects. */
static bool is_user_wide(const char *project, const char *folder, const char *file)
{
    AUTO_FREE char *parent = parent_of(folder);
    AUTO_FREE char *own = file_user_path(USER_CONFIG, "");
    AUTO_FREE char *user_folders = own ? parent_of(own) : NULL;
    AUTO_FREE char *vs_code_storage = path_resolve(folder, "globalStorage");
    if (path_same_file(folder, own) ||
        (file && is_one_of(span_of(path_last_part(file)), USER_FILES)))
        return true;
    if (is_one_of(span_of(path_last_part(folder)), USER_FOLDERS))
        return path_same_file(parent, user_folders);
    return (strcmp(project, folder) != 0 && path_is_home(project)) ||
           strstr(folder, "/globalStorage/") ||
           (vs_code_storage && access(vs_code_storage, F_OK) == 0);
}

bool location_find(struct location *location, const char *folder, const char *file)
{
    struct span name = span_of(path_last_part(folder));
    location->project = is_one_of(name, SETTINGS_FOLDERS) ? parent_of(folder) : strdup(folder);
    if (!location->project)
        return false;
    location->is_user_wide = is_user_wide(location->project, folder, file);
    location->is_gemini = file && span_is(name, ".gemini");
    char *current = location->is_user_wide ? realpath(".", NULL) : NULL;
    location->workspace = current ? current : strdup(location->project);
    return location->workspace != NULL;
}

void location_free(struct location *location)
{
    free(location->project);
    free(location->workspace);
}
