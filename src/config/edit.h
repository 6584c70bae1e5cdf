/* Changes a JSON file's text in place, so that its comments and layout stay as they are. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct jsonc_document {
    struct buf text;
    struct buf json; /* the text as valid JSON, with each value at the same offset */
};

#define AUTO_DOCUMENT __attribute__((cleanup(document_free)))

/* A file that does not exist or is blank counts as `{}`, and so does a NULL path. */
MUST_USE bool document_read(struct jsonc_document *document, const char *path, struct error *error);
void document_free(struct jsonc_document *document);

/*
 * Adds compact `json` at the end of the container at `path`, as for jsonc_find: under `key`, or as
 * an array's item if that is NULL. Containers that are missing are made.
 */
MUST_USE bool document_add(struct jsonc_document *document, const char *path, const char *key,
                           struct span json, struct error *error);
/* Removes every member with that key from the object at `path`. */
MUST_USE bool document_remove(struct jsonc_document *document, const char *path, const char *key,
                              struct error *error);
