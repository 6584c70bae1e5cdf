#include "providers/mcp/explain.h"

#include "base/scan.h"
#include "base/texts.h"
#include "base/utf8.h"

enum {
    MAX_EXPLANATION = 480, /* it must fit in `provider.problem` */
    MAX_LINE = 240,
    MAX_DETAIL = 64 * 1024,
};

#define SEPARATOR " | "

/* Leaves out stack frames, which are indented, and the lone brackets that close them. */
static void list_message_lines(const struct buf *text, struct texts *lines)
{
    for (size_t at = 0; at < text->size;) {
        struct span line = {text->data + at, strcspn(text->data + at, "\r\n")};
        at += line.size + 1;
        if (line.size < 2 || line.data[0] == ' ' || line.data[0] == '\t')
            continue;
        AUTO_BUF struct buf visible = {0};
        utf8_append_visible(&visible, line);
        texts_add(lines, utf8_prefix(buf_span(&visible), MAX_LINE));
    }
}

/* A program says last why it gave up, so it is the first lines that go if not all fit. */
static void append_last_lines(struct buf *out, const struct buf *text)
{
    AUTO_TEXTS struct texts lines = {0};
    list_message_lines(text, &lines);
    size_t first = lines.count;
    for (size_t size = out->size; first > 0; first--) {
        size += strlen(SEPARATOR) + strlen(lines.items[first - 1]);
        if (size > MAX_EXPLANATION)
            break;
    }
    for (size_t i = first; i < lines.count; i++)
        buf_printf(out, "%s%s", i == first ? ": " : SEPARATOR, lines.items[i]);
}

void explain_failure(const struct config *config, const struct mcp_failure *failure,
                     struct buf *out)
{
    AUTO_BUF struct buf text = {0};
    config_redact(config, span_of(failure->summary), &text);
    /* Secrets are redacted before any cut, which could leave half of one. HTML is left out. */
    if (failure->detail.size <= MAX_DETAIL && !span_starts_with(failure->detail, SPAN("<"))) {
        struct error ignored;
        AUTO_BUF struct buf json = {0}, detail = {0};
        if (scan_validate(failure->detail, 0, &ignored))
            scan_compact(failure->detail, &json);
        config_redact(config, json.size ? buf_span(&json) : failure->detail, &detail);
        append_last_lines(&text, &detail);
    }
    buf_append(out, utf8_prefix(buf_span(&text), MAX_EXPLANATION));
}
