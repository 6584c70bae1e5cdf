/* The SQLite driver: one file, shared by the processes of one user on one machine. */
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "store/database.h"

#define LOCK_WAIT_MS 2000
#define OWNER_ONLY (S_IRUSR | S_IWUSR)

struct sqlite {
    struct database database;
    sqlite3 *handle;
    /* An empty file in which each process locks one byte. The kernel unlocks it at its death. */
    int holders_fd;
};

static struct sqlite *sqlite_of(struct database *database)
{
    return CONTAINER_OF(database, struct sqlite, database);
}

static bool fail(const struct sqlite *sqlite, struct error *error)
{
    int code = sqlite3_errcode(sqlite->handle);
    bool is_transient = code == SQLITE_BUSY || code == SQLITE_PROTOCOL;
    return error_as(error, is_transient ? ERROR_BUSY : ERROR_FAILED, "%s",
                    sqlite3_errmsg(sqlite->handle));
}

static void *prepare(struct database *database, const char *sql, struct error *error)
{
    struct sqlite *sqlite = sqlite_of(database);
    sqlite3_stmt *prepared = NULL;
    if (sqlite3_prepare_v2(sqlite->handle, sql, -1, &prepared, NULL) != SQLITE_OK)
        fail(sqlite, error);
    return prepared;
}

static int bind(sqlite3_stmt *prepared, int index, const struct cell *cell)
{
    struct span span = cell->span;
    if (cell->type == CELL_INTEGER)
        return sqlite3_bind_int64(prepared, index, cell->integer);
    if (cell->type == CELL_BYTES)
        return sqlite3_bind_blob64(prepared, index, span.data, span.size, SQLITE_STATIC);
    return sqlite3_bind_text64(prepared, index, span.data, span.size, SQLITE_STATIC, SQLITE_UTF8);
}

static struct cell column(sqlite3_stmt *prepared, int index)
{
    int type = sqlite3_column_type(prepared, index);
    if (type == SQLITE_INTEGER)
        return SQL_INTEGER(sqlite3_column_int64(prepared, index));
    if (type == SQLITE_NULL)
        return SQL_BYTES(SPAN_NONE);
    const char *data = sqlite3_column_blob(prepared, index);
    struct span span = {data, (size_t)sqlite3_column_bytes(prepared, index)};
    return SQL_BYTES(data ? span : SPAN(""));
}

static bool run(struct database *database, void *prepared, const struct statement *statement,
                struct error *error)
{
    int code = SQLITE_OK;
    /* To SQLite, $2 is a name, and parameters are numbered in the order of their first use. */
    for (int i = sqlite3_bind_parameter_count(prepared); i > 0 && code == SQLITE_OK; i--) {
        long number = strtol(sqlite3_bind_parameter_name(prepared, i) + 1, NULL, 10);
        code = bind(prepared, i, &statement->parameters[number - 1]);
    }
    while ((code == SQLITE_OK || code == SQLITE_ROW) &&
           (code = sqlite3_step(prepared)) == SQLITE_ROW) {
        struct cell row[SQL_MAX_CELLS] = {0};
        for (int i = 0; i < sqlite3_column_count(prepared) && i < SQL_MAX_CELLS; i++)
            row[i] = column(prepared, i);
        if (statement->on_row)
            statement->on_row(statement->owner, row);
    }
    bool ok = code == SQLITE_DONE || fail(sqlite_of(database), error);
    sqlite3_reset(prepared);
    sqlite3_clear_bindings(prepared);
    return ok;
}

static struct flock byte_of(int64_t holder)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = holder, .l_len = 1};
}

static bool has_lapsed(struct database *database, int64_t holder, int64_t renewed_ms, bool *lapsed,
                       struct error *error)
{
    struct flock lock = byte_of(holder);
    if (fcntl(sqlite_of(database)->holders_fd, F_OFD_GETLK, &lock) != 0)
        return error_errno(error, "cannot tell whether a run's process lives");
    bool is_dead = holder != database->holder && lock.l_type == F_UNLCK;
    *lapsed = is_dead || (int64_t)clock_epoch_ms() - renewed_ms > LEASE_MS;
    return true;
}

