/* What the readers of an entry's and of a file's restrictions share. */
#pragma once

#include "config/restrictions.h"

/* From the mildest to the strictest. */
enum verdict {
    VERDICT_ALLOW,
    VERDICT_ASK,
    VERDICT_DENY,
};

/* Records a verdict on the server's tools that match a pattern. To allow records nothing. */
void restrictions_add(struct restrictions *restrictions, enum verdict verdict, struct span tool);
/* Limits the server to these tools. A second limit is an error. */
MUST_USE bool restrictions_limit(struct restrictions *restrictions, const struct texts *tools,
                                 struct error *error);
/* Adds the items of a JSON list of names. */
MUST_USE bool restrictions_read_names(struct span list, struct texts *names, struct error *error);
