#include "providers/workspace/files.h"

#include "base/work_thread.h"
#include "providers/workspace/operation.h"
#include "providers/workspace/paths.h"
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

static const struct kind {
    const char *name;
    const char *action; /* the system call that Node names in its errors */
    operation_work *work;
    unsigned effects;
} kinds[] = {
    {"readFile", "open", operation_read_file},
    {"readdir", "scandir", operation_read_folder},
    {"readlink", "readlink", operation_read_link},
    {"stat", "stat", operation_stat},
    {"lstat", "lstat", operation_lstat},
    {"access", "access", operation_access},
    {"writeFile", "open", operation_write_file, CHANGES_PATH},
    {"appendFile", "open", operation_append_file, CHANGES_PATH | UNREPEATABLE},
    {"copyFile", "copyfile", operation_copy_file, CHANGES_TO},
    {"rename", "rename", operation_rename, CHANGES_PATH | CHANGES_TO | UNREPEATABLE},
    {"mkdir", "mkdir", operation_make_folder, CHANGES_PATH},
    {"symlink", "symlink", operation_make_link, CHANGES_PATH},
    {"chmod", "chmod", operation_chmod, CHANGES_PATH},
    {"unlink", "unlink", operation_unlink, CHANGES_PATH},
    {"rmdir", "rmdir", operation_remove_folder, CHANGES_PATH},
    {"rm", "rm", operation_remove, CHANGES_PATH},
};

struct files {
    struct module module;
    uv_loop_t *loop;
    const struct workspace *workspace;
    struct module_function functions[COUNT_OF(kinds) + 1];
};

/* One run's use of the workspace. It outlives the run until its work thread has closed. */
struct session {
    struct work_thread *thread;
    /* For the work thread alone. */
    char *folder;
    int root; /* opened by the first operation */
    int64_t write_budget;
};

struct request {
    struct work_item item;
    struct call *call; /* not to be touched once the work item is cancelled */
    struct session *session;
    const struct kind *kind;
    char *given_path, *given_to;
    struct operation operation;
};

static const struct field request_fields[] = {
    {"path", FIELD_TEXT, offsetof(struct request, given_path), .required = true},
    {"to", FIELD_TEXT, offsetof(struct request, given_to)},
    {"target", FIELD_TEXT, offsetof(struct request, operation.target)},
    {"recursive", FIELD_BOOLEAN, offsetof(struct request, operation.recursive)},
    {"force", FIELD_BOOLEAN, offsetof(struct request, operation.force)},
    {"exclusive", FIELD_BOOLEAN, offsetof(struct request, operation.exclusive)},
    {"mode", FIELD_NUMBER, offsetof(struct request, operation.mode)},
    {0},
};

static void free_session(void *owner)
{
    struct session *session = owner;
    close_at_scope_exit(&session->root);
    free(session->folder);
    free(session);
}

static struct session *open_session(const struct files *files, const char *tenant,
                                    struct error *error)
{
    struct session *session = malloc(sizeof *session);
    if (!session)
        return NULL;
    *session = (struct session){
        .folder = workspace_folder(files->workspace, tenant),
        .root = -1,
        .write_budget = files->workspace->max_write_bytes,
    };
    if (session->folder &&
        (session->thread = work_thread_open(files->loop, free_session, session, error)))
        return session;
    free_session(session);
    return NULL;
}

static struct session *session_of(const struct files *files, struct call *call, struct error *error)
{
    struct session **session = call_run_state(call);
    if (session && *session)
        return *session;
    error_no_memory(error);
    return session ? *session = open_session(files, call_request(call)->tenant, error) : NULL;
}

static void end_session(struct provider *provider, void *state)
{
    (void)provider;
    struct session **session = state;
    if (*session)
        work_thread_close((*session)->thread);
}

static void free_request(struct request *request)
{
    struct operation *operation = &request->operation;
    fields_free(request_fields, request);
    free(operation->path);
    free(operation->to);
    buf_free(&operation->content);
    buf_free(&operation->json);
    buf_free(&operation->bytes);
    free(request);
}

static void do_request(struct work_item *item)
{
    struct request *request = CONTAINER_OF(item, struct request, item);
    struct operation *operation = &request->operation;
    struct session *session = request->session;
    if (session->root < 0)
        session->root = beneath_open_root(session->folder, &operation->fault);
    operation->root = session->root;
    operation->write_budget = &session->write_budget;
    if (session->root >= 0 && request->kind->work(operation))
        operation->fault = (struct fault){operation->json.failed ? ENOMEM : 0};
}

static void settle(struct request *request)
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
    struct request *request = CONTAINER_OF(item, struct request, item);
    if (!item->cancelled)
        settle(request);
    free_request(request);
}

static char *admit_path(const struct files *files, const char *given, bool changes,
                        struct fault *fault)
{
    if (changes && !workspace_is_writable(files->workspace, fault))
        return NULL;
    char *path = path_fold(given ? given : "", fault);
    if (!path || !changes || !path_enters_git(path))
        return path;
    /* A hook or a config there would run unconfined, when the user next runs git. */
    fault_set(fault, EACCES, "nothing under .git may be changed; use ws:git");
    free(path);
    return NULL;
}

/* All that can be judged without touching the disk. */
static bool admit(const struct files *files, struct request *request)
{
    struct operation *operation = &request->operation;
    struct fault *fault = &operation->fault;
    unsigned effects = request->kind->effects;
    if (request->kind->work == operation_make_link && !(operation->target && *operation->target))
        return fault_set(fault, ENOENT, NULL);
    operation->path = admit_path(files, request->given_path, effects & CHANGES_PATH, fault);
    if (!operation->path)
        return false;
    if ((effects & CHANGES_TO) &&
        !(operation->to = admit_path(files, request->given_to, true, fault)))
        return false;
    buf_append(&operation->content, call_input(request->call).bytes);
    return !operation->content.failed || fault_set(fault, ENOMEM, NULL);
}

static void start_request(struct module *module, struct call *call)
{
    const struct files *files = CONTAINER_OF(module, struct files, module);
    struct error error;
    struct session *session = session_of(files, call, &error);
    struct request *request = session ? malloc(sizeof *request) : NULL;
    if (!request) {
        if (session)
            error_no_memory(&error);
        module_reject(call, &error);
        return;
    }
    *request = (struct request){
        .item = {.work = do_request, .on_done = finish_request},
        .call = call,
        .session = session,
        .kind = &kinds[call_tool(call)->position],
        .operation = {.mode = NO_MODE,
                      .max_result = (size_t)call_request(call)->caps.max_output_bytes,
                      .cancelled = &request->item.cancelled},
    };
    if (!fields_read(call_input(call).json, request_fields, request, &error)) {
        module_reject(call, &error);
        free_request(request);
    } else if (!admit(files, request)) {
        finish_request(&request->item);
    } else {
        call_set_data(call, request);
        work_thread_add(session->thread, &request->item);
    }
}

static void cancel_request(struct provider *provider, struct call *call)
{
    (void)provider;
    struct request *request = call_data(call);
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
    .run_state_size = sizeof(struct session *),
    .free_run_state = end_session,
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
    buf_append_text(about, read_only ? "" : ", cp");
    buf_append_text(about, ". No streams or file handles. Symbolic links are not followed.");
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
