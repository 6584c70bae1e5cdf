#include "loader/weight.h"

#include "base/scan.h"

enum {
    /* Each holds for the parsed tree and the value that is made from it together. */
    CONTAINER_WEIGHT = 320,
    ITEM_WEIGHT = 80,
    /* The frame, a string of two bytes to a character, and the copy that undoes its escapes. */
    TEXT_FACTOR = 4,
    BYTES_FACTOR = 3,
    /* The receiver would make a BigInt of a long integer, at a cost that grows with its square. */
    MAX_DIGITS = 400,
};

bool weight_of(struct span json, struct span bytes, size_t *weight, struct error *error)
{
    if (!scan_validate(json, 0, error))
        return false;
    *weight = json.size * TEXT_FACTOR + bytes.size * BYTES_FACTOR;
    const char *end = json.data + json.size;
    size_t digits = 0;
    for (const char *at = json.data; at < end;) {
        digits = *at >= '0' && *at <= '9' ? digits + 1 : 0;
        if (digits > MAX_DIGITS)
            return error_set(error, "a number is too long");
        if (*at == '[' || *at == '{')
            *weight += CONTAINER_WEIGHT;
        else if (*at == ',' || *at == ':')
            *weight += ITEM_WEIGHT;
        at = *at == '"' ? scan_skip_string(at, end) : at + 1;
    }
    return true;
}
