/* The client's state, and the requests that wait for a token. */
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/shell.h"
#include "base/timer.h"
#include "oauth/internal.h"

enum {
    MAX_REFUSALS = 3, /* of one request */
    MAX_SECRETS = 12, /* that are redacted: the present ones, and those of a few renewals before */
    MIN_SECRET_SIZE = 6,
    SIGN_IN_POLL_MS = 1000,
};

/* Tokens */

static void add_secret(struct texts *secrets, const char *secret)
{
    if (secret && strlen(secret) >= MIN_SECRET_SIZE && secrets->count < MAX_SECRETS &&
        !texts_contain(secrets, span_of(secret)))
        texts_add(secrets, span_of(secret));
}

/* Old tokens are dropped, or redaction would get slower with each renewal. */
static void redact_secrets(struct oauth *oauth)
{
    AUTO_TEXTS struct texts old = oauth->secrets;
    struct texts *secrets = &oauth->secrets;
    *secrets = (struct texts){0};
    add_secret(secrets, oauth->record.access_token);
    add_secret(secrets, oauth->record.refresh_token);
    add_secret(secrets, oauth->record.client_secret);
    add_secret(secrets, oauth->settings.client_secret);
    for (size_t i = 0; i < old.count; i++)
        add_secret(secrets, old.items[i]);
    if (!oauth->credentials)
        return;
    for (size_t i = 0; i < old.count; i++)
        if (!texts_contain(secrets, span_of(old.items[i])))
            redactor_remove(oauth->credentials, span_of(old.items[i]));
    for (size_t i = 0; i < secrets->count; i++)
        redactor_add(oauth->credentials, span_of(secrets->items[i]));
    oauth->credentials->patterns.failed |= secrets->failed;
}

static void on_new_record(struct oauth *oauth)
{
    const struct oauth_record *record = &oauth->record;
    oauth->generation++;
    redact_secrets(oauth);
    buf_free(&oauth->failure);
    buf_free(&oauth->header);
    if (record->network && !oauth->network[0])
        snprintf(oauth->network, sizeof oauth->network, "%s", record->network);
    if (!record->access_token)
        return;
    buf_printf(&oauth->header, "Authorization: Bearer %s", record->access_token);
    /*
     * Only a new sign-in counts here, and not another process's renewal. Otherwise two processes
     * whose tokens are always refused would wake each other to renew without end.
     */
    if (oauth->needs_sign_in && record->signed_in_at_ms != oauth->refused_sign_in_ms) {
        oauth->needs_sign_in = false;
        timer_start(oauth->sign_in_poll, 0);
    }
}

bool oauth_reload(struct oauth *oauth)
{
    bool has_changed = storage_reload(&oauth->storage, &oauth->record);
    if (has_changed)
        on_new_record(oauth);
    return has_changed;
}

bool oauth_save_record(struct oauth *oauth, struct oauth_record *record, struct error *error)
{
    record_free(&oauth->record);
    oauth->record = *record;
    *record = (struct oauth_record){0};
    on_new_record(oauth);
    return storage_save(&oauth->storage, &oauth->record, error);
}

static void on_sign_in_poll(void *owner)
{
    struct oauth *oauth = owner;
    oauth_reload(oauth);
    timer_stop(oauth->sign_in_poll);
    if (oauth->on_signed_in && oauth->needs_sign_in)
        timer_start(oauth->sign_in_poll, SIGN_IN_POLL_MS);
    else if (oauth->on_signed_in)
        oauth->on_signed_in(oauth->owner);
}

const char *oauth_header(const struct oauth *oauth)
{
    return oauth && !oauth->header.failed ? oauth->header.data : NULL;
}

bool oauth_needs_sign_in(struct oauth *oauth)
{
    if (oauth && oauth->needs_sign_in)
        oauth_reload(oauth);
    return oauth && oauth->needs_sign_in;
}

bool oauth_is_signed_in(struct oauth *oauth)
{
    if (oauth)
        oauth_reload(oauth);
    return oauth && oauth->record.access_token;
}

