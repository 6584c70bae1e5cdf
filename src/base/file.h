/* Blocking file work, for start-up and for the thread pool. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Appends all that is left to read. More than `limit` bytes is an ERROR_INVALID. */
MUST_USE bool file_read_fd(int fd, size_t limit, struct buf *out, struct error *error);
/*
 * Reads the file at `path` like file_read_fd, and names it in errors. No such file is an
 * ERROR_MISSING.
 */
MUST_USE bool file_read(const char *path, size_t limit, struct buf *out, struct error *error);

/* Writes every byte, waiting if the descriptor is full. Sets errno on failure. */
bool file_write_fd(int fd, struct span bytes);
/* Replaces a file atomically, making its folders. Only the owner may use what it creates. */
MUST_USE bool file_replace(const char *path, struct span bytes, struct error *error);
/* Makes the folders that lead to `path`. */
MUST_USE bool file_make_parents(const char *path, struct error *error);

enum user_folder {
    USER_CONFIG,
    USER_STATE,
    USER_CACHE,
};

/* The path of `name` in hutch's XDG folder, for the caller to free. NULL without a home. */
char *file_user_path(enum user_folder folder, const char *name);
