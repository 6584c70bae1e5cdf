/* For an entry of `apis`. An API is a server whose tools an OpenAPI document lists. */
#pragma once

#include "config/server.h"

/* Copies what is needed to read its document. The copy needs server_config_free even on failure. */
MUST_USE bool api_entry_copy(struct server_config *copy, const struct server_config *api,
                             struct error *error);

/* The path of its document. NULL if that is a URL, or the entry is no API that can be used. */
const char *api_entry_file(const struct server_config *server);
/* Whether the text starts with http:// or https://. */
bool api_entry_is_url(const char *text);