/* Waiting requests */

static bool can_renew(const struct oauth *oauth)
{
    return !oauth_needs_person(&oauth->settings) || oauth->record.refresh_token;
}

static void require_sign_in(struct oauth *oauth, bool lacks_scope)
{
    oauth->lacks_scope = lacks_scope;
    oauth->needs_sign_in = true;
    oauth->refused_sign_in_ms = oauth->record.signed_in_at_ms;
    timer_start(oauth->sign_in_poll, SIGN_IN_POLL_MS);
}

/* A token that works shows that the earlier 401s were the server's own passing fault. */
static void note_acceptance(struct oauth *oauth)
{
    if (oauth->needs_sign_in && oauth->record.access_token && !oauth->lacks_scope) {
        oauth->needs_sign_in = false;
        timer_stop(oauth->sign_in_poll);
    }
}

/* Says why a request has failed, in words that a model can pass on to its user. */
static void explain_refusal(struct oauth *oauth, int status, struct buf *out)
{
    const char *scope = buf_text(&oauth->challenge.scope), *login = buf_text(&oauth->login_command);
    if (oauth->failure.size) {
        buf_printf(out, "hutch could not get a token for it: %s", buf_text(&oauth->failure));
    } else if (status == 403 &&
               (oauth->settings.scope.size || !oauth_needs_person(&oauth->settings))) {
        buf_printf(out,
                   "its token lacks a scope (HTTP 403). Check \"scopes\" under \"oauth\" in its "
                   "config entry, which must allow: %s",
                   scope);
    } else if (!oauth_needs_person(&oauth->settings)) {
        buf_append_text(out, "it refuses the token of its own authorization server (HTTP 401)");
    } else if (status == 403) {
        require_sign_in(oauth, true);
        buf_printf(out,
                   "it needs more permissions (HTTP 403). Ask the user to run `%s` in a "
                   "terminal, and then try again. The scopes: %s",
                   login, scope);
    } else {
        require_sign_in(oauth, false);
        buf_printf(out,
                   "it needs sign-in (HTTP 401). Ask the user to run `%s` in a terminal, and "
                   "then try again. If it takes an API token instead, its config entry needs "
                   "\"headers\": {\"Authorization\": \"Bearer ${TOKEN}\"}",
                   login);
    }
}

static void release_waiter(struct oauth *oauth, struct oauth_waiter *waiter)
{
    AUTO_BUF struct buf problem = {0};
    bool has_other_token = waiter->generation != oauth->generation;
    bool may_send = !waiter->status || (has_other_token && waiter->refusals < MAX_REFUSALS);
    if (!may_send)
        explain_refusal(oauth, waiter->status, &problem);
    waiter->on_ready(waiter, may_send ? NULL : buf_text(&problem));
}

static bool wants_renewal(const struct oauth *oauth)
{
    LIST_EACH(link, &oauth->waiters) {
        const struct oauth_waiter *waiter = CONTAINER_OF(link, struct oauth_waiter, link);
        if (waiter->may_renew && waiter->generation == oauth->generation)
            return can_renew(oauth);
    }
    return false;
}

static void on_waiter_timer(void *owner)
{
    struct oauth *oauth = owner;
    oauth_reload(oauth);
    if (!oauth->renewal && wants_renewal(oauth))
        oauth->renewal = renewal_start(oauth);
    if (oauth->renewal)
        return;
    /* From a list of their own, since an owner may wait again, or close the client. */
    struct list released, *link;
    list_init(&released);
    while ((link = list_shift(&oauth->waiters)))
        list_append(&released, link);
    oauth->references++;
    while ((link = list_shift(&released)))
        release_waiter(oauth, CONTAINER_OF(link, struct oauth_waiter, link));
    oauth_release(oauth);
}

