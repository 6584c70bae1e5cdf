#include "providers/workspace/workspace.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/members.h"
#include "oauth/oauth.h"
#include "providers/workspace/beneath.h"
#include "providers/workspace/paths.h"

#define DEFAULT_MAX_WRITE_BYTES ((int64_t)256 << 20)
/* The default for node:fs would stop an ordinary build or install. */
#define DEFAULT_MAX_COMMAND_BYTES ((int64_t)4 << 30)
/* The kernel counts whole pages, which a very small limit would not allow for. */
#define MIN_COMMAND_BYTES ((int64_t)1 << 20)

static bool read_settings(struct workspace *workspace, const struct config *config,
                          struct error *error)
{
    AUTO_FREE char *root = NULL;
    int64_t limit = -1;
    if (!MEMBERS_READ(span_of(config->workspace), MEMBERS_STRICT, error,
                      MEMBER("root", &root, .required = true, .not_empty = true),
                      MEMBER("access", &workspace->read_only,
                             .names = NAMES("read-write", "read-only", "read")),
                      MEMBER("maxWriteBytes", &limit, .truncates = true)))
        return false;
    workspace->max_write_bytes = limit < 0 ? DEFAULT_MAX_WRITE_BYTES : limit;
    workspace->max_command_bytes =
        limit < 0 ? DEFAULT_MAX_COMMAND_BYTES : MAX(limit, MIN_COMMAND_BYTES);
    workspace->root = path_from_config(config, root);
    if (!workspace->root)
        return error_no_memory(error);
    struct stat info;
    int cause = stat(workspace->root, &info) != 0 ? errno : S_ISDIR(info.st_mode) ? 0 : ENOTDIR;
    return !cause ||
           error_as(error, ERROR_INVALID, "cannot use %s: %s", workspace->root, strerror(cause));
}

/* A link inside the root counts even if it leads out, since a guest could put a file there. */
bool workspace_reaches(const char *root, const char *path)
{
    AUTO_FREE char *prefix = strdup(path);
    for (char *slash; prefix && (slash = strrchr(prefix, '/')); *slash = '\0') {
        AUTO_FREE char *canonical = path_canonical(prefix);
        if (!canonical)
            return true;
        if (path_contains(root, canonical) && !strstr(path + strlen(prefix), "/.."))
            return true;
    }
    return !prefix || strcmp(root, "/") == 0;
}

bool workspace_exclude(struct workspace *workspace, const char *path, const char *what,
                       struct error *error)
{
    if (!path)
        return true;
    if (workspace_reaches(workspace->root, path))
        return error_as(error, ERROR_INVALID,
                        "the workspace %s contains %s, %s, which guests must not reach: choose a "
                        "folder that does not",
                        workspace->root, what, path);
    texts_take(&workspace->private_paths, path_canonical(path));
    return !workspace->private_paths.failed || error_no_memory(error);
}

/* A guest that rewrote one could send the credentials elsewhere, or rename a denied operation. */
static bool exclude_api_documents(struct workspace *workspace, const struct config *config,
                                  struct error *error)
{
    for (size_t i = 0; i < config->server_count && !workspace->read_only; i++)
        if (!workspace_exclude(workspace, server_config_spec_file(&config->servers[i]),
                               "the document of an API", error))
            return false;
    return true;
}

static bool exclude_own_files(struct workspace *workspace, const struct config *config,
                              struct error *error)
{
    AUTO_FREE char *state = config->store ? NULL : file_user_path(USER_STATE, "");
    const char *store = config->store && !strstr(config->store, "://") ? config->store : state;
    /* A config that a guest put there would be trusted by the next start. */
    AUTO_FREE char *user_config = workspace->read_only ? NULL : file_user_path(USER_CONFIG, "");
    AUTO_FREE char *tokens = file_user_path(USER_STATE, OAUTH_FOLDER);
    return workspace_exclude(workspace, config->path, "the config", error) &&
           exclude_api_documents(workspace, config, error) &&
           workspace_exclude(workspace, store, "the store", error) &&
           workspace_exclude(workspace, tokens, "the folder of OAuth tokens", error) &&
           workspace_exclude(workspace, user_config, "the folder of the user's config", error);
}

bool workspace_read(struct workspace *workspace, const struct config *config, struct error *error)
{
    *workspace = (struct workspace){0};
    if (!config->workspace)
        return true;
    return read_settings(workspace, config, error) ? exclude_own_files(workspace, config, error)
                                                   : error_wrap(error, "workspace");
}

void workspace_free(struct workspace *workspace)
{
    free(workspace->root);
    texts_free(&workspace->private_paths);
}

bool workspace_probe(const struct workspace *workspace, struct error *error)
{
    struct fault fault = {0};
    AUTO_CLOSE int root = beneath_open_root(workspace->root, &fault);
    AUTO_CLOSE int folder = root < 0 ? -1 : beneath_open(root, ".", O_RDONLY, &fault);
    if (folder < 0)
        return error_set(error, "cannot open %s: %s", workspace->root,
                         fault.reason ? fault.reason : strerror(fault.code));
    return workspace->read_only || access(workspace->root, W_OK) == 0 ||
           error_errno(error, "cannot write in %s", workspace->root);
}

char *workspace_folder(const struct workspace *workspace, const char *tenant)
{
    AUTO_BUF struct buf folder = {0};
    buf_append_text(&folder, workspace->root);
    if (tenant)
        path_append_tenant(&folder, tenant);
    return buf_take(&folder);
}

bool workspace_is_writable(const struct workspace *workspace, struct fault *fault)
{
    return !workspace->read_only || fault_set(fault, EROFS, "the workspace is read-only");
}
