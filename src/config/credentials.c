#include "config/credentials.h"

#include <ctype.h>
#include <curl/curl.h>

#include "base/base64.h"

enum {
    MIN_SIZE = 6,
    MIN_NUMBER_SIZE = 8,
    MIN_HEADER_SIZE = 8,
    MIN_RANDOM_RUN = 16, /* more than any part of a UUID */
};

/* Well-known passwords are also ordinary words, and hiding one protects nothing. */
#define PLACEHOLDERS "postgres password default example changeme secret mariadb mongodb"
#define SEPARATORS " \t\r\n\"'{}[],;&?#"

enum name_kind {
    NAME_PLAIN,
    NAME_SETTING,
    NAME_CREDENTIAL,
};

/* Judges a value by the name of its variable, header, flag or query parameter. */
static enum name_kind classify(struct span name)
{
    char lower[128] = "";
    for (size_t i = 0; i < name.size && i < sizeof lower - 1; i++)
        lower[i] = (char)(name.data[i] == '-' ? '_' : tolower((unsigned char)name.data[i]));
    const char *last_word = strrchr(lower, '_') ? strrchr(lower, '_') + 1 : lower;
    if (!strstr(lower, "session") &&
        is_one_of(span_of(last_word), "accept agent dir email encoding file host id ids language "
                                      "method mode name origin path referer region scope scopes "
                                      "tokens toolsets type user username version"))
        return NAME_SETTING;
    if (strstr(lower, "project_key") || strstr(lower, "space_key") || strstr(lower, "public_key"))
        return NAME_SETTING;
    if (is_one_of(span_of(last_word), "url uri endpoint author"))
        return NAME_PLAIN;
    static const char *const parts[] = {"token",  "secret", "passw",      "passphrase", "apikey",
                                        "cookie", "bearer", "credential", "auth",       "_key_"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(lower, parts[i]))
            return NAME_CREDENTIAL;
    return is_one_of(span_of(last_word), "key keys pass pat pwd sig") ? NAME_CREDENTIAL
                                                                      : NAME_PLAIN;
}

static void add(struct redactor *redactor, struct span value)
{
    size_t digits = 0;
    for (size_t i = 0; i < value.size; i++)
        digits += isdigit((unsigned char)value.data[i]) != 0;
    if (value.size >= (digits == value.size ? MIN_NUMBER_SIZE : MIN_SIZE) &&
        !is_one_of(value, PLACEHOLDERS))
        redactor_add(redactor, value);
}

static void add_percent_encoded(struct redactor *redactor, struct span value)
{
    char *decoded = value.size ? curl_easy_unescape(NULL, value.data, (int)value.size, NULL) : NULL;
    redactor->patterns.failed |= value.size && !decoded;
    add(redactor, span_of(decoded));
    add(redactor, value);
    curl_free(decoded);
}

/* Whether the word has a long run of letters and digits, as a generated token has. */
static bool looks_random(struct span word)
{
    if (memchr(word.data, '.', word.size) && !span_starts_with(word, SPAN("eyJ")))
        return false; /* a host's or a file's name, unless it is a JWT */
    size_t run = 0, digits = 0;
    for (size_t i = 0; i < word.size; i++) {
        unsigned char byte = (unsigned char)word.data[i];
        run = isalnum(byte) ? run + 1 : 0;
        digits = run ? digits + (isdigit(byte) != 0) : 0;
        if (run >= MIN_RANDOM_RUN && digits && digits < run)
            return true;
    }
    return false;
}

static void add_basic_login(struct redactor *redactor, struct span encoded)
{
    AUTO_BUF struct buf login = {0};
    if (!base64_append_decoded(&login, encoded)) {
        redactor->patterns.failed |= login.failed;
        return;
    }
    struct span password = buf_span(&login), user = span_take_field(&password, ":");
    add(redactor, password.size && !looks_random(user) ? password : user);
    add(redactor, password);
}

static void add_url_password(struct redactor *redactor, struct span text)
{
    const char *scheme_end = text.size ? memmem(text.data, text.size, "://", 3) : NULL;
    if (!scheme_end)
        return;
    struct span rest = span_between(scheme_end + 3, text.data + text.size);
    struct span authority = span_take_field(&rest, "/ ");
    const char *at_sign = memrchr(authority.data, '@', authority.size);
    struct span password = span_between(authority.data, at_sign ? at_sign : authority.data);
    span_take_field(&password, ":");
    add_percent_encoded(redactor, password);
}

/* Finds a URL's password, "Bearer TOKEN", "key=VALUE" and, if asked, words that look random. */
static void add_within(struct redactor *redactor, struct span text, bool takes_random_words)
{
    add_url_password(redactor, text);
    for (struct span previous = {0}; text.size;) {
        struct span word = span_take_field(&text, SEPARATORS);
        struct span value = word, name = span_take_field(&value, "=");
        if (is_one_of(previous, "Bearer bearer Basic Token token"))
            add(redactor, word);
        else if (classify(name) == NAME_CREDENTIAL)
            add_percent_encoded(redactor, value);
        if (span_is(previous, "Basic"))
            add_basic_login(redactor, word);
        for (struct span rest = word; takes_random_words && rest.size;) {
            struct span part = span_take_field(&rest, "/:=@");
            if (looks_random(part))
                add(redactor, part);
        }
        previous = word;
    }
}

static void add_named(struct redactor *redactor, enum name_kind kind, struct span value)
{
    if (kind == NAME_SETTING || path_exists(value))
        return;
    if (kind == NAME_CREDENTIAL)
        add(redactor, value);
    add_within(redactor, value, true);
}

void credentials_add_header(struct redactor *redactor, const char *header)
{
    struct span value = span_of(header);
    enum name_kind kind = classify(span_take_field(&value, ":"));
    value = span_after(value, strspn(value.data, " "));
    add_named(redactor,
              kind == NAME_PLAIN && value.size >= MIN_HEADER_SIZE ? NAME_CREDENTIAL : kind, value);
}

void credentials_add_secret(struct redactor *redactor, struct span value)
{
    add_named(redactor, NAME_CREDENTIAL, value);
}

void credentials_add_server(struct redactor *redactor, const struct server_config *server)
{
    add_within(redactor, span_of(server->url), true);
    for (char *const *header = server->headers; header && *header; header++)
        credentials_add_header(redactor, *header);
    for (char *const *variable = server->environment; variable && *variable; variable++) {
        struct span value = span_of(*variable), name = span_take_field(&value, "=");
        if (!is_one_of(name, "HOME PWD TMPDIR") && !span_starts_with(name, SPAN("HUTCH_")))
            add_named(redactor, classify(name), value);
    }
    const char *previous = "";
    for (char *const *argument = server->argv; argument && *argument; previous = *argument++) {
        bool follows_flag = previous[0] == '-' && !strchr(previous, '=') && **argument != '-';
        if (follows_flag && classify(span_of(previous)) == NAME_CREDENTIAL)
            add_named(redactor, NAME_CREDENTIAL, span_of(*argument));
        else
            add_within(redactor, span_of(*argument), false);
    }
}