void oauth_on_renewed(struct oauth *oauth, const char *problem)
{
    buf_free(&oauth->failure);
    if (problem) {
        buf_append_text(&oauth->failure, problem);
        oauth->record.renew_at_ms = 0; /* so that only a refusal brings the next try */
    }
    LIST_EACH(link, &oauth->waiters) {
        struct oauth_waiter *waiter = CONTAINER_OF(link, struct oauth_waiter, link);
        waiter->has_waited = true;
        waiter->may_renew = false;
    }
    timer_start(oauth->waiter_timer, 0);
}

static void enqueue(struct oauth *oauth, struct oauth_waiter *waiter, int status, bool may_renew)
{
    oauth_cancel(waiter);
    waiter->status = status;
    waiter->may_renew = may_renew;
    list_append(&oauth->waiters, &waiter->link);
    timer_start(oauth->waiter_timer, 0);
}

void oauth_cancel(struct oauth_waiter *waiter)
{
    if (waiter->link.next)
        list_remove(&waiter->link);
}

static bool is_due(const struct oauth *oauth)
{
    const struct oauth_record *record = &oauth->record;
    /* Discovery needs a refusal first, but a token endpoint that is known does not. */
    if (!record->access_token)
        return oauth->token_url != NULL;
    return record->renew_at_ms && clock_epoch_ms() >= (double)record->renew_at_ms;
}

bool oauth_must_wait(struct oauth *oauth, struct oauth_waiter *waiter)
{
    if (!oauth)
        return false;
    oauth_reload(oauth);
    waiter->generation = oauth->generation;
    bool must_wait = !waiter->has_waited && (oauth->renewal || (is_due(oauth) && can_renew(oauth)));
    if (must_wait)
        enqueue(oauth, waiter, 0, true);
    return must_wait;
}

void oauth_note_network(struct oauth *oauth, const struct http_response *response)
{
    const char *network = response->network ? response->network : host_restriction(oauth->url.host);
    snprintf(oauth->network, sizeof oauth->network, "%s", network ? network : "");
}

/* Keeps what the challenge asks for where `hutch login` finds it. Returns whether it adds scope. */
static bool save_challenge(struct oauth *oauth, const struct bearer_challenge *challenge)
{
    struct saved_challenge *saved = &oauth->challenge;
    struct span url = buf_span(&challenge->resource_metadata);
    buf_free(&saved->scope);
    storage_load_challenge(&oauth->storage, saved);
    bool has_new_url = url.size && !span_equals(url, buf_span(&saved->metadata_url));
    if (has_new_url) {
        buf_free(&saved->metadata_url);
        buf_append(&saved->metadata_url, url);
    }
    if (scope_add(&saved->scope, buf_text(&challenge->scope)) || has_new_url)
        storage_save_challenge(&oauth->storage, saved);

    AUTO_BUF struct buf asked = {0};
    scope_add(&asked, oauth->record.scope);
    return scope_add(&asked, buf_text(&challenge->scope));
}

bool oauth_take_refusal(struct oauth *oauth, struct oauth_waiter *waiter,
                        const struct http_response *response)
{
    AUTO_CHALLENGE struct bearer_challenge challenge = {0};
    int status = response->status;
    if (status == 401 || status == 403)
        bearer_challenge_read(&challenge, response->headers);
    bool lacks_scope = status == 403 && span_is(buf_span(&challenge.error), "insufficient_scope");
    if (!oauth || (status != 401 && !lacks_scope)) {
        if (oauth && status < 400)
            note_acceptance(oauth);
        waiter->refusals = 0;
        waiter->has_waited = false;
        return false;
    }
    oauth->was_refused = true;
    oauth_note_network(oauth, response);
    bool adds_scope = save_challenge(oauth, &challenge);
    /* A refresh token gives no more scope than it had, but a client's own credentials may. */
    bool may_step_up =
        adds_scope && !oauth_needs_person(&oauth->settings) && !oauth->settings.scope.size;
    waiter->refusals++;
    enqueue(oauth, waiter, status,
            waiter->refusals < MAX_REFUSALS && (lacks_scope ? may_step_up : !waiter->has_waited));
    return true;
}

