#include "front/http/pages.h"

#include "front/http/routes.h"

/* "/runs" is "/runs.html", and a folder is its "index.html". */
static const struct page *find_page(struct span path)
{
    if (!path.size)
        return NULL;
    const char *ending = path.data[path.size - 1] == '/' ? "index.html" : ".html";
    for (const struct page *page = embedded_pages; page->path; page++) {
        struct span name = span_of(page->path), rest = span_after(name, path.size);
        if (span_starts_with(name, path) && (!rest.size || span_is(rest, ending)))
            return page;
    }
    return NULL;
}

bool page_exists(struct span path)
{
    return find_page(path) != NULL;
}

void route_page(struct visit *visit)
{
    const struct page *page = find_page(visit->incoming->path);
    /* No other site may frame a page that has an Approve button. */
    buf_printf(&visit->headers,
               "ETag: %s\nCache-Control: no-cache\nReferrer-Policy: no-referrer\n"
               "Content-Security-Policy: frame-ancestors 'self'\n",
               page->tag);
    if (span_is(visit_header(visit, "If-None-Match"), page->tag))
        visit_reply(visit, 304, NULL, SPAN(""));
    else
        visit_reply(visit, 200, page->type, (struct span){page->data, page->size});
}
