#include "providers/jail/call.h"

#include <fcntl.h>

#include "providers/workspace/beneath.h"
#include "providers/workspace/paths.h"
#include "run/run.h"

static void take_steps(struct jail_call *job);

static void free_job(struct jail_call *job)
{
    jail_process_free(job->process);
    repository_lock_free(job->command.repositories);
    work_thread_close(job->thread);
    command_free(&job->command);
    for (size_t i = 0; i < COUNT_OF(job->members) && job->members[i]; i++)
        members_free(job->members[i], job);
    if (job->type->free_record)
        job->type->free_record(job);
    buf_free(&job->result);
    free(job->subject);
    free(job->workspace_folder);
    free(job->start_folder);
    free(job);
}

static void reject(struct jail_call *job)
{
    if (job->fault.code)
        fault_reject(&job->fault, job->call, call_tool(job->call)->name, job->subject, NULL);
    else
        module_reject(job->call, &job->error);
    free_job(job);
}

static void work_on_thread(struct work_item *item)
{
    struct jail_call *job = CONTAINER_OF(item, struct jail_call, item);
    if (job->work(job))
        job->fault.code = 0;
}

static void on_work_done(struct work_item *item)
{
    struct jail_call *job = CONTAINER_OF(item, struct jail_call, item);
    job->work = NULL;
    if (item->cancelled)
        free_job(job);
    else if (job->fault.code)
        reject(job);
    else
        take_steps(job);
}

static void start_work(struct jail_call *job, bool (*work)(struct jail_call *job))
{
    if (!job->thread)
        job->thread = work_thread_open(job->jail->context->loop, NULL, NULL, &job->error);
    if (!job->thread) {
        reject(job);
        return;
    }
    job->work = work;
    job->item.work = work_on_thread;
    job->item.on_done = on_work_done;
    work_thread_add(job->thread, &job->item);
}

static bool release_repositories(struct jail_call *job)
{
    return repository_lock_release(job->command.repositories, &job->fault);
}

static void on_command_done(void *owner, const struct outcome *outcome)
{
    struct jail_call *job = owner;
    job->outcome = outcome;
    if (job->command.repositories)
        start_work(job, release_repositories);
    else
        take_steps(job);
}

static void start_command(struct jail_call *job)
{
    jail_process_free(job->process);
    job->outcome = NULL;
    job->process = jail_process_start(job->jail, &job->command, on_command_done, job, &job->error);
    command_free(&job->command);
    if (!job->process)
        reject(job);
}

/* Goes on until the call has ended, or has to wait for the work thread or for a command. */
static void take_steps(struct jail_call *job)
{
    if (job->outcome && job->outcome->failure) {
        job->error = *job->outcome->failure;
        reject(job);
        return;
    }
    while (job->next->take) {
        const struct jail_step *step = job->next++;
        if (step->blocks)
            start_work(job, step->take);
        else if (!step->take(job))
            reject(job);
        else if (job->command.argv.count || job->command.argv.failed)
            start_command(job);
        else
            continue;
        return;
    }
    module_resolve(job->call, &job->result);
    free_job(job);
}

void jail_call_start(struct module *module, struct call *call)
{
    const struct jail_module *owner = (struct jail_module *)module;
    struct jail_call *job = module_new_record(call, owner->type->record_size);
    if (!job)
        return;
    memcpy(job, owner->type->blank_record, owner->type->record_size);
    job->call = call;
    job->jail = &owner->jail;
    job->type = owner->type;
    job->next = module->functions[call_tool(call)->position].details;
    job->workspace_folder =
        workspace_folder(&owner->jail.context->workspace, call_request(call)->tenant);
    if (job->workspace_folder || error_no_memory(&job->error))
        take_steps(job);
    else
        reject(job);
}

static void cancel_call(struct provider *provider, struct call *call)
{
    (void)provider;
    struct jail_call *job = call_data(call);
    if (job->work)
        job->item.cancelled = true;
    else
        free_job(job);
}

static void close_module(struct provider *provider)
{
    struct jail_module *module = (struct jail_module *)provider;
    jail_free(&module->jail);
    members_free(module->type->settings, module);
    module_close(provider);
}

struct provider *jail_module_open(const struct jail_module_type *type,
                                  const struct module_context *context, struct span settings,
                                  struct error *error)
{
    static const struct provider_ops ops = {
        .call = module_dispatch, .cancel = cancel_call, .close = close_module};
    struct jail_module *module = module_new(type->size, type->name, &ops, error);
    if (!module)
        return NULL;
    module->type = type;
    module->jail.settings = JAIL_DEFAULTS;
    bool is_ready = members_read(settings, type->settings, module, MEMBERS_STRICT, error) &&
                    jail_prepare(&module->jail, context, error);
    if (is_ready)
        type->configure(module);
    return module_finish(&module->module, is_ready, type->functions, error);
}

bool jail_call_read(struct jail_call *job, struct span object, const struct member *members)
{
    job->members[job->members[0] ? 1 : 0] = members;
    return members_read(object, members, job, MEMBERS_STRICT, &job->error);
}

bool jail_call_may_write(struct jail_call *job)
{
    return workspace_is_writable(&job->jail->context->workspace, &job->fault);
}

bool jail_call_enter(struct jail_call *job, const char *folder)
{
    struct fault *fault = &job->fault;
    folder = folder && *folder ? folder : GUEST_ROOT;
    if (!job->subject)
        job->subject = strdup(folder);
    job->start_folder = path_normalize(folder, fault);
    AUTO_CLOSE int root = job->start_folder ? beneath_open_root(job->workspace_folder, fault) : -1;
    AUTO_CLOSE int start =
        root < 0 ? -1 : beneath_open(root, job->start_folder, O_PATH | O_DIRECTORY, fault);
    return start >= 0;
}

bool jail_call_protect(struct jail_call *job, enum repository_user user)
{
    return repository_lock_take(&job->command.repositories, job->thread, job->workspace_folder,
                                user, &job->item.cancelled, &job->fault);
}

void jail_call_mount_workspace(struct jail_call *job, bool writable)
{
    struct texts *arguments = &job->command.arguments;
    const char *start = job->start_folder;
    job->command.workspace_folder = writable ? job->workspace_folder : NULL;
    TEXTS_ADD(arguments, writable ? "--bind" : "--ro-bind", job->workspace_folder, GUEST_ROOT,
              "--chdir");
    if (strcmp(start, ".") == 0)
        TEXTS_ADD(arguments, GUEST_ROOT);
    else
        texts_printf(arguments, GUEST_ROOT "/%s", start);
}
