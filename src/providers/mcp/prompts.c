#include "providers/mcp/prompts.h"

#include "base/emit.h"
#include "base/members.h"
#include "base/utf8.h"
#include "mcp/content.h"
#include "providers/mcp/explain.h"
#include "providers/mcp/upstream.h"

enum {
    LIST_MS = 5000, /* for each page; a slower server is left out */
    MAX_NAME_SHOWN = 128,
};

/* One server's share of a query. */
struct prompt_part {
    struct list link; /* in the upstream's `prompt_parts`, while it is open */
    struct prompt_query *query;
    struct upstream *upstream;
    struct mcp_pending *pending;
    struct mcp_pages pages;
    struct buf listed; /* the pages' items under their new names, each after a comma */
};

/* A client's `prompts/list`, which goes to every server, or `prompts/get`, which goes to one. */
struct prompt_query {
    struct mcp_request *request;
    bool is_list;
    size_t holds; /* one for each open part, and one while they are being sent */
    size_t count;
    struct prompt_part parts[];
};

/* NULL unless the provider is a connected server with prompts, which the policy lets through. */
static struct upstream *find_source(const struct run_request *rights, size_t index)
{
    static char name[] = "hutch.prompts", ident[] = "hutch_prompts";
    static const struct tool prompts = {name, ident, .flags = TOOL_READ_ONLY | TOOL_BUILT_IN};
    struct provider *provider = rights->providers[index];
    struct upstream *upstream = upstream_find(provider);
    return upstream && provider->state == PROVIDER_UP &&
                   mcp_client_offers(upstream->client, "prompts") &&
                   policy_judge(&rights->policy, provider, &prompts) != POLICY_DENY
               ? upstream
               : NULL;
}

uint64_t prompts_fingerprint(const struct run_request *rights)
{
    uint64_t sum = 1;
    for (size_t at = 0; at < rights->provider_count; at++) {
        const struct upstream *upstream = find_source(rights, at);
        sum += upstream ? span_hash(span_of(upstream->ident)) + upstream->prompt_changes : 0;
    }
    return sum;
}

static void free_query(void *data)
{
    struct prompt_query *query = data;
    for (struct prompt_part *part = query->parts; part < query->parts + query->count; part++) {
        list_remove(&part->link);
        mcp_pending_cancel(part->pending);
        texts_free(&part->pages.cursors);
        buf_free(&part->listed);
    }
    free(query);
}

static void release(struct prompt_query *query)
{
    if (--query->holds)
        return;
    if (query->is_list) {
        AUTO_BUF struct buf items = {0}, result = {0};
        for (size_t at = 0; at < query->count; at++)
            buf_append_buf(&items, &query->parts[at].listed);
        buf_printf(&result, "{\"prompts\":[%s]}", buf_text(&items) + (items.size > 0));
        mcp_request_reply(query->request,
                          result.failed || items.failed ? SPAN_NONE : buf_span(&result));
    }
    free_query(query);
}

static void end_part(struct prompt_part *part)
{
    part->pending = NULL;
    list_remove(&part->link);
    release(part->query);
}

static void on_failure(void *owner, const struct mcp_failure *failure)
{
    struct prompt_part *part = owner;
    buf_free(&part->listed);
    if (!part->query->is_list) {
        AUTO_BUF struct buf problem = {0};
        int64_t code = jsonrpc_error_code(failure->error);
        explain_failure(part->upstream->config, failure, &problem);
        mcp_request_fail(part->query->request,
                         code == JSONRPC_INVALID_PARAMS ? (int)code : JSONRPC_INTERNAL_ERROR,
                         "server \"%s\": %s", part->upstream->provider.name, buf_text(&problem));
    }
    end_part(part);
}

void prompts_fail_sent(struct upstream *upstream)
{
    while (!list_empty(&upstream->prompt_parts))
        on_failure(CONTAINER_OF(upstream->prompt_parts.next, struct prompt_part, link),
                   &(struct mcp_failure){MCP_LOST, "the connection has ended"});
}

