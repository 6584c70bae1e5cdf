#include "config/env_file.h"

#include "config/text_file.h"

#define BLANKS " \t"

/* Reads up to the closing quote, which may be lines away. Returns what follows it, or NULL. */
static const char *read_quoted(const char *at, struct buf *value)
{
    char quote = *at++;
    for (; *at && *at != quote; at++) {
        bool escaped = quote == '"' && at[0] == '\\' && at[1] && strchr("nr\"\\", at[1]);
        at += escaped;
        if (escaped && (*at == 'n' || *at == 'r'))
            buf_append_char(value, *at == 'n' ? '\n' : '\r');
        else
            buf_append_char(value, *at);
    }
    return *at ? at + 1 : NULL;
}

/* A # starts a comment only after a blank, so that it can be part of a password. */
static const char *read_bare(const char *at, struct buf *value)
{
    const char *end = at;
    while (*end && *end != '\n' && !(*end == '#' && strchr(BLANKS, end[-1])))
        end++;
    while (end > at && strchr(BLANKS, end[-1]))
        end--;
    buf_append(value, span_between(at, end));
    return end;
}

/* Returns the end of the setting's last line, or NULL if it is malformed. */
static const char *read_setting(const char *at, struct texts *settings)
{
    if (strncmp(at, "export ", strlen("export ")) == 0)
        at += strlen("export") + strspn(at + strlen("export"), BLANKS);
    struct span name = {at, strcspn(at, BLANKS "=\n")};
    at += name.size + strspn(at + name.size, BLANKS);
    if (name.size == 0 || *at != '=')
        return NULL;
    at += 1 + strspn(at + 1, BLANKS);

    AUTO_BUF struct buf value = {0};
    at = *at && strchr("\"'`", *at) ? read_quoted(at, &value) : read_bare(at, &value);
    if (!at)
        return NULL;
    at += strspn(at, BLANKS);
    settings->failed |= value.failed;
    texts_set(settings, name, buf_span(&value));
    return strchr("#\n", *at) ? strchrnul(at, '\n') : NULL;
}

bool env_file_read(const char *path, struct texts *settings, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    if (!text_file_read(path, &text, error))
        return false;
    for (const char *at = buf_text(&text); *(at += strspn(at, BLANKS "\n"));) {
        const char *end = *at == '#' ? strchrnul(at, '\n') : read_setting(at, settings);
        if (!end)
            return error_as(error, ERROR_INVALID,
                            "%s: line %zu: expected NAME=value, with any quotes closed", path,
                            text_line_at(buf_span(&text), (size_t)(at - text.data)));
        at = end;
    }
    return !settings->failed || error_no_memory(error);
}
