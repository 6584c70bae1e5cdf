/*
 * An OpenAPI document, and the requests that its operations make. The input is a document; a
 * second line is an argument, which every operation is given, plain and tagged.
 */
#include "fuzz.h"
#include "http/client.h"
#include "providers/openapi/request.h"

#define BASE_URL "https://api.example/v1"

/* Whatever the document and the argument say, the request stays under the base URL. */
static void check_request(const struct outgoing *request)
{
    const char *url = buf_text(&request->url);
    REQUIRE(strlen(url) == request->url.size && !strpbrk(url, " #\r\n\\"));
    REQUIRE(span_starts_with(span_of(url), SPAN(BASE_URL "/")));
    const char *up = strstr(url, "/../");
    REQUIRE(!up || up > strchrnul(url, '?'));
    size_t keys = 0;
    for (size_t i = 0; i < request->headers.count; i++) {
        struct span rest = span_of(request->headers.items[i]), name, value;
        REQUIRE(!strpbrk(rest.data, "\r\n"));
        REQUIRE(http_next_header(&rest, &name, &value) && http_is_token(name));
        REQUIRE(!span_is(name, "Host"));
        keys += span_is(name, "X-Key");
    }
    REQUIRE(keys == 1 && strcmp(request->headers.items[0], "X-Key: secret") == 0);
}

static void call_each(const struct api *api, struct value argument)
{
    for (size_t i = 0; i < api->operation_count; i++) {
        struct error error;
        struct outgoing request = {0};
        if (api_request_make(&request, api, &api->operations[i], argument, &error))
            check_request(&request);
        outgoing_free(&request);
    }
}

static void check_catalog(const struct api *api)
{
    REQUIRE(catalog_count(api->catalog) == api->operation_count);
    for (size_t i = 0; i < api->operation_count; i++) {
        const struct tool *tool = catalog_tool(api->catalog, i);
        REQUIRE(tool->position == i);
        REQUIRE(!tool->input_schema || fuzz_is_json(span_of(tool->input_schema), 0));
        REQUIRE(!tool->output_schema || fuzz_is_json(span_of(tool->output_schema), 0));
        REQUIRE((tool->flags & TOOL_GATED) ||
                is_one_of(span_of(api->operations[i].method), "GET HEAD OPTIONS"));
    }
}

static void use_document(struct span json, const struct server_config *entry, struct span argument)
{
    struct error error;
    struct api *api = api_read(&(struct api_source){json, NULL, entry}, &error);
    if (!api)
        return;
    check_catalog(api);
    if (entry->url && fuzz_is_json(argument, 0)) {
        call_each(api, (struct value){argument});
        call_each(api, (struct value){argument, .tagged = true});
    }
    api_free(api);
}

FUZZ_TARGET(input)
{
    struct span json = fuzz_take(&input, '\n');
    if (!fuzz_is_json(json, 0))
        return;
    AUTO_BUF struct buf compact = {0};
    scan_compact(json, &compact);
    char url[] = BASE_URL, oauth[] = "{}", header[] = "X-Key: secret", scheme[] = "key";
    char *none[] = {NULL}, *headers[] = {header, NULL}, *key[] = {scheme, scheme, NULL};
    struct server_config entry = {
        .url = url, .headers = headers, .credentials = none, .url_variables = none, .oauth = oauth};
    use_document(buf_span(&compact), &entry, input);
    entry.credentials = key;
    use_document(buf_span(&compact), &entry, input);
    entry.url = entry.oauth = NULL;
    use_document(buf_span(&compact), &entry, input);
}
