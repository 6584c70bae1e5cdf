#include "providers/openapi/openapi.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "config/credentials.h"
#include "oauth/oauth.h"
#include "providers/identity.h"
#include "providers/module.h"
#include "providers/openapi/load.h"
#include "providers/openapi/request.h"
#include "providers/openapi/response.h"
#include "run/run.h"

#define RETRY_AFTER_MS 5000

struct api_provider {
    struct provider provider;
    uv_loop_t *loop;
    const struct config *config;
    const struct server_config *entry;
    char *ident;
    struct http_client *client;
    struct redactor credentials;
    struct timer *closing;

    struct load *load; /* while the document is on its way */
    double retry_at;   /* when a document that failed may be loaded again */
    struct api *api;
    const char *document_network;
};

struct api_call {
    struct api_provider *owner;
    struct call *call;
    const struct operation *operation;
    struct exchange *exchange;
};

static struct api_provider *api_provider_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct api_provider, provider);
}

static void free_call(struct api_call *record)
{
    exchange_free(record->exchange);
    free(record);
}

static void on_outcome(void *owner, const struct exchange_outcome *outcome)
{
    struct api_call *record = owner;
    response_settle(record->call, record->operation, outcome, &record->owner->credentials);
    free_call(record);
}

/* Whether the URL was chosen by a document from another server, and not by the user. */
static bool is_foreign(const struct server_config *entry, const struct buf *url)
{
    return !entry->url && path_is_url(entry->spec) &&
           !url_is_same_origin(entry->spec, buf_text(url));
}

static bool send_call(struct api_call *record, struct error *error)
{
    struct api_provider *owner = record->owner;
    struct outgoing request = {0};
    if (!api_request_make(&request, owner->api, record->operation, call_input(record->call),
                          error)) {
        outgoing_free(&request);
        return false;
    }
    struct exchange_options options = {
        .client = owner->client,
        .oauth = owner->provider.oauth,
        .max_bytes = (size_t)call_request(record->call)->caps.max_output_bytes,
        .judges_address = is_foreign(owner->entry, &request.url),
        .network = owner->document_network,
    };
    record->exchange = exchange_start(&options, &request, on_outcome, record, error);
    return record->exchange != NULL;
}

static void start_call(struct provider *provider, struct call *call)
{
    struct api_provider *owner = api_provider_of(provider);
    const struct tool *tool = call_tool(call);
    struct api_call *record = module_new_record(call, sizeof *record);
    if (!record)
        return;
    *record = (struct api_call){owner, call, &owner->api->operations[tool->position]};
    struct error error;
    if (send_call(record, &error))
        return;
    free(record);
    bool is_invalid = error.kind == ERROR_INVALID;
    error_wrap(&error, "%s.%s", provider->ident, tool->ident);
    call_reject(call,
                &(struct call_error){is_invalid ? "TypeError" : "ServerUnavailable",
                                     span_of(error.message), is_invalid ? "INVALID_INPUT" : NULL});
}

static void cancel_call(struct provider *provider, struct call *call)
{
    (void)provider;
    free_call(call_data(call));
}

static void report_down(struct api_provider *owner, const char *problem)
{
    struct provider *provider = &owner->provider;
    AUTO_BUF struct buf shown = {0};
    config_redact(owner->config, span_of(problem), &shown);
    if (!provider->is_quiet && strcmp(buf_text(&shown), provider->problem) != 0)
        log_notice("API \"%s\" is unavailable: %s", provider->name, buf_text(&shown));
    owner->retry_at = clock_steady_ms() + RETRY_AFTER_MS;
    provider_fail(provider, buf_text(&shown));
}

