/*
 * Picks out the credentials among what hutch gives to a server, so that they can be redacted from
 * its results. This is choosier than secrets.h, which is for messages: to redact a region or a user
 * name from a result would make the result wrong.
 */
#pragma once

#include "base/redactor.h"
#include "config/config.h"

/* Takes a "Name: value" line. A header counts unless its name shows it to be a setting. */
void credentials_add_header(struct redactor *redactor, const char *header);
/* Takes a value that is known to be a credential, such as "Bearer TOKEN". */
void credentials_add_secret(struct redactor *redactor, struct span value);
/* Adds the credentials in the server's headers, URL, environment and arguments. */
void credentials_add_server(struct redactor *redactor, const struct server_config *server);
