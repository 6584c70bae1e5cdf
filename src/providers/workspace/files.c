#include "providers/workspace/files.h"

#include <fcntl.h>

#include "base/members.h"
#include "base/work_thread.h"
#include "providers/workspace/file_op.h"
#include "providers/workspace/paths.h"
#include "providers/workspace/repositories.h"
#include "providers/workspace/resolve.h"
#include "run/run.h"

/* What an operation does with a link in the last place of its path. */
enum last_link {
    KEEPS_LINK,
    FOLLOWS_LINK,
};

static const struct kind {
    const char *name;
    const char *action; /* the system call that Node names in its errors */
    file_op_work *work;
    enum last_link last_link;
    enum path_change path_change, to_change; /* an operation that changes `to` needs that path */
    /*
     * Doing it twice differs from doing it once, so it is stored before it is done. The other
     * changes come to the same end if a crash repeats them, and need not wait for the store.
     */
    bool is_durable;
} kinds[] = {
    {"readFile", "open", file_op_read_file, FOLLOWS_LINK},
    {"readdir", "scandir", file_op_read_folder, FOLLOWS_LINK},
    {"readlink", "readlink", file_op_read_link, KEEPS_LINK},
    {"stat", "stat", file_op_stat, FOLLOWS_LINK},
    {"lstat", "lstat", file_op_lstat, KEEPS_LINK},
    {"access", "access", file_op_access, FOLLOWS_LINK},
    {"writeFile", "open", file_op_write_file, FOLLOWS_LINK, CHANGE_IN_PLACE},
    {"appendFile", "open", file_op_append_file, FOLLOWS_LINK, CHANGE_IN_PLACE, .is_durable = true},
    {"copyFile", "copyfile", file_op_copy_file, FOLLOWS_LINK, CHANGE_NONE, CHANGE_IN_PLACE},
    {"rename", "rename", file_op_rename, KEEPS_LINK, CHANGE_MOVES_AWAY, CHANGE_REPLACES,
     .is_durable = true},
    {"mkdir", "mkdir", file_op_make_folder, KEEPS_LINK, CHANGE_IN_PLACE},
    {"symlink", "symlink", file_op_make_link, KEEPS_LINK, CHANGE_REPLACES},
    {"chmod", "chmod", file_op_chmod, FOLLOWS_LINK, CHANGE_IN_PLACE},
    {"unlink", "unlink", file_op_unlink, KEEPS_LINK, CHANGE_IN_PLACE},
    {"rmdir", "rmdir", file_op_remove_folder, KEEPS_LINK, CHANGE_IN_PLACE},
    {"rm", "rm", file_op_remove, KEEPS_LINK, CHANGE_IN_PLACE},
};

static bool writes(const struct kind *kind)
{
    return kind->path_change || kind->to_change;
}

struct files {
    struct module module;
    const struct module_context *context;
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
    struct file_op op;
};

static const struct member request_members[] = {
    MEMBER_OF(struct file_request, "path", given_path, .required = true),
    MEMBER_OF(struct file_request, "to", given_to),
    MEMBER_OF(struct file_request, "target", op.target),
    MEMBER_OF(struct file_request, "recursive", op.recursive),
    MEMBER_OF(struct file_request, "force", op.force),
    MEMBER_OF(struct file_request, "exclusive", op.exclusive),
    MEMBER_OF(struct file_request, "mode", op.mode),
    MEMBER_OF(struct file_request, "position", op.position),
    MEMBER_OF(struct file_request, "length", op.length),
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

/* Opened by a run's first operation. */
static struct run_files *run_files_of(const struct module_context *context, struct call *call,
                                      struct error *error)
{
    struct run_files **state = call_run_state(call);
    if (state && *state)
        return *state;
    AUTO_FREE char *folder = workspace_folder(&context->workspace, call_request(call)->tenant);
    AUTO_FREE struct run_files *run_files = state && folder ? malloc(sizeof *run_files) : NULL;
    if (!run_files) {
        error_no_memory(error);
        return NULL;
    }
    *run_files = (struct run_files){
        .thread = work_thread_open(context->loop, free_run_files, run_files, error),
        .root = -1,
        .write_budget = context->workspace.max_write_bytes,
    };
    if (!run_files->thread)
        return NULL;
    run_files->repositories.paths.root = run_files->folder = take_pointer(&folder);
    return *state = take_pointer(&run_files);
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
    struct file_op *op = &request->op;
    members_free(request_members, request);
    free(op->path);
    free(op->to);
    buf_free(&op->content);
    buf_free(&op->json);
    buf_free(&op->bytes);
    free(request);
}

/*
 * A path that ends with a slash names a folder, but its clean form has lost the slash. Unchecked,
 * a file that is moved or copied to "backup/" would take that name, or replace a file that has it.
 */
static bool check_final_slash(struct file_request *request, const char *given, const char *path,
                              enum path_change change)
{
    struct file_op *op = &request->op;
    file_op_work *work = request->kind->work;
    if (!span_is(span_of(strrchr(given, '/')), "/") || work == file_op_make_folder)
        return true;
    if (change && request->kind->last_link == FOLLOWS_LINK && work != file_op_chmod)
        return fault_set(&op->fault, EISDIR, NULL);
    struct stat info;
    const char *subject = work == file_op_rename ? op->path : path;
    AUTO_CLOSE int fd = beneath_open(op->root, subject, O_PATH | O_NOFOLLOW, &(struct fault){0});
    return fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) ||
           fault_set(&op->fault, ENOTDIR, NULL);
}

