/* hutch grants */
#include "run/grants.h"
#include "base/emit.h"
#include "base/log.h"
#include "base/utf8.h"
#include "front/cli/commands.h"
#include "front/cli/store_command.h"

static void append_line(struct buf *out, const struct stored_grant *grant)
{
    AUTO_BUF struct buf text = {0};
    if (*grant->tenant)
        buf_printf(&text, "[%s] ", grant->tenant);
    buf_printf(&text, "%s%s%s", grant->fn, *grant->target ? ", on " : "", grant->target);
    buf_printf(out, "%.*s  ", GRANT_ID_LENGTH, grant->key.subject);
    utf8_append_visible(out, buf_span(&text));
    buf_append_char(out, '\n');
}

static void print_grants(struct store_command *store, const struct stored_grant *grants,
                         size_t count)
{
    AUTO_BUF struct buf out = {0};
    buf_append_text(&out, store->as_json ? "[" : "");
    for (size_t i = 0; i < count; i++) {
        if (store->as_json)
            emit_item(&out);
        (store->as_json ? grant_emit : append_line)(&out, &grants[i]);
    }
    buf_append_text(&out, store->as_json ? "]\n" : "");
    store->status = command_print(&out);
}

static void on_listed(void *owner, const struct stored_grant *grants, size_t count,
                      const struct error *error)
{
    struct store_command *store = owner;
    if (!store_command_finish(store, error))
        return;
    print_grants(store, grants, count);
    if (!count && !store->as_json)
        log_notice("no grants");
}

static void on_revoked(void *owner, const struct stored_grant *grants, size_t count,
                       const struct error *error)
{
    struct store_command *store = owner;
    if (!store_command_finish(store, error))
        return;
    print_grants(store, grants, count);
    if (count)
        log_notice("revoked %zu grant%s", count, count == 1 ? "" : "s");
    else
        store->has_failed = !error_set(&store->error, "there is no such grant");
}

static int grants_main(const struct invocation *invocation)
{
    bool revokes = invocation->argument_count > 0;
    if (revokes &&
        (invocation->argument_count != 2 || strcmp(invocation->arguments[0], "revoke") != 0))
        return command_misused(invocation, "give nothing, or revoke and an id, a function or '*'");
    struct store_command store;
    if (!store_command_open(&store, invocation))
        return command_fail(&store.error);
    const char *tenant = invocation_flag(invocation, "tenant");
    struct stored_scope scope = {tenant, .every_tenant = !tenant};
    if (revokes)
        store_command_await(&store,
                            grants_revoke(&store.context, scope, span_of(invocation->arguments[1]),
                                          on_revoked, &store, &store.error));
    else
        store_command_await(&store,
                            grants_list(&store.context, scope, on_listed, &store, &store.error));
    return store_command_close(&store);
}

const struct command command_grants = {
    .name = "grants",
    .arguments = "[revoke ID | FUNCTION | '*']",
    .summary = "List the functions that are approved for always, or revoke some",
    .flags =
        (const struct flag[]){
            {"tenant", "NAME", "Only this tenant's"},
            {"json", NULL, "Print a JSON array"},
            {0},
        },
    .most_arguments = 2,
    .takes_config = true,
    .main = grants_main,
};
