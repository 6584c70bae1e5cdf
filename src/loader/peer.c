#include "loader/peer.h"

#include "base/emit.h"
#include "base/scan.h"
#include "loader/dynamic_worker.h"
#include "loader/weight.h"

#define MAX_MESSAGE_BYTES (32 * MIB)

enum {
    MAX_REFERENCES = 4096, /* in one message */
    MAX_EXPORTS = 1 << 16,
    MAX_HANDLES = 1 << 16,
    /* A parent holds what all its children export, and no one child may use that up. */
    PARENT_FACTOR = 64,
};

struct peer_handle {
    struct table_entry entry;
    struct object *object;
};

static struct object *object_of(struct table_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct peer_handle, entry)->object : NULL;
}

/* Frees a handle that has been taken from its table, and returns its reference. NULL is ignored. */
static struct object *free_handle(struct table_entry *entry)
{
    struct object *object = object_of(entry);
    free(entry); /* the handle's first member */
    return object;
}

static void unload(struct object *child)
{
    if (child)
        dynamic_worker_disown(child);
    object_release(child);
}

void peer_init(struct peer *peer)
{
    list_init(&peer->invocations.open);
    list_init(&peer->incoming.exports);
}

void peer_reset(struct peer *peer, const char *why)
{
    outgoing_cancel_all(peer);
    incoming_fail_all(peer, why);
    while (peer->handles.count)
        object_release(free_handle(table_take_any(&peer->handles)));
    while (peer->children.count)
        unload(free_handle(table_take_any(&peer->children)));
}

size_t peer_memory(const struct peer *peer)
{
    const struct loader_options *options = &loader_context(peer->loader)->options;
    return peer->rank == PEER_CHILD ? options->child_memory_bytes : options->parent_memory_bytes;
}

size_t peer_max_child_weight(const struct peer *peer)
{
    return loader_context(peer->loader)->options.parent_memory_bytes / 4;
}

/* A parent has many children, and may hold what several have sent. */
static size_t max_weight(const struct peer *receiver)
{
    return receiver->rank == PEER_CHILD ? peer_memory(receiver) / 4 * 3
                                        : peer_max_child_weight(receiver);
}

static size_t limit_for(const struct peer *peer, size_t limit)
{
    return peer->rank == PEER_CHILD ? limit : limit * PARENT_FACTOR;
}

