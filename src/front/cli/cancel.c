/* hutch cancel */
#include "base/log.h"
#include "front/cli/commands.h"
#include "front/cli/store_command.h"

static void on_cancelled(void *owner, const struct stored_run *run, const struct error *error)
{
    struct store_command *store = owner;
    if (!store_command_finish(store, error))
        return;
    if (run->summary.state == STORED_RUNNING) {
        log_notice("run %s will stop in a moment", run->summary.id);
    } else if (run->result->status == RUN_ABORTED) {
        log_notice("run %s is cancelled", run->summary.id);
    } else {
        log_notice("run %s had already ended, as %s", run->summary.id, run->summary.status);
        store->status = EXIT_ERROR;
    }
}

static int cancel_main(const struct invocation *invocation)
{
    struct store_command store;
    if (!store_command_open(&store, invocation))
        return command_fail(&store.error);
    store_command_await(&store,
                        stored_cancel(&store.context, EVERY_TENANT, invocation->arguments[0],
                                      on_cancelled, &store, &store.error));
    return store_command_close(&store);
}

const struct command command_cancel = {
    .name = "cancel",
    .arguments = "ID",
    .summary = "End a stored run that is waiting or running",
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .main = cancel_main,
};
