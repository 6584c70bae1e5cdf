/* The worker's outliner. The input is a program. */
#include "worker/outline/outline.h"

#include "fuzz.h"

static void check_part(void *source, enum part_kind kind, struct span text)
{
    REQUIRE(kind <= PART_NOT_PLAIN && text.size <= ((struct span *)source)->size);
    REQUIRE(fuzz_is_within(text, *(struct span *)source));
}

FUZZ_TARGET(input)
{
    AUTO_FREE char *text = span_dup(input);
    struct span source = {text, input.size};
    outline_parse(source, check_part, &source);
}
