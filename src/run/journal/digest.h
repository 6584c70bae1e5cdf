/* SHA-256 digests by which calls and requests are recognised. Being stored, they cannot change. */
#pragma once

#include "wire/value.h"

#define DIGEST_SIZE 65 /* hex digits, and a NUL */

/*
 * Of a name and a value, whose JSON must be valid. The order of an object's keys does not count,
 * nor does whitespace. False if memory ran out.
 */
bool digest_of(struct span name, struct value value, char digest[static DIGEST_SIZE]);
