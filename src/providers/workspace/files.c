#include "providers/workspace/files.h"

#include "base/members.h"
#include "base/work_thread.h"
#include "providers/workspace/operation.h"
#include "providers/workspace/paths.h"
#include "providers/workspace/repositories.h"
#include "providers/workspace/resolve.h"
#include "run/run.h"

enum effect {
    CHANGES_PATH = 1,
    CHANGES_TO = 2, /* and so needs a second path */
    /*
     * Doing it twice differs from doing it once, so it is stored before it is done. The other
     * changes come to the same end if a crash repeats them, and need not wait for the store.
     */
    UNREPEATABLE = 4,
};

/* What an operation does with a link in the last place of its path. */
enum last_link {
    KEEPS_LINK,
    FOLLOWS_LINK,
};

static const struct kind {
    const char *name;
    const char *action; /* the system call that Node names in its errors */
    operation_work *work;
    enum last_link last_link;
    unsigned effects;
} kinds[] = {
    {"readFile", "open", operation_read_file, FOLLOWS_LINK},
    {"readdir", "scandir", operation_read_folder, FOLLOWS_LINK},
    {"readlink", "readlink", operation_read_link, KEEPS_LINK},
    {"stat", "stat", operation_stat, FOLLOWS_LINK},
    {"lstat", "lstat", operation_lstat, KEEPS_LINK},
    {"access", "access", operation_access, FOLLOWS_LINK},
    {"writeFile", "open", operation_write_file, FOLLOWS_LINK, CHANGES_PATH},
    {"appendFile", "open", operation_append_file, FOLLOWS_LINK, CHANGES_PATH | UNREPEATABLE},
    {"copyFile", "copyfile", operation_copy_file, FOLLOWS_LINK, CHANGES_TO},
    {"rename", "rename", operation_rename, KEEPS_LINK, CHANGES_PATH | CHANGES_TO | UNREPEATABLE},
    {"mkdir", "mkdir", operation_make_folder, KEEPS_LINK, CHANGES_PATH},
    {"symlink", "symlink", operation_make_link, KEEPS_LINK, CHANGES_PATH},
    {"chmod", "chmod", operation_chmod, FOLLOWS_LINK, CHANGES_PATH},
    {"unlink", "unlink", operation_unlink, KEEPS_LINK, CHANGES_PATH},
    {"rmdir", "rmdir", operation_remove_folder, KEEPS_LINK, CHANGES_PATH},
    {"rm", "rm", operation_remove, KEEPS_LINK, CHANGES_PATH},
};

struct files {
    struct module module;
    uv_loop_t *loop;
    const struct workspace *workspace;
    struct module_function functions[COUNT_OF(kinds) + 1];
};

/* One run's use of the workspace. It outlives the run until its work thread has closed. */
struct run_files {
    struct work_thread *thread;
    /* For the work thread alone. */
    char *folder;
    int root; /* opened by the first operation */
    int64_t write_budget;
    struct repositories repositories;
};

struct file_request {
    struct work_item item;
    struct call *call; /* not to be touched once the work item is cancelled */
    struct run_files *run_files;
    const struct kind *kind;
    char *given_path, *given_to;
    struct operation operation;
};

static const struct member request_members[] = {
    MEMBER_OF(struct file_request, "path", given_path, .required = true),
    MEMBER_OF(struct file_request, "to", given_to),
    MEMBER_OF(struct file_request, "target", operation.target),
    MEMBER_OF(struct file_request, "recursive", operation.recursive),
    MEMBER_OF(struct file_request, "force", operation.force),
    MEMBER_OF(struct file_request, "exclusive", operation.exclusive),
    MEMBER_OF(struct file_request, "mode", operation.mode),
    MEMBER_OF(struct file_request, "position", operation.position),
    MEMBER_OF(struct file_request, "length", operation.length),
    {0},
};

static void free_run_files(void *owner)
{
    struct run_files *run_files = owner;
    close_at_scope_exit(&run_files->root);
    repositories_free(&run_files->repositories);
    free(run_files->folder);
    free(run_files);
}