static bool add_handle(struct peer *peer, struct object *object, struct buf *json)
{
    struct peer_handle *handle = malloc(sizeof *handle);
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
    if (peer->handles.count + message->object_count > limit_for(peer, MAX_HANDLES))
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
static struct object *resolve_reference(struct received *received, struct peer *peer,
                                        int64_t reference)
{
    if (reference >= 0) {
        struct object *object = object_of(table_find(&peer->handles, (uint32_t)reference));
        if (!object)
            received->refusal = "The message holds a stub that has been disposed of.";
        return object_retain(object);
    }
    bool is_service = reference % 2 && peer->rank != PEER_CHILD;
    struct object *object =
        incoming_export(peer, (uint32_t)(-reference / 2), is_service, received->invocation);
    if (!object || peer->incoming.export_count > limit_for(peer, MAX_EXPORTS))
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
    struct object **objects =
        count > MAX_REFERENCES ? NULL : calloc(count, sizeof(struct object *));
    if (!objects)
        return false;
    received->message.objects = objects;
    for (struct scan_cursor cursor = scan_enter(list); scan_next_item(&cursor, &item);) {
        int64_t reference;
        if (!scan_integer(item, &reference) || reference > INT32_MAX ||
            reference < -(int64_t)UINT32_MAX)
            return false;
        objects[received->message.object_count++] = resolve_reference(received, peer, reference);
    }
    return true;
}

static bool received_read(struct received *received, struct peer *peer, const struct frame *frame,
                          struct error *error)
{
    struct span json = frame->value.json, parts[5] = {0};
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

    /* What an answer exports belongs to the invocation of its request. */
    if (frame->kind == FRAME_ANSWER)
        received->invocation = incoming_invocation_of(peer, frame->id);
    if (!received->invocation)
        received->invocation = invocation_find(peer, (uint32_t)named);
    received->size = json.size + frame->value.bytes.size;
    received->settings = parts[4];
    received->message = (struct message){
        .operation = (enum rpc_operation)operation,
        .failed = frame->kind == FRAME_ANSWER && (frame->flags & FRAME_IS_ERROR),
        .payload = parts[3],
        .bytes = frame->value.bytes,
        .weight = peer->rank == PEER_CHILD ? weight : 0,
    };
    if (frame->kind != FRAME_LOAD && received->size > MAX_MESSAGE_BYTES)
        received->refusal = "An RPC message may have 32 MiB at most. Send a stream instead.";
    return read_references(received, peer, parts[0]) ||
           error_set(error, "a message's references are malformed");
}

/* NULL, with a refusal, if the peer has no such object. */
static struct object *find_target(const struct peer *peer, const struct frame *frame,
                                  struct received *request)
{
    bool is_to_outbound = frame->kind == FRAME_REQUEST && !frame->target;
    const struct table *table = frame->kind == FRAME_INVOKE ? &peer->children : &peer->handles;
    struct object *target =
        frame->target ? object_of(table_find(table, frame->target)) : peer->self;
    if (is_to_outbound) /* of which only `fetch` was granted */
        target = request->message.operation == OPERATION_FETCH ? peer->outbound : NULL;
    if (!target)
        request->refusal =
            is_to_outbound
                ? "This worker may not use the network: its globalOutbound is null."
                : "The stub has been disposed of, or the request that it came with has ended.";
    return target;
}

static bool load_child(struct peer *peer, uint32_t number, const struct received *load,
                       struct error *error)
{
    if (peer->rank == PEER_CHILD || !number || table_find(&peer->children, number))
        return error_set(error, "a worker cannot be loaded under that number");
    AUTO_FREE char *name = scan_text(scan_member(load->settings, "name"));
    struct worker_plan plan = {.name = name, .holder = peer, .number = number};
    plan_read(&plan, load);
    struct object *worker = dynamic_worker_new(peer->loader, &plan, error);
    if (!worker)
        return false;
    struct peer_handle *handle = malloc(sizeof *handle);
    if (handle && table_put(&peer->children, &handle->entry, number)) {
        handle->object = worker;
        return true;
    }
    free(handle);
    unload(worker);
    return error_no_memory(error);
}

static bool receive_message(struct peer *peer, const struct frame *frame, struct error *error)
{
    struct received received = {0};
    bool is_valid = received_read(&received, peer, frame, error);
    if (is_valid && frame->kind == FRAME_ANSWER)
        incoming_answer(peer, frame->id, &received);
    else if (is_valid && frame->kind == FRAME_LOAD)
        is_valid = load_child(peer, frame->target, &received, error);
    else if (is_valid)
        is_valid =
            outgoing_start(peer, frame->id, find_target(peer, frame, &received), &received, error);
    for (size_t i = 0; i < received.message.object_count; i++)
        object_release(received.message.objects[i]);
    free((void *)received.message.objects);
    return is_valid;
}

bool peer_receive(struct peer *peer, const struct frame *frame, struct error *error)
{
    switch (frame->kind) {
    case FRAME_REQUEST:
    case FRAME_INVOKE:
    case FRAME_LOAD:
    case FRAME_ANSWER:
        return receive_message(peer, frame, error);
    case FRAME_CANCEL:
        outgoing_cancel(peer, frame->id);
        return true;
    case FRAME_RELEASE:
        object_release(free_handle(table_take(&peer->handles, frame->target)));
        return true;
    case FRAME_UNLOAD:
        unload(free_handle(table_take(&peer->children, frame->target)));
        return true;
    case FRAME_LEAVE:
        invocation_leave(invocation_find(peer, frame->id));
        return true;
    default:
        return error_set(error, "there is no frame of kind %u", (unsigned)frame->kind);
    }
}
