/* Lists a server's tools, and lists them again when they may have changed. */
#include "base/clock.h"
#include "base/emit.h"
#include "base/log.h"
#include "base/scan.h"
#include "base/timer.h"
#include "mcp/param_headers.h"
#include "providers/mcp/cache.h"
#include "providers/mcp/explain.h"
#include "providers/mcp/upstream.h"

enum {
    PAGE_MS = 60000,
    MAX_WARNINGS = 20,
    HOLD_MS = 3000, /* how long runs and calls wait for a list that is known to have changed */
    MAX_AGE_MS = 60000,
    QUIET_MS = 1000, /* a change after this much quiet starts a new streak */
    MAX_STREAK = 4,  /* past this, a server that announces changes without end is slowed down */
    MAX_RETRIES = 4,
};

static void request_page(struct upstream *upstream, struct span members);

static void leave_out(struct tool_listing *listing, struct span tool, const char *problem)
{
    struct span name = scan_member(tool, "name");
    if (!name.data)
        name = SPAN("with no name");
    if (listing->warnings.count < MAX_WARNINGS)
        texts_printf(&listing->warnings, "the tool %.*s is left out: %s", SPAN_ARGS(name), problem);
}

static void log_problem(const struct upstream *upstream, const char *context,
                        const struct mcp_failure *failure)
{
    AUTO_BUF struct buf text = {0};
    explain_failure(upstream->config, failure, &text);
    log_notice("server \"%s\": %s%s", upstream->provider.name, context, buf_text(&text));
}

static void log_warnings(const struct upstream *upstream)
{
    const struct texts *warnings = &upstream->listing.warnings;
    for (size_t i = 0; i < warnings->count; i++)
        log_problem(upstream, "", &(struct mcp_failure){.summary = warnings->items[i]});
}

/*
 * A list of tools starts with `[instructions, hasResources]`, if the server has either, so that
 * a list which is read from the cache says as much about its server as a fresh one.
 */
static void append_summary(struct buf *list, const struct upstream *upstream)
{
    bool has_resources = mcp_client_offers(upstream->client, "resources");
    if (!upstream->about && !has_resources)
        return;
    buf_append_char(list, '[');
    emit_string(list, span_of(upstream->about ? upstream->about : ""));
    buf_append_text(list, has_resources ? ",true]" : ",false]");
}

struct summary {
    struct span about, has_resources;
};

/* Moves the cursor past the summary, if the list has one. */
static struct summary take_summary(struct scan_cursor *list)
{
    struct summary summary = {0};
    struct scan_cursor rest = *list;
    struct span first;
    if (scan_next_item(&rest, &first) && scan_kind(first) == SCAN_ARRAY) {
        struct scan_cursor items = scan_enter(first);
        scan_next_item(&items, &summary.about);
        scan_next_item(&items, &summary.has_resources);
        *list = rest;
    }
    return summary;
}

/* An invalid tool is left out, with a warning. NULL if memory ran out. */
static struct catalog *make_catalog(struct upstream *upstream, struct span tools)
{
    struct catalog *catalog = catalog_new(NAMING_FLAT);
    if (!catalog)
        return NULL;
    struct error error;
    struct span tool;
    bool has_memory = true;
    struct scan_cursor at = scan_enter(tools);
    struct summary summary = take_summary(&at);
    while (has_memory && scan_next_item(&at, &tool)) {
        AUTO_FREE char *name = scan_text(scan_member(tool, "name"));
        if (!server_config_offers(upstream->server, name ? name : "") ||
            catalog_add_mcp(catalog, tool, &error))
            continue;
        has_memory = error.kind == ERROR_INVALID;
        leave_out(&upstream->listing, tool, error.message);
    }
    if (has_memory && scan_is_true(summary.has_resources))
        has_memory = resources_add_functions(catalog, &error);
    if (has_memory && catalog_seal(catalog, &error))
        return catalog;
    catalog_release(catalog);
    return NULL;
}

