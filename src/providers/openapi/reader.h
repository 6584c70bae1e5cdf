/* The steps of api_read, which each read one part of the document into the API. */
#pragma once

#include "providers/openapi/api.h"
#include "providers/openapi/schemas.h"

struct api_reader {
    const struct api_source *source;
    struct api *api;
    struct api_document document;
    struct schemas schemas;
    struct span security;     /* the document's own list of requirements */
    size_t most_schema_bytes; /* for each schema of each function */
};

/* An Operation Object, with what it inherits from its path. */
struct operation_source {
    const char *method;
    struct span path; /* a JSON string */
    struct span json, path_parameters, path_servers;
};

/* The schema of a function's argument, while it is written. */
struct argument_schema {
    struct buf properties, required; /* without their closing brackets */
};

/* Fills in the operation's parameters, and appends each to the schema. */
MUST_USE bool parameters_read(struct api_reader *reader, struct operation *operation,
                              struct span own, struct span inherited,
                              struct argument_schema *schema, struct error *error);
/* The fields of a form that have an encoding of their own, or are files. */
MUST_USE bool parameters_read_fields(struct api_reader *reader, struct operation *operation,
                                     const struct api_media *media, struct error *error);
void parameters_free(struct parameters *parameters);

/* Adds its tool to the catalog. A fault in it becomes its `problem`, and not a failure. */
MUST_USE bool operation_read(struct api_reader *reader, const struct operation_source *source,
                             const char *name, struct operation *operation, struct error *error);
void operation_free(struct operation *operation);

/* Places the config's credentials, and finds the endpoints of OAuth. */
MUST_USE bool security_read(struct api_reader *reader, struct span schemes, struct error *error);
/* The credentials that a list of Security Requirements asks for. The list may be absent. */
uint32_t security_choose(const struct api *api, struct span requirements);

/* Sets `*url` to the first of `servers`, with its variables filled in, unless the list is empty. */
MUST_USE bool servers_choose(const struct api_source *source, struct span servers, char **url,
                             struct error *error);
