/* One file operation of a guest, as a work thread does it. It touches nothing but its record. */
#pragma once

#include <stdint.h>

#include "base/texts.h"
#include "providers/workspace/beneath.h"

#define NO_MODE (-1)
#define NO_OFFSET (-1)

struct operation {
    /* The request. */
    char *path, *to; /* resolved; `to` is the second path of a rename or copy */
    char *target;    /* of a new link, as the guest gave it */
    struct buf content;
    bool recursive, force, exclusive;
    int64_t mode;
    int64_t position, length; /* the part of a file to read or write; NO_OFFSET if not given */
    bool is_through_link; /* `path` differs from what the guest gave, since a link was followed */

    /* The run's workspace and limits. */
    int root;
    int64_t *write_budget; /* what the run may still write */
    size_t max_result;
    const atomic_bool *cancelled;

    /* The result. One past `max_result` is a fault of EOVERFLOW. */
    struct buf json, bytes;
    struct fault fault;
};

typedef bool operation_work(struct operation *operation);

/* reading.c */
operation_work operation_read_file, operation_read_folder, operation_read_link;
operation_work operation_stat, operation_lstat, operation_access;

/* Adds the path as the guest would spell it to the result, if a link was followed to reach it. */
void operation_emit_real_path(struct operation *operation, const char *key);

/*
 * writing.c: a file is replaced in one step, so a failed write leaves the old one whole. With a
 * position operation_write_file writes in place instead, and with a length it truncates.
 */
operation_work operation_write_file, operation_append_file, operation_copy_file;

/* arranging.c */
operation_work operation_make_folder, operation_make_link, operation_rename, operation_chmod;
operation_work operation_unlink, operation_remove_folder, operation_remove;
