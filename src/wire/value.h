/* A value on its way between a guest and its host. Every part is borrowed. */
#pragma once

#include "base/span.h"

struct value {
    struct span json;  /* empty stands for `undefined` */
    struct span bytes; /* raw bytes that travel beside it, such as a file's; mostly absent */
    bool tagged;       /* the JSON uses the structured-clone tags of docs/values.md */
};
