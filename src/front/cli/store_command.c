#include "front/cli/store_command.h"

#include "base/loop.h"
#include "store/store.h"

int store_command_run(const struct args *args, store_query *query, void *state)
{
    uv_loop_t loop;
    struct error error;
    if (!loop_init(&loop, &error))
        return command_fail(&error);
    struct store_options options = {args->config->store, args->config->retention_days};
    const char *tenant = args_flag(args, "tenant");
    struct store_command store = {
        .args = args,
        .state = state,
        .context = {.loop = &loop, .store = store_open(&loop, &options, &error)},
        .scope = {tenant, .every_tenant = !tenant},
        .as_json = args_flag(args, "json"),
    };
    if (!store.context.store || !query(&store, &error))
        store_command_finish(&store, &error);
    while (!store.is_answered)
        uv_run(&loop, UV_RUN_ONCE);
    store_close(store.context.store);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return store.status;
}

bool store_command_finish(struct store_command *store, const struct error *error)
{
    store->is_answered = true;
    if (error)
        store->status = command_fail(error);
    return !error;
}
