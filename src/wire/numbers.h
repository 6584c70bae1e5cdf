/* The enums that the supervisor shares with the guest's TypeScript, which imports the same file. */
#pragma once

#define export
#include "wire/numbers.ts"
#undef export
