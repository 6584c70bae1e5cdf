/* Where an API is, by the `servers` of its document. */
#include "base/members.h"
#include "http/client.h"
#include "providers/openapi/reader.h"

#define MAX_URL_BYTES 2048

static bool append_variable(const struct api_source *source, struct span variables,
                            const char *name, struct buf *url, struct error *error)
{
    for (char *const *pair = source->entry->url_variables; *pair; pair += 2) {
        if (strcmp(pair[0], name) == 0) {
            buf_append_text(url, pair[1]);
            return true;
        }
    }
    /* A port is often written as a number. */
    struct span fallback = scan_member(scan_member(variables, name), "default");
    if (scan_kind(fallback) == SCAN_NUMBER)
        buf_append(url, fallback);
    else if (!scan_string(fallback, url))
        return error_as(error, ERROR_INVALID,
                        "its server's variable {%s} has no value; set it in \"serverVariables\"",
                        name);
    return true;
}

static bool fill_template(const struct api_source *source, const char *template,
                          struct span variables, struct buf *url, struct error *error)
{
    for (const char *open, *close;
         (open = strchr(template, '{')) && (close = strchr(open, '}')) && url->size < MAX_URL_BYTES;
         template = close + 1) {
        AUTO_FREE char *name = span_dup(span_between(open + 1, close));
        buf_append(url, span_between(template, open));
        if (!(name ? append_variable(source, variables, name, url, error) : error_no_memory(error)))
            return false;
    }
    buf_append_text(url, template);
    return !url->failed || error_no_memory(error);
}

/* Whoever serves a document could otherwise have the credentials sent wherever they like. */
static bool check_may_have_credentials(const struct api_source *source, const char *url,
                                       struct error *error)
{
    return !source->url || (!*source->entry->headers && !*source->entry->credentials) ||
           url_is_same_origin(source->url, url) ||
           error_as(error, ERROR_INVALID,
                    "it names a server at another origin than its own, %s; to send your headers "
                    "and credentials there, give that as \"baseUrl\"",
                    url);
}

bool servers_choose(const struct api_source *source, struct span servers, char **url,
                    struct error *error)
{
    struct span first, variables = SPAN_NONE;
    struct scan_cursor at = scan_enter(servers);
    if (!scan_next_item(&at, &first))
        return true;
    AUTO_BUF struct buf template = {0}, filled = {0};
    MEMBERS_PICK(first, MEMBER("url", &template), MEMBER("variables", &variables));
    if (template.size > MAX_URL_BYTES)
        return error_as(error, ERROR_INVALID, "its server's URL is over %d bytes", MAX_URL_BYTES);
    if (!fill_template(source, buf_text(&template), variables, &filled, error))
        return false;
    *url = http_resolve_url(source->url, filled.size ? buf_span(&filled) : SPAN("/"));
    if (!*url)
        return error_as(error, ERROR_INVALID,
                        "its server \"%s\" is not a whole http or https URL, so the entry needs a "
                        "\"baseUrl\"",
                        buf_text(&filled));
    return check_may_have_credentials(source, *url, error);
}
