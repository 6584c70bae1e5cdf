#include "run/execution/logs.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "run/internal.h"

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
    *log = (struct kept_log){*entry, buf_move(&storage)};
    log->entry.text.data = buf_text(&log->storage);
    log->entry.arguments =
        entry->arguments.size ? span_after(buf_span(&log->storage), entry->text.size) : SPAN_NONE;
    list_append(&run->result.logs, &log->entry.link);
    return &log->entry;
}

const struct log_entry *logs_keep(struct run *run, const struct log_entry *entry)
{
    struct logs *logs = &run->logs;
    const struct caps *caps = &run->request.caps;
    /* No character has more than four bytes, whatever malformed text may claim. */
    size_t chars = utf8_count(entry->text);
    logs->chars += chars > entry->text.size / 4 ? chars : entry->text.size / 4;
    bool fits = ++logs->lines <= (size_t)caps->max_log_lines &&
                logs->chars <= (size_t)caps->max_log_chars &&
                run_reserve_memory(run, entry->arguments.size);
    const struct log_entry *kept = fits ? copy_log(run, entry) : NULL;
    logs->dropped += !kept;
    return kept;
}

void logs_add(struct run *run, enum log_level level, struct span text, struct span arguments)
{
    if (run->logs.to_skip) {
        run->logs.to_skip--;
        return;
    }
    struct log_entry entry = {
        .level = level, .at_ms = run_clock_elapsed(&run->clock), .text = text};
    if (run->request.log_arguments)
        entry.arguments = arguments;
    const struct log_entry *kept = logs_keep(run, &entry);
    if (!kept)
        return;
    journal_add_log(run, kept);
    if (run->request.observer->on_log)
        run->request.observer->on_log(run->request.owner, kept);
}

void logs_skip_repeats(struct run *run)
{
    run->logs.to_skip = run->logs.lines;
}

size_t logs_dropped_count(const struct run *run)
{
    return run->logs.dropped;
}

void logs_free(struct run *run)
{
    LIST_EACH(link, &run->result.logs) {
        struct kept_log *log = CONTAINER_OF(link, struct kept_log, entry.link);
        buf_free(&log->storage);
        free(log);
    }
}
