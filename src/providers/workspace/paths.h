/* Paths as text: a guest's, which start at /workspace, and the host's own. */
#pragma once

#include <sys/stat.h>

#include "base/buf.h"
#include "config/config.h"
#include "providers/workspace/fault.h"

#define GUEST_ROOT "/workspace"
/* The kernel's own limit for one path. */
#define PATH_MAX_LINKS 40

/* Takes the next name off the front of `path`. False at the end. */
bool path_next_part(const char **path, struct span *part);
/* Adds a name, "." or ".." to a clean absolute path, in which "/" is the empty text. */
void path_step(struct buf *absolute, struct span part);

/*
 * Turns a guest's path into a clean one from the root, such as "src/a.js", or "." for the root
 * itself, for the caller to free. NULL if it leaves the root. This only makes for good errors:
 * beneath.h is what confines.
 */
char *path_normalize(const char *given, struct fault *fault);

/* Whether any part of the path is ".git", in any case, as on a file system that folds case. */
bool path_enters_git(const char *path);

/* Whether `inner` is `outer` or lies below it. Both are absolute and clean. */
bool path_contains(const char *outer, const char *inner);

/* The S_IFMT bits of the host's `folder/name`, or 0 if there is no such file. */
mode_t path_type(const char *folder, const char *name);
/*
 * Walks from `absolute`, a path of the host as path_step takes it, along `path`, and follows each
 * link as the kernel would. What is missing is taken as it is written. `on_link` may be NULL.
 */
void path_follow(struct buf *absolute, const char *path,
                 void (*on_link)(void *owner, const char *link), void *owner);
/* An absolute path with the links resolved in as much of it as exists, for the caller to free. */
char *path_canonical(const char *path);
/* The same for a path that the config gives. */
char *path_from_config(const struct config *config, const char *path);

/* Appends "/" and the tenant's name, spelt so that any text is one harmless folder name. */
void path_append_tenant(struct buf *path, const char *tenant);
