/* hutch grants, and hutch sessions: each lists what tenants keep between runs, or removes some. */
#include "base/emit.h"
#include "base/log.h"
#include "base/members.h"
#include "base/utf8.h"
#include "front/cli/commands.h"
#include "front/cli/store_command.h"
#include "run/grants.h"
#include "run/sessions/records.h"

static const struct flag flags[] = {
    {"tenant", "NAME", "Only this tenant's"},
    {"json", NULL, "Print a JSON array"},
    {0},
};

/* Whether the operands are nothing, or else the verb and what it acts on. */
static bool has_valid_operands(const struct args *args, const char *verb)
{
    return !args->operand_count ||
           (args->operand_count == 2 && strcmp(args->operands[0], verb) == 0);
}

/* Prints a JSON array as it is, or else a line for each item. */
static void print_list(struct store_command *store, struct span json,
                       void (*describe)(struct buf *line, struct span item))
{
    AUTO_BUF struct buf out = {0};
    struct span item;
    if (store->as_json)
        buf_printf(&out, "%.*s\n", SPAN_ARGS(json));
    for (struct scan_cursor at = scan_enter(json); !store->as_json && scan_next_item(&at, &item);) {
        AUTO_BUF struct buf line = {0};
        describe(&line, item);
        utf8_append_visible(&out, buf_span(&line));
        buf_append_char(&out, '\n');
    }
    if (!out.size && !store->args->operand_count)
        log_notice("no %s", store->args->command->name);
    store->status = command_print(&out);
}

static void describe_grant(struct buf *line, struct span grant)
{
    AUTO_BUF struct buf id = {0}, tenant = {0}, fn = {0}, target = {0};
    MEMBERS_PICK(grant, MEMBER("id", &id), MEMBER("tenant", &tenant), MEMBER("fn", &fn),
                 MEMBER("target", &target));
    buf_printf(line, "%s  ", buf_text(&id));
    if (tenant.size)
        buf_printf(line, "[%s] ", buf_text(&tenant));
    buf_printf(line, "%s%s%s", buf_text(&fn), target.size ? ", on " : "", buf_text(&target));
}

static void on_grants(void *owner, const struct stored_grant *grants, size_t count,
                      const struct error *error)
{
    struct store_command *store = owner;
    AUTO_BUF struct buf json = {0};
    if (!store_command_finish(store, error))
        return;
    buf_append_char(&json, '[');
    for (size_t i = 0; i < count; i++) {
        emit_item(&json);
        grant_emit(&json, &grants[i]);
    }
    buf_append_char(&json, ']');
    if (json.failed)
        store_command_finish(store, &(struct error){.message = "out of memory"});
    else
        print_list(store, buf_span(&json), describe_grant);
    if (store->args->operand_count && count)
        log_notice("revoked %zu grant%s", count, count == 1 ? "" : "s");
    else if (store->args->operand_count)
        store_command_finish(store, &(struct error){ERROR_MISSING, "there is no such grant"});
}

static bool query_grants(struct store_command *store, struct error *error)
{
    if (!store->args->operand_count)
        return grants_list(&store->context, store->scope, on_grants, store, error);
    return grants_revoke(&store->context, store->scope, span_of(store->args->operands[1]),
                         on_grants, store, error);
}

static int grants_main(const struct args *args)
{
    if (!has_valid_operands(args, "revoke"))
        return command_misused(args, "give nothing, or revoke and an id, a function or '*'");
    return store_command_run(args, query_grants, NULL);
}

const struct command command_grants = {
    .name = "grants",
    .operands = "[revoke ID | FUNCTION | '*']",
    .summary = "List the functions that are approved for always, or revoke some",
    .flags = flags,
    .most_operands = 2,
    .loads_config = true,
    .main = grants_main,
};

static void describe_session(struct buf *line, struct span session)
{
    AUTO_BUF struct buf name = {0}, tenant = {0}, updated = {0}, lost = {0};
    size_t runs = 0;
    MEMBERS_PICK(session, MEMBER("name", &name), MEMBER("tenant", &tenant), MEMBER("runs", &runs),
                 MEMBER("updatedAt", &updated), MEMBER("lost", &lost));
    buf_printf(line, "%s  %5zu run%s  %s", buf_text(&updated), runs, runs == 1 ? " " : "s",
               buf_text(&name));
    if (tenant.size)
        buf_printf(line, " of %s", buf_text(&tenant));
    if (lost.size)
        buf_printf(line, ", which cannot be rebuilt: %s", buf_text(&lost));
}

static void on_sessions(void *owner, struct span sessions, const struct error *error)
{
    struct store_command *store = owner;
    if (!store_command_finish(store, error))
        return;
    print_list(store, sessions, describe_session);
    if (store->args->operand_count)
        log_notice("ended the session %s", store->args->operands[1]);
}

static bool query_sessions(struct store_command *store, struct error *error)
{
    if (!store->args->operand_count)
        return sessions_list(&store->context, store->scope, on_sessions, store, error);
    return sessions_end(&store->context, store->scope.tenant, store->args->operands[1], on_sessions,
                        store, error);
}

static int sessions_main(const struct args *args)
{
    if (!has_valid_operands(args, "end"))
        return command_misused(args, "give nothing, or end and a session's name");
    return store_command_run(args, query_sessions, NULL);
}

const struct command command_sessions = {
    .name = "sessions",
    .operands = "[end NAME]",
    .summary = "List the sessions, or end one",
    .flags = flags,
    .most_operands = 2,
    .loads_config = true,
    .main = sessions_main,
};