static struct run_files *open_run_files(const struct files *files, const char *tenant,
                                        struct error *error)
{
    struct run_files *run_files = malloc(sizeof *run_files);
    if (!run_files)
        return NULL;
    *run_files = (struct run_files){
        .folder = workspace_folder(files->workspace, tenant),
        .root = -1,
        .write_budget = files->workspace->max_write_bytes,
    };
    run_files->repositories.root = run_files->folder;
    if (run_files->folder &&
        (run_files->thread = work_thread_open(files->loop, free_run_files, run_files, error)))
        return run_files;
    free_run_files(run_files);
    return NULL;
}

static struct run_files *run_files_of(const struct files *files, struct call *call,
                                      struct error *error)
{
    struct run_files **run_files = call_run_state(call);
    if (run_files && *run_files)
        return *run_files;
    error_no_memory(error);
    return run_files ? *run_files = open_run_files(files, call_request(call)->tenant, error) : NULL;
}

static void close_run_files(struct provider *provider, void *state)
{
    (void)provider;
    struct run_files **run_files = state;
    if (*run_files)
        work_thread_close((*run_files)->thread);
}

static void free_request(struct file_request *request)
{
    struct operation *operation = &request->operation;
    members_free(request_members, request);
    free(operation->path);
    free(operation->to);
    buf_free(&operation->content);
    buf_free(&operation->json);
    buf_free(&operation->bytes);
    free(request);
}

static bool check_not_in_git(const char *path, struct fault *fault)
{
    /* A hook or a config there would run unconfined, when the user next runs git. */
    return !path || !path_enters_git(path) ||
           fault_set(fault, EACCES, "nothing under .git may be changed; use ws:git");
}

/* A path that is changed must keep out of `.git` both as it was given and where its links lead. */
static bool resolve_one(struct resolver *resolver, const char *given, bool changes, char **path,
                        struct fault *fault)
{
    *path = resolve_path(resolver, given ? given : "", fault);
    if (!*path || !changes)
        return *path != NULL;
    struct fault unused;
    AUTO_FREE char *folded = resolver->links_followed ? path_fold(given, &unused) : NULL;
    return check_not_in_git(*path, fault) && check_not_in_git(folded, fault);
}

static bool resolve_paths(struct file_request *request)
{
    struct operation *operation = &request->operation;
    const struct kind *kind = request->kind;
    bool follows = kind->last_link == FOLLOWS_LINK ||
                   (kind->work == operation_make_folder && operation->recursive);
    /* As with O_EXCL, a link counts as a file that exists, wherever it leads. */
    bool follows_new = follows && !operation->exclusive;
    bool changes_path = kind->effects & CHANGES_PATH;
    struct resolver resolver = {operation->root, request->run_files->folder,
                                changes_path ? follows_new : follows};
    if (!resolve_one(&resolver, request->given_path, changes_path, &operation->path,
                     &operation->fault))
        return false;
    operation->is_through_link = resolver.links_followed > 0;
    resolver.follows_last = follows_new;
    return !(kind->effects & CHANGES_TO) ||
           resolve_one(&resolver, request->given_to, true, &operation->to, &operation->fault);
}

static bool check_not_protected(struct file_request *request)
{
    struct operation *operation = &request->operation;
    struct repositories *repositories = &request->run_files->repositories;
    const struct kind *kind = request->kind;
    bool renames = kind->work == operation_rename;
    enum path_change change = renames                             ? CHANGE_MOVES_AWAY
                              : kind->work == operation_make_link ? CHANGE_REPLACES
                                                                  : CHANGE_IN_PLACE;
    return (!(kind->effects & CHANGES_PATH) ||
            repositories_allow(repositories, operation->path, change, operation->cancelled,
                               &operation->fault)) &&
           (!(kind->effects & CHANGES_TO) ||
            repositories_allow(repositories, operation->to,
                               renames ? CHANGE_REPLACES : CHANGE_IN_PLACE, operation->cancelled,
                               &operation->fault));
}

static void do_request(struct work_item *item)
{
    struct file_request *request = CONTAINER_OF(item, struct file_request, item);
    struct operation *operation = &request->operation;
    struct run_files *run_files = request->run_files;
    if (run_files->root < 0)
        run_files->root = beneath_open_root(run_files->folder, &operation->fault);
    operation->root = run_files->root;
    operation->write_budget = &run_files->write_budget;
    if (run_files->root >= 0 && resolve_paths(request) && check_not_protected(request) &&
        request->kind->work(operation))
        operation->fault = (struct fault){operation->json.failed ? ENOMEM : 0};
}

