#include "service/call_text.h"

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

void call_text_append_summary(struct buf *out, const struct call_record *const *calls, size_t count)
{
    for (size_t first = 0; first < count; first++) {
        size_t same = 0, before = 0;
        while (before < first && strcmp(calls[before]->fn, calls[first]->fn) != 0)
            before++;
        if (before < first)
            continue;
        for (size_t other = first; other < count; other++)
            same += strcmp(calls[other]->fn, calls[first]->fn) == 0;
        buf_printf(out, "%zu × ", same);
        utf8_append_visible(out, span_of(calls[first]->fn));
        if (calls[first]->target && *calls[first]->target) {
            buf_append_text(out, ", on ");
            utf8_append_visible(out, span_of(calls[first]->target));
        }
        buf_append_char(out, '\n');
    }
}
