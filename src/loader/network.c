#include "loader/network.h"

#include "base/emit.h"
#include "base/members.h"
#include "loader/body.h"
#include "providers/network/outbound.h"

enum {
    MAX_FETCHES = 512
};

struct network {
    struct object object;
    struct http_client *client;
    struct network_policy policy;
    size_t fetches;
};

struct fetch {
    struct network *network;
    struct outbound *outbound;
    struct request *request;      /* until the head has come */
    struct body_source *download; /* from then on */
    struct body_sink upload;
};

static void fetch_free(void *owner)
{
    struct fetch *fetch = owner;
    outbound_free(fetch->outbound);
    body_sink_close(&fetch->upload);
    fetch->network->fetches--;
    object_release(&fetch->network->object);
    free(fetch);
}

static void on_end(void *owner, const char *problem)
{
    const struct fetch *fetch = owner;
    struct error error;
    error_set(&error, "fetch failed: %s", problem ? problem : "there was no response");
    if (fetch->request)
        request_fail(fetch->request, "%s", error.message);
    body_source_end(fetch->download, problem ? error.message : NULL);
    fetch_free(owner);
}

static void on_cancel(struct request *request)
{
    fetch_free(request->callee);
}

static void on_pause(void *owner, bool paused)
{
    const struct fetch *fetch = owner;
    http_transfer_pause(outbound_transfer(fetch->outbound), paused);
}

static void on_head(void *owner, const struct outbound_head *head)
{
    static const struct body_source_handler handler = {on_pause, fetch_free};
    struct fetch *fetch = owner;
    struct span headers = head->response->headers;
    /* The body is decoded or redacted here, so the headers about its original form are left out. */
    bool is_encoded = http_find_header(headers, "content-encoding").data;
    const char *omitted = head->is_redacted ? "content-length" : "";
    AUTO_BUF struct buf json = {0};
    buf_append_text(&json, "{\"stream\":0");
    emit_integer_field(&json, "status", head->response->status);
    emit_string_field(&json, "statusText", head->response->reason);
    body_emit_headers(&json, headers, is_encoded ? "content-encoding content-length" : omitted);
    buf_append_char(&json, '}');

    struct object *stream;
    if (json.failed || !(fetch->download = body_source_new(&handler, fetch, &stream))) {
        on_end(fetch, "out of memory");
        return;
    }
    request_answer(
        take_pointer(&fetch->request),
        &(struct message){.payload = buf_span(&json), .objects = &stream, .object_count = 1});
    object_release(stream);
}

static void on_body(void *owner, struct span bytes)
{
    body_source_write(((struct fetch *)owner)->download, bytes);
}

static void on_drained(void *owner)
{
    body_sink_read(&((struct fetch *)owner)->upload);
}

static void on_upload(struct body_sink *sink, struct span bytes)
{
    struct fetch *fetch = CONTAINER_OF(sink, struct fetch, upload);
    if (bytes.size)
        http_transfer_write(outbound_transfer(fetch->outbound), bytes);
    else
        body_sink_read(sink);
}

static void on_upload_end(struct body_sink *sink, const char *problem)
{
    struct fetch *fetch = CONTAINER_OF(sink, struct fetch, upload);
    if (problem)
        on_end(fetch, problem);
    else
        http_transfer_end_body(outbound_transfer(fetch->outbound));
}

static bool start_fetch(struct fetch *fetch, struct span payload, const struct message_body *body,
                        struct error *error)
{
    static const struct outbound_handler handler = {on_head, on_body, on_end, on_drained};
    struct network *network = fetch->network;
    AUTO_FREE char *method = NULL, *url = NULL;
    MEMBERS_PICK(payload, MEMBER("method", &method), MEMBER("url", &url));
    AUTO_TEXTS struct texts headers = {0};
    if (network->fetches > MAX_FETCHES)
        return error_set(error, "%d others are under way", MAX_FETCHES);
    if (!method || !url || body->text.failed || !body_read_headers(payload, &headers))
        return error_set(error, "the request is malformed");
    struct outbound_request request = {
        method, url, &headers, body->bytes, body->stream != NULL, REDIRECT_MANUAL};
    fetch->outbound =
        outbound_start(network->client, &network->policy, &request, &handler, fetch, error);
    return fetch->outbound != NULL;
}

static void on_request(struct object *object, struct request *request,
                       const struct message *message)
{
    struct network *network = CONTAINER_OF(object_retain(object), struct network, object);
    struct fetch *fetch = malloc(sizeof *fetch);
    if (!fetch) {
        object_release(object);
        request_fail(request, "out of memory");
        return;
    }
    *fetch = (struct fetch){
        .network = network,
        .request = request,
        .upload = {.on_chunk = on_upload, .on_end = on_upload_end},
    };
    network->fetches++;
    request->callee = fetch;
    request->on_cancel = on_cancel;

    struct error error;
    struct message_body body = body_of(message);
    if (!start_fetch(fetch, message->payload, &body, &error))
        on_end(fetch, error.message);
    else if (body.stream)
        body_sink_open(&fetch->upload, body.stream);
    buf_free(&body.text);
}

static void network_destroy(struct object *object)
{
    struct network *network = CONTAINER_OF(object, struct network, object);
    http_client_free(network->client);
    network_policy_free(&network->policy);
    free(network);
}

struct object *network_object_new(uv_loop_t *loop, struct network_policy *policy,
                                  struct error *error)
{
    static const struct object_type type = {on_request, network_destroy};
    struct network *network = malloc(sizeof *network);
    struct http_client *client = network ? http_client_new(loop) : NULL;
    if (!client) {
        free(network);
        network_policy_free(policy);
        error_no_memory(error);
        return NULL;
    }
    *network = (struct network){{&type, 1, .is_service = true}, client, *policy};
    *policy = (struct network_policy){0};
    return &network->object;
}
