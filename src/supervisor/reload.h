/* Notices that the config file has changed, and puts the new one in force. */
#pragma once

#include <sys/stat.h>

#include "supervisor/supervisor.h"

#define RELOAD_POLL_MS 500

/* Reads the config, with whatever the command line adds to it. */
typedef struct config *config_loader(const void *owner, struct error *error);

struct reload {
    const char *path; /* it need not exist yet. NULL if there is no home folder to look in */
    config_loader *load;
    const void *owner;
    struct stat seen;     /* the file when it was last read; zero if there was none */
    struct error problem; /* why the file is not in force; an empty message if it is */
};

/* Loads the first config. `path` is the file that `load` reads, and is borrowed. */
struct config *reload_begin(struct reload *reload, const char *path, config_loader *load,
                            const void *owner, struct error *error);

/*
 * Returns whether the supervisor has a new config. While the file stays as it is, this costs one
 * stat. A config that cannot be used leaves the old one in force, and is logged once.
 */
bool reload_check(struct reload *reload, struct supervisor *supervisor);
