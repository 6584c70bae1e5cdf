/*
 * Notices that the config file has changed, and puts the new one in force.
 *
 * A program may be able to write that file through one of its tools. So a change is untrusted if it
 * comes while a tool that can write may be at work, and only its restrictions are taken up. Later
 * versions of the file may still hold that change, so they are untrusted too, until one of them
 * allows no more than the config in force does.
 */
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
    struct stat seen;          /* the file when it was last read; zero if there was none */
    struct error problem;      /* why the file is not in force; an empty message if it is */
    bool is_untrusted;         /* a program may have written some of the file */
    bool has_unanswered_write; /* a call that can write got no answer, and may still take effect */
};

/* Loads the first config. `path` is the file that `load` reads, and is borrowed. */
struct config *reload_begin(struct reload *reload, const char *path, config_loader *load,
                            const void *owner, struct error *error);

/*
 * Returns whether the supervisor has a new config. While the file stays as it is, this costs one
 * stat. A config that cannot be used leaves the old one in force, and is logged once.
 */
bool reload_check(struct reload *reload, struct supervisor *supervisor);
/*
 * Call it as each run ends, before the reply, so that an edit which follows the reply counts as a
 * person's. `is_last` says that no other run is under way.
 */
void reload_note_run_end(struct reload *reload, struct supervisor *supervisor,
                         const struct run_result *result, bool is_last);
