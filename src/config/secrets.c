#include "config/secrets.h"

#include <ctype.h>

#include "config/config.h"

/* Hiding anything shorter, such as "1" or "debug", would garble every message. */
#define SHORTEST_SECRET 4
#define SHORTEST_SUSPECT 8
#define SHORTEST_KEY_IN_PATH 20

bool secrets_is_secret_name(struct span name)
{
    static const char *const words[] = {"token", "secret", "key",    "pass",
                                        "auth",  "cookie", "bearer", "credential"};
    AUTO_FREE char *text = span_dup(name);
    for (size_t i = 0; text && i < COUNT_OF(words); i++)
        if (strcasestr(text, words[i]))
            return true;
    return !text;
}

static bool is_harmless(struct span name, struct span value)
{
    if (is_one_of(name, "PATH USER LOGNAME LANG NODE_ENV Accept Content-Type"))
        return true;
    AUTO_FREE char *path = span_starts_with(value, SPAN("/")) ? span_dup(value) : NULL;
    return path && access(path, F_OK) == 0;
}

static void add(struct texts *secrets, struct span value)
{
    if (value.size >= SHORTEST_SECRET && !is_one_of(value, "true false") &&
        !texts_contain(secrets, value))
        texts_add(secrets, value);
}

/* Returns what precedes the first of `stops`, and leaves `rest` just after that stop. */
static struct span cut(struct span *rest, const char *stops)
{
    size_t size = 0;
    while (size < rest->size && !strchr(stops, rest->data[size]))
        size++;
    struct span part = {rest->data, size};
    *rest = span_after(*rest, size + 1);
    return part;
}

static void add_with_decoded(struct texts *secrets, struct span encoded)
{
    add(secrets, encoded);
    AUTO_BUF struct buf decoded = {0};
    for (size_t i = 0; i < encoded.size; i++) {
        const char *at = encoded.data + i;
        bool escaped = *at == '%' && i + 2 < encoded.size && isxdigit((unsigned char)at[1]) &&
                       isxdigit((unsigned char)at[2]);
        buf_append_char(&decoded,
                        (char)(escaped ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at));
        i += escaped ? 2 : 0;
    }
    if (strlen(buf_text(&decoded)) == decoded.size)
        add(secrets, buf_span(&decoded));
}

static void note_login(struct texts *secrets, struct span authority)
{
    const char *at_sign = memrchr(authority.data, '@', authority.size);
    if (!at_sign)
        return;
    struct span password = span_between(authority.data, at_sign), user = cut(&password, ":");
    add_with_decoded(secrets, password);
    if (user.size >= SHORTEST_KEY_IN_PATH)
        add_with_decoded(secrets, user);
}

void secrets_note_url(struct texts *secrets, struct span text)
{
    const char *scheme_end = text.size ? memmem(text.data, text.size, "://", 3) : NULL;
    if (!scheme_end)
        return;
    struct span query = span_between(scheme_end + 3, text.data + text.size);
    struct span path = cut(&query, "?");
    note_login(secrets, cut(&path, "/"));
    while (path.size) {
        struct span segment = cut(&path, "/");
        if (segment.size >= SHORTEST_KEY_IN_PATH)
            add(secrets, segment);
    }
    while (query.size) {
        struct span value = cut(&query, "&#"), name = cut(&value, "=");
        if (value.size >= SHORTEST_SUSPECT || secrets_is_secret_name(name))
            add_with_decoded(secrets, value);
    }
}

void secrets_note(struct texts *secrets, struct span name, struct span value)
{
    bool is_named_secret = secrets_is_secret_name(name);
    if ((!is_named_secret && value.size < SHORTEST_SUSPECT) || is_harmless(name, value))
        return;
    add(secrets, value);
    secrets_note_url(secrets, value);

    /* The token of "Bearer TOKEN", and each line of a private key, may show up alone. */
    for (struct span rest = value; is_named_secret && rest.size;) {
        struct span word = cut(&rest, " \n");
        if (word.size >= SHORTEST_SUSPECT || rest.size == 0)
            add(secrets, word);
    }
}

void secrets_note_arguments(struct texts *secrets, const struct texts *argv)
{
    for (size_t i = 1; i < argv->count; i++) {
        struct span argument = span_of(argv->items[i]), before = span_of(argv->items[i - 1]);
        struct span value = argument, name = cut(&value, "=:");
        secrets_note_url(secrets, argument);
        if (secrets_is_secret_name(name))
            secrets_note(secrets, name, span_after(value, strspn(value.data, " ")));
        if (before.data[0] == '-' && !strchr(before.data, '=') && argument.data[0] != '-' &&
            secrets_is_secret_name(before))
            secrets_note(secrets, before, argument);
    }
}

void config_redact(const struct config *config, struct span text, struct buf *out)
{
    redact_text(&config->secrets, text, out);
}
