#include "base/shell.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"

void shell_append_word(struct buf *out, const char *word)
{
    const char *quote = *word && !word[strspn(word, PLAIN)] ? "" : "'";
    buf_append_text(out, quote);
    for (; *word; word++)
        buf_append(out, *word == '\'' ? SPAN("'\\''") : (struct span){word, 1});
    buf_append_text(out, quote);
}
