/* hutch login, and hutch logout */
#include <stdio.h>

#include "base/channel.h"
#include "base/log.h"
#include "base/process.h"
#include "front/cli/commands.h"
#include "front/cli/main_loop.h"
#include "oauth/sign_in.h"
#include "providers/mcp/mcp.h"
#include "providers/openapi/openapi.h"

#define MAX_PASTED (64 * KIB)

struct login {
    struct main_loop main;
    const struct args *args;
    struct provider *provider;
    struct provider_watcher watcher;
    struct sign_in *sign_in;
    struct process *browser;
    struct channel *input;
    bool is_signed_in;
    struct error *error;
};

static void on_browser_exit(void *owner, struct process_exit ending)
{
    (void)owner;
    if (ending.code > 0)
        log_notice("the browser did not start, so open the link yourself");
}

/* The command may be the browser itself, so it runs in the background and outlives hutch. */
static void open_browser(struct login *login, const char *link)
{
    static const char script[] = "command -v \"${BROWSER%% *}\" || BROWSER=xdg-open; "
                                 "command -v \"${BROWSER%% *}\" || exit 1; $BROWSER \"$0\" &";
    struct error ignored;
    struct process_options options = {
        .argv = (const char *const[]){"/bin/sh", "-c", script, link, NULL},
        .environment = (const char *const *)environ,
        .fds = (const int[]){-1, -1, -1},
        .fd_count = 3,
        .spares_group = true,
    };
    login->browser = process_spawn(&login->main.loop, &options, on_browser_exit, NULL, &ignored);
}

static void on_pasted(void *owner, struct span line)
{
    struct login *login = owner;
    struct error error;
    AUTO_FREE char *address = line.size ? span_dup(line) : NULL;
    if (address && !sign_in_paste(login->sign_in, address, &error))
        log_notice("%s", error.message);
}

static void on_link(void *owner, const char *link)
{
    static const struct channel_handler handler = {
        .on_line = on_pasted, .on_long_line = on_pasted, .max_line = MAX_PASTED};
    struct login *login = owner;
    struct error ignored;
    log_notice("sign in to %s at this link. If the browser is on another machine, it ends at a "
               "page that does not load: paste that page's address here",
               login->provider->name);
    printf("%s\n", link);
    fflush(stdout);
    if (!args_flag(login->args, "no-browser"))
        open_browser(login, link);
    login->input = channel_open(&login->main.loop, STDIN_FILENO, -1, &handler, login, &ignored);
}

static void on_end(void *owner, const char *problem)
{
    struct login *login = owner;
    login->is_signed_in = !problem;
    if (problem)
        error_set(login->error, "%s", problem);
    main_loop_stop(&login->main);
}

static void on_provider_change(struct provider_watcher *watcher)
{
    list_remove(&watcher->link);
    main_loop_stop(&CONTAINER_OF(watcher, struct login, watcher)->main);
}

static void wait_for_start(struct login *login)
{
    if (login->provider->state != PROVIDER_STARTING)
        return;
    login->watcher.on_change = on_provider_change;
    provider_watch(login->provider, &login->watcher);
    main_loop_run(&login->main);
}

static bool sign_in(struct login *login)
{
    static const struct sign_in_observer observer = {on_link, on_end};
    /* The server's refusal of a first request says where to sign in, and for which scopes. */
    wait_for_start(login);
    login->sign_in = sign_in_start(login->provider->oauth, &observer, login, login->error);
    if (!login->sign_in)
        return false;
    login->main.stops_on_signal = true; /* so that the terminal is left as it was */
    error_set(login->error, "the sign-in was cancelled");
    main_loop_run(&login->main);
    sign_in_free(login->sign_in);
    process_free(login->browser);
    channel_close(login->input);
    if (login->is_signed_in)
        log_notice("signed in to %s", login->provider->name);
    return login->is_signed_in;
}

static bool sign_out(struct login *login)
{
    bool had_tokens = oauth_sign_out(login->provider->oauth, login->error);
    if (!had_tokens && login->error->kind != ERROR_MISSING)
        return false;
    log_notice(had_tokens ? "signed out of %s" : "nobody was signed in to %s",
               login->provider->name);
    return true;
}

static bool open_provider(struct login *login, const struct config *config, const char *name)
{
    const struct server_config *server = config_find_server(config, name);
    if (!server)
        return error_as(login->error, ERROR_INVALID, "the config has no server of that name");
    if (server->problem)
        return error_as(login->error, ERROR_INVALID, "%s", server->problem);
    if (!server->oauth && server->is_api)
        return error_as(login->error, ERROR_INVALID,
                        "its entry has no \"oauth\", or has an Authorization header");
    if (!server->oauth)
        return error_as(
            login->error, ERROR_INVALID, "it does not use OAuth, since its entry has %s",
            server->url ? "an Authorization header, or \"oauth\": false" : "no \"url\"");
    login->provider = (server->is_api ? api_provider_open : mcp_provider_open)(
        &login->main.loop, config, server, name, login->error);
    if (!login->provider)
        return false;
    login->provider->is_quiet = true; /* or it would log that it needs a sign-in */
    if (server->is_api)
        wait_for_start(login); /* its document has the endpoints */
    return login->provider->oauth || error_set(login->error, "%s", login->provider->problem);
}

static int with_provider(const struct args *args, bool (*act)(struct login *login))
{
    struct error error;
    struct login login = {.args = args, .error = &error};
    const char *name = args->operands[0];
    if (!main_loop_open(&login.main, NULL, &error))
        return command_fail(&error);
    bool is_done = open_provider(&login, args->config, name) && act(&login);
    if (login.provider)
        login.provider->ops->close(login.provider);
    main_loop_close(&login.main);
    if (!is_done)
        error_wrap(&error, "%s", name);
    return is_done ? EXIT_OK : command_fail(&error);
}

static int login_main(const struct args *args)
{
    return with_provider(args, sign_in);
}

static int logout_main(const struct args *args)
{
    return with_provider(args, sign_out);
}

const struct command command_login = {
    .name = "login",
    .operands = "SERVER",
    .summary = "Sign in to a remote server by OAuth",
    .flags =
        (const struct flag[]){
            {"no-browser", NULL, "Only print the link"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .loads_config = true,
    .main = login_main,
};

const struct command command_logout = {
    .name = "logout",
    .operands = "SERVER",
    .summary = "Forget and revoke a server's OAuth tokens",
    .least_operands = 1,
    .most_operands = 1,
    .loads_config = true,
    .main = logout_main,
};
