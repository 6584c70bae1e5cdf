#include "front/call_text.h"

#include "base/utf8.h"

void call_text_append_bytes(struct buf *out, const struct call_record *call)
{
    if (!call->input.bytes.size)
        return;
    buf_printf(out, " with %zu bytes: ", call->input.bytes.size);
    utf8_append_visible(out, call->input.bytes);
}

void call_text_append(struct buf *out, const struct call_record *call)
{
    utf8_append_visible(out, span_of(call->fn));
    buf_append_char(out, '(');
    utf8_append_visible(out, call->input.json);
    buf_append_char(out, ')');
    call_text_append_bytes(out, call);
}
