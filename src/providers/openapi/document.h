/* An OpenAPI document that may be hostile: where its references lead, and a bound on the work. */
#pragma once

#include "base/error.h"
#include "base/scan.h"

/* One value of the document. Its children are listed and sorted once a reference needs one. */
struct node {
    char *key;
    struct span json;
    struct node *children;
    size_t child_count;
    bool is_listed;
    size_t definition; /* for schemas.c: 1 + its index there, or 0 */
};

struct api_document {
    struct node root;
    size_t spent;      /* bytes that were read through references, or written */
    const char *fault; /* why no more work is done on it; or NULL */
};

/* `json` is valid, and must outlive the document. */
struct api_document document_open(struct span json);
void document_close(struct api_document *document);

/* References can make a short document costly, so work is counted. False once it has a fault. */
bool document_spend(struct api_document *document, size_t bytes);
/* Gives the document a fault if `is_allocated` is false, and returns that. */
bool document_check_memory(struct api_document *document, bool is_allocated);

/* What the JSON string `ref` points to. NULL if that is missing, or in another file. */
struct node *document_find(struct api_document *document, struct span ref);
/* Replaces a Reference Object with its target, and leaves any other value as it is. */
MUST_USE bool document_follow(struct api_document *document, struct span *json,
                              struct error *error);
