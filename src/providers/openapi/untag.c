#include "providers/openapi/untag.h"

#include "base/base64.h"
#include "base/emit.h"
#include "base/members.h"

#define BYTES_KEY "$bytes"
#define MAX_DEPTH 64
/* In bytes read. An object that is shared is read once for each place that has it. */
#define BUDGET (256 * MIB)

struct untagger {
    struct buf *out;
    struct buf shared; /* the spans that a Ref may point to */
    size_t spent;
    struct error *error;
};

static bool append_plain(struct untagger *untagger, struct span json, unsigned depth);

static bool append_items(struct untagger *untagger, struct span json, unsigned depth)
{
    bool is_array = scan_kind(json) == SCAN_ARRAY;
    struct scan_cursor at = scan_enter(json);
    struct span key, value;
    buf_append_char(untagger->out, is_array ? '[' : '{');
    while (is_array ? scan_next_item(&at, &value) : scan_next_member(&at, &key, &value)) {
        emit_item(untagger->out);
        if (!is_array)
            buf_printf(untagger->out, "%.*s:", SPAN_ARGS(key));
        if (!append_plain(untagger, value, depth))
            return false;
    }
    buf_append_char(untagger->out, is_array ? ']' : '}');
    return true;
}

static bool append_shared(struct untagger *untagger, struct span number, unsigned depth)
{
    int64_t index = -1;
    scan_integer(number, &index);
    const struct span *shared = (const void *)untagger->shared.data;
    if (index < 0 || (size_t)index >= untagger->shared.size / sizeof *shared)
        return error_as(untagger->error, ERROR_INVALID, "the argument is malformed");
    return append_plain(untagger, shared[index], depth);
}

static bool append_tagged(struct untagger *untagger, struct span tag, struct span payload,
                          unsigned depth)
{
    struct buf *out = untagger->out;
    if (scan_is(tag, "Ref"))
        return append_shared(untagger, payload, depth);
    if (scan_is(tag, "Object") && scan_kind(payload) == SCAN_OBJECT)
        return append_items(untagger, payload, depth);
    if (is_one_of(tag, "\"Graph\" \"Date\" \"Boxed\"") && payload.data)
        return append_plain(untagger, payload, depth);
    if (is_one_of(tag, "\"undefined\" \"Number\" \"BigInt\"")) {
        AUTO_BUF struct buf digits = {0};
        size_t offset;
        scan_string(payload, &digits);
        bool is_finite = scan_kind(buf_span(&digits)) == SCAN_NUMBER &&
                         !scan_find_fault(buf_span(&digits), 0, &offset);
        buf_append(out, is_finite ? buf_span(&digits) : SPAN("null"));
        return true;
    }
    if (!is_one_of(tag, "\"Uint8Array\" \"ArrayBuffer\" \"DataView\" \"Uint8ClampedArray\"") ||
        scan_kind(payload) != SCAN_STRING)
        return error_as(untagger->error, ERROR_INVALID, "a %.*s cannot be sent", SPAN_ARGS(tag));
    buf_append_char(out, '{');
    emit_json_field(out, BYTES_KEY, payload);
    buf_append_char(out, '}');
    return true;
}

static bool append_plain(struct untagger *untagger, struct span json, unsigned depth)
{
    untagger->spent += json.size;
    if (depth == MAX_DEPTH || untagger->spent > BUDGET)
        return error_as(untagger->error, ERROR_INVALID,
                        "the argument is too large or too deep, or contains itself");
    if (scan_kind(json) < SCAN_ARRAY) {
        buf_append(untagger->out, json);
        return true;
    }
    struct span tag = scan_kind(json) == SCAN_OBJECT ? scan_member(json, "$") : SPAN_NONE;
    return tag.data ? append_tagged(untagger, tag, scan_member(json, "v"), depth + 1)
                    : append_items(untagger, json, depth + 1);
}

bool untag(struct span tagged, struct buf *json, struct error *error)
{
    struct untagger untagger = {.out = json, .error = error};
    struct span item;
    if (scan_is(scan_member(tagged, "$"), "Graph"))
        for (struct scan_cursor at = scan_enter(scan_member(tagged, "shared"));
             scan_next_item(&at, &item);)
            buf_append_bytes(&untagger.shared, &item, sizeof item);
    bool is_plain = append_plain(&untagger, tagged, 0);
    buf_free(&untagger.shared);
    return is_plain && (!json->failed || error_no_memory(error));
}

bool untag_bytes(struct span json, struct buf *bytes)
{
    AUTO_BUF struct buf base64 = {0};
    if (scan_kind(json) != SCAN_OBJECT || !scan_string(scan_member(json, BYTES_KEY), &base64))
        return false;
    bytes->failed |= base64.failed || !base64_append_decoded(bytes, buf_span(&base64));
    return true;
}
