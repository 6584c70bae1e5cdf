/* Listing, reading and cancelling runs: those in the store, and those that are only in memory. */
#include "base/utf8.h"
#include "front/http/routes.h"

#define SHOWN_PARAMETER_SIZE 64

struct listing {
    struct stored_filter filter;
    char query[]; /* cut into the texts that the filter points to */
};

static bool read_parameter(struct stored_filter *filter, const char *name, const char *value,
                           struct error *error)
{
    if (strcmp(name, "status") == 0) {
        filter->status = value;
    } else if (strcmp(name, "after") == 0) {
        filter->after = value;
    } else if (strcmp(name, "limit") == 0) {
        filter->limit = value[strspn(value, "0123456789")] ? 0 : strtoul(value, NULL, 10);
        return filter->limit ||
               error_as(error, ERROR_INVALID, "limit must be a number, at least 1");
    } else {
        return error_as(error, ERROR_INVALID,
                        "there is no parameter \"%.*s\": use status, limit or after",
                        SPAN_ARGS(utf8_prefix(span_of(name), SHOWN_PARAMETER_SIZE)));
    }
    return true;
}

/* No value that is allowed has a character that would be escaped. */
static bool read_query(struct listing *listing, struct error *error)
{
    for (char *rest = listing->query, *value; (value = strsep(&rest, "&"));) {
        const char *name = strsep(&value, "=");
        if (*name && !read_parameter(&listing->filter, name, value ? value : "", error))
            return false;
    }
    return true;
}

static void on_page(void *owner, const struct stored_page *page, const struct error *error)
{
    struct visit *visit = owner;
    const struct listing *listing = visit->data;
    if (error) {
        visit_fail(visit, error);
        return;
    }
    AUTO_BUF struct buf json = {0};
    recent_emit_page(&json, &visit->caller->tenant->recent, &listing->filter, page);
    visit_reply_json(visit, 200, &json);
}

void route_list_runs(struct visit *visit)
{
    struct error error;
    struct span query = visit->incoming->query;
    struct listing *listing = visit->data = calloc(1, sizeof *listing + query.size + 1);
    visit->free_data = free;
    if (!listing) {
        visit_refuse(visit, 503, "out of memory");
        return;
    }
    listing->filter.limit = STORED_DEFAULT_PAGE;
    if (query.size)
        memcpy(listing->query, query.data, query.size);
    if (!read_query(listing, &error) || !stored_list(&visit->caller->context, visit_scope(visit),
                                                     &listing->filter, on_page, visit, &error))
        visit_fail(visit, &error);
}

static void reply_with_recent(struct visit *visit, int status, const struct recent_run *record)
{
    AUTO_BUF struct buf json = {0};
    recent_emit(&json, record);
    visit_reply_json(visit, status, &json);
}

static void reply_with_stored(struct visit *visit, int status, const struct stored_run *run)
{
    AUTO_BUF struct buf json = {0};
    stored_run_emit(&json, run);
    visit_reply_json(visit, status, &json);
}

static void on_read(void *owner, const struct stored_run *run, const struct error *error)
{
    if (error)
        visit_fail(owner, error);
    else
        reply_with_stored(owner, 200, run);
}

void route_read_run(struct visit *visit)
{
    struct error error;
    const struct recent_run *record = recent_find(&visit->caller->tenant->recent, visit->id);
    if (record && !recent_is_stored(record))
        reply_with_recent(visit, 200, record);
    else if (!stored_read(&visit->caller->context, visit_scope(visit), visit->id, on_read, visit,
                          &error))
        visit_fail(visit, &error);
}

static void on_cancelled(void *owner, const struct stored_run *run, const struct error *error)
{
    if (error)
        visit_fail(owner, error);
    else
        reply_with_stored(owner, run->summary.state == STORED_ENDED ? 200 : 202, run);
}

void route_cancel_run(struct visit *visit)
{
    struct error error;
    const struct recent_run *record = recent_find(&visit->caller->tenant->recent, visit->id);
    if (record && record->run)
        run_abort(record->run);
    if (record && !recent_is_stored(record))
        reply_with_recent(visit, record->run ? 202 : 200, record);
    else if (!stored_cancel(&visit->caller->context, visit_scope(visit), visit->id, on_cancelled,
                            visit, &error))
        visit_fail(visit, &error);
}
