/* What the entry of a remote server or an API says about OAuth. */
#pragma once

#include "config/variables.h"

/*
 * Sets `*settings` to the JSON for oauth_open, checked and with its variables expanded, for the
 * caller to free. It stays NULL if the entry turns OAuth off, or if `headers` ("Name: value") have
 * an Authorization of their own.
 */
MUST_USE bool oauth_entry_read(struct span entry, const char *url, const struct texts *headers,
                               const struct variables *variables, char **settings,
                               struct error *error);
