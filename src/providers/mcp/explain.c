#include "providers/mcp/explain.h"

#include "base/scan.h"
#include "base/utf8.h"

enum {
    MAX_EXPLANATION = 480, /* it must fit in `provider.problem` */
    MAX_LINE = 240,
    MAX_DETAIL = 64 * 1024,
};

/* Takes the last line off `text`, without its ending. */
static struct span take_last_line(struct span *text)
{
    const char *ending = memrchr(text->data, '\n', text->size);
    struct span line = span_after(*text, ending ? (size_t)(ending - text->data) + 1 : 0);
    text->size -= line.size + (ending != NULL);
    if (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

/* Not a stack frame, which is indented, nor the lone bracket that closes one. */
static bool is_telling(struct span line)
{
    return line.size > 1 && line.data[0] != ' ' && line.data[0] != '\t';
}

/* A program says last why it gave up. Returns the lines at the end that fit in `room`. */
static struct span last_lines(struct span text, size_t room)
{
    struct span rest = text, kept = span_after(text, text.size);
    while (rest.size) {
        struct span line = take_last_line(&rest);
        size_t size = is_telling(line) ? utf8_prefix(line, MAX_LINE).size + 3 : 0;
        if (size > room)
            break;
        room -= size;
        kept = span_between(line.data, text.data + text.size);
    }
    return kept;
}

static void append_lines(struct buf *out, struct span lines)
{
    const char *separator = ": ";
    while (lines.size) {
        const char *ending = memchr(lines.data, '\n', lines.size);
        struct span line = ending ? span_between(lines.data, ending) : lines;
        lines = span_after(lines, line.size + 1);
        line = take_last_line(&line);
        if (!is_telling(line))
            continue;
        buf_append_text(out, separator);
        utf8_append_visible(out, utf8_prefix(line, MAX_LINE));
        separator = " | ";
    }
}

void explain_failure(const struct config *config, const struct mcp_failure *failure,
                     struct buf *out)
{
    AUTO_BUF struct buf text = {0};
    config_redact(config, span_of(failure->summary), &text);
    /* Secrets go before anything is cut, or half of one could stay. A web page says nothing. */
    if (failure->detail.size <= MAX_DETAIL && !span_starts_with(failure->detail, SPAN("<")) &&
        text.size < MAX_EXPLANATION) {
        struct error ignored;
        AUTO_BUF struct buf json = {0}, detail = {0};
        if (scan_validate(failure->detail, 0, &ignored))
            scan_compact(failure->detail, &json);
        config_redact(config, json.size ? buf_span(&json) : failure->detail, &detail);
        append_lines(&text, last_lines(buf_span(&detail), MAX_EXPLANATION - text.size));
    }
    buf_append(out, utf8_prefix(buf_span(&text), MAX_EXPLANATION));
}
