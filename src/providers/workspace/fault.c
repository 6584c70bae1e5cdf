#include "providers/workspace/fault.h"

#include <limits.h>
#include <uv.h>

#include "base/emit.h"
#include "base/utf8.h"
#include "run/provider.h"

/* Node takes its wording from libuv, which lacks a few of the rarer codes. */
static void append_reason(struct buf *out, const struct fault *fault)
{
    char text[128];
    uv_strerror_r(uv_translate_sys_error(fault->code), text, sizeof text);
    if (fault->reason)
        buf_append_text(out, fault->reason);
    else if (span_starts_with(span_of(text), SPAN("Unknown")))
        buf_append_text(out, strerror(fault->code));
    else
        buf_append_text(out, text);
}

void fault_reject(const struct fault *fault, struct call *call, const char *action,
                  const char *path, const char *destination)
{
    if (fault->code == EOVERFLOW) {
        call_overflow(call);
        return;
    }
    const char *code = strerrorname_np(fault->code);
    code = code ? code : "UNKNOWN";
    AUTO_BUF struct buf message = {0};
    buf_printf(&message, "%s: ", code);
    append_reason(&message, fault);
    buf_printf(&message, ", %s", action);
    if (path)
        buf_printf(&message, " '%.*s'", SPAN_ARGS(utf8_prefix(span_of(path), PATH_MAX)));
    if (destination)
        buf_printf(&message, " -> '%.*s'", SPAN_ARGS(utf8_prefix(span_of(destination), PATH_MAX)));

    AUTO_BUF struct buf data = {0};
    buf_append_char(&data, '{');
    emit_integer_field(&data, "errno", -fault->code);
    emit_text_field(&data, "syscall", action);
    buf_append_char(&data, '}');
    call_reject(call, &(struct call_error){.message = buf_span(&message),
                                           .code = code,
                                           .path = path,
                                           .data = data.failed ? SPAN_NONE : buf_span(&data)});
}