static void settle(struct file_request *request)
{
    const struct operation *operation = &request->operation;
    struct value result = {
        .json = buf_span(&operation->json),
        .bytes = {operation->bytes.data, operation->bytes.size},
    };
    if (operation->fault.code == EOVERFLOW)
        call_overflow(request->call);
    else if (operation->fault.code)
        fault_reject(&operation->fault, request->call, request->kind->action, request->given_path,
                     request->given_to);
    else
        call_resolve(request->call, result);
}

static void finish_request(struct work_item *item)
{
    struct file_request *request = CONTAINER_OF(item, struct file_request, item);
    if (!item->cancelled)
        settle(request);
    free_request(request);
}

/* Makes the checks that need no access to the disk, and copies the content to write. */
static bool admit(const struct files *files, struct file_request *request)
{
    struct operation *operation = &request->operation;
    struct fault *fault = &operation->fault;
    if (request->kind->work == operation_make_link && !(operation->target && *operation->target))
        return fault_set(fault, ENOENT, NULL);
    if (request->kind->effects && !workspace_is_writable(files->workspace, fault))
        return false;
    buf_append(&operation->content, call_input(request->call).bytes);
    return !operation->content.failed || fault_set(fault, ENOMEM, NULL);
}

static void start_request(struct module *module, struct call *call)
{
    const struct files *files = CONTAINER_OF(module, struct files, module);
    struct error error;
    struct run_files *run_files = run_files_of(files, call, &error);
    struct file_request *request = run_files ? malloc(sizeof *request) : NULL;
    if (!request) {
        if (run_files)
            error_no_memory(&error);
        module_reject(call, &error);
        return;
    }
    *request = (struct file_request){
        .item = {.work = do_request, .on_done = finish_request},
        .call = call,
        .run_files = run_files,
        .kind = &kinds[call_tool(call)->position],
        .operation = {.mode = NO_MODE,
                      .position = NO_OFFSET,
                      .length = NO_OFFSET,
                      .max_result = (size_t)call_request(call)->caps.max_output_bytes,
                      .cancelled = &request->item.cancelled},
    };
    if (!members_read(call_input(call).json, request_members, request, MEMBERS_STRICT, &error)) {
        module_reject(call, &error);
        free_request(request);
    } else if (!admit(files, request)) {
        finish_request(&request->item);
    } else {
        call_set_data(call, request);
        work_thread_add(run_files->thread, &request->item);
    }
}

static void cancel_request(struct provider *provider, struct call *call)
{
    (void)provider;
    struct file_request *request = call_data(call);
    request->item.cancelled = true;
}

static void close_files(struct provider *provider)
{
    module_free(CONTAINER_OF(provider, struct module, provider));
}

static const struct provider_ops files_ops = {
    .call = module_dispatch,
    .cancel = cancel_request,
    .close = close_files,
    .run_state_size = sizeof(struct run_files *),
    .free_run_state = close_run_files,
};

static void describe(struct files *files)
{
    struct buf *about = &files->module.about;
    bool read_only = files->workspace->read_only;
    buf_printf(
        about,
        "Node's file functions, from node:fs and node:fs/promises, also as ...Sync forms, on "
        "the %s folder " GUEST_ROOT ", where relative paths and imports start:",
        read_only ? "read-only" : "writable");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!read_only || !kinds[i].effects)
            buf_printf(about, "%s %s", i ? "," : "", kinds[i].name);
    buf_append_text(about, read_only ? "" : ", cp, truncate, createWriteStream");
    buf_append_text(about, ", glob, open, createReadStream. Read a large file by the line, with "
                           "node:readline.");
}

struct provider *files_open(const struct module_context *context, struct error *error)
{
    struct files *files = module_new(sizeof *files, "node:fs", &files_ops, error);
    if (!files)
        return NULL;
    files->loop = context->loop;
    files->workspace = &context->workspace;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        files->functions[i] = (struct module_function){
            .name = kinds[i].name,
            .start = start_request,
            .flags = TOOL_FILE_OP | (kinds[i].effects ? 0 : TOOL_READ_ONLY) |
                     (kinds[i].effects & UNREPEATABLE ? TOOL_DURABLE : 0),
        };
    describe(files);
    return module_opened(&files->module, module_publish(&files->module, files->functions, error));
}
