/* A config file, checked and with its variables expanded. The config owns all that it points to. */
#pragma once

#include "base/redactor.h"
#include "base/texts.h"
#include "config/paths.h"
#include "pool/pool.h"
#include "run/caps.h"
#include "run/policy.h"
#include "run/regional.h"

enum roots_choice {
    ROOTS_BY_ARGUMENTS, /* offered, unless its arguments name a folder */
    ROOTS_ALWAYS,
    ROOTS_NEVER,
};

/* Each list of strings ends with NULL. Only `only_tools` may itself be NULL. */
struct server_config {
    char *name;
    char *entry;   /* its JSON, before any variable is expanded */
    char *problem; /* if not NULL, why the server cannot be used */

    /* On stdio. */
    char **argv;        /* empty for a remote server */
    char **environment; /* "NAME=value": a few harmless inherited ones, then the entry's own */
    char *folder;       /* where it starts */

    /* Over HTTP. */
    char *url;      /* NULL for a local server */
    char **headers; /* "Name: value" */
    char *oauth;    /* the JSON for oauth_open, "{}" by default; NULL if it does not use OAuth */
    bool prefers_sse;

    /* For an entry of `apis`, whose `url` is its base URL, or NULL to use its document's. */
    bool is_api;
    char *spec;              /* the document's absolute path, or its URL */
    int64_t spec_changed_ns; /* that file's change time, for a reload to compare */
    char **credentials;      /* pairs of a security scheme's name and its secret */
    char **url_variables;    /* pairs of a name and its value */

    char *protocol; /* "legacy" or "modern" to skip detection; else NULL */
    size_t max_in_flight, ping_timeout_ms;
    enum roots_choice roots;
    bool check_input;  /* a call's arguments are checked against the tool's schema */
    char **only_tools; /* patterns of the tools that it offers; NULL for all */
};

/* Copies what is needed to read an API's document. Free the copy even after a failure. */
MUST_USE bool server_config_copy_api(struct server_config *copy, const struct server_config *api,
                                     struct error *error);
void server_config_free(struct server_config *server);
/* The path of an API's document. NULL if that is a URL, or the entry is no API that can be used. */
const char *server_config_spec_file(const struct server_config *server);
/* Whether the two describe the same server, so that a reload can keep it running. */
bool server_config_equals(const struct server_config *a, const struct server_config *b);
/* Whether servers get the variable from whoever started hutch, without an `env` entry. */
bool server_config_is_ambient(struct span variable);
/* Whether the client's config lets the server offer the tool of that name. */
bool server_config_offers(const struct server_config *server, const char *tool);

struct config {
    char *path;   /* absolute; NULL if there is no file */
    char *folder; /* the file's; the relative paths of hutch's sections start here */
    struct location location;
    struct server_config *servers; /* then the APIs; without the disabled ones */
    size_t server_count;
    char **skipped;        /* "name: why", for each entry that was left out */
    struct texts gateways; /* the names of those that would start this same gateway */
    struct caps caps;
    struct regional regional;
    struct policy policy;
    char *const *direct; /* patterns of the tools that the gateway lists directly; or NULL */
    struct pool_options pool;
    size_t tenant_memory_mb; /* the most that is held for one tenant; 0 for the default */
    char *store;             /* a path or a postgres:// URL; NULL for the default */
    double retention_days;   /* of stored runs; 0 for the default */
    struct redactor secrets; /* values that must never be shown: see config_redact */

    /* Sections that their own providers and fronts read: valid JSON, or NULL if absent. */
    char *network, *workspace, *modules, *packages, *tokens, *http;
};

/* The user's own file, under USER_CONFIG. */
#define CONFIG_FILE_NAME "config.json"

/* `given`; if that is NULL, $HUTCH_CONFIG or the user's own file. For the caller to free. */
char *config_choose_path(const char *given, struct error *error);
bool config_is_toml(const char *path);

/* Reads the file that config_choose_path gives. Without one of the user's own, the defaults. */
struct config *config_load(const char *given, struct error *error);
/* Makes the config of the file at `path`, whose content is given as compact JSON. */
struct config *config_from_file(const char *path, struct span json, struct error *error);
/* Makes a config from JSON that a host program gave, in which no variable is expanded. */
struct config *config_from_json(struct span json, const char *folder, struct error *error);
void config_free(struct config *config);

/* NULL if there is none by that name. */
const struct server_config *config_find_server(const struct config *config, const char *name);

/* `path` made absolute from the config's folder, with `~` expanded, for the caller to free. */
char *config_resolve_path(const struct config *config, const char *path);

/* Appends `text` with each of the config's secrets replaced by a mark. */
void config_redact(const struct config *config, struct span text, struct buf *out);