/* Opening and closing */

static void write_login_command(struct buf *out, const struct oauth_options *options)
{
    AUTO_FREE char *default_path = file_user_path(USER_CONFIG, "config.json");
    buf_append_text(out, "hutch login ");
    shell_append_word(out, options->name);
    if (options->config_path && !span_is(span_of(default_path), options->config_path)) {
        buf_append_text(out, " --config ");
        shell_append_word(out, options->config_path);
    }
}

/* Tokens never pass to another resource, client or issuer, however the config is edited. */
static bool open_storage(struct oauth *oauth, const struct oauth_options *options)
{
    const struct oauth_settings *settings = &oauth->settings;
    AUTO_BUF struct buf key = {0};
    form_add(&key, "name", options->name);
    form_add(&key, "url", options->url);
    form_add(&key, "client", settings->client_id);
    form_add(&key, "issuer", settings->issuer);
    form_add(&key, "token", settings->token_url);
    buf_printf(&key, "&grant=%d", (int)settings->grant);
    if (!oauth_needs_person(&oauth->settings))
        form_add(&key, "scope", buf_text(&settings->scope));
    storage_init(&oauth->storage, buf_span(&key));
    return !key.failed;
}

static bool prepare(struct oauth *oauth, const struct oauth_options *options, struct error *error)
{
    const struct oauth_settings *settings = &oauth->settings;
    if (!oauth_settings_read(&oauth->settings, options->settings, error))
        return error_wrap(error, "\"oauth\"");
    if (!url_parse(&oauth->url, options->url))
        return error_as(error, ERROR_INVALID, "its URL is invalid");
    bool is_set = settings->token_url || settings->issuer;
    write_login_command(&oauth->login_command, options);
    oauth_note_network(oauth, &(struct http_response){0});
    redact_secrets(oauth);
    return (set_text(&oauth->token_url, is_set ? settings->token_url : options->token_url) &&
            set_text(&oauth->authorization_url,
                     is_set ? settings->authorization_url : options->authorization_url) &&
            open_storage(oauth, options) && oauth->waiter_timer && oauth->sign_in_poll &&
            !oauth->login_command.failed) ||
           error_no_memory(error);
}

struct oauth *oauth_open(uv_loop_t *loop, const struct oauth_options *options, struct error *error)
{
    struct oauth *oauth = malloc(sizeof *oauth);
    if (!oauth) {
        error_no_memory(error);
        return NULL;
    }
    *oauth = (struct oauth){
        .loop = loop,
        .references = 1,
        .is_mcp = options->is_mcp,
        .credentials = options->credentials,
        .on_signed_in = options->on_signed_in,
        .owner = options->owner,
        .sign_in_poll = timer_new(loop, on_sign_in_poll, oauth),
        .waiter_timer = timer_new(loop, on_waiter_timer, oauth),
    };
    list_init(&oauth->waiters);
    if (prepare(oauth, options, error))
        return oauth;
    oauth_release(oauth);
    return NULL;
}

void oauth_close(struct oauth *oauth)
{
    if (!oauth)
        return;
    oauth->credentials = NULL;
    oauth->on_signed_in = NULL;
    renewal_abandon(oauth->renewal);
    oauth_release(oauth);
}

void oauth_release(struct oauth *oauth)
{
    if (--oauth->references)
        return;
    timer_free(oauth->sign_in_poll);
    timer_free(oauth->waiter_timer);
    url_free(&oauth->url);
    oauth_settings_free(&oauth->settings);
    free(oauth->authorization_url);
    free(oauth->token_url);
    buf_free(&oauth->login_command);
    storage_destroy(&oauth->storage);
    record_free(&oauth->record);
    buf_free(&oauth->header);
    texts_free(&oauth->secrets);
    buf_free(&oauth->challenge.metadata_url);
    buf_free(&oauth->challenge.scope);
    buf_free(&oauth->failure);
    free(oauth);
}