void listing_stop(struct tool_listing *listing)
{
    mcp_pending_cancel(take_pointer(&listing->pending));
    buf_free(&listing->tools);
    texts_free(&listing->pages.cursors);
    listing->pages = (struct mcp_pages){0};
    texts_free(&listing->warnings);
    timer_stop(listing->timer);
}

static void on_failure(void *owner, const struct mcp_failure *failure);

static void complete(struct upstream *upstream)
{
    struct tool_listing *listing = &upstream->listing;
    if (listing->outdated && listing->streak < MAX_STREAK) {
        listing_start(upstream);
        return;
    }
    buf_append_char(&listing->tools, ']');
    bool changed = !span_equals(buf_span(&listing->tools), buf_span(&listing->known));
    struct catalog *catalog = NULL;
    if (changed || !upstream->provider.catalog) {
        catalog = listing->tools.failed ? NULL : make_catalog(upstream, buf_span(&listing->tools));
        if (!catalog) {
            on_failure(upstream, &(struct mcp_failure){MCP_TOO_LONG, "out of memory"});
            return;
        }
        log_warnings(upstream);
        buf_free(&listing->known);
        listing->known = buf_move(&listing->tools);
    }
    if (changed && listing->cache)
        cache_file_write(listing->cache, buf_span(&listing->known));
    listing_stop(listing);
    listing->failures = 0;
    listing->ended_at = clock_steady_ms();
    if (listing->outdated)
        timer_start(listing->timer, mcp_back_off_ms(listing->streak));
    upstream_publish(upstream, catalog);
}

static void on_failure(void *owner, const struct mcp_failure *failure)
{
    struct upstream *upstream = owner;
    struct tool_listing *listing = &upstream->listing;
    listing->pending = NULL;
    if (failure->fault == MCP_REFUSED && !mcp_client_offers(upstream->client, "tools") &&
        !listing->pages.cursors.count) {
        complete(upstream);
        return;
    }
    /* The last catalog is kept only on its own connection: a new one may lead to another server. */
    bool is_gone = mcp_may_have_lost_session(failure) && list_empty(&upstream->sent);
    if (upstream->provider.state != PROVIDER_UP || is_gone) {
        struct error summary;
        struct mcp_failure worded = *failure;
        error_set(&summary, "asked for its tools, %s", failure->summary);
        worded.summary = summary.message;
        upstream_fail(upstream, &worded);
        return;
    }
    log_problem(upstream, "keeping its last list of tools, as ", failure);
    listing_stop(listing);
    listing->ended_at = clock_steady_ms();
    if (++listing->failures <= MAX_RETRIES)
        timer_start(listing->timer, mcp_back_off_ms(listing->failures + 1));
    upstream_note_failure(upstream, failure);
    if (upstream->client)
        upstream_publish(upstream, NULL);
}

static void add_tools(struct upstream *upstream, struct span tools)
{
    struct tool_listing *listing = &upstream->listing;
    bool has_headers = mcp_client_needs_headers(upstream->client);
    struct error error;
    struct span tool;
    for (struct scan_cursor at = scan_enter(tools); scan_next_item(&at, &tool);) {
        if (has_headers && !mcp_param_headers_check(scan_member(tool, "inputSchema"), &error)) {
            leave_out(listing, tool, error.message);
        } else if (scan_kind(tool) != SCAN_ARRAY) { /* an array would be read as a summary */
            emit_item(&listing->tools);
            scan_compact(tool, &listing->tools);
        }
    }
}

