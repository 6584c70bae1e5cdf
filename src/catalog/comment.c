#include "catalog/comment.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "catalog/schema.h"

#define MAX_TAG_BYTES 60
#define MAX_PATTERN_BYTES 300
#define MAX_SAFE_BOUND 1e15

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Cuts at the end of a word, unless that would lose much of the text. */
static void shorten(struct buf *out, size_t start, size_t limit)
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
            shorten(out, start, limit);
            return;
        }
    }
}

static void add_tag(struct buf *comment, const char *tag, struct span json, size_t most_bytes)
{
    double number;
    /* Schema libraries give every integer the bounds of a double, which tell a reader nothing. */
    if (!json.data || json.size > most_bytes ||
        (scan_number(json, &number) && (number > MAX_SAFE_BOUND || number < -MAX_SAFE_BOUND)))
        return;
    buf_printf(comment, "%s@%s ", comment->size ? " " : "", tag);
    comment_append_tidy(comment, json, 2 * most_bytes, false);
}

static void add_tags(struct buf *comment, const struct schema *schema)
{
    const struct {
        const char *name;
        struct span json;
    } tags[] = {
        {"format", schema->format},
        {"minimum", schema->minimum},
        {"exclusiveMinimum", schema->exclusive_minimum},
        {"maximum", schema->maximum},
        {"exclusiveMaximum", schema->exclusive_maximum},
        {"multipleOf", schema->multiple_of},
        {"minLength", schema->min_length},
        {"maxLength", schema->max_length},
        {"minItems", schema->min_items},
        {"maxItems", schema->max_items},
        {"uniqueItems", schema->unique_items},
        {"minProperties", schema->min_properties},
        {"maxProperties", schema->max_properties},
        {"default", schema->default_value},
    };
    for (size_t at = 0; at < COUNT_OF(tags); at++)
        add_tag(comment, tags[at].name, tags[at].json, MAX_TAG_BYTES);
    /* A long pattern beside a format only spells that format out. */
    add_tag(comment, "pattern", schema->pattern,
            schema->format.data ? MAX_TAG_BYTES : MAX_PATTERN_BYTES);
    if (scan_is_true(schema->deprecated))
        buf_append_text(comment, comment->size ? " @deprecated" : "@deprecated");
}

void comment_append_schema(struct buf *comment, struct span json, size_t limit, bool keep_lines)
{
    struct schema schema = schema_read(json);
    AUTO_BUF struct buf text = {0};
    /* Other titles mostly repeat a name, but that of a constant says what the choice means. */
    if (!scan_string(schema.description, &text) && schema.constant.data && !keep_lines)
        scan_string(schema.title, &text);
    comment_append_tidy(comment, buf_span(&text), limit, keep_lines);
    add_tags(comment, &schema);
}

void comment_indent(struct buf *out, unsigned level)
{
    buf_printf(out, "%*s", (int)level * 2, "");
}

void comment_append_block(struct buf *out, struct span tidy, unsigned level)
{
    if (tidy.size == 0)
        return;
    bool is_multiline = memchr(tidy.data, '\n', tidy.size) != NULL;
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
    if (is_multiline) {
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
