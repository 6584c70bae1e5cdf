/*
 * Picks out the values of a config that are redacted from hutch's logs and errors. It errs toward
 * hiding, unlike credentials.h, which is for what a program gets back.
 */
#pragma once

#include "base/redactor.h"

/*
 * Adds the value of a variable, header or key, and the credentials inside it. Any value of some
 * length counts unless it is plainly harmless; under a name like TOKEN, a short one does too.
 */
void secrets_note(struct redactor *secrets, struct span name, struct span value);
/* Adds only the credentials, if `text` holds a URL: its user, password, query and long keys. */
void secrets_note_url(struct redactor *secrets, struct span text);
/* Adds what follows flags like --api-key, and the credentials in URLs. */
void secrets_note_arguments(struct redactor *secrets, const struct texts *argv);

/* Whether the name has a word like "token" or "password". */
bool secrets_is_secret_name(struct span name);
