#include "front/cli/store_command.h"

#include "base/loop.h"
#include "store/store.h"

bool store_command_open(struct store_command *store, const struct invocation *invocation)
{
    *store = (struct store_command){.context.loop = &store->loop,
                                    .as_json = invocation_flag(invocation, "json")};
    struct config *config = store->config = invocation_config(invocation, &store->error);
    if (!config)
        return false;
    struct store_options options = {config->store, config->retention_days};
    store->context.store = store_open(&store->loop, &options, &store->error);
    if (store->context.store && loop_init(&store->loop, &store->error))
        return true;
    store_close(store->context.store);
    config_free(config);
    return false;
}

int store_command_close(struct store_command *store)
{
    store_close(store->context.store);
    uv_run(&store->loop, UV_RUN_DEFAULT);
    uv_loop_close(&store->loop);
    config_free(store->config);
    return store->has_failed ? command_fail(&store->error) : store->status;
}

bool store_command_await(struct store_command *store, const void *query)
{
    store->is_answered = false;
    store->has_failed = !query;
    while (query && !store->is_answered)
        uv_run(&store->loop, UV_RUN_ONCE);
    return !store->has_failed;
}

bool store_command_finish(struct store_command *store, const struct error *error)
{
    store->is_answered = true;
    store->has_failed = error;
    if (error)
        store->error = *error;
    return !error;
}
