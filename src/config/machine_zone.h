/* The time zone that this machine's user lives in, for `hutch init`. */
#pragma once

#include "run/regional.h"

/* From $TZ, or else from the link /etc/localtime. False if neither gives a zone's name. */
MUST_USE bool machine_zone_read(struct regional *regional);
