/* Tells a record, whose keys a programmer chose, from a map, whose keys are someone's data. */
#pragma once

#include "base/span.h"

#define KEYS_MOST_FIELDS 128

/* Where an object came from. */
struct key_clues {
    struct span request; /* the JSON that it came in answer to */
    struct span about;   /* the tool's name and description */
};

/*
 * Guesses whether the object is a map, and errs toward yes. `request` is the JSON of the call that
 * returned it.
 */
bool keys_are_data(struct span object, struct span request);
/*
 * Whether there is no sign that the object is a record: the values are all of one kind, as a map's
 * are, and no more than half of the keys hold a word that is usual in fields, or that `about` has.
 */
bool keys_are_unfamiliar(struct span object, struct span about);
