/* What a client may see and decide within its tenant, given its `may_decide` and its `tools`. */
#pragma once

#include "run/stored.h"
#include "service/request.h"

/* A client with `tools` covers only functions of configured providers, and so no host function. */
bool rights_cover_function(const struct service_client *client, const char *fn);

/* Whether the answers must pass rights_check_answers, which needs the stored run. */
bool rights_restrict_answers(const struct service_client *client, const struct answers *answers);
/* An ERROR_FORBIDDEN if the client may not make one of the decisions. Sort them by seq first. */
MUST_USE bool rights_check_answers(const struct service_client *client,
                                   const struct answers *answers, const struct stored_run *stored,
                                   struct error *error);
