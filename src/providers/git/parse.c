#include "providers/git/parse.h"

#include "base/emit.h"

/* Takes the text before the next `separator` off `rest`. */
static struct span next_piece(struct span *rest, char separator)
{
    const char *end = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    struct span piece = end ? span_between(rest->data, end) : *rest;
    *rest = span_after(*rest, piece.size + 1);
    return piece;
}

/* A change of type and a conflict count as modifications. */
static void emit_code(struct buf *json, const char *key, char code)
{
    bool is_known = code && strchr(" AMD?", code);
    emit_string_field(json, key, (struct span){is_known ? &code : "M", 1});
}

void parse_status(struct buf *json, struct span output)
{
    buf_append_char(json, '[');
    while (output.size) {
        struct span entry = next_piece(&output, '\0');
        if (entry.size < 4)
            continue;
        emit_item(json);
        buf_append_char(json, '{');
        emit_string_field(json, "path", span_after(entry, 3));
        emit_code(json, "index", (char)(entry.data[0] == '?' ? ' ' : entry.data[0]));
        emit_code(json, "worktree", entry.data[1]);
        buf_append_char(json, '}');
    }
    buf_append_char(json, ']');
}

static int64_t digits_of(struct span text)
{
    int64_t number = 0;
    for (size_t i = 0; i < text.size && i < 15; i++)
        if (text.data[i] >= '0' && text.data[i] <= '9')
            number = number * 10 + (text.data[i] - '0');
    return number;
}

static void emit_person(struct buf *json, const char *key, struct span *rest)
{
    emit_key(json, key);
    buf_append_char(json, '{');
    emit_string_field(json, "name", next_piece(rest, '\0'));
    emit_string_field(json, "email", next_piece(rest, '\0'));
    struct span date = next_piece(rest, '\0');
    emit_integer_field(json, "timestamp", digits_of(next_piece(&date, ' ')));
    /* With the sign of Date.getTimezoneOffset: +0100 is -60. */
    int64_t zone = digits_of(date), minutes = zone / 100 * 60 + zone % 100;
    emit_integer_field(json, "timezoneOffset",
                       span_starts_with(date, SPAN("-")) ? minutes : -minutes);
    buf_append_char(json, '}');
}

void parse_log(struct buf *json, struct span output)
{
    buf_append_char(json, '[');
    while (output.size) {
        emit_item(json);
        buf_append_char(json, '{');
        emit_string_field(json, "oid", next_piece(&output, '\0'));
        emit_string_field(json, "tree", next_piece(&output, '\0'));
        emit_key(json, "parent");
        buf_append_char(json, '[');
        for (struct span parents = next_piece(&output, '\0'); parents.size;) {
            emit_item(json);
            emit_string(json, next_piece(&parents, ' '));
        }
        buf_append_char(json, ']');
        emit_person(json, "author", &output);
        emit_person(json, "committer", &output);
        emit_string_field(json, "message", next_piece(&output, '\0'));
        buf_append_char(json, '}');
    }
    buf_append_char(json, ']');
}
