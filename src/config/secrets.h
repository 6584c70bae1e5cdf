/* Picks out the values of a config that config_redact hides. */
#pragma once

#include "base/texts.h"

/*
 * Notes the value of a variable, header or key, and the credentials inside it. Any value of some
 * length counts unless it is plainly harmless; under a name like TOKEN, a short one does too.
 */
void secrets_note(struct texts *secrets, struct span name, struct span value);
/* Notes only the credentials, if `text` holds a URL: its user, password, query and long keys. */
void secrets_note_url(struct texts *secrets, struct span text);
/* Notes what follows flags like --api-key, and the credentials in URLs. */
void secrets_note_arguments(struct texts *secrets, const struct texts *argv);

/* Whether the name has a word like "token" or "password". */
bool secrets_is_secret_name(struct span name);