static bool flush(struct database *database, struct error *error)
{
    sqlite3_file *log = NULL;
    int code = sqlite3_file_control(sqlite_of(database)->handle, "main",
                                    SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    if (code == SQLITE_OK && !database->is_in_memory)
        code = log && log->pMethods ? log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) : SQLITE_IOERR;
    return code == SQLITE_OK || error_set(error, "%s", sqlite3_errstr(code));
}

static void close_sqlite(struct database *database)
{
    struct sqlite *sqlite = sqlite_of(database);
    sqlite3_stmt *prepared;
    while (sqlite->handle && (prepared = sqlite3_next_stmt(sqlite->handle, NULL)))
        sqlite3_finalize(prepared);
    sqlite3_close(sqlite->handle);
    close_at_scope_exit(&sqlite->holders_fd);
    free(sqlite);
}

static const struct database_driver driver = {
    .now = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
    .bytes = "BLOB",
    .lock = "", /* a writer has the whole file */
    .begin_reading = "BEGIN",
    .begin_writing = "BEGIN IMMEDIATE",
    .has_format = "SELECT 1 FROM sqlite_master WHERE name = 'hutch_format'",
    .prepare = prepare,
    .run = run,
    .has_lapsed = has_lapsed,
    .flush = flush,
    .close = close_sqlite,
};

/*
 * SQLite would make the file readable by all, and gives its side files the mode of this one. A file
 * that exists is never opened here: closing it would drop the locks that SQLite has on it.
 */
static bool make_private(const char *path, struct error *error)
{
    if (!file_make_parents(path, error))
        return false;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_ONLY);
    struct stat status;
    if ((fd < 0 && errno != EEXIST) || stat(path, &status) != 0)
        return error_errno(error, "cannot create it");
    if (!S_ISREG(status.st_mode))
        return error_set(error, "it is not a file");
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) && chmod(path, OWNER_ONLY) != 0)
        return error_errno(error, "others can use it, and it cannot be made private");
    return true;
}

/* Takes the lock that shows that this holder lives. */
static bool announce(struct sqlite *sqlite, struct error *error)
{
    /* SQLite's own name for the file has its links resolved, so every process agrees on it. */
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, "%s-holders", sqlite3_db_filename(sqlite->handle, "main"));
    struct flock lock = byte_of(sqlite->database.holder);
    sqlite->holders_fd = open(buf_text(&path), O_RDWR | O_CREAT | O_CLOEXEC, OWNER_ONLY);
    if (sqlite->holders_fd < 0 || fcntl(sqlite->holders_fd, F_OFD_SETLK, &lock) != 0)
        return error_errno(error, "cannot lock %s", buf_text(&path));
    return true;
}

static bool connect_to(struct sqlite *sqlite, const char *path, struct error *error)
{
    /*
     * A commit leaves the sync of the log to `flush`, which holds no lock. Pages are seldom read
     * again, so a larger cache would only make the process grow.
     */
    static const char settings[] = "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;"
                                   "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
                                   "PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -256";
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    return (sqlite3_open_v2(path, &sqlite->handle, flags, NULL) == SQLITE_OK &&
            sqlite3_busy_timeout(sqlite->handle, LOCK_WAIT_MS) == SQLITE_OK &&
            sqlite3_exec(sqlite->handle, settings, NULL, NULL, NULL) == SQLITE_OK) ||
           fail(sqlite, error);
}

struct database *sqlite_open(const char *path, int64_t holder, bool create, struct error *error)
{
    struct sqlite *sqlite = malloc(sizeof *sqlite);
    if (!sqlite) {
        error_no_memory(error);
        return NULL;
    }
    bool is_in_memory = !create && access(path, F_OK) != 0 && errno == ENOENT;
    *sqlite = (struct sqlite){.database = {&driver, holder, is_in_memory}, .holders_fd = -1};
    if (is_in_memory ? connect_to(sqlite, ":memory:", error)
                     : make_private(path, error) && connect_to(sqlite, path, error) &&
                           announce(sqlite, error))
        return &sqlite->database;
    close_sqlite(&sqlite->database);
    return NULL;
}
