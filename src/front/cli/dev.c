/* hutch dev */
#include "front/dev/dev.h"

#include "front/cli/commands.h"
#include "front/cli/session.h"
#include "front/dev/wrangler.h"

static bool read_policy(const struct invocation *invocation, struct network_policy *policy,
                        struct error *error)
{
    /* Any name, but only where it leads to a public address. */
    AUTO_TEXTS struct texts entries = {0};
    invocation_list(invocation, "allow-net", &entries);
    TEXTS_ADD(&entries, "*");
    bool is_good = !entries.failed || error_no_memory(error);
    for (size_t i = 0; i < entries.count && is_good; i++)
        is_good = network_policy_allow(policy, entries.items[i], error) ||
                  error_wrap(error, "--allow-net");
    if (!is_good)
        network_policy_free(policy);
    return is_good;
}

static bool read_options(const struct invocation *invocation, struct dev_options *options,
                         struct error *error)
{
    struct loader_options *loader = &options->loader;
    int64_t port = 8787, children = (int64_t)loader->max_children;
    int64_t per_request = (int64_t)loader->max_children_per_request;
    int64_t memory_mb = (int64_t)(loader->child_memory_bytes / MIB);
    int64_t idle_ms = (int64_t)loader->idle_ms;
    if (!invocation_number(invocation, "port", 0, UINT16_MAX, &port, error) ||
        !invocation_number(invocation, "max-workers", 1, 4096, &children, error) ||
        !invocation_number(invocation, "max-children", 1, 4096, &per_request, error) ||
        !invocation_number(invocation, "memory-mb", 8, 65536, &memory_mb, error) ||
        !invocation_number(invocation, "idle-ms", 1, INT32_MAX, &idle_ms, error))
        return false;
    options->port = (int)port;
    loader->max_children = (size_t)children;
    loader->max_children_per_request = (size_t)per_request;
    loader->child_memory_bytes = (size_t)memory_mb * MIB;
    loader->idle_ms = (double)idle_ms;
    if (!(options->host = invocation_flag(invocation, "host")))
        options->host = "127.0.0.1";
    if (!(options->config_path = invocation_flag(invocation, "config")))
        options->config_path = wrangler_find(error);
    return options->config_path && read_policy(invocation, &options->policy, error);
}

static void on_signal(void *session)
{
    session_stop(session);
}

static int dev_main(const struct invocation *invocation)
{
    struct error error;
    struct session session;
    AUTO_TEXTS struct texts names = {0};
    struct dev_options options = {.names = &names, .loader = LOADER_DEFAULTS};
    if (!session_open(&session, NULL, &error))
        return command_fail(&error);
    session.on_signal = on_signal;
    session.owner = &session;
    session_raise_descriptor_limit();

    struct dev *dev = NULL;
    if (read_options(invocation, &options, &error)) {
        invocation_list(invocation, "allow-host", &names);
        TEXTS_ADD(&names, options.host);
        dev = dev_open(&session.loop, &options, &error);
    }
    int status = dev ? EXIT_OK : command_fail(&error);
    if (dev)
        session_run(&session);
    dev_close(dev);
    session_close(&session);
    return status;
}

const struct command command_dev = {
    .name = "dev",
    .summary = "Serve a Worker that loads others, as Cloudflare's Worker Loader does",
    .flags =
        (const struct flag[]){
            {"config", "FILE", "The wrangler.json or wrangler.jsonc; by default the one here"},
            {"host", "HOST", "The address to listen on (127.0.0.1)"},
            {"port", "N", "The port (8787); 0 picks a free one"},
            {"allow-net", "HOST[:PORT]", "Let fetch reach this private address; may be repeated"},
            {"allow-host", "NAME", "Answer requests for this name too; may be repeated"},
            {"max-workers", "N", "Loaded workers that may be warm at once (128)"},
            {"max-children", "N", "Those that one request may keep busy at once (64)"},
            {"idle-ms", "N", "How long an unused worker stays warm (60000)"},
            {"memory-mb", "N", "The memory of each loaded worker (128)"},
            {0},
        },
    .main = dev_main,
};
