#pragma once

#include "base/error.h"

/*
 * The path of hutch-worker, for the caller to free: $HUTCH_WORKER, or else the one beside this
 * program or library, in ../libexec/hutch from there, or in PATH.
 */
char *locate_worker(struct error *error);
