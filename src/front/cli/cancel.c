/* hutch cancel */
#include "base/log.h"
#include "front/cli/commands.h"
#include "front/cli/ledger.h"

static void on_cancelled(void *owner, const struct stored_run *run, const struct error *error)
{
    struct ledger *ledger = owner;
    if (!ledger_take(ledger, error))
        return;
    if (run->summary.state == STORED_RUNNING) {
        log_notice("run %s will stop in a moment", run->summary.id);
    } else if (run->result->status == RUN_ABORTED) {
        log_notice("run %s is cancelled", run->summary.id);
    } else {
        log_notice("run %s had already ended, as %s", run->summary.id, run->summary.status);
        ledger->status = EXIT_ERROR;
    }
}

static int cancel_main(const struct invocation *invocation)
{
    struct ledger ledger;
    if (!ledger_open(&ledger, invocation))
        return command_fail(&ledger.error);
    ledger_await(&ledger, stored_cancel(&ledger.context, EVERY_TENANT, invocation->arguments[0],
                                        on_cancelled, &ledger, &ledger.error));
    return ledger_close(&ledger);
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
