/*
 * Blocking SQL on SQLite or PostgreSQL, for the store's thread. A statement is written once, with
 * $1, $2... for its parameters, and these marks for what the two spell differently:
 *   {now}    the database's clock, in milliseconds since 1970
 *   {bytes}  the column type for raw bytes
 *   {lock}   ends a SELECT whose rows no one else may change before the transaction ends
 *
 * A transient failure, such as a lost connection, is an ERROR_BUSY.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

#define SQL_MAX_CELLS 12

/* A parameter, or a column of a row. An absent span is NULL. */
struct cell {
    enum {
        CELL_INTEGER,
        CELL_TEXT,
        CELL_BYTES
    } type;
    int64_t integer;
    struct span span;
};

#define SQL_INTEGER(number) ((struct cell){.type = CELL_INTEGER, .integer = (number)})
#define SQL_TEXT(text) ((struct cell){.type = CELL_TEXT, .span = span_of(text)})
#define SQL_BYTES(bytes) ((struct cell){.type = CELL_BYTES, .span = (bytes)})

struct statement {
    const char *sql; /* a constant: the prepared form is remembered by its address */
    struct cell parameters[SQL_MAX_CELLS];
    /* Optional. The cells are borrowed for the call. */
    void (*on_row)(void *owner, const struct cell *row);
    void *owner;
};

struct database;

struct database_driver {
    const char *now, *bytes, *lock;
    const char *begin_reading, *begin_writing;
    const char *lock_schema; /* keeps other processes from migrating at once; may be NULL */
    const char *has_format;  /* gives a row if the table hutch_format exists */

    /* The handle stays valid until `close`. */
    void *(*prepare)(struct database *database, const char *sql, struct error *error);
    bool (*run)(struct database *database, void *prepared, const struct statement *statement,
                struct error *error);
    /* Whether the process that renewed a lease at that time has lost its claim: see rows.h. */
    bool (*has_lapsed)(struct database *database, int64_t holder, int64_t renewed_ms, bool *lapsed,
                       struct error *error);
    /* Puts all commits so far on the disk. NULL if a commit does that itself. */
    bool (*flush)(struct database *database, struct error *error);
    void (*close)(struct database *database);
};

/* How long a holder that is not known to be dead keeps a run without renewing its lease. */
#define LEASE_MS 8000

/* Each driver's connection starts with this. */
struct database {
    const struct database_driver *driver;
    int64_t holder;        /* this process's id, by which others can tell whether it lives */
    bool is_in_memory;     /* an empty database, since the file does not exist */
    int64_t retention_ms;  /* how long a run or a session is kept after its last change */
    double reconnected_at; /* on the steady clock; 0 if this is the process's first connection */
    struct buf cache;      /* of prepared statements */
};

/* `location` is a path or a postgres:// URL. Without `create`, a missing file is not made. */
struct database *database_open(const char *location, int64_t holder, bool create,
                               struct error *error);
void database_close(struct database *database);
bool database_is_postgres(const char *location);

MUST_USE bool database_run(struct database *database, const struct statement *statement,
                           struct error *error);
/* For a constant statement without parameters or rows. */
MUST_USE bool database_do(struct database *database, const char *sql, struct error *error);
/* Sets `*integer` from the first column of the statement's row, if it gives one. */
MUST_USE bool database_get(struct database *database, struct statement statement, int64_t *integer,
                           struct error *error);

/* Makes or migrates the tables, all or nothing. A newer format than this build's is refused. */
MUST_USE bool schema_prepare(struct database *database, struct error *error);

/* The drivers. */
struct database *sqlite_open(const char *path, int64_t holder, bool create, struct error *error);
struct database *postgres_open(const char *url, int64_t holder, struct error *error);