static void on_page(void *owner, struct span result)
{
    struct upstream *upstream = owner;
    struct tool_listing *listing = &upstream->listing;
    struct span tools = scan_member(result, "tools");
    listing->pending = NULL;
    /* Go writes an empty list as null. A server that has no tools need not know the method. */
    if (scan_kind(tools) != SCAN_ARRAY && scan_kind(tools) != SCAN_NULL &&
        mcp_client_offers(upstream->client, "tools")) {
        on_failure(upstream, &(struct mcp_failure){MCP_MALFORMED, "its result has no \"tools\""});
        return;
    }
    add_tools(upstream, tools);
    AUTO_BUF struct buf members = {0};
    if (mcp_pages_next(&listing->pages, result, &members)) {
        request_page(upstream, buf_span(&members));
        return;
    }
    if (listing->pages.repeats)
        TEXTS_ADD(&listing->warnings, "its page cursor repeats, so tools may be missing");
    else if (listing->pages.is_too_long)
        TEXTS_ADD(&listing->warnings, "its list of tools is too long, so the rest is left out");
    complete(upstream);
}

static void request_page(struct upstream *upstream, struct span members)
{
    static const struct mcp_reply_handler handler = {on_page, on_failure};
    struct tool_listing *listing = &upstream->listing;
    struct mcp_query query = {"tools/list", members, PAGE_MS};
    struct error error;
    listing->pending = mcp_client_ask(upstream->client, &query, &handler, upstream, &error);
    if (!listing->pending)
        on_failure(upstream, &(struct mcp_failure){MCP_UNREACHABLE, error.message});
}

void listing_start(struct upstream *upstream)
{
    struct tool_listing *listing = &upstream->listing;
    listing_stop(listing);
    if (upstream->provider.refreshing)
        timer_start(listing->timer, HOLD_MS);
    listing->outdated = false;
    listing->streak++;
    buf_append_char(&listing->tools, '[');
    append_summary(&listing->tools, upstream);
    request_page(upstream, SPAN_NONE);
}

void listing_on_change(struct upstream *upstream)
{
    struct tool_listing *listing = &upstream->listing;
    if (listing->pending) {
        listing->outdated = true;
        return;
    }
    if (clock_steady_ms() - listing->ended_at > QUIET_MS && !timer_running(listing->timer))
        listing->streak = 0;
    if (listing->streak < MAX_STREAK) {
        provider_refreshing(&upstream->provider);
        listing_start(upstream);
    } else if (!timer_running(listing->timer)) {
        timer_start(listing->timer, mcp_back_off_ms(listing->streak - MAX_STREAK + 1));
    }
}

void listing_check_age(struct upstream *upstream)
{
    const struct tool_listing *listing = &upstream->listing;
    if (!listing->pending && !timer_running(listing->timer) &&
        clock_steady_ms() - listing->ended_at > MAX_AGE_MS)
        timer_start(listing->timer, 0);
}

static void on_timer(void *owner)
{
    struct upstream *upstream = owner;
    if (!upstream->listing.pending)
        listing_start(upstream);
    else if (upstream->provider.state == PROVIDER_UP)
        upstream_publish(upstream, NULL);
}

static void show_cached(struct upstream *upstream)
{
    struct span known = buf_span(&upstream->listing.known);
    struct scan_cursor list = scan_enter(known);
    AUTO_BUF struct buf about = {0};
    scan_string(take_summary(&list).about, &about);
    upstream_set_about(upstream, buf_span(&about));
    provider_remember(&upstream->provider, make_catalog(upstream, known));
}

bool listing_init(struct upstream *upstream)
{
    struct tool_listing *listing = &upstream->listing;
    listing->timer = timer_new(upstream->loop, on_timer, upstream);
    if (!listing->timer)
        return false;
    listing->cache =
        upstream->server->problem ? NULL : tool_cache_open(upstream->loop, upstream->server);
    if (listing->cache && tool_cache_read(listing->cache, &listing->known))
        show_cached(upstream);
    else
        buf_free(&listing->known);
    listing_stop(listing);
    return true;
}

void listing_destroy(struct tool_listing *listing)
{
    timer_free(listing->timer);
    buf_free(&listing->known);
    cache_file_free(listing->cache);
}
