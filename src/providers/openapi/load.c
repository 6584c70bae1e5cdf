#include "providers/openapi/load.h"

#include "base/timer.h"
#include "base/utf8.h"
#include "base/work_thread.h"
#include "config/convert.h"
#include "config/jsonc.h"
#include "config/text_file.h"
#include "providers/openapi/exchange.h"

#define MAX_DOCUMENT_BYTES (64 * MIB)
#define DOWNLOAD_TIMEOUT_MS 30000

struct load {
    uv_loop_t *loop;
    load_handler *done;
    void *owner;
    struct server_config entry; /* a copy: the thread may outlast the config */

    struct exchange *download;
    struct timer *timeout;
    const char *network;

    struct work_thread *thread;
    struct work_item item;
    struct buf text;
    struct api *api;
    struct error error;
};

static void free_load(struct load *load)
{
    exchange_free(load->download);
    timer_free(load->timeout);
    work_thread_close(load->thread);
    server_config_free(&load->entry);
    buf_free(&load->text);
    api_free(load->api);
    free(load);
}

static void finish(struct load *load)
{
    struct load ended = *load;
    load->api = NULL;
    free_load(load);
    ended.done(ended.owner, ended.api, ended.network, &ended.error);
}

/* A document that starts with a brace is JSON, and any other is YAML. */
static bool convert_to_json(struct load *load, struct buf *json)
{
    struct span text = utf8_without_bom(buf_span(&load->text));
    if (scan_kind(text) != SCAN_OBJECT)
        return convert_now("yaml", text, &load->item.cancelled, json, &load->error);
    AUTO_BUF struct buf valid = {0};
    if (!jsonc_parse(text, &valid, &load->error))
        return false;
    scan_compact(buf_span(&valid), json);
    return !json->failed || error_no_memory(&load->error);
}

/* On the work thread. */
static void read_document(struct work_item *item)
{
    struct load *load = CONTAINER_OF(item, struct load, item);
    const char *spec = load->entry.spec, *url = path_is_url(spec) ? spec : NULL;
    if (!url && !text_file_read(spec, &load->text, &load->error))
        return;
    AUTO_BUF struct buf json = {0};
    bool is_json = convert_to_json(load, &json);
    buf_free(&load->text);
    struct api_source source = {buf_span(&json), url, &load->entry, &item->cancelled};
    load->api = is_json ? api_read(&source, &load->error) : NULL;
    if (!load->api)
        error_wrap(&load->error, "%s", spec);
}

static void on_read(struct work_item *item)
{
    struct load *load = CONTAINER_OF(item, struct load, item);
    if (item->cancelled)
        free_load(load);
    else
        finish(load);
}

static bool start_reading(struct load *load, struct error *error)
{
    load->thread = work_thread_open(load->loop, NULL, NULL, error);
    if (load->thread)
        work_thread_add(load->thread, &load->item);
    return load->thread != NULL;
}

static void fail_download(struct load *load, const char *problem)
{
    error_set(&load->error, "cannot get %s: %s", load->entry.spec, problem);
    finish(load);
}

static void on_downloaded(void *owner, const struct exchange_outcome *outcome)
{
    struct load *load = owner;
    struct error error;
    timer_stop(load->timeout);
    load->network = outcome->network;
    buf_append(&load->text, outcome->body);
    if (outcome->problem) {
        error_set(&error, "%s", outcome->is_too_large ? "it is over 64 MiB" : outcome->problem);
    } else if (outcome->status != 200) {
        error_set(&error, "HTTP %d", outcome->status);
    } else if (load->text.failed ? error_no_memory(&error) : start_reading(load, &error)) {
        exchange_free(take_pointer(&load->download));
        return;
    }
    fail_download(load, error.message);
}

static void on_timeout(void *load)
{
    fail_download(load, "it did not arrive within 30 seconds");
}

/* The entry's headers are for the API, so the document's server gets them only if it is the API. */
static bool start_download(struct load *load, struct http_client *client, struct error *error)
{
    const struct server_config *entry = &load->entry;
    load->timeout = timer_new(load->loop, on_timeout, load);
    if (!load->timeout)
        return error_no_memory(error);
    timer_start(load->timeout, DOWNLOAD_TIMEOUT_MS);
    struct outgoing request = {"GET"};
    buf_append_text(&request.url, entry->spec);
    if (url_is_same_origin(entry->spec, entry->url))
        texts_add_list(&request.headers, (const char *const *)entry->headers);
    struct exchange_options options = {.client = client, .max_bytes = MAX_DOCUMENT_BYTES};
    load->download = exchange_start(&options, &request, on_downloaded, load, error);
    return load->download || error_wrap(error, "\"spec\"");
}

struct load *load_start(uv_loop_t *loop, struct http_client *client,
                        const struct server_config *entry, load_handler *done, void *owner,
                        struct error *error)
{
    struct load *load = malloc(sizeof *load);
    if (!load) {
        error_no_memory(error);
        return NULL;
    }
    *load = (struct load){loop, done, owner, .item = {read_document, on_read}};
    if (server_config_copy_api(&load->entry, entry, error) &&
        (path_is_url(entry->spec) ? start_download(load, client, error)
                                  : start_reading(load, error)))
        return load;
    free_load(load);
    return NULL;
}

void load_cancel(struct load *load)
{
    if (load && load->thread)
        load->item.cancelled = true;
    else if (load)
        free_load(load);
}
