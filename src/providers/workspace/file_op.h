/* One file operation of a guest, as a work thread does it. It touches nothing but its record. */
#pragma once

#include <stdint.h>

#include "base/texts.h"
#include "providers/workspace/beneath.h"

#define NO_MODE (-1)
#define NO_OFFSET (-1)

struct file_op {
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

/* The mode that was asked for, or else `usual`. Never set-user-ID: files belong to hutch's user. */
static inline mode_t file_op_mode(const struct file_op *op, mode_t usual)
{
    return op->mode == NO_MODE ? usual : (mode_t)op->mode & 0777;
}

typedef bool file_op_work(struct file_op *op);

/* reading.c */
file_op_work file_op_read_file, file_op_read_folder, file_op_read_link;
file_op_work file_op_stat, file_op_lstat, file_op_access;

/* Adds the path as the guest would spell it to the result, if a link was followed to reach it. */
void file_op_emit_real_path(struct file_op *op, const char *key);

/*
 * writing.c: a file is replaced in one step, so a failed write leaves the old one whole. With a
 * position file_op_write_file writes in place instead, and with a length it truncates.
 */
file_op_work file_op_write_file, file_op_append_file, file_op_copy_file;

/* entries.c */
file_op_work file_op_make_folder, file_op_make_link, file_op_rename, file_op_chmod;
file_op_work file_op_unlink, file_op_remove_folder, file_op_remove;
