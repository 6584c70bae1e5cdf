#include "providers/mcp/unwrap.h"

#include "base/emit.h"
#include "base/members.h"
#include "mcp/content.h"
#include "providers/mcp/mirror.h"

/* Enough for what append_omission writes. */
#define OMISSION_ROOM 128

struct tool_result tool_result_read(struct span json)
{
    struct tool_result result = {0};
    struct span is_error = SPAN_NONE;
    struct error ignored;
    /* `toolResult` is the name of a structured result in the draft of 2024-10-07. */
    if (!MEMBERS_READ(json, MEMBERS_LAST, &ignored, MEMBER("content", &result.content),
                      MEMBER("structuredContent", &result.structured),
                      MEMBER("toolResult", &result.structured), MEMBER("isError", &is_error),
                      MEMBER("resultType", &result.type),
                      MEMBER("inputRequests", &result.input_requests),
                      MEMBER("requestState", &result.request_state)))
        return result;
    result.is_error = scan_is_true(is_error);
    result.needs_input = scan_is(result.type, "input_required");
    result.is_complete = !result.type.data || scan_is(result.type, "complete");
    return result;
}

static bool is_one_line(struct span json)
{
    return !memchr(json.data, '\n', json.size) && !memchr(json.data, '\r', json.size);
}

/* Appends the object or array that a JSON string spells, or else that string. */
static void append_text_data(struct buf *out, struct span string)
{
    /* A string that starts with anything else need not be decoded to know. */
    if (!strchr("{[ \\", string.data[1])) {
        buf_append(out, string);
        return;
    }
    struct error ignored;
    AUTO_BUF struct buf text = {0};
    scan_string(string, &text);
    out->failed |= text.failed;
    enum scan_kind kind = scan_kind(buf_span(&text));
    if ((kind == SCAN_OBJECT || kind == SCAN_ARRAY) && scan_validate(buf_span(&text), 0, &ignored))
        scan_compact(buf_span(&text), out);
    else
        buf_append(out, string);
}

/* Returns how many blocks there were, or 0 if any is not text. */
static size_t append_texts(struct buf *out, struct span content)
{
    size_t count = 0;
    struct span block;
    buf_append_char(out, '[');
    for (struct scan_cursor at = scan_enter(content); scan_next_item(&at, &block); count++) {
        struct span text = mcp_text_block_text(block);
        if (!text.data)
            return 0;
        emit_item(out);
        append_text_data(out, text);
    }
    buf_append_char(out, ']');
    return count;
}

static struct span on_one_line(struct span json, struct buf *storage)
{
    if (is_one_line(json))
        return json;
    buf_truncate(storage, 0);
    scan_compact(json, storage);
    return storage->failed ? SPAN_NONE : buf_span(storage);
}

struct span tool_result_data(const struct tool_result *result, struct buf *storage)
{
    if (result->structured.data)
        return on_one_line(result->structured, storage);
    if (!result->content.data)
        return SPAN("[]");
    if (scan_kind(result->content) != SCAN_ARRAY)
        return SPAN_NONE;
    size_t texts = append_texts(storage, result->content);
    if (storage->failed)
        return SPAN_NONE;
    if (texts == 0)
        return on_one_line(result->content, storage);
    return texts == 1 ? (struct span){storage->data + 1, storage->size - 2} : buf_span(storage);
}

void tool_result_text(const struct tool_result *result, struct buf *text)
{
    struct span block;
    for (struct scan_cursor at = scan_enter(result->content); scan_next_item(&at, &block);) {
        struct span string = mcp_block_text(block);
        if (string.data && text->size)
            buf_append_char(text, '\n');
        scan_string(string, text);
    }
}

static void append_omission(struct buf *out, size_t size)
{
    buf_printf(out,
               "{\"type\":\"text\",\"text\":\"[left out: a block of %zu bytes, which would take "
               "the result past maxOutputBytes]\"}",
               size);
}

void tool_result_extras(const struct tool_result *result, size_t room, struct buf *out)
{
    if ((!result->structured.data && !result->is_error) || scan_kind(result->content) != SCAN_ARRAY)
        return;
    struct mirror mirror = {.structured = result->structured};
    struct span block;
    for (struct scan_cursor at = scan_enter(result->content); scan_next_item(&at, &block);) {
        if (result->is_error ? mcp_block_text(block).data != NULL
                             : mirror_has_block(&mirror, block))
            continue;
        if (out->size + OMISSION_ROOM > room)
            break;
        buf_append_char(out, out->size ? ',' : '[');
        if (out->size + block.size + OMISSION_ROOM <= room)
            scan_compact(block, out);
        else
            append_omission(out, block.size);
    }
    if (out->size)
        buf_append_char(out, ']');
    mirror_free(&mirror);
}
