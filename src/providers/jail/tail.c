#include "providers/jail/tail.h"

void tail_append(struct tail *tail, struct span bytes)
{
    tail->total_bytes += bytes.size;
    for (size_t i = 0; i < bytes.size; i++)
        tail->newlines += bytes.data[i] == '\n';
    buf_append(&tail->kept, bytes);
    /* One byte beyond the limit tells whether a line starts right at it. */
    size_t needed = tail->max_bytes + 1;
    if (tail->kept.size > 2 * needed)
        buf_remove(&tail->kept, 0, tail->kept.size - needed);
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

struct excerpt tail_excerpt(const struct tail *tail, size_t max_lines)
{
    struct span kept = buf_span(&tail->kept);
    size_t earliest = kept.size > tail->max_bytes ? kept.size - tail->max_bytes : 0;
    size_t start = kept.size, lines = 0;
    for (size_t at = kept.size; at-- > earliest && lines < max_lines;) {
        if (at == 0 || kept.data[at - 1] == '\n') {
            start = at;
            lines++;
        }
    }

    bool partial_line = kept.size && !lines;
    if (partial_line)
        for (start = earliest; start < kept.size && continues_character(kept.data[start]);)
            start++;
    size_t total_lines = tail->newlines + (kept.size && kept.data[kept.size - 1] != '\n');
    return (struct excerpt){
        .text = span_after(kept, start),
        .cut = kept.size - start < tail->total_bytes,
        .total_lines = total_lines,
        .first_line = total_lines - lines + !partial_line,
        .partial_line = partial_line,
    };
}

struct span tail_last_lines(const struct tail *tail, size_t max_lines)
{
    struct span text = tail_excerpt(tail, max_lines).text;
    text.size -= text.size && text.data[text.size - 1] == '\n';
    return text;
}
