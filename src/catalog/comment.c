#include "catalog/comment.h"

#include "base/utf8.h"

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Cuts at the end of a word, unless that would lose much of the text. */
static void cut(struct buf *out, size_t start, size_t limit)
{
    struct span kept = utf8_prefix(span_after(buf_span(out), start), limit);
    const char *space = memrchr(kept.data, ' ', kept.size);
    if (space && (size_t)(space - kept.data) > limit / 2)
        kept = span_between(kept.data, space);
    buf_truncate(out, start + kept.size);
    buf_append_text(out, "…");
}

void comment_append_tidy(struct buf *out, struct span text, size_t limit, bool keep_lines)
{
    size_t start = out->size;
    for (size_t at = 0; at < text.size && limit;) {
        bool breaks = false;
        for (; at < text.size && is_space(text.data[at]); at++)
            breaks = breaks || text.data[at] == '\n';
        struct span word = {text.data + at, 0};
        for (; at < text.size && !is_space(text.data[at]); at++)
            word.size++;
        if (word.size && out->size > start)
            buf_append_char(out, breaks && keep_lines ? '\n' : ' ');
        utf8_append_visible(out, utf8_prefix(word, limit + 4));
        if (out->size - start > limit) {
            cut(out, start, limit);
            return;
        }
    }
}

void comment_indent(struct buf *out, unsigned level)
{
    buf_printf(out, "%*s", (int)level * 2, "");
}

void comment_append_block(struct buf *out, struct span tidy, unsigned level)
{
    if (tidy.size == 0)
        return;
    bool is_tall = memchr(tidy.data, '\n', tidy.size) != NULL;
    comment_indent(out, level);
    buf_append_text(out, "/** ");
    for (size_t at = 0; at < tidy.size; at++) {
        if (tidy.data[at] == '/' && at && tidy.data[at - 1] == '*')
            buf_append_char(out, '\\');
        buf_append_char(out, tidy.data[at]);
        if (tidy.data[at] == '\n') {
            comment_indent(out, level);
            buf_append_text(out, " * ");
        }
    }
    if (is_tall) {
        buf_append_char(out, '\n');
        comment_indent(out, level);
    }
    buf_append_text(out, " */\n");
}

void comment_append_inline(struct buf *out, struct span tidy)
{
    comment_append_block(out, tidy, 0);
    if (tidy.size && !out->failed)
        out->data[out->size - 1] = ' ';
}

struct span comment_first_sentence(struct span text)
{
    while (text.size && is_space(text.data[0]))
        text = span_after(text, 1);
    for (size_t at = 2; at + 1 < text.size; at++) {
        bool is_abbreviation = text.data[at - 2] == '.';
        if (text.data[at] == '.' && is_space(text.data[at + 1]) && !is_abbreviation)
            return (struct span){text.data, at + 1};
        if (text.data[at] == '\n' && text.data[at + 1] == '\n')
            return (struct span){text.data, at};
    }
    return text;
}