static void send_request(struct prompt_part *part, const struct mcp_query *query,
                         const struct mcp_reply_handler *handler)
{
    struct error error;
    part->pending = mcp_client_ask(part->upstream->client, query, handler, part, &error);
    if (!part->pending)
        on_failure(part, &(struct mcp_failure){MCP_UNREACHABLE, error.message});
}

static void add_prompts(struct prompt_part *part, struct span list)
{
    struct span prompt;
    for (struct scan_cursor at = scan_enter(list); scan_next_item(&at, &prompt);) {
        AUTO_BUF struct buf name = {0};
        buf_printf(&name, "%s.", part->upstream->ident);
        if (!scan_string(scan_member(prompt, "name"), &name))
            continue;
        buf_append_text(&part->listed, ",{");
        emit_string_field(&part->listed, "name", buf_span(&name));
        mcp_copy_members(&part->listed, prompt, NAMES("name"));
        buf_append_char(&part->listed, '}');
    }
}

static void on_page(void *owner, struct span result);

static void request_page(struct prompt_part *part, struct span members)
{
    static const struct mcp_reply_handler handler = {on_page, on_failure};
    send_request(part, &(struct mcp_query){"prompts/list", members, .timeout_ms = LIST_MS},
                 &handler);
}

static void on_page(void *owner, struct span result)
{
    struct prompt_part *part = owner;
    AUTO_BUF struct buf members = {0};
    add_prompts(part, scan_member(result, "prompts"));
    if (mcp_pages_next(&part->pages, result, &members))
        request_page(part, buf_span(&members));
    else
        end_part(part);
}

static void on_prompt(void *owner, struct span result)
{
    struct prompt_part *part = owner;
    if (scan_kind(scan_member(result, "messages")) != SCAN_ARRAY) {
        on_failure(part, &(struct mcp_failure){MCP_MALFORMED, "its result has no \"messages\""});
        return;
    }
    AUTO_BUF struct buf copy = {0};
    mcp_copy_result(&copy, result);
    mcp_request_reply(part->query->request, copy.failed ? SPAN_NONE : buf_span(&copy));
    end_part(part);
}

static void request_prompt(struct prompt_part *part, const char *name, struct span params)
{
    static const struct mcp_reply_handler handler = {on_prompt, on_failure};
    AUTO_BUF struct buf members = {0};
    emit_text_field(&members, "name", name);
    mcp_copy_members(&members, params, NAMES("name", "_meta"));
    send_request(part, &(struct mcp_query){"prompts/get", buf_span(&members), .name = name},
                 &handler);
}

static struct prompt_part *add_part(struct prompt_query *query, struct upstream *upstream)
{
    struct prompt_part *part = &query->parts[query->count++];
    *part = (struct prompt_part){.query = query, .upstream = upstream};
    list_append(&upstream->prompt_parts, &part->link);
    query->holds++;
    return part;
}

void prompts_serve(struct mcp_request *request, struct span params,
                   const struct run_request *rights)
{
    struct prompt_query *query =
        malloc(sizeof *query + rights->provider_count * sizeof *query->parts);
    if (!query) {
        mcp_request_fail(request, JSONRPC_INTERNAL_ERROR, "out of memory");
        return;
    }
    *query = (struct prompt_query){.request = request, .is_list = !params.size, .holds = 1};
    mcp_request_on_cancel(request, free_query, query);
    AUTO_FREE char *name = scan_text(scan_member(params, "name"));
    const char *dot = name ? strchr(name, '.') : NULL;
    for (size_t at = 0; at < rights->provider_count; at++) {
        struct upstream *upstream = find_source(rights, at);
        if (upstream && query->is_list)
            request_page(add_part(query, upstream), SPAN_NONE);
        else if (upstream && dot && span_is(span_between(name, dot), upstream->ident))
            request_prompt(add_part(query, upstream), dot + 1, params);
    }
    if (!query->is_list && query->count == 0)
        mcp_request_fail(request, JSONRPC_INVALID_PARAMS, "Unknown prompt: %.*s",
                         SPAN_ARGS(utf8_prefix(span_of(name), MAX_NAME_SHOWN)));
    release(query);
}
