#include "store/database.h"

struct cached {
    const char *sql;
    void *prepared;
};

bool database_is_postgres(const char *location)
{
    struct span text = span_of(location);
    return span_starts_with(text, SPAN("postgres://")) ||
           span_starts_with(text, SPAN("postgresql://"));
}

struct database *database_open(const char *location, int64_t holder, bool create,
                               struct error *error)
{
    return database_is_postgres(location) ? postgres_open(location, holder, error)
                                          : sqlite_open(location, holder, create, error);
}

void database_close(struct database *database)
{
    if (!database)
        return;
    buf_free(&database->cache);
    database->driver->close(database);
}

static void translate(const struct database_driver *driver, struct span sql, struct buf *out)
{
    const struct {
        struct span mark;
        const char *text;
    } marks[] = {
        {SPAN("{now}"), driver->now},
        {SPAN("{bytes}"), driver->bytes},
        {SPAN("{lock}"), driver->lock},
    };
    while (sql.size) {
        size_t i = 0;
        while (i < COUNT_OF(marks) && !span_starts_with(sql, marks[i].mark))
            i++;
        bool is_mark = i < COUNT_OF(marks);
        buf_append(out, is_mark ? span_of(marks[i].text) : (struct span){sql.data, 1});
        sql = span_after(sql, is_mark ? marks[i].mark.size : 1);
    }
}

static void *prepare(struct database *database, const char *sql, struct error *error)
{
    struct cached entry;
    for (size_t at = 0; at < database->cache.size; at += sizeof entry) {
        memcpy(&entry, database->cache.data + at, sizeof entry);
        if (entry.sql == sql)
            return entry.prepared;
    }
    AUTO_BUF struct buf text = {0};
    translate(database->driver, span_of(sql), &text);
    if (text.failed) {
        error_no_memory(error);
        return NULL;
    }
    entry = (struct cached){sql, database->driver->prepare(database, buf_text(&text), error)};
    if (entry.prepared)
        buf_append_bytes(&database->cache, &entry, sizeof entry);
    return entry.prepared;
}

bool database_run(struct database *database, const struct statement *statement, struct error *error)
{
    void *prepared = prepare(database, statement->sql, error);
    return prepared && database->driver->run(database, prepared, statement, error);
}

bool database_do(struct database *database, const char *sql, struct error *error)
{
    return database_run(database, &(struct statement){sql}, error);
}

static void keep_integer(void *owner, const struct cell *row)
{
    *(int64_t *)owner = row[0].integer;
}

bool database_get(struct database *database, struct statement statement, int64_t *integer,
                  struct error *error)
{
    statement.on_row = keep_integer;
    statement.owner = integer;
    return database_run(database, &statement, error);
}