/* A response may echo a credential as it was sent, as in the base64 of a Basic login. */
static bool take_credentials(struct api_provider *owner, const struct api *api, struct error *error)
{
    for (size_t i = 0; i < api->credential_count; i++)
        credentials_add_secret(&owner->credentials, span_of(api->credentials[i].value));
    if (owner->credentials.patterns.failed)
        return error_no_memory(error);
    struct oauth_options options = {
        .name = owner->entry->name,
        .url = owner->entry->url,
        .settings = span_of(owner->entry->oauth),
        .config_path = owner->config->path,
        .authorization_url = api->authorization_url,
        .token_url = api->token_url,
        .credentials = &owner->credentials,
    };
    return !owner->entry->oauth ||
           (owner->provider.oauth = oauth_open(owner->loop, &options, error)) != NULL;
}

static void on_loaded(void *data, struct api *api, const char *network, const struct error *failure)
{
    struct api_provider *owner = data;
    struct error error;
    owner->load = NULL;
    if (!api || !take_credentials(owner, api, &error)) {
        api_free(api);
        report_down(owner, api ? error.message : failure->message);
        return;
    }
    owner->api = api;
    owner->document_network = network;
    owner->provider.about = *api->about ? api->about : NULL;
    provider_publish(&owner->provider, catalog_retain(api->catalog));
}

static void start_loading(struct api_provider *owner)
{
    struct error error;
    provider_restarting(&owner->provider);
    owner->load = load_start(owner->loop, owner->client, owner->entry, on_loaded, owner, &error);
    if (!owner->load)
        report_down(owner, error.message);
}

static void on_wanted(struct provider *provider)
{
    struct api_provider *owner = api_provider_of(provider);
    if (provider->state == PROVIDER_DOWN && !owner->entry->problem &&
        clock_steady_ms() >= owner->retry_at)
        start_loading(owner);
}

static void destroy(void *data)
{
    struct api_provider *owner = data;
    http_client_free(owner->client);
    api_free(owner->api);
    redactor_free(&owner->credentials);
    timer_free(owner->closing);
    free(owner->ident);
    free(owner);
}

/* A watcher may close the provider from inside provider_publish, so it is freed from the loop. */
static void close_provider(struct provider *provider)
{
    struct api_provider *owner = api_provider_of(provider);
    load_cancel(owner->load);
    oauth_close(provider->oauth);
    provider_destroy(provider);
    timer_start(owner->closing, 0);
}

/* A run needs the identity before the document is read, so `spec` stands in for a base URL. */
static bool identify(struct api_provider *owner)
{
    const struct server_config *entry = owner->entry;
    AUTO_BUF struct buf place = {0};
    buf_append(&place, span_of(entry->url ? entry->url : entry->spec));
    for (char *const *pair = entry->url_variables; !entry->url && *pair; pair += 2)
        buf_printf(&place, " %s=%s", pair[0], pair[1]);
    struct server_config remote = {entry->name, .url = (char *)buf_text(&place),
                                   .headers = entry->headers};
    return !place.failed && identity_assign(&owner->provider, owner->config, &remote, SPAN_NONE);
}

struct provider *api_provider_open(uv_loop_t *loop, const struct config *config,
                                   const struct server_config *entry, const char *ident,
                                   struct error *error)
{
    static const struct provider_ops ops = {start_call, cancel_call, on_wanted, close_provider};
    struct api_provider *owner = malloc(sizeof *owner);
    if (!owner) {
        error_no_memory(error);
        return NULL;
    }
    *owner = (struct api_provider){
        .provider = {.ops = &ops,
                     .exposure = EXPOSE_IN_SDK,
                     .name = entry->name,
                     .input_check = entry->check_input ? CHECK_KEYS_AND_TYPES : CHECK_NOTHING},
        .loop = loop,
        .config = config,
        .entry = entry,
        .ident = strdup(ident),
        .client = http_client_new(loop),
        .closing = timer_new(loop, destroy, owner),
    };
    owner->provider.ident = owner->ident;
    provider_init(&owner->provider);
    credentials_add_server(&owner->credentials, entry);
    if (!owner->ident || !owner->client || !owner->closing || !identify(owner)) {
        destroy(owner);
        error_no_memory(error);
        return NULL;
    }
    if (entry->problem)
        report_down(owner, entry->problem);
    else
        start_loading(owner);
    return &owner->provider;
}
