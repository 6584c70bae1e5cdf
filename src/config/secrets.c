#include "config/secrets.h"

#include <curl/curl.h>

#include "config/paths.h"

/* Hiding anything shorter, such as "1" or "debug", would garble every message. */
#define SHORTEST_SECRET 4
#define SHORTEST_UNNAMED_SECRET 8 /* one whose name does not show it to be a secret */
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
    return is_one_of(name, "PATH USER LOGNAME LANG NODE_ENV Accept Content-Type") ||
           path_exists(value);
}

static void add(struct redactor *secrets, struct span value)
{
    if (value.size >= SHORTEST_SECRET && !is_one_of(value, "true false"))
        redactor_add(secrets, value);
}

static void add_with_decoded(struct redactor *secrets, struct span encoded)
{
    char *decoded =
        encoded.size ? curl_easy_unescape(NULL, encoded.data, (int)encoded.size, NULL) : NULL;
    secrets->patterns.failed |= encoded.size && !decoded;
    add(secrets, encoded);
    add(secrets, span_of(decoded));
    curl_free(decoded);
}

static void note_login(struct redactor *secrets, struct span authority)
{
    const char *at_sign = memrchr(authority.data, '@', authority.size);
    if (!at_sign)
        return;
    struct span password = span_between(authority.data, at_sign),
                user = span_take_field(&password, ":");
    add_with_decoded(secrets, password);
    if (user.size >= SHORTEST_KEY_IN_PATH)
        add_with_decoded(secrets, user);
}

void secrets_note_url(struct redactor *secrets, struct span text)
{
    const char *scheme_end = text.size ? memmem(text.data, text.size, "://", 3) : NULL;
    if (!scheme_end)
        return;
    struct span query = span_between(scheme_end + 3, text.data + text.size);
    struct span path = span_take_field(&query, "?");
    note_login(secrets, span_take_field(&path, "/"));
    while (path.size) {
        struct span segment = span_take_field(&path, "/");
        if (segment.size >= SHORTEST_KEY_IN_PATH)
            add(secrets, segment);
    }
    while (query.size) {
        struct span value = span_take_field(&query, "&#"), name = span_take_field(&value, "=");
        if (value.size >= SHORTEST_UNNAMED_SECRET || secrets_is_secret_name(name))
            add_with_decoded(secrets, value);
    }
}

void secrets_note(struct redactor *secrets, struct span name, struct span value)
{
    bool is_named_secret = secrets_is_secret_name(name);
    if ((!is_named_secret && value.size < SHORTEST_UNNAMED_SECRET) || is_harmless(name, value))
        return;
    add(secrets, value);
    secrets_note_url(secrets, value);

    /* The token of "Bearer TOKEN", and each line of a private key, may show up alone. */
    for (struct span rest = value; is_named_secret && rest.size;) {
        struct span word = span_take_field(&rest, " \n");
        if (word.size >= SHORTEST_UNNAMED_SECRET || rest.size == 0)
            add(secrets, word);
    }
}

void secrets_note_arguments(struct redactor *secrets, const struct texts *argv)
{
    for (size_t i = 1; i < argv->count; i++) {
        const char *before = argv->items[i - 1], *argument = argv->items[i];
        struct span value = span_of(argument), name = span_take_field(&value, "=:");
        secrets_note_url(secrets, span_of(argument));
        if (secrets_is_secret_name(name))
            secrets_note(secrets, name, span_trim(value, " "));
        if (before[0] == '-' && !strchr(before, '=') && argument[0] != '-' &&
            secrets_is_secret_name(span_of(before)))
            secrets_note(secrets, span_of(before), span_of(argument));
    }
}
