/* Bundles a Worker that imports packages, with the project's own esbuild. */
#pragma once

#include <uv.h>

#include "loader/project/sources.h"

struct bundler;

/* Once. `problem` is NULL if there is a bundle. It may free the bundler. */
typedef void bundler_callback(void *owner, struct span bundle, const char *problem);

/* The esbuild that npm installed for `folder`, for the caller to free; or NULL. */
char *bundler_find(const char *folder);

/* The project's own files that went into the bundle are noted in `sources`. */
struct bundler *bundler_start(uv_loop_t *loop, const char *folder, const char *main,
                              struct sources *sources, bundler_callback *on_done, void *owner,
                              struct error *error);
void bundler_free(struct bundler *bundler);
