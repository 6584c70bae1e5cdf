/* The Worker that a wrangler.json describes, loaded again whenever one of its files is saved. */
#pragma once

#include "loader/loader.h"
#include "loader/object.h"

struct project;

/* `on_ready` comes once, when the first load has succeeded or failed. All must outlive it. */
struct project *project_open(struct loader *loader, const char *config_path, struct object *network,
                             void (*on_ready)(void *owner), void *owner, struct error *error);
void project_close(struct project *project);

/* The Worker to serve with. If it is NULL, `*problem` says why. */
struct object *project_worker(const struct project *project, const char **problem);
