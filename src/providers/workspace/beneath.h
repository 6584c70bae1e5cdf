/*
 * Blocking file work that the kernel keeps beneath a folder. No symbolic link is followed here, so
 * neither a link nor a race with a program that makes links can lead anywhere else. Paths are
 * clean and relative, as path_normalize and resolve_path give them. A descriptor of -1 comes with a
 * fault.
 */
#pragma once

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "providers/workspace/fault.h"

/* The deepest that a walk through folders goes, since each level holds a descriptor. */
#define BENEATH_MAX_DEPTH 128

/* Opens a root by its path on the host, making it if it is missing, as a new tenant's is. */
int beneath_open_root(const char *folder, struct fault *fault);

int beneath_open(int root, const char *path, int flags, struct fault *fault);
/* Opens only a regular file, so that nothing waits on a FIFO or a device. */
int beneath_open_file(int root, const char *path, int flags, struct fault *fault);
/* Opens the folder that holds `path`, and points `name` at the last part. */
int beneath_open_parent(int root, const char *path, const char **name, struct fault *fault);

/* Refuses to change a file in place if it has other hard links, which could be anywhere. */
MUST_USE bool beneath_may_alter(int fd, struct stat *info, struct fault *fault);

/* Gets each entry of a folder, and its DT_ type. Returns whether to go on. */
typedef bool beneath_visitor(void *owner, int folder, const char *name, int type);
/* Lists a folder. False if the visitor stops the listing, and then the visitor sets the fault. */
MUST_USE bool beneath_list(int root, const char *path, beneath_visitor *visit, void *owner,
                           struct fault *fault);

/* Removes `name` and all below it, until `cancelled`. What is gone already is no fault. */
bool beneath_remove_tree(int parent, const char *name, const atomic_bool *cancelled,
                         struct fault *fault);
