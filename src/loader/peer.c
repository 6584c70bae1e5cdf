/* Messages in and out of a peer, and its handles. */
#include "base/emit.h"
#include "base/scan.h"
#include "loader/peer_internal.h"
#include "loader/resident.h"
#include "loader/weight.h"

enum {
    MAX_REFERENCES = 4096, /* in one message */
    MAX_EXPORTS = 1 << 16,
    MAX_HANDLES = 1 << 16,
    /* A parent holds what all its children export, and no one child may use that up. */
    PARENT_FACTOR = 64,
};

void peer_init(struct peer *peer)
{
    list_init(&peer->invocations);
    list_init(&peer->exports);
}

struct object *handle_find(const struct table *table, uint32_t id)
{
    struct table_entry *entry = table_find(table, id);
    return entry ? CONTAINER_OF(entry, struct handle, entry)->object : NULL;
}

void handle_drop(struct table_entry *entry)
{
    if (!entry)
        return;
    struct handle *handle = CONTAINER_OF(entry, struct handle, entry);
    object_release(handle->object);
    free(handle);
}

static void unload(struct table_entry *entry)
{
    if (entry)
        resident_disown(CONTAINER_OF(entry, struct handle, entry)->object);
    handle_drop(entry);
}

void peer_reset(struct peer *peer, const char *why)
{
    struct table_entry *entry;
    while ((entry = table_take_any(&peer->asked)))
        ask_cancel(entry);
    serve_no_more(peer, why);
    while ((entry = table_take_any(&peer->handles)))
        handle_drop(entry);
    while ((entry = table_take_any(&peer->workers)))
        unload(entry);
    table_free(&peer->asked);
    table_free(&peer->handles);
    table_free(&peer->workers);
}

size_t peer_memory(const struct peer *peer)
{
    const struct loader_options *options = &peer->loader->options;
    return peer->rank == PEER_CHILD ? options->child_memory_bytes : options->parent_memory_bytes;
}

/* A parent has many children, and may hold what several have sent. */
static size_t max_weight(const struct peer *receiver)
{
    return receiver->rank == PEER_CHILD ? peer_memory(receiver) / 4 * 3
                                        : loader_max_weight(receiver->loader);
}

static size_t scaled(const struct peer *peer, size_t limit)
{
    return peer->rank == PEER_CHILD ? limit : limit * PARENT_FACTOR;
}

static bool add_handle(struct peer *peer, struct object *object, struct buf *json)
{
    struct handle *handle = malloc(sizeof *handle);
    if (!handle || !table_add(&peer->handles, &handle->entry)) {
        free(handle);
        return false;
    }
    handle->object = object_retain(object);
    emit_item(json);
    emit_integer(json, handle->entry.id);
    return true;
}

bool peer_send(struct peer *peer, struct frame frame, uint32_t invocation,
               const struct message *message, struct error *error)
{
    if (peer->handles.count + message->object_count > scaled(peer, MAX_HANDLES))
        return error_set(error, "The receiver holds too many stubs. Dispose of some.");
    if (message->weight > max_weight(peer))
        return error_set(error, "The message would take too much of its receiver's memory. "
                                "Send fewer values at a time, or a stream.");
    AUTO_BUF struct buf json = {0};
    buf_reserve(&json, message->payload.size + 64);
    buf_append(&json, SPAN("[["));
    for (size_t i = 0; i < message->object_count; i++)
        if (!add_handle(peer, message->objects[i], &json))
            return error_no_memory(error);
    buf_append(&json, SPAN("],"));
    emit_integer(&json, invocation);
    buf_append_char(&json, ',');
    emit_integer(&json, message->operation);
    buf_append_char(&json, ',');
    buf_append(&json, message->payload);
    buf_append_char(&json, ']');
    if (json.failed)
        return error_no_memory(error);
    frame.flags = message->failed ? FRAME_IS_ERROR : 0;
    frame.value = (struct value){buf_span(&json), message->bytes};
    peer->handler->send(peer->owner, &frame);
    return true;
}

