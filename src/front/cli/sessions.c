/* hutch sessions */
#include "base/log.h"
#include "base/members.h"
#include "base/utf8.h"
#include "front/cli/commands.h"
#include "front/cli/store_command.h"
#include "run/sessions/records.h"

static void append_line(struct buf *out, struct span session)
{
    AUTO_BUF struct buf name = {0}, tenant = {0}, updated = {0}, lost = {0};
    size_t runs = 0;
    MEMBERS_PICK(session, MEMBER("name", &name), MEMBER("tenant", &tenant), MEMBER("runs", &runs),
                 MEMBER("updatedAt", &updated), MEMBER("lost", &lost));
    buf_printf(out, "%s  %5zu run%s  %s", buf_text(&updated), runs, runs == 1 ? " " : "s",
               buf_text(&name));
    buf_append_text(out, tenant.size ? " of " : "");
    utf8_append_visible(out, buf_span(&tenant));
    buf_printf(out, "%s%s\n", lost.size ? ", which cannot be rebuilt: " : "", buf_text(&lost));
}

static void on_sessions(void *owner, struct span sessions, const struct error *error)
{
    struct store_command *store = owner;
    if (!store_command_finish(store, error))
        return;
    AUTO_BUF struct buf out = {0};
    struct span item;
    if (store->as_json)
        buf_printf(&out, "%.*s\n", SPAN_ARGS(sessions));
    for (struct scan_cursor at = scan_enter(sessions);
         !store->as_json && scan_next_item(&at, &item);)
        append_line(&out, item);
    if (!out.size)
        log_notice("no sessions");
    store->status = command_print(&out);
}

static int sessions_main(const struct invocation *invocation)
{
    bool ends = invocation->argument_count > 0;
    if (ends && (invocation->argument_count != 2 || strcmp(invocation->arguments[0], "end") != 0))
        return command_misused(invocation, "give nothing, or end and a session's name");
    struct store_command store;
    if (!store_command_open(&store, invocation))
        return command_fail(&store.error);
    const char *tenant = invocation_flag(invocation, "tenant");
    struct stored_scope scope = {tenant, .every_tenant = !tenant};
    if (store_command_await(
            &store,
            ends ? sessions_end(&store.context, tenant, invocation->arguments[1], on_sessions,
                                &store, &store.error)
                 : sessions_list(&store.context, scope, on_sessions, &store, &store.error)) &&
        ends)
        log_notice("ended the session %s", invocation->arguments[1]);
    return store_command_close(&store);
}

const struct command command_sessions = {
    .name = "sessions",
    .arguments = "[end NAME]",
    .summary = "List the sessions, or end one",
    .flags =
        (const struct flag[]){
            {"tenant", "NAME", "This tenant's"},
            {"json", NULL, "Print a JSON array"},
            {0},
        },
    .most_arguments = 2,
    .takes_config = true,
    .main = sessions_main,
};
