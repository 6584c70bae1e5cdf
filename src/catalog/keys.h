/* Tells a record, whose keys a programmer chose, from a map, whose keys are someone's data. */
#pragma once

#include "base/span.h"

#define KEYS_MOST_FIELDS 128

/* A guess, which errs toward yes. `request` is the JSON that the object came in answer to. */
bool keys_are_data(struct span object, struct span request);