/* NULL, with a refusal, if the object cannot be had. */
static struct object *resolve(struct received *received, struct peer *peer, int64_t reference)
{
    if (reference >= 0) {
        struct object *object = handle_find(&peer->handles, (uint32_t)reference);
        if (!object)
            received->refusal = "The message holds a stub that has been disposed of.";
        return object_retain(object);
    }
    bool is_service = reference % 2 && peer->rank != PEER_CHILD;
    struct object *object =
        export_new(peer, (uint32_t)(-reference / 2), is_service, received->invocation);
    if (!object || peer->export_count > scaled(peer, MAX_EXPORTS))
        received->refusal = "The worker has handed out too many stubs.";
    else if (!is_service && !received->invocation && peer->rank != PEER_HOST)
        received->refusal = "Only a service stub can be sent outside of a request.";
    return object;
}

static bool read_references(struct received *received, struct peer *peer, struct span list)
{
    struct span item;
    size_t count = 0;
    for (struct scan_cursor cursor = scan_enter(list); scan_next_item(&cursor, &item);)
        count++;
    if (count == 0)
        return true;
    if (count > MAX_REFERENCES || !(received->objects = calloc(count, sizeof(struct object *))))
        return false;
    received->message.objects = received->objects;
    for (struct scan_cursor cursor = scan_enter(list); scan_next_item(&cursor, &item);) {
        int64_t reference;
        if (!scan_integer(item, &reference) || reference > INT32_MAX ||
            reference < -(int64_t)UINT32_MAX)
            return false;
        received->objects[received->message.object_count++] = resolve(received, peer, reference);
    }
    return true;
}

bool received_read(struct received *received, struct peer *peer, const struct frame *frame,
                   struct invocation *invocation, struct error *error)
{
    struct span json = frame->value.json, parts[5] = {0};
    *received = (struct received){0};
    size_t weight;
    if (!weight_of(json, frame->value.bytes, &weight, error))
        return false;
    struct scan_cursor cursor = scan_enter(json);
    for (size_t i = 0; i < COUNT_OF(parts) && scan_kind(json) == SCAN_ARRAY; i++)
        scan_next_item(&cursor, &parts[i]);
    int64_t named, operation;
    if (!scan_integer(parts[1], &named) || !scan_integer(parts[2], &operation) || operation < 0 ||
        operation >= OPERATION_COUNT || scan_kind(parts[3]) != SCAN_OBJECT)
        return error_set(error, "a message is malformed");

    received->invocation = invocation ? invocation : invocation_find(peer, (uint32_t)named);
    received->settings = parts[4];
    received->message = (struct message){
        .operation = (enum operation)operation,
        .failed = frame->kind == FRAME_ANSWER && (frame->flags & FRAME_IS_ERROR),
        .payload = parts[3],
        .bytes = frame->value.bytes,
        .weight = peer->rank == PEER_CHILD ? weight : 0,
    };
    if (frame->kind != FRAME_LOAD && json.size + frame->value.bytes.size > MAX_MESSAGE_BYTES)
        received->refusal = "An RPC message may have 32 MiB at most. Send a stream instead.";
    if (read_references(received, peer, parts[0]))
        return true;
    received_free(received);
    return error_set(error, "a message's references are malformed");
}

void received_free(struct received *received)
{
    for (size_t i = 0; i < received->message.object_count; i++)
        object_release(received->objects[i]);
    free(received->objects);
    *received = (struct received){0};
}

bool peer_receive(struct peer *peer, const struct frame *frame, struct error *error)
{
    switch (frame->kind) {
    case FRAME_REQUEST:
    case FRAME_INVOKE:
        return ask_request(peer, frame, error);
    case FRAME_LOAD:
        return ask_load(peer, frame, error);
    case FRAME_ANSWER:
        return serve_answer(peer, frame, error);
    case FRAME_CANCEL:
        ask_cancel(table_take(&peer->asked, frame->id));
        return true;
    case FRAME_RELEASE:
        handle_drop(table_take(&peer->handles, frame->target));
        return true;
    case FRAME_UNLOAD:
        unload(table_take(&peer->workers, frame->target));
        return true;
    case FRAME_LEAVE:
        invocation_leave(invocation_find(peer, frame->id));
        return true;
    default:
        return error_set(error, "there is no frame of kind %u", (unsigned)frame->kind);
    }
}
