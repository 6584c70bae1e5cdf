/* The time zone and the locale that a program's dates and Intl use by default. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define REGIONAL_NAME_SIZE 64

/* An empty name stands for the default: UTC, and en-US. */
struct regional {
    char time_zone[REGIONAL_NAME_SIZE];
    char locale[REGIONAL_NAME_SIZE];
};

/*
 * These check only the form of the name, since only the worker has ICU's data. There, a zone or a
 * locale that does not exist is an error when the program first uses it.
 */
MUST_USE bool regional_set_time_zone(struct regional *regional, const char *name,
                                     struct error *error);
MUST_USE bool regional_set_locale(struct regional *regional, const char *tag, struct error *error);

/* Takes `timeZone` and `locale` from a valid JSON object, if it has them. */
MUST_USE bool regional_read(struct regional *regional, struct span object, struct error *error);
/* Adds those two members to the object that `out` ends in, unless they are the defaults. */
void regional_emit_members(struct buf *out, const struct regional *regional);
