/* Signing in to a server by OAuth, for a person at the Gateway page. */
#include "base/emit.h"
#include "base/members.h"
#include "base/scan.h"
#include "front/http/routes.h"
#include "oauth/sign_in.h"

#define MAX_BODY_SIZE (64 * KIB)

/* The latest sign-in to one server. */
struct server_sign_in {
    struct server_sign_in *next;
    const struct provider *provider;
    struct sign_in *sign_in;      /* NULL once it has ended */
    struct http_request *request; /* that waits for the link, or for the end; or NULL */
    struct error failure;         /* its message is empty unless the sign-in failed */
};

static struct server_sign_in *latest_sign_in(const struct api_server *server,
                                             const struct provider *provider)
{
    struct server_sign_in *each = server->sign_ins;
    while (each && each->provider != provider)
        each = each->next;
    return each;
}

static const char *sign_in_state_name(struct oauth *oauth)
{
    if (oauth_needs_sign_in(oauth))
        return "needed";
    return oauth_is_signed_in(oauth) ? "done" : "none";
}

void sign_ins_emit_fields(struct buf *out, const struct api_server *server,
                          const struct provider *provider)
{
    if (!provider->oauth)
        return;
    const char *state = sign_in_state_name(provider->oauth);
    const struct server_sign_in *latest = latest_sign_in(server, provider);
    emit_text_field(out, "signIn", state);
    emit_flag_field(out, "isSigningIn", latest && latest->sign_in);
    if (latest && latest->failure.message[0] && strcmp(state, "done") != 0)
        emit_text_field(out, "signInProblem", latest->failure.message);
}

/* `link` is NULL once the sign-in has succeeded. */
static void reply_with_link(struct server_sign_in *latest, const char *link)
{
    AUTO_BUF struct buf json = {0};
    buf_append_char(&json, '{');
    emit_text_field(&json, "link", link);
    buf_append_char(&json, '}');
    if (latest->request)
        http_request_reply_json(take_pointer(&latest->request), 200, BODY_PARTS(&json));
}

static void stop_sign_in(struct server_sign_in *latest, int status, const char *why)
{
    sign_in_free(take_pointer(&latest->sign_in));
    if (latest->request)
        http_request_refuse(take_pointer(&latest->request), status, "%s", why);
}

static void on_link(void *latest, const char *link)
{
    reply_with_link(latest, link);
}

static void on_end(void *owner, const char *problem)
{
    struct server_sign_in *latest = owner;
    if (problem)
        error_set(&latest->failure, "%s", problem);
    else
        reply_with_link(latest, NULL);
    stop_sign_in(latest, 502, latest->failure.message);
}

static bool start_sign_in(struct http_request *request, struct provider *provider,
                          struct error *error)
{
    static const struct sign_in_observer observer = {on_link, on_end};
    /* All tenants share the account, so none may swap one that works for an account of its own. */
    if (strcmp(sign_in_state_name(provider->oauth), "done") == 0)
        return error_as(error, ERROR_CONFLICT,
                        "this server is signed in; `hutch logout` ends that");
    struct api_server *server = request->server;
    struct server_sign_in *latest = latest_sign_in(server, provider);
    if (!latest) {
        if (!(latest = malloc(sizeof *latest)))
            return error_no_memory(error);
        *latest = (struct server_sign_in){.next = server->sign_ins, .provider = provider};
        server->sign_ins = latest;
    }
    stop_sign_in(latest, 409, "another sign-in has taken this one's place");
    latest->failure = (struct error){0};
    if (!(latest->sign_in = sign_in_start(provider->oauth, &observer, latest, error)))
        return false;
    latest->request = request;
    return true;
}

static bool paste_address(struct http_request *request, const struct provider *provider,
                          const char *address, struct error *error)
{
    struct server_sign_in *latest = latest_sign_in(request->server, provider);
    if (!latest || !latest->sign_in || latest->request)
        return error_as(error, ERROR_CONFLICT, "no sign-in to this server waits for an address");
    if (!sign_in_paste(latest->sign_in, address, error))
        return false;
    latest->request = request;
    return true;
}

/* NULL unless the path names a server that the token may see. */
static struct provider *server_in_path(const struct http_request *request)
{
    const struct run_request *settings = &request->client->client.defaults;
    AUTO_FREE char *name = span_dup(request->path_id);
    if (!name || !http_unescape(name))
        return NULL;
    for (size_t at = 0; at < settings->provider_count; at++) {
        struct provider *provider = settings->providers[at];
        if (provider->exposure == EXPOSE_IN_SDK && strcmp(provider->name, name) == 0 &&
            !policy_hides(&settings->policy, provider))
            return provider;
    }
    return NULL;
}

static bool start_or_paste(struct http_request *request, struct error *error)
{
    if (!request->client->rights->may_approve)
        return error_as(error, ERROR_FORBIDDEN,
                        "this token may not approve, so it may not sign in");
    if (request->server->is_draining) /* the drain began while the body was on its way */
        return error_as(error, ERROR_BUSY, "this server is shutting down");
    struct provider *provider = server_in_path(request);
    if (!provider)
        return error_as(error, ERROR_MISSING, "there is no such server");
    if (!provider->oauth)
        return error_as(error, ERROR_INVALID, "this server does not use OAuth");
    struct span body = request->body.size ? buf_span(&request->body) : SPAN("{}");
    if (body.size > MAX_BODY_SIZE)
        return error_as(error, ERROR_INVALID, "the body may have 64 KiB at most");
    AUTO_FREE char *address = NULL;
    if (!scan_validate(body, SCAN_UNIQUE_KEYS, error) ||
        !MEMBERS_READ(body, MEMBERS_STRICT, error, MEMBER("address", &address))) {
        error->kind = ERROR_INVALID;
        return error_wrap(error, "the body");
    }
    return address ? paste_address(request, provider, address, error)
                   : start_sign_in(request, provider, error);
}

void route_sign_in(struct http_request *request)
{
    struct error error;
    if (!start_or_paste(request, &error))
        http_request_fail(request, &error);
}

void sign_ins_close(struct api_server *server)
{
    while (server->sign_ins) {
        struct server_sign_in *latest = server->sign_ins;
        server->sign_ins = latest->next;
        stop_sign_in(latest, 503, "this server is shutting down");
        free(latest);
    }
}
