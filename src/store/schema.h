/* The store's tables, and the steps that bring an older store up to date. */
#pragma once

#include "store/database.h"

/* Makes or migrates the tables, all or nothing. A newer format than this build's is refused. */
MUST_USE bool schema_prepare(struct database *database, struct error *error);