/* A path that is changed must keep out of `.git` both as it was given and where its links lead. */
static bool resolve_one(struct file_request *request, const char *given, enum path_change change,
                        char **path)
{
    struct file_op *op = &request->op;
    struct run_files *run_files = request->run_files;
    bool follows = request->kind->last_link == FOLLOWS_LINK ||
                   (request->kind->work == file_op_make_folder && op->recursive);
    /* As with O_EXCL, a link counts as a file that exists, wherever it leads. */
    struct resolver resolver = {run_files->root, run_files->folder,
                                follows && !(change && op->exclusive)};
    *path = resolve_path(&resolver, given, &op->fault);
    op->is_through_link = resolver.links_followed > 0;
    if (!*path || !check_final_slash(request, given, *path, change))
        return false;
    if (!change)
        return true;
    AUTO_FREE char *as_given =
        op->is_through_link ? path_normalize(given, &(struct fault){0}) : NULL;
    if (path_enters_git(*path) || (as_given && path_enters_git(as_given)))
        return fault_set(&op->fault, EACCES, "nothing under .git may be changed; use ws:git");
    return repositories_allow(&run_files->repositories, *path, change, op->cancelled, &op->fault);
}

static void do_request(struct work_item *item)
{
    struct file_request *request = CONTAINER_OF(item, struct file_request, item);
    struct file_op *op = &request->op;
    struct run_files *run_files = request->run_files;
    const struct kind *kind = request->kind;
    if (run_files->root < 0)
        run_files->root = beneath_open_root(run_files->folder, &op->fault);
    op->root = run_files->root;
    op->write_budget = &run_files->write_budget;
    if (run_files->root >= 0 &&
        resolve_one(request, request->given_path, kind->path_change, &op->path) &&
        (!kind->to_change || resolve_one(request, request->given_to ? request->given_to : "",
                                         kind->to_change, &op->to)) &&
        kind->work(op))
        op->fault = (struct fault){op->json.failed ? ENOMEM : 0};
}

static void finish_request(struct work_item *item)
{
    struct file_request *request = CONTAINER_OF(item, struct file_request, item);
    const struct file_op *op = &request->op;
    struct span bytes = {op->bytes.data, op->bytes.size};
    if (!item->cancelled && op->fault.code)
        fault_reject(&op->fault, request->call, request->kind->action, request->given_path,
                     request->given_to);
    else if (!item->cancelled)
        call_resolve(request->call, (struct value){buf_span(&op->json), bytes});
    free_request(request);
}

/* Makes the checks that need no access to the disk, and copies the content to write. */
static bool admit(const struct workspace *workspace, struct file_request *request)
{
    struct file_op *op = &request->op;
    struct fault *fault = &op->fault;
    if (request->kind->work == file_op_make_link && !(op->target && *op->target))
        return fault_set(fault, ENOENT, NULL);
    if (writes(request->kind) && !workspace_is_writable(workspace, fault))
        return false;
    buf_append(&op->content, call_input(request->call).bytes);
    return !op->content.failed || fault_set(fault, ENOMEM, NULL);
}

static void start_request(struct module *module, struct call *call)
{
    const struct module_context *context = ((struct files *)module)->context;
    struct file_request *request = module_new_record(call, sizeof *request);
    if (!request)
        return;
    struct error error;
    *request = (struct file_request){
        .item = {.work = do_request, .on_done = finish_request},
        .call = call,
        .run_files = run_files_of(context, call, &error),
        .kind = &kinds[call_tool(call)->position],
        .op = {.mode = NO_MODE,
               .position = NO_OFFSET,
               .length = NO_OFFSET,
               .max_result = (size_t)call_request(call)->caps.max_output_bytes,
               .cancelled = &request->item.cancelled},
    };
    if (!request->run_files ||
        !members_read(call_input(call).json, request_members, request, MEMBERS_STRICT, &error)) {
        module_reject(call, &error);
        free_request(request);
    } else if (!admit(&context->workspace, request)) {
        finish_request(&request->item);
    } else {
        work_thread_add(request->run_files->thread, &request->item);
    }
}

static const struct provider_ops files_ops = {
    .call = module_dispatch,
    .cancel = module_cancel_work,
    .close = module_close,
    .run_state_size = sizeof(struct run_files *),
    .free_run_state = close_run_files,
};

static void describe(struct files *files)
{
    struct buf *about = &files->module.about;
    bool read_only = files->context->workspace.read_only;
    buf_printf(
        about,
        "Node's file functions, from node:fs and node:fs/promises, also as ...Sync forms, on "
        "the %s folder " GUEST_ROOT ", where relative paths and imports start:",
        read_only ? "read-only" : "writable");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!read_only || !writes(&kinds[i]))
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
    files->context = context;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        files->functions[i] = (struct module_function){
            .name = kinds[i].name,
            .start = start_request,
            .flags = TOOL_FILE_OP | (writes(&kinds[i]) ? 0 : TOOL_READ_ONLY) |
                     (kinds[i].is_durable ? TOOL_DURABLE : 0),
        };
    describe(files);
    return module_finish(&files->module, true, files->functions, error);
}
