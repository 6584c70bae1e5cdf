/* One file operation of a guest, as a work thread does it. It touches nothing but its record. */
#pragma once

#include <stdint.h>

#include "base/texts.h"
#include "providers/workspace/beneath.h"

#define NO_MODE (-1)

struct operation {
    /* What was asked. */
    char *path, *to; /* folded; `to` is the second path of a rename or copy */
    char *target;    /* of a new link, as the guest gave it */
    struct buf content;
    bool recursive, force, exclusive;
    int64_t mode;

    /* Its surroundings. */
    int root;
    int64_t *write_budget; /* what the run may still write */
    size_t max_result;
    const atomic_bool *cancelled;

    /* What came of it. A fault of EOVERFLOW means a result past `max_result`. */
    struct buf json, bytes;
    struct fault fault;
};

typedef bool operation_work(struct operation *operation);

/* reading.c */
operation_work operation_read_file, operation_read_folder, operation_read_link;
operation_work operation_stat, operation_lstat, operation_access;

/* writing.c: a file is replaced in one step, so a failed write leaves the old one whole. */
operation_work operation_write_file, operation_append_file, operation_copy_file;

/* arranging.c */
operation_work operation_make_folder, operation_make_link, operation_rename, operation_chmod;
operation_work operation_unlink, operation_remove_folder, operation_remove;
