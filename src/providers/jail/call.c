#include "providers/jail/call.h"

#include <fcntl.h>

#include "providers/workspace/beneath.h"
#include "providers/workspace/paths.h"
#include "run/run.h"

void *jail_call_new(struct call *call, const struct jail *jail, size_t size,
                    const struct member *members)
{
    struct jail_call *job = calloc(1, size);
    if (!job) {
        call_fail(call, "Error", "out of memory");
        return NULL;
    }
    *job = (struct jail_call){.call = call, .jail = jail, .members = members, .link_lock = -1};
    call_set_data(call, job);
    return job;
}

static void jail_call_free(struct jail_call *job)
{
    jail_process_free(job->process);
    close_at_scope_exit(&job->link_lock);
    repository_lock_free(job->repositories, job->thread);
    work_thread_close(job->thread);
    command_free(&job->command);
    members_free(job->members, job);
    buf_free(&job->result);
    texts_free(&job->destinations);
    free(job->subject);
    free(job->storage);
    free(job->workspace_folder);
    free(job->start_folder);
    free(job);
}

void jail_call_cancel(struct provider *provider, struct call *call)
{
    (void)provider;
    struct jail_call *job = call_data(call);
    if (job->work)
        job->item.cancelled = true;
    else
        jail_call_free(job);
}

void jail_call_resolve(struct jail_call *job)
{
    module_resolve(job->call, &job->result);
    jail_call_free(job);
}

void jail_call_reject(struct jail_call *job, const struct error *error)
{
    module_reject(job->call, error);
    jail_call_free(job);
}

void jail_call_reject_fault(struct jail_call *job)
{
    fault_reject(&job->fault, job->call, call_tool(job->call)->name, job->subject, NULL);
    jail_call_free(job);
}

void jail_call_overflow(struct jail_call *job)
{
    call_overflow(job->call);
    jail_call_free(job);
}

bool jail_call_read(struct jail_call *job, struct span object, const struct member *members)
{
    struct error error;
    if (members_read(object, members, job, MEMBERS_STRICT, &error))
        return true;
    jail_call_reject(job, &error);
    return false;
}

bool jail_call_may_write(struct jail_call *job)
{
    if (workspace_is_writable(job->jail->workspace, &job->fault))
        return true;
    jail_call_reject_fault(job);
    return false;
}

static void do_work(struct work_item *item)
{
    struct jail_call *job = CONTAINER_OF(item, struct jail_call, item);
    if (job->work(job))
        job->fault.code = 0;
}

static void after_work(struct work_item *item)
{
    struct jail_call *job = CONTAINER_OF(item, struct jail_call, item);
    job->work = NULL;
    if (item->cancelled)
        jail_call_free(job);
    else if (job->fault.code)
        jail_call_reject_fault(job);
    else
        job->next(job);
}

void jail_call_do(struct jail_call *job, jail_call_work *work, jail_call_step *next)
{
    struct error error;
    if (!job->thread && !(job->thread = work_thread_open(job->jail->loop, NULL, NULL, &error))) {
        jail_call_reject(job, &error);
        return;
    }
    job->work = work;
    job->next = next;
    job->item.work = do_work;
    job->item.on_done = after_work;
    work_thread_add(job->thread, &job->item);
}

static bool release_repositories(struct jail_call *job)
{
    return repository_lock_release(job->repositories, &job->fault);
}

static void take_outcome(struct jail_call *job)
{
    if (job->outcome->failure)
        jail_call_reject(job, job->outcome->failure);
    else
        job->after_command(job);
}

static void on_command_done(void *owner, const struct outcome *outcome)
{
    struct jail_call *job = owner;
    job->outcome = outcome;
    if (job->repositories)
        jail_call_do(job, release_repositories, take_outcome);
    else
        take_outcome(job);
}

static bool before_start(void *owner, pid_t init, int gate)
{
    struct jail_call *job = owner;
    return job->repositories && repository_lock_apply(job->repositories, job->thread, init, gate);
}

void jail_call_run(struct jail_call *job, jail_call_step *next)
{
    static const struct jail_process_handler handler = {on_command_done, before_start};
    struct error error;
    jail_process_free(job->process);
    job->outcome = NULL;
    job->after_command = next;
    job->process = jail_process_start(job->jail, &job->command, &handler, job, &error);
    command_free(&job->command);
    if (!job->process)
        jail_call_reject(job, &error);
}

static bool lock_repositories(struct jail_call *job)
{
    return repository_lock_take(&job->repositories, job->workspace_folder, job->repository_user,
                                &job->item.cancelled, &job->fault);
}

static void run_locked(struct jail_call *job)
{
    jail_call_run(job, job->after_command);
}

void jail_call_run_protected(struct jail_call *job, enum repository_user user, jail_call_step *next)
{
    job->repository_user = user;
    job->after_command = next;
    jail_call_do(job, lock_repositories, run_locked);
}

static bool find_start_folder(struct jail_call *job)
{
    AUTO_CLOSE int root = beneath_open_root(job->workspace_folder, &job->fault);
    if (root < 0)
        return false;
    AUTO_CLOSE int folder =
        beneath_open(root, job->start_folder, O_PATH | O_DIRECTORY, &job->fault);
    return folder >= 0;
}

void jail_call_enter(struct jail_call *job, const char *folder, jail_call_step *next)
{
    folder = folder && *folder ? folder : GUEST_ROOT;
    job->fault.code = ENOMEM;
    if (!job->subject)
        job->subject = strdup(folder);
    job->workspace_folder = workspace_folder(job->jail->workspace, call_request(job->call)->tenant);
    job->start_folder = path_fold(folder, &job->fault);
    if (job->workspace_folder && job->start_folder)
        jail_call_do(job, find_start_folder, next);
    else
        jail_call_reject_fault(job);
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
