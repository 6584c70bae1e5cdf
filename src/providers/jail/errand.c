#include "providers/jail/errand.h"

#include <fcntl.h>

#include "providers/workspace/beneath.h"
#include "providers/workspace/paths.h"
#include "run/run.h"

void *errand_new(struct call *call, const struct jail *jail, size_t size,
                 const struct field *fields)
{
    struct errand *errand = calloc(1, size);
    if (!errand) {
        call_fail(call, "Error", "out of memory");
        return NULL;
    }
    *errand = (struct errand){.call = call, .jail = jail, .fields = fields, .turn = -1};
    call_set_data(call, errand);
    return errand;
}

static void errand_free(struct errand *errand)
{
    inmate_free(errand->inmate);
    close_at_scope_exit(&errand->turn);
    work_thread_close(errand->thread);
    command_free(&errand->command);
    fields_free(errand->fields, errand);
    buf_free(&errand->result);
    texts_free(&errand->destinations);
    free(errand->subject);
    free(errand->storage);
    free(errand->workspace_folder);
    free(errand->start_folder);
    free(errand);
}

void errand_cancel(struct provider *provider, struct call *call)
{
    (void)provider;
    struct errand *errand = call_data(call);
    if (errand->work)
        errand->item.cancelled = true;
    else
        errand_free(errand);
}

void errand_resolve(struct errand *errand)
{
    module_resolve(errand->call, &errand->result);
    errand_free(errand);
}

void errand_reject(struct errand *errand, const struct error *error)
{
    module_reject(errand->call, error);
    errand_free(errand);
}

void errand_reject_fault(struct errand *errand)
{
    fault_reject(&errand->fault, errand->call, call_tool(errand->call)->name, errand->subject,
                 NULL);
    errand_free(errand);
}

void errand_overflow(struct errand *errand)
{
    call_overflow(errand->call);
    errand_free(errand);
}

bool errand_read(struct errand *errand, struct span object, const struct field *fields)
{
    struct error error;
    if (fields_read(object, fields, errand, &error))
        return true;
    errand_reject(errand, &error);
    return false;
}

bool errand_may_write(struct errand *errand)
{
    if (workspace_is_writable(errand->jail->workspace, &errand->fault))
        return true;
    errand_reject_fault(errand);
    return false;
}

static void do_work(struct work_item *item)
{
    struct errand *errand = CONTAINER_OF(item, struct errand, item);
    if (errand->work(errand))
        errand->fault.code = 0;
}

static void after_work(struct work_item *item)
{
    struct errand *errand = CONTAINER_OF(item, struct errand, item);
    errand->work = NULL;
    if (item->cancelled)
        errand_free(errand);
    else if (errand->fault.code)
        errand_reject_fault(errand);
    else
        errand->next(errand);
}

void errand_do(struct errand *errand, errand_work *work, errand_step *next)
{
    struct error error;
    if (!errand->thread &&
        !(errand->thread = work_thread_open(errand->jail->loop, NULL, NULL, &error))) {
        errand_reject(errand, &error);
        return;
    }
    errand->work = work;
    errand->next = next;
    errand->item.work = do_work;
    errand->item.on_done = after_work;
    work_thread_add(errand->thread, &errand->item);
}

static void after_command(void *owner, const struct outcome *outcome)
{
    struct errand *errand = owner;
    errand->outcome = outcome;
    if (outcome->failure)
        errand_reject(errand, outcome->failure);
    else
        errand->next(errand);
}

void errand_run(struct errand *errand, errand_step *next)
{
    struct error error;
    inmate_free(errand->inmate);
    errand->outcome = NULL;
    errand->next = next;
    errand->inmate = inmate_start(errand->jail, &errand->command, after_command, errand, &error);
    command_free(&errand->command);
    if (!errand->inmate)
        errand_reject(errand, &error);
}

static bool find_start_folder(struct errand *errand)
{
    AUTO_CLOSE int root = beneath_open_root(errand->workspace_folder, &errand->fault);
    if (root < 0)
        return false;
    AUTO_CLOSE int folder =
        beneath_open(root, errand->start_folder, O_PATH | O_DIRECTORY, &errand->fault);
    return folder >= 0;
}

void errand_enter(struct errand *errand, const char *folder, errand_step *next)
{
    folder = folder && *folder ? folder : GUEST_ROOT;
    errand->fault.code = ENOMEM;
    if (!errand->subject)
        errand->subject = strdup(folder);
    errand->workspace_folder =
        workspace_folder(errand->jail->workspace, call_request(errand->call)->tenant);
    errand->start_folder = path_fold(folder, &errand->fault);
    if (errand->workspace_folder && errand->start_folder)
        errand_do(errand, find_start_folder, next);
    else
        errand_reject_fault(errand);
}

void errand_mount_workspace(struct errand *errand, bool writable)
{
    struct texts *arguments = &errand->command.arguments;
    const char *start = errand->start_folder;
    TEXTS_ADD(arguments, writable ? "--bind" : "--ro-bind", errand->workspace_folder, GUEST_ROOT,
              "--chdir");
    if (strcmp(start, ".") == 0)
        TEXTS_ADD(arguments, GUEST_ROOT);
    else
        texts_printf(arguments, GUEST_ROOT "/%s", start);
}
