/*
 * Turns a document's Schema Objects into the JSON Schemas of functions. A function's schema stands
 * alone, so it has a copy of each definition that it reaches, under `$defs`.
 */
#pragma once

#include "providers/openapi/document.h"

enum schema_use {
    USE_REQUEST,  /* a `readOnly` property is not required */
    USE_UPLOAD,   /* the same in a multipart body, where a binary string is a file */
    USE_RESPONSE, /* a `writeOnly` property is not required */
    USE_COUNT,
};

#define SCHEMA_OF_BYTES "{\"instanceof\":\"Uint8Array\"}"
#define SCHEMA_OF_TEXT "{\"type\":\"string\"}"
#define SCHEMA_OF_TEXT_OR_BYTES "{\"anyOf\":[" SCHEMA_OF_TEXT "," SCHEMA_OF_BYTES "]}"

/* Set `document`, and zero the rest. A failure becomes the document's fault. */
struct schemas {
    struct api_document *document;
    struct buf definitions; /* each is converted once, and kept */
    struct buf reached;     /* the references written since the last schemas_emit_definitions */
    size_t round;
};

void schemas_free(struct schemas *schemas);

/* Appends the schema. `description` is a JSON string that replaces its own, or is absent. */
void schemas_emit(struct schemas *schemas, struct buf *out, struct span json, enum schema_use use,
                  struct span description);
/*
 * Appends the `$defs` member for all that was emitted since the last call. The nearest definitions
 * come first, and those past `limit` bytes become `{}`.
 */
void schemas_emit_definitions(struct schemas *schemas, struct buf *out, size_t limit);

/* Whether the schema is of a file's content. */
bool schema_is_binary(struct span json);
