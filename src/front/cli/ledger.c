#include "front/cli/ledger.h"

#include "base/loop.h"
#include "store/store.h"

bool ledger_open(struct ledger *ledger, const struct invocation *invocation)
{
    *ledger = (struct ledger){.context.loop = &ledger->loop,
                              .as_json = invocation_flag(invocation, "json")};
    struct config *config = ledger->config = invocation_config(invocation, &ledger->error);
    if (!config)
        return false;
    struct store_options options = {config->store, config->retention_days};
    ledger->context.store = store_open(&ledger->loop, &options, &ledger->error);
    if (ledger->context.store && loop_init(&ledger->loop, &ledger->error))
        return true;
    store_close(ledger->context.store);
    config_free(config);
    return false;
}

int ledger_close(struct ledger *ledger)
{
    store_close(ledger->context.store);
    uv_run(&ledger->loop, UV_RUN_DEFAULT);
    uv_loop_close(&ledger->loop);
    config_free(ledger->config);
    return ledger->has_failed ? command_fail(&ledger->error) : ledger->status;
}

bool ledger_await(struct ledger *ledger, const void *query)
{
    ledger->is_answered = false;
    ledger->has_failed = !query;
    while (query && !ledger->is_answered)
        uv_run(&ledger->loop, UV_RUN_ONCE);
    return !ledger->has_failed;
}

bool ledger_take(struct ledger *ledger, const struct error *error)
{
    ledger->is_answered = true;
    ledger->has_failed = error;
    if (error)
        ledger->error = *error;
    return !error;
}
