/*
 * One tenant's artifacts on disk, in ROOT/local or ROOT/tenants/NAME:
 *
 *     records/NAME.json     its id and description. The file claims the name. No jail sees it
 *     writable/NAME.git     the bare repository, which a jail sees under /artifacts
 *     read-only/NAME.git    or else here, under /artifacts-read-only
 *     staging/ID            one that is being made or removed
 *
 * All but the first three functions block, and are for a work thread.
 */
#pragma once

#include <stdatomic.h>

#include "base/buf.h"
#include "base/texts.h"
#include "providers/workspace/fault.h"

struct artifact {
    char id[33];
    char *name, *description, *branch, *source; /* all but the name may be NULL */
    bool read_only;
};

bool artifact_store_is_name(const char *name);
/* The tenant's folder, for the caller to free. */
char *artifact_store_folder(const char *root, const char *tenant);
/* Adds bubblewrap's arguments for showing the tenant's repositories. */
void artifact_store_mount(struct texts *arguments, const char *root, const char *tenant,
                          bool writable);

/* Opens the tenant's folder, making it if need be. -1 on a fault. */
int artifact_store_open(const char *folder, struct fault *fault);

/* Makes the folders, and refuses a name that is taken. The new repository goes in staging/ID. */
MUST_USE bool artifact_store_prepare(int store, const struct artifact *artifact,
                                     struct fault *fault);
MUST_USE bool artifact_store_stage_empty(int store, const struct artifact *artifact,
                                         struct fault *fault);
MUST_USE bool artifact_store_publish(int store, const struct artifact *artifact,
                                     struct fault *fault);

MUST_USE bool artifact_store_describe(int store, const char *name, struct buf *json,
                                      struct fault *fault);
MUST_USE bool artifact_store_list(int store, struct buf *json, struct fault *fault);
/* A fault of ENOENT if there was none. */
MUST_USE bool artifact_store_remove(int store, const struct artifact *artifact,
                                    const atomic_bool *cancelled, struct fault *fault);
