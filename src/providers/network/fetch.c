#include "providers/network/fetch.h"

#include "base/emit.h"
#include "base/members.h"
#include "base/utf8.h"
#include "providers/module.h"
#include "providers/network/outbound.h"
#include "run/run.h"

struct fetcher {
    struct module module;
    struct network_policy policy;
    struct http_client *client;
    struct list fetches;
};

struct fetch_call {
    struct list link;
    struct call *call;
    int64_t abort_id; /* by which its run can abort it; 0 for none */
    struct outbound *outbound;
    struct buf head, body;
};

static void free_fetch(struct fetch_call *fetch)
{
    list_remove(&fetch->link);
    outbound_free(fetch->outbound);
    buf_free(&fetch->head);
    buf_free(&fetch->body);
    free(fetch);
}

/* To `Headers`, each byte is one character. */
static void emit_byte_string(struct buf *json, struct span bytes)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < bytes.size; i++)
        utf8_append(&text, (unsigned char)bytes.data[i]);
    emit_string(json, buf_span(&text));
}

static void on_head(void *owner, const struct outbound_head *head)
{
    struct buf *json = &((struct fetch_call *)owner)->head;
    buf_append_char(json, '{');
    emit_integer_field(json, "status", head->response->status);
    emit_key(json, "statusText");
    emit_byte_string(json, head->response->reason);
    emit_text_field(json, "url", head->url);
    emit_boolean_field(json, "redirected", head->redirected);
    emit_key(json, "headers");
    buf_append_char(json, '[');
    for (struct span rest = head->response->headers, name, value;
         http_next_header(&rest, &name, &value);) {
        emit_item(json);
        emit_string(json, name);
        emit_item(json);
        emit_byte_string(json, value);
    }
    buf_append_text(json, "]}");
}

static void on_body(void *owner, struct span bytes)
{
    struct fetch_call *fetch = owner;
    if (fetch->body.size + bytes.size <= (size_t)call_request(fetch->call)->caps.max_output_bytes) {
        buf_append(&fetch->body, bytes);
        return;
    }
    call_overflow(fetch->call);
    free_fetch(fetch);
}

static void reject(const struct fetch_call *fetch, const char *problem)
{
    AUTO_BUF struct buf message = {0};
    buf_printf(&message, "fetch failed: %s", problem);
    bool is_in_doubt = (call_tool(fetch->call)->flags & TOOL_DURABLE) && fetch->outbound &&
                       outbound_was_sent(fetch->outbound);
    call_reject(fetch->call,
                &(struct call_error){"TypeError", buf_span(&message), .is_in_doubt = is_in_doubt});
}

static void on_end(void *owner, const char *problem)
{
    struct fetch_call *fetch = owner;
    if (fetch->head.failed || fetch->body.failed)
        problem = "out of memory";
    if (problem)
        reject(fetch, problem);
    else
        call_resolve(fetch->call, (struct value){buf_span(&fetch->head), buf_span(&fetch->body)});
    free_fetch(fetch);
}

static const struct outbound_handler handler = {on_head, on_body, on_end};

static bool send_request(struct fetcher *fetcher, struct fetch_call *fetch, struct error *error)
{
    AUTO_FREE char *url = NULL, *method = NULL;
    AUTO_TEXTS struct texts headers = {0};
    enum redirect_mode redirect = REDIRECT_FOLLOW;
    struct value input = call_input(fetch->call);
    if (!MEMBERS_READ(input.json, MEMBERS_STRICT, error, MEMBER("url", &url, .required = true),
                      MEMBER("method", &method, .required = true), MEMBER("headers", &headers),
                      MEMBER("redirect", &redirect, .names = NAMES("follow", "manual", "error")),
                      /* Stored runs have this key in their calls, so it cannot be renamed. */
                      MEMBER("ticket", &fetch->abort_id, .truncates = true)))
        return false;
    if (!(call_tool(fetch->call)->flags & TOOL_DURABLE) && !method_is_safe(method))
        return error_set(error, "only GET, HEAD and OPTIONS count as reading");
    struct outbound_request request = {method, url, &headers, input.bytes, .redirect = redirect};
    fetch->outbound =
        outbound_start(fetcher->client, &fetcher->policy, &request, &handler, fetch, error);
    return fetch->outbound != NULL;
}

static void start_fetch(struct module *module, struct call *call)
{
    struct fetch_call *fetch = calloc(1, sizeof *fetch);
    if (!fetch) {
        call_fail(call, "TypeError", "fetch failed: out of memory");
        return;
    }
    fetch->call = call;
    list_append(&((struct fetcher *)module)->fetches, &fetch->link);
    call_set_data(call, fetch);
    struct error error;
    if (!send_request((struct fetcher *)module, fetch, &error))
        on_end(fetch, error.message);
}

/* Ends a request that the guest has aborted, which would otherwise count as a call in flight. */
static void abort_fetch(struct module *module, struct call *call)
{
    int64_t abort_id = 0;
    scan_integer(call_input(call).json, &abort_id);
    LIST_EACH(link, &((struct fetcher *)module)->fetches) {
        struct fetch_call *fetch = CONTAINER_OF(link, struct fetch_call, link);
        if (abort_id && fetch->abort_id == abort_id &&
            call_request(fetch->call) == call_request(call)) {
            on_end(fetch, "it was aborted");
            break;
        }
    }
    call_resolve(call, (struct value){0});
}

/* `send` is apart from `get`, so that a request with an effect can be stored and approved first. */
static const struct module_function functions[] = {
    {"get", start_fetch, TOOL_READ_ONLY},
    {"send", start_fetch, TOOL_DURABLE},
    {"abort", abort_fetch, TOOL_FILE_OP | TOOL_READ_ONLY},
    {0},
};

static void cancel_fetch(struct provider *provider, struct call *call)
{
    (void)provider;
    free_fetch(call_data(call));
}

static void close_fetcher(struct provider *provider)
{
    struct fetcher *fetcher = (struct fetcher *)provider;
    http_client_free(fetcher->client);
    network_policy_free(&fetcher->policy);
    module_close(provider);
}

static const struct provider_ops fetch_ops = {
    .call = module_dispatch, .cancel = cancel_fetch, .close = close_fetcher};

static void describe(struct fetcher *fetcher)
{
    struct buf *about = &fetcher->module.about;
    buf_append_text(about, "The global fetch reaches only these hosts:");
    for (size_t i = 0; i < fetcher->policy.count; i++) {
        const struct network_rule *rule = &fetcher->policy.rules[i];
        buf_printf(about, "%s %s%s", i ? "," : "",
                   strcmp(rule->entry, "*") == 0 ? "any public host" : rule->entry,
                   rule->headers.count ? " (credentials are added for you)" : "");
    }
    buf_append_char(about, '.');
}

struct provider *fetch_open(uv_loop_t *loop, struct network_policy policy, struct error *error)
{
    struct fetcher *fetcher = module_new(sizeof *fetcher, "fetch", &fetch_ops, error);
    if (!fetcher) {
        network_policy_free(&policy);
        return NULL;
    }
    list_init(&fetcher->fetches);
    fetcher->policy = policy;
    fetcher->client = http_client_new(loop);
    describe(fetcher);
    return module_finish(&fetcher->module, fetcher->client || error_no_memory(error), functions,
                         error);
}
