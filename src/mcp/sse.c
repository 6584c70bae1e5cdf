#include "mcp/sse.h"

#include <stdint.h>

#include "base/utf8.h"

static void replace(struct buf *buf, struct span text)
{
    buf_truncate(buf, 0);
    buf_append(buf, text);
}

/* `line` is followed by a NUL. A comment has an empty name, and so matches nothing. */
static void take_field(struct sse_reader *reader, struct span line)
{
    struct span value = line, name = span_take_field(&value, ":");
    if (span_starts_with(value, SPAN(" ")))
        value = span_after(value, 1);
    if (span_is(name, "data")) {
        buf_append(&reader->data, value);
        buf_append_char(&reader->data, '\n');
    } else if (span_is(name, "event")) {
        replace(&reader->type, value);
    } else if (span_is(name, "id") && strlen(value.data) == value.size) {
        replace(&reader->id, value);
    } else if (span_is(name, "retry") && strspn(value.data, "0123456789") == value.size) {
        reader->retry_ms = strtol(value.data, NULL, 10);
    }
}

/* Moves input to `line`, and returns whether that is complete. LF, CR and CRLF all end one. */
static bool gather_line(struct sse_reader *reader, struct span *input)
{
    if (reader->after_return && span_starts_with(*input, SPAN("\n")))
        *input = span_after(*input, 1);
    size_t size = 0;
    while (size < input->size && input->data[size] != '\n' && input->data[size] != '\r')
        size++;
    buf_append_bytes(&reader->line, input->data, size);
    bool complete = size < input->size;
    reader->after_return = complete && input->data[size] == '\r';
    *input = span_after(*input, size + 1);
    return complete;
}

static void drop_event(struct sse_reader *reader)
{
    buf_free(&reader->line);
    buf_free(&reader->type);
    buf_free(&reader->data);
    reader->delivered = false;
}

bool sse_next(struct sse_reader *reader, struct span *input, struct sse_event *event)
{
    if (reader->delivered)
        drop_event(reader);
    while (input->size && gather_line(reader, input) && sse_held(reader) != SIZE_MAX) {
        struct span line = buf_span(&reader->line);
        if (!reader->started)
            line = utf8_without_bom(line);
        reader->started = true;
        if (line.size) {
            take_field(reader, line);
            buf_truncate(&reader->line, 0);
            continue;
        }
        replace(&reader->last_id, buf_span(&reader->id));
        event->type = reader->type.size ? buf_span(&reader->type) : SPAN("message");
        event->data = buf_span(&reader->data);
        event->data.size -= event->data.size > 0;
        reader->delivered = true;
        return true;
    }
    return false;
}

size_t sse_held(const struct sse_reader *reader)
{
    if (reader->line.failed || reader->data.failed)
        return SIZE_MAX;
    return reader->line.size + reader->data.size;
}

void sse_restart(struct sse_reader *reader)
{
    drop_event(reader);
    replace(&reader->id, buf_span(&reader->last_id));
    reader->started = reader->after_return = false;
}

void sse_free(struct sse_reader *reader)
{
    drop_event(reader);
    buf_free(&reader->id);
    buf_free(&reader->last_id);
}
