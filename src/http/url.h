/* URLs and forms. Nothing here uses the network. */
#pragma once

#include "base/buf.h"

/* An http or https URL, without its user, query and fragment. */
struct url {
    char *origin; /* in lower case, without a default port */
    char *host;   /* an IPv6 address has its brackets */
    char *path;   /* without a final slash, so "" for the root */
    int port;
    bool is_secure;
};

#define AUTO_URL __attribute__((cleanup(url_free)))

/* `text` may be NULL. Free `url` after a failure too. */
MUST_USE bool url_parse(struct url *url, const char *text);
void url_free(struct url *url);
/* As address_restriction, if a URL's host shows its network without a lookup; else NULL. */
const char *host_restriction(const char *host);
/* Whether the URL's host is `localhost`, a name below it, or a loopback address. */
bool url_is_loopback(const char *text);
/* False if either is NULL or invalid. */
bool url_is_same_origin(const char *one, const char *other);

/* An absolute URL, for the caller to free. NULL unless it is http or https. `base` may be NULL. */
char *http_resolve_url(const char *base, struct span reference);
/* Where a Location leads, for the caller to free. NULL if that is not `url`'s own origin. */
char *http_redirect_within_origin(const char *url, struct span location);

/* Decodes the %XX escapes of a path segment, in place. False if one of them is a NUL. */
bool http_unescape(char *segment);

void form_append_escaped(struct buf *out, const char *text);
/* Adds a field to a form or a query. A NULL or empty value leaves it out. */
void form_add(struct buf *form, const char *name, const char *value);
/* The decoded value, for the caller to free. NULL if the field is missing or holds a NUL. */
char *form_find(struct span form, const char *name);
