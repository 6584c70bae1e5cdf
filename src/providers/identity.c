#include "providers/identity.h"

#include "config/secrets.h"

/* Takes the text up to and including the first of `stops` off the front of `*rest`. */
static struct span take_through(const char **rest, const char *stops)
{
    struct span part = {*rest, strcspn(*rest, stops)};
    part.size += part.data[part.size] != '\0';
    *rest += part.size;
    return part;
}

static void append_url(struct buf *out, const char *url)
{
    const char *authority = strstr(url, "://") + 3, *rest = url;
    const char *at_sign = memrchr(authority, '@', strcspn(authority, "/?"));
    if (at_sign) {
        const char *colon = memchr(authority, ':', (size_t)(at_sign - authority));
        buf_append(out, span_between(url, colon ? colon : at_sign));
        rest = at_sign;
    }
    buf_append(out, take_through(&rest, "?"));
    while (*rest) {
        const char *value = rest;
        struct span parameter = take_through(&rest, "&"), name = take_through(&value, "=&");
        if (!secrets_is_secret_name(name))
            buf_append(out, parameter);
    }
}

/* Appends a URL, a "NAME=value", a "Name: value" or any other word, without its credentials. */
static void append_word(struct buf *out, const char *word)
{
    const char *value = word;
    struct span name = take_through(&value, "=:");
    buf_append_text(out, out->size ? " " : "");
    if (strstr(word, "://"))
        append_url(out, word);
    else
        buf_append(out, secrets_is_secret_name(name) ? name : span_of(word));
}

static bool is_credential_flag(const char *word)
{
    return word[0] == '-' && !strchr(word, '=') && secrets_is_secret_name(span_of(word));
}

/* Inherited variables are left out, since they differ between a client and a terminal. */
static void describe_command(struct buf *out, const struct server_config *server)
{
    for (char *const *setting = server->environment; *setting; setting++)
        if (!server_config_is_ambient((struct span){*setting, strcspn(*setting, "=")}))
            append_word(out, *setting);
    for (char *const *word = server->argv; *word; word++)
        if (word == server->argv || **word == '-' || !is_credential_flag(word[-1]))
            append_word(out, *word);
    if (server->folder)
        buf_printf(out, " (in %s)", server->folder);
}

bool identity_assign(struct provider *provider, const struct config *config,
                     const struct server_config *server, struct span roots)
{
    AUTO_BUF struct buf exact = {0}, shown = {0};
    if (server->url)
        append_word(&exact, server->url);
    else
        describe_command(&exact, server);
    /* A root that is a command's own folder is in its description already. */
    if (roots.size && (server->url || !span_is(roots, server->folder)))
        buf_printf(&exact, ", with the roots %.*s", SPAN_ARGS(roots));
    config_redact(config, buf_span(&exact), &shown);
    for (char *const *header = server->headers; *header; header++)
        append_word(&exact, *header);
    buf_printf(&exact, " as %s", server->name);
    return !exact.failed && !shown.failed &&
           provider_identify(provider, buf_span(&exact), buf_span(&shown));
}
