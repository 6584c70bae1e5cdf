/*
 * Finds installed npm packages and reads their files. This is all that naming a package opens: the
 * code and JSON inside its folder, and the same for each package that it declares as a dependency.
 * Everything here blocks, and may run on any thread.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/texts.h"

/* The `packages` of a config. It owns all that it points to, and never changes once it is read. */
struct package_set {
    char *folder; /* where the search for node_modules starts */
    struct texts names;
    char *writable_root;        /* the workspace, if programs may write to it; else NULL */
    struct texts private_paths; /* the config and the store, which no package may contain */
};

struct package {
    char *folder;        /* without links */
    char *guest_folder;  /* the path that guests see, which is the same on every machine */
    struct buf manifest; /* its package.json, which is valid */
};

void package_set_free(struct package_set *set);
void package_free(struct package *package);

/* Whether npm would allow the name, which then cannot lead out of a node_modules folder. */
bool package_name_is_valid(const char *name);

/*
 * Both functions add a stamp (stamps.h) for each file that they look for, present or not.
 * What does not exist is an ERROR_MISSING. No message has a path of the host.
 */

/* Finds a dependency of `parent`, or with NULL a package of the set. Always free `found`. */
MUST_USE bool package_find(const struct package_set *set, const struct package *parent,
                           const char *name, struct package *found, struct buf *stamps,
                           struct error *error);
/* `path` starts at the package's folder. A native addon or WebAssembly reads as empty. */
MUST_USE bool package_read(const struct package *package, const char *path, struct buf *content,
                           struct buf *stamps, struct error *error);
