/*
 * The method describe. A large API takes long to declare, so a work thread does it, from a copy of
 * the view that the loop cannot change meanwhile.
 */
#include "base/texts.h"
#include "catalog/declare.h"
#include "service/methods.h"

struct description {
    struct view view;
    struct texts texts;    /* what the view's namespaces point to */
    struct buf **observed; /* for each namespace: NULL, or each tool's learned schema */
    struct buf text;
};

static void append_copied_schema(const struct view *view, struct view_function function,
                                 struct buf *schema)
{
    const struct description *description = CONTAINER_OF(view, struct description, view);
    const struct buf *schemas = description->observed[function.space - view->namespaces];
    if (schemas)
        buf_append(schema,
                   buf_span(&schemas[function.tool - catalog_tool(function.space->catalog, 0)]));
}

static void copy_text(struct texts *texts, const char **text)
{
    if (!*text)
        return;
    TEXTS_ADD(texts, *text);
    *text = texts->failed ? NULL : texts->items[texts->count - 1];
}

static void copy_namespace(struct description *description, size_t index)
{
    const struct view *view = &description->view;
    struct view_namespace *space = &view->namespaces[index];
    const struct provider *provider = space->source;
    copy_text(&description->texts, &space->about);
    copy_text(&description->texts, &space->problem);
    if (!space->catalog)
        return;
    size_t count = catalog_count(catalog_retain(space->catalog));
    struct buf *schemas = provider->observed ? calloc(count + 1, sizeof *schemas) : NULL;
    for (size_t at = 0; schemas && at < count; at++)
        view->observed(view, (struct view_function){space, catalog_tool(space->catalog, at)},
                       &schemas[at]);
    description->observed[index] = schemas;
}

static void free_description(struct description *description)
{
    for (size_t index = 0; description->observed && index < description->view.count; index++) {
        struct catalog *catalog = description->view.namespaces[index].catalog;
        for (size_t at = 0; description->observed[index] && at < catalog_count(catalog); at++)
            buf_free(&description->observed[index][at]);
        free(description->observed[index]);
        catalog_release(catalog);
    }
    free(description->observed);
    texts_free(&description->texts);
    api_view_free(&description->view);
    free(description);
}

static void declare(struct service_request *request)
{
    declare_view(&request->description->text, &request->description->view, NULL);
}

static bool reply_with_declarations(struct service_request *request, struct error *error)
{
    (void)error;
    struct buf text = request->description->text;
    text.failed |= request->description->texts.failed;
    describe_free(request);
    request_reply(request, &text);
    return true;
}

static bool copy_and_declare(struct service_request *request, struct error *error)
{
    struct description *description = request->description = calloc(1, sizeof *description);
    if (!description || !api_view(&request->settings, &description->view, error) ||
        !(description->observed = calloc(description->view.count + 1, sizeof(struct buf *))))
        return error_no_memory(error);
    for (size_t index = 0; index < description->view.count; index++)
        copy_namespace(description, index);
    description->view.observed = append_copied_schema;
    return request_offload(request, declare, reply_with_declarations, error);
}

static void on_catalogs_ready(void *owner)
{
    struct service_request *request = owner;
    request->wait = NULL;
    request_continue(request, copy_and_declare);
}

bool describe_start(struct service_request *request, struct error *error)
{
    if (!request_offer_functions(request, error))
        return false;
    request->wait = api_wait_start(request->client->service->loop, &request->settings,
                                   request->catalog_timeouts, on_catalogs_ready, request);
    return request->wait || copy_and_declare(request, error);
}

void describe_stop_waiting(struct service_request *request)
{
    api_wait_cancel(request->wait);
    on_catalogs_ready(request);
}

void describe_free(struct service_request *request)
{
    if (request->description)
        free_description(take_pointer(&request->description));
}
