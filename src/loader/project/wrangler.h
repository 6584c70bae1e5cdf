/* What hutch takes from a wrangler.json, and from the .dev.vars beside it. */
#pragma once

#include "base/texts.h"
#include "loader/object.h"

struct wrangler {
    char *folder; /* absolute: the config's own, or the nearest above it that holds `main` */
    char *main;   /* from that folder */
    char *name;
    char *date;
    struct texts flags, loaders;
    char *vars; /* a JSON object */
    struct limits limits;
};

/* The config in the current folder. NULL, and an ERROR_INVALID, if there is none. */
const char *wrangler_find(struct error *error);
/* Warns of what hutch lacks. Free it afterwards, whatever the outcome. */
MUST_USE bool wrangler_read(const char *path, struct wrangler *wrangler, struct error *error);
void wrangler_free(struct wrangler *wrangler);

/* The path of the secrets that go with a config, for the caller to free. */
char *wrangler_secrets_path(const char *path);
