#include "providers/workspace/git_config.h"

#include <ctype.h>

#include "base/utf8.h"

/* Takes one byte off `rest`. CRLF, and the end of the text, read as a newline. */
static char next_byte(struct span *rest)
{
    if (span_starts_with(*rest, SPAN("\r\n")))
        *rest = span_after(*rest, 1);
    if (!rest->size)
        return '\n';
    char byte = *rest->data;
    *rest = span_after(*rest, 1);
    return byte;
}

static void read_name(struct span *rest, struct buf *name)
{
    while (rest->size && (isalnum((unsigned char)*rest->data) || *rest->data == '-'))
        buf_append_char(name, (char)tolower((unsigned char)next_byte(rest)));
}

/* A backslash at the end of a line continues the value on the next. */
static void append_escaped(struct buf *value, char byte)
{
    static const char letters[] = "ntb", meanings[] = "\n\t\b";
    const char *letter = memchr(letters, byte, sizeof letters - 1);
    if (byte != '\n')
        buf_append_bytes(value, letter ? &meanings[letter - letters] : &byte, 1);
}

/* Reads to the end of the line, or to an unquoted `end`, without comments and outer spaces. */
static void read_value(struct span *rest, char end, struct buf *value)
{
    bool is_quoted = false, is_comment = false;
    size_t size = 0;
    for (char byte; (byte = next_byte(rest)) != '\n' && (is_quoted || byte != end);) {
        bool is_space = !is_quoted && isspace((unsigned char)byte);
        is_comment |= !is_quoted && (byte == '#' || byte == ';');
        if (is_comment || (is_space && !value->size))
            continue;
        if (byte == '"')
            is_quoted = !is_quoted;
        else if (byte == '\\')
            append_escaped(value, next_byte(rest));
        else
            buf_append_char(value, byte);
        size = is_space ? size : value->size;
    }
    buf_truncate(value, size);
}

bool git_config_parse(struct span text, git_config_visitor *visit, void *owner)
{
    AUTO_BUF struct buf key = {0}, value = {0};
    size_t section_size = 0;
    for (struct span rest = utf8_without_bom(text); rest.size && !key.failed && !value.failed;) {
        buf_truncate(&value, 0);
        if (isspace((unsigned char)*rest.data)) {
            next_byte(&rest);
        } else if (*rest.data == '[') {
            next_byte(&rest);
            buf_truncate(&key, 0);
            read_name(&rest, &key);
            buf_append_char(&key, '.');
            section_size = key.size;
            read_value(&rest, ']', &value);
        } else {
            buf_truncate(&key, section_size);
            read_name(&rest, &key);
            while (rest.size && isblank((unsigned char)*rest.data))
                next_byte(&rest);
            rest = span_after(rest, span_starts_with(rest, SPAN("=")));
            read_value(&rest, '\n', &value);
            if (key.size > section_size)
                visit(owner, buf_text(&key), buf_text(&value));
        }
    }
    return !key.failed && !value.failed;
}
