/* OAuth's small formats. The input is a response's headers, a query, a list of scopes and a URL. */
#include "fuzz.h"
#include "http/url.h"
#include "oauth/syntax.h"

static void try_challenge(struct span headers)
{
    AUTO_CHALLENGE struct bearer_challenge challenge = {0};
    bearer_challenge_read(&challenge, headers);
    REQUIRE(challenge.error.size + challenge.scope.size + challenge.resource_metadata.size <=
            headers.size);
}

/* No value can add a field to a form, and each comes back as it was. */
static void try_form(struct span input, const char *text)
{
    free(form_find(input, "code"));
    AUTO_BUF struct buf form = {0};
    form_add(&form, "first", text);
    form_add(&form, "state", "ours");
    AUTO_FREE char *first = form_find(buf_span(&form), "first");
    AUTO_FREE char *state = form_find(buf_span(&form), "state");
    REQUIRE(span_is(span_of(first), text) && span_is(span_of(state), "ours"));
}

static void try_scope(const char *text)
{
    AUTO_BUF struct buf scope = {0};
    scope_add(&scope, text);
    REQUIRE(!scope_add(&scope, text));
}

static void try_url(const char *text)
{
    AUTO_URL struct url url = {0};
    if (!url_parse(&url, text))
        return;
    REQUIRE(!strchr(url.origin, '@') && (!url.path[0] || url.path[0] == '/'));
    host_restriction(url.host);
}

FUZZ_TARGET(input)
{
    AUTO_FREE char *text = span_dup(input);
    REQUIRE(text != NULL);
    try_challenge(input);
    try_form(input, text);
    try_scope(text);
    try_url(text);
}
