/*
 * Gets a new access token without a person: by the refresh token, or by the client's own
 * credentials. A refresh token may be good for one use only, and every hutch process of the user
 * has the same one. So a renewal takes a lock, and then looks whether another has done the work.
 */
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/timer.h"
#include "oauth/internal.h"

enum {
    LOCK_POLL_MS = 25,
    MAX_LOCK_WAIT_MS = 45000,
    MAX_ASSERTION = 64 * 1024,
};

struct renewal {
    struct flow flow;
    struct timer *timer; /* to try the lock */
    double started_at;
    unsigned generation; /* of the token that it replaces */
    int lock;
    bool is_refreshing;
};

static struct renewal *renewal_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct renewal, flow);
}

static void free_renewal(struct renewal *renewal)
{
    close_at_scope_exit(&renewal->lock);
    timer_free(renewal->timer);
    flow_destroy(&renewal->flow);
    free(renewal);
}

static void end(struct renewal *renewal, const char *problem)
{
    struct oauth *oauth = renewal->flow.oauth;
    oauth->renewal = NULL;
    oauth_on_renewed(oauth, problem);
    free_renewal(renewal);
}

/* Saves the new tokens, unless there was a sign-in or a sign-out meanwhile, which takes no lock. */
static void save(struct flow *flow)
{
    struct error error;
    struct renewal *renewal = renewal_of(flow);
    oauth_reload(flow->oauth);
    if (flow->oauth->generation == renewal->generation &&
        !oauth_save_record(flow->oauth, &flow->record, &error) && renewal->is_refreshing)
        log_notice("a renewed token lasts only as long as this process: %s", error.message);
    end(renewal, NULL);
}

static void on_failure(struct flow *flow, const char *problem)
{
    if (!renewal_of(flow)->is_refreshing || !flow->is_grant_invalid) {
        end(renewal_of(flow), problem);
        return;
    }
    /* The sign-in has ended. Its issuer and scope stay, for the next one. */
    log_notice("the sign-in at %s has ended: %s", flow->oauth->url.origin, problem);
    set_text(&flow->record.access_token, NULL);
    set_text(&flow->record.refresh_token, NULL);
    flow->record.renew_at_ms = 0;
    save(flow);
}

static void refresh(struct renewal *renewal)
{
    struct flow *flow = &renewal->flow;
    AUTO_BUF struct buf form = {0};
    form.failed = !record_copy(&flow->record, &flow->oauth->record);
    form_add(&form, "grant_type", "refresh_token");
    form_add(&form, "refresh_token", flow->record.refresh_token);
    renewal->is_refreshing = true;
    flow_request_token(flow, &form, save);
}

/* The file is read each time, since a platform replaces its workload's JWT before that expires. */
static bool add_assertion(struct buf *form, const char *path, struct error *error)
{
    AUTO_BUF struct buf jwt = {0};
    if (!file_read(path, MAX_ASSERTION, &jwt, error))
        return false;
    buf_truncate(&jwt, strcspn(buf_text(&jwt), " \r\n"));
    form_add(form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
    form_add(form, "assertion", buf_text(&jwt));
    return true;
}

static void on_client_found(struct flow *flow)
{
    const struct oauth_settings *settings = &flow->oauth->settings;
    struct error error;
    AUTO_BUF struct buf form = {0};
    if (settings->grant == GRANT_CLIENT_CREDENTIALS) {
        form_add(&form, "grant_type", "client_credentials");
    } else if (!add_assertion(&form, settings->assertion_file, &error)) {
        flow_fail(flow, "%s", error.message);
        return;
    }
    form_add(&form, "scope", flow->record.scope);
    flow_request_token(flow, &form, save);
}

static void on_discovered(struct flow *flow)
{
    flow_find_client(flow, NULL, on_client_found);
}

static void try_lock(void *owner)
{
    struct renewal *renewal = owner;
    struct oauth *oauth = renewal->flow.oauth;
    bool is_locked = storage_try_lock(&oauth->storage, &renewal->lock);
    oauth_reload(oauth);
    if (oauth->generation != renewal->generation)
        end(renewal, NULL);
    else if (is_locked && oauth_needs_person(&oauth->settings))
        refresh(renewal);
    else if (is_locked)
        flow_discover(&renewal->flow, on_discovered);
    else if (clock_steady_ms() - renewal->started_at < MAX_LOCK_WAIT_MS)
        timer_start(renewal->timer, LOCK_POLL_MS);
    else
        end(renewal, "another hutch process is renewing it, and has not finished");
}

struct renewal *renewal_start(struct oauth *oauth)
{
    struct renewal *renewal = malloc(sizeof *renewal);
    if (!renewal)
        return NULL;
    *renewal = (struct renewal){.timer = timer_new(oauth->loop, try_lock, renewal),
                                .started_at = clock_steady_ms(),
                                .generation = oauth->generation,
                                .lock = -1};
    if (!flow_init(&renewal->flow, oauth, on_failure) || !renewal->timer) {
        free_renewal(renewal);
        return NULL;
    }
    timer_start(renewal->timer, 0);
    return renewal;
}

void renewal_abandon(struct renewal *renewal)
{
    if (renewal && !renewal->is_refreshing)
        end(renewal, NULL);
}
