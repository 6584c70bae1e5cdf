/* The guest keeps to the log caps itself; they are applied again here, since it may not. */
#include "run/state.h"

#include "base/scan.h"
#include "base/utf8.h"

struct kept_log {
    struct log_entry entry;
    struct buf storage;
};

static const struct log_entry *copy_log(struct run *run, const struct log_entry *entry)
{
    AUTO_BUF struct buf storage = {0};
    buf_append(&storage, entry->text);
    scan_compact(entry->arguments, &storage);
    struct kept_log *log = storage.failed ? NULL : malloc(sizeof *log);
    if (!log)
        return NULL;
    *log = (struct kept_log){*entry, storage};
    log->entry.text.data = buf_text(&storage);
    if (entry->arguments.size)
        log->entry.arguments = span_after(buf_span(&storage), entry->text.size);
    else
        log->entry.arguments = SPAN_NONE;
    storage = (struct buf){0};
    list_append(&run->result.logs, &log->entry.link);
    return &log->entry;
}

/* NULL if it is dropped. */
static const struct log_entry *admit_log(struct run *run, const struct log_entry *entry)
{
    const struct caps *caps = &run->request.caps;
    /* No character has more than four bytes, whatever malformed text may claim. */
    size_t chars = utf8_count(entry->text);
    run->log_chars += chars > entry->text.size / 4 ? chars : entry->text.size / 4;
    run->held_bytes += entry->arguments.size;
    bool fits = ++run->log_lines <= (size_t)caps->max_log_lines &&
                run->log_chars <= (size_t)caps->max_log_chars &&
                run->held_bytes <= (size_t)caps->memory_mb * MIB;
    const struct log_entry *kept = fits ? copy_log(run, entry) : NULL;
    run->logs_dropped_here += !kept;
    return kept;
}

void logs_add(struct run *run, enum log_level level, struct span text, struct span arguments)
{
    struct log_entry entry = {.level = level, .at_ms = run_elapsed(run), .text = text};
    if (run->request.log_arguments)
        entry.arguments = arguments;
    const struct log_entry *kept = admit_log(run, &entry);
    if (!kept)
        return;
    record_log(run, kept);
    if (run->request.observer->on_log)
        run->request.observer->on_log(run->request.owner, kept);
}

void logs_restore(struct run *run, const struct log_entry *entry)
{
    admit_log(run, entry);
}

void logs_free(struct run *run)
{
    LIST_EACH(link, &run->result.logs) {
        struct kept_log *log = CONTAINER_OF(link, struct kept_log, entry.link);
        buf_free(&log->storage);
        free(log);
    }
}
