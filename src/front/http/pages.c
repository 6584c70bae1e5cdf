#include "front/http/pages.h"

#include "front/http/routes.h"

/* As in playground/build.mjs. Nothing may frame a page that has an Approve button. */
#define PAGE_POLICY                                                                   \
    "default-src 'none'; script-src 'self' blob:; style-src 'self'; img-src 'self'; " \
    "frame-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "     \
    "frame-ancestors 'none'"

/* The browser sandbox's frame has the rest of its policy inside, and gets an opaque origin. */
#define FRAME_PATH "/frame.html"
#define FRAME_POLICY "sandbox allow-scripts; frame-ancestors 'self'"

/* "/runs" is "/runs.html", and a folder is its "index.html". */
static const struct embedded_page *find_page(struct span path)
{
    if (!path.size)
        return NULL;
    const char *ending = path.data[path.size - 1] == '/' ? "index.html" : ".html";
    for (const struct embedded_page *page = embedded_pages; page->path; page++) {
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

void route_page(struct http_request *request)
{
    const struct embedded_page *page = find_page(request->incoming->path);
    buf_printf(&request->headers,
               "ETag: %s\nCache-Control: no-cache\nReferrer-Policy: no-referrer\n"
               "Content-Security-Policy: %s\n",
               page->tag, strcmp(page->path, FRAME_PATH) == 0 ? FRAME_POLICY : PAGE_POLICY);
    if (span_is(http_request_header(request, "If-None-Match"), page->tag))
        http_request_reply(request, 304, NULL, SPAN(""));
    else
        http_request_reply(request, 200, page->type, (struct span){page->data, page->size});
}
