/* The routes that list the servers and search their tools, as the request's token sees them. */
#include "base/emit.h"
#include "base/utf8.h"
#include "catalog/search.h"
#include "front/http/routes.h"
#include "http/url.h"

#define MAX_QUERY_SIZE 1024
#define SHOWN_DESCRIPTION_SIZE 500

static const char *server_state_name(const struct provider *provider)
{
    if (provider->state == PROVIDER_UP)
        return "up";
    /* A server that has failed stays down while it is tried again. */
    return provider->problem[0] ? "down" : "starting";
}

static void emit_server(struct buf *out, const struct api_server *server, const struct view *view,
                        const struct view_namespace *space)
{
    const struct provider *provider = space->source;
    AUTO_SELECTION struct selection tools = {0};
    view_select(view, space, &tools);
    out->failed |= tools.failed;
    emit_item(out);
    buf_append_char(out, '{');
    emit_text_field(out, "name", provider->name);
    emit_text_field(out, "namespace", provider->ident);
    emit_text_field(out, "state", server_state_name(provider));
    emit_text_field(out, "problem", provider->problem[0] ? provider->problem : NULL);
    emit_text_field(out, "target", provider->target[0] ? provider->target : NULL);
    emit_integer_field(out, "tools", (int64_t)tools.count);
    sign_ins_emit_fields(out, server, provider);
    buf_append_char(out, '}');
}

/* Lets each server that is down try again, as a run would, so that a later reply shows whether it
 * is up. */
static void ask_for_catalogs(const struct run_request *settings)
{
    for (size_t at = 0; at < settings->provider_count; at++)
        if (!policy_hides(&settings->policy, settings->providers[at]))
            provider_must_wait(settings->providers[at]);
}

/* Ends the request if it returns false. */
static bool open_view(struct http_request *request, struct view *view)
{
    struct error error;
    const struct run_request *settings = &request->client->client.defaults;
    ask_for_catalogs(settings);
    if (api_view(settings, view, &error))
        return true;
    http_request_fail(request, &error);
    return false;
}

void route_servers(struct http_request *request)
{
    AUTO_VIEW struct view view = {0};
    if (!open_view(request, &view))
        return;
    AUTO_BUF struct buf json = {0};
    buf_append_text(&json, "{\"servers\":[");
    for (size_t at = 0; at < view.count; at++)
        if (!view.namespaces[at].is_module)
            emit_server(&json, request->server, &view, &view.namespaces[at]);
    buf_append_text(&json, "]}");
    http_request_reply_json(request, 200, BODY_PARTS(&json));
}

/* Named after the lists of the config's "approval". */
static const char *policy_name(const struct view *view, struct view_function function)
{
    const struct run_request *settings = view->owner;
    if (view_judge(view, function) == VIEW_FREE)
        return "allow";
    return policy_requires(&settings->policy, function.space->source, function.tool) ? "require"
                                                                                     : "ask";
}

static void emit_tool(struct buf *out, const struct view *view, struct view_function function)
{
    AUTO_BUF struct buf path = {0};
    view_append_path(&path, function);
    out->failed |= path.failed;
    emit_item(out);
    buf_append_char(out, '{');
    emit_text_field(out, "fn", buf_text(&path));
    emit_string_field(out, "description",
                      utf8_prefix(span_of(function.tool->description), SHOWN_DESCRIPTION_SIZE));
    emit_text_field(out, "policy", policy_name(view, function));
    buf_append_char(out, '}');
}

void route_tools(struct http_request *request)
{
    AUTO_FREE char *text = form_find(request->incoming->query, "query");
    struct span query = span_of(text);
    AUTO_VIEW struct view view = {0};
    if (query.size > MAX_QUERY_SIZE) {
        http_request_refuse(request, 400, "query may have %d bytes at most", MAX_QUERY_SIZE);
        return;
    }
    if (!open_view(request, &view))
        return;
    AUTO_SELECTION struct selection all = {0}, found = {0};
    view_select(&view, NULL, &all);
    if (query.size)
        search_rank(&view, query, SEARCH_MAX_LIMIT, &found);
    const struct selection *shown = query.size ? &found : &all;

    AUTO_BUF struct buf json = {.failed = all.failed || found.failed};
    buf_printf(&json, "{\"total\":%zu,\"tools\":[", all.count);
    for (size_t at = 0; at < shown->count && at < SEARCH_MAX_LIMIT; at++)
        emit_tool(&json, &view, shown->items[at]);
    buf_append_text(&json, "]}");
    http_request_reply_json(request, 200, BODY_PARTS(&json));
}
