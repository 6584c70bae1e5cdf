/* The reader of event streams. The input is a stream, whose pieces must make no difference. */
#include "mcp/sse.h"

#include "fuzz.h"

static void note(struct buf *transcript, struct span text)
{
    buf_printf(transcript, "%zu:", text.size);
    buf_append(transcript, text);
}

static void read_in_pieces(struct span stream, size_t piece_size, struct buf *transcript)
{
    struct sse_reader reader = {0};
    for (struct span rest = stream; rest.size; rest = span_after(rest, piece_size)) {
        struct span piece = {rest.data, rest.size < piece_size ? rest.size : piece_size};
        for (struct sse_event event; sse_next(&reader, &piece, &event);) {
            REQUIRE(event.type.size && !memchr(event.data.data, '\r', event.data.size));
            note(transcript, event.type);
            note(transcript, event.data);
            note(transcript, buf_span(&reader.last_id));
        }
        REQUIRE(piece.size == 0 && sse_held(&reader) <= stream.size);
    }
    /* The id goes into a request's header. */
    REQUIRE(strcspn(buf_text(&reader.last_id), "\r\n") == reader.last_id.size);
    REQUIRE(reader.retry_ms >= 0);
    buf_printf(transcript, "%ld", reader.retry_ms);
    sse_restart(&reader);
    REQUIRE(sse_held(&reader) == 0);
    sse_free(&reader);
}

FUZZ_TARGET(input)
{
    AUTO_BUF struct buf whole = {0}, bytewise = {0}, cut = {0};
    read_in_pieces(input, SIZE_MAX, &whole);
    read_in_pieces(input, 1, &bytewise);
    read_in_pieces(input, 2 + span_hash(input) % 16, &cut);
    REQUIRE(span_equals(buf_span(&whole), buf_span(&bytewise)));
    REQUIRE(span_equals(buf_span(&whole), buf_span(&cut)));
}
