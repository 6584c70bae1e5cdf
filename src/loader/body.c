#include "loader/body.h"

#include <ctype.h>

#include "base/emit.h"
#include "base/members.h"
#include "base/utf8.h"
#include "http/client.h"

#define HIGH_WATER_BYTES (256 * KIB)
#define MAX_CHUNK_BYTES (1 * MIB)

struct body_source {
    struct object object;
    const struct body_source_handler *handler; /* NULL once the body has ended */
    void *owner;
    struct buf unread;
    size_t taken; /* of `unread` */
    struct request *reader;
    char *problem;
    bool failed, paused;
};

/* To a script, each byte of a header is one character. */
static void emit_latin1(struct buf *json, struct span bytes)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < bytes.size; i++)
        utf8_append(&text, (unsigned char)bytes.data[i]);
    emit_item(json);
    emit_string(json, buf_span(&text));
    json->failed |= text.failed;
}

void body_emit_headers(struct buf *json, struct span lines, const char *omitted)
{
    AUTO_BUF struct buf lower = {0};
    emit_key(json, "headers");
    buf_append_char(json, '[');
    for (struct span name, value; http_next_header(&lines, &name, &value);) {
        buf_truncate(&lower, 0);
        for (size_t i = 0; i < name.size; i++)
            buf_append_char(&lower, (char)tolower((unsigned char)name.data[i]));
        if (!http_is_token(buf_span(&lower)) || is_one_of(buf_span(&lower), omitted))
            continue;
        emit_item(json);
        emit_string(json, buf_span(&lower));
        emit_latin1(json, value);
    }
    buf_append_char(json, ']');
}

static bool read_latin1(struct span string, struct texts *texts)
{
    AUTO_BUF struct buf text = {0}, bytes = {0};
    if (!scan_string(string, &text))
        return false;
    for (struct span rest = buf_span(&text); rest.size;) {
        uint32_t point;
        size_t size = utf8_decode(rest, &point);
        if (!size || point == 0 || point == '\r' || point == '\n' || point > 0xFF)
            return false;
        buf_append_char(&bytes, (char)point);
        rest = span_after(rest, size);
    }
    texts_add(texts, buf_span(&bytes));
    return !text.failed && !bytes.failed && !texts->failed;
}

bool body_read_headers(struct span payload, struct texts *pairs)
{
    struct span list = scan_member(payload, "headers"), name, value;
    if (list.size > 128 * KIB)
        return false;
    for (struct scan_cursor cursor = scan_enter(list); scan_next_item(&cursor, &name);)
        if (!scan_next_item(&cursor, &value) || !read_latin1(name, pairs) ||
            !http_is_token(span_of(pairs->items[pairs->count - 1])) || !read_latin1(value, pairs))
            return false;
    return true;
}

struct message_body body_of(const struct message *message)
{
    struct message_body body = {0};
    struct span text = {0}, bytes = {0};
    size_t index = SIZE_MAX;
    MEMBERS_PICK(message->payload, MEMBER("text", &text), MEMBER("bytes", &bytes),
                 MEMBER("stream", &index));
    if (scan_string(text, &body.text))
        body.bytes = buf_span(&body.text);
    else if (bytes.data)
        body.bytes = message->bytes.data ? message->bytes : SPAN("");
    else if (index < message->object_count && !message->objects[index]->is_service)
        body.stream = message->objects[index];
    return body;
}

static void set_paused(struct body_source *source, bool paused)
{
    if (source->handler && source->paused != paused)
        source->handler->on_pause(source->owner, paused);
    source->paused = paused;
}

static void answer_reader(struct body_source *source)
{
    struct request *reader = take_pointer(&source->reader);
    struct span chunk = span_after(buf_span(&source->unread), source->taken);
    chunk.size = chunk.size < MAX_CHUNK_BYTES ? chunk.size : MAX_CHUNK_BYTES;
    /* A copy, since the answer may lead to more being written. */
    AUTO_BUF struct buf copy = {0};
    buf_append(&copy, chunk);
    source->taken += chunk.size;
    if (source->taken >= source->unread.size / 2) {
        buf_remove(&source->unread, 0, source->taken);
        source->taken = 0;
    }
    struct span payload = chunk.size ? SPAN("{}") : SPAN("{\"done\":true}");
    if (source->unread.failed || copy.failed || (source->failed && !chunk.size))
        request_fail(reader, "%s", source->problem ? source->problem : "out of memory");
    else
        request_answer(reader, &(struct message){.payload = payload, .bytes = buf_span(&copy)});
}

/* The source may be gone when this returns. */
static void feed_reader(struct body_source *source)
{
    object_retain(&source->object);
    if (source->reader && (!source->handler || source->unread.size || source->unread.failed))
        answer_reader(source);
    set_paused(source, source->unread.size - source->taken > HIGH_WATER_BYTES);
    object_release(&source->object);
}

static void on_read_cancelled(struct request *request)
{
    ((struct body_source *)request->callee)->reader = NULL;
}

static void on_read(struct object *object, struct request *request, const struct message *message)
{
    struct body_source *source = CONTAINER_OF(object, struct body_source, object);
    if (message->operation != OPERATION_READ || source->reader) {
        request_fail(request, "A body can only be read, and by one reader.");
        return;
    }
    source->reader = request;
    request->callee = source;
    request->on_cancel = on_read_cancelled;
    feed_reader(source);
}

static void source_destroy(struct object *object)
{
    struct body_source *source = CONTAINER_OF(object, struct body_source, object);
    if (source->handler)
        source->handler->on_abandoned(source->owner);
    if (source->reader)
        request_fail(source->reader, "The stream was cancelled.");
    buf_free(&source->unread);
    free(source->problem);
    free(source);
}

struct body_source *body_source_new(const struct body_source_handler *handler, void *owner,
                                    struct object **stream)
{
    static const struct object_type type = {on_read, source_destroy};
    struct body_source *source = malloc(sizeof *source);
    if (source)
        *source = (struct body_source){.object = {&type, 1}, .handler = handler, .owner = owner};
    *stream = source ? &source->object : NULL;
    return source;
}

void body_source_write(struct body_source *source, struct span bytes)
{
    buf_append(&source->unread, bytes);
    feed_reader(source);
}

void body_source_end(struct body_source *source, const char *problem)
{
    if (!source)
        return;
    source->handler = NULL;
    source->failed = problem != NULL;
    source->problem = problem ? strdup(problem) : NULL;
    feed_reader(source);
}

static void on_chunk(struct request *request, const struct message *answer)
{
    struct body_sink *sink = CONTAINER_OF(request, struct body_sink, request);
    struct error error;
    if (!answer->failed && !scan_is_true(scan_member(answer->payload, "done"))) {
        sink->on_chunk(sink, answer->bytes);
        return;
    }
    if (answer->failed)
        message_describe_failure(answer, &error);
    body_sink_close(sink);
    sink->on_end(sink, answer->failed ? error.message : NULL);
}

void body_sink_open(struct body_sink *sink, struct object *stream)
{
    sink->stream = object_retain(stream);
    sink->request = (struct request){.on_answer = on_chunk, .limits = NO_LIMITS};
    body_sink_read(sink);
}

void body_sink_read(struct body_sink *sink)
{
    if (sink->stream && !sink->request.on_cancel)
        object_request(sink->stream, &sink->request,
                       &(struct message){.operation = OPERATION_READ, .payload = SPAN("{}")});
}

void body_sink_close(struct body_sink *sink)
{
    request_cancel(&sink->request);
    object_release(take_pointer(&sink->stream));
}
