/* What hutch keeps of an OpenAPI document: a catalog, and how to send each operation. */
#pragma once

#include <stdatomic.h>

#include "catalog/catalog.h"
#include "config/config.h"
#include "providers/openapi/media.h"

/* Where two parameters have one name, the earlier location keeps it. */
enum parameter_location {
    IN_PATH,
    IN_QUERY,
    IN_HEADER,
    IN_COOKIE,
    IN_BODY, /* a field of a form */
};

#define LOCATION_NAMES "path", "query", "header", "cookie"

enum parameter_style {
    STYLE_SIMPLE,
    STYLE_LABEL,
    STYLE_MATRIX,
    STYLE_FORM,
    STYLE_SPACE_DELIMITED,
    STYLE_PIPE_DELIMITED,
    STYLE_DEEP_OBJECT,
};

struct parameter {
    char *name; /* in the request */
    char *key;  /* in the function's argument */
    enum parameter_location location;
    enum parameter_style style;
    bool explodes, allows_reserved, is_required;
    bool is_json; /* its value is sent as JSON text */

    /* Of a form's field. */
    bool has_style, is_file;
    char *content_type; /* or NULL */
};

struct parameters {
    struct parameter *items;
    size_t count;
};

struct operation {
    const char *method;
    char *path;     /* a template */
    char *base_url; /* if it has a server of its own; else NULL */
    char *problem;  /* if not NULL, why it cannot be called */
    struct parameters parameters;
    uint32_t credentials; /* a bit for each of the API's credentials that it is sent with */

    enum media_kind body_kind;
    char *body_type;
    bool needs_body;
    struct parameters fields; /* the form's fields that are files, or have an encoding */

    enum media_kind response_kind;
    char *accept; /* or NULL */
};

/* A secret of the config, placed as its security scheme says. */
struct credential {
    char *scheme;
    enum parameter_location location;
    char *name, *value;
};

#define MAX_CREDENTIALS 32

struct api {
    struct catalog *catalog;
    struct operation *operations; /* by their tools' positions */
    size_t operation_count;
    char *about;
    char *base_url;                      /* NULL if each operation has its own */
    char *authorization_url, *token_url; /* of its OAuth scheme; or NULL */
    struct texts headers;                /* the config's, as "Name: value" */
    struct credential credentials[MAX_CREDENTIALS];
    size_t credential_count;
};

struct api_source {
    struct span json; /* valid and compact */
    const char *url;  /* that it came from; NULL for a file */
    const struct server_config *entry;
    const atomic_bool *cancelled; /* optional */
};

/* A large document takes long, and this touches no loop, so call it on a work thread. */
struct api *api_read(const struct api_source *source, struct error *error);
void api_free(struct api *api);

/* NULL if there is none. Headers are compared in any case. */
const struct parameter *parameters_find(const struct parameters *parameters,
                                        enum parameter_location location, struct span name);
/* Whether hutch itself sets that header, cookie or part of the query, so that no program may. */
bool api_reserves(const struct api *api, enum parameter_location location, struct span name);
