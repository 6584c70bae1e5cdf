#include "run/execution/logs.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "run/clock.h"
#include "run/durability/journal.h"

struct logs {
    struct run *run;
    size_t lines, chars; /* so far, with those that were dropped */
    size_t dropped, to_skip;
};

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
static const struct log_entry *admit_log(struct logs *logs, const struct log_entry *entry)
{
    const struct caps *caps = &logs->run->request.caps;
    /* No character has more than four bytes, whatever malformed text may claim. */
    size_t chars = utf8_count(entry->text);
    logs->chars += chars > entry->text.size / 4 ? chars : entry->text.size / 4;
    bool fits = ++logs->lines <= (size_t)caps->max_log_lines &&
                logs->chars <= (size_t)caps->max_log_chars &&
                run_reserve_memory(logs->run, entry->arguments.size);
    const struct log_entry *kept = fits ? copy_log(logs->run, entry) : NULL;
    logs->dropped += !kept;
    return kept;
}

void logs_add(struct logs *logs, enum log_level level, struct span text, struct span arguments)
{
    struct run *run = logs->run;
    if (logs->to_skip) {
        logs->to_skip--;
        return;
    }
    struct log_entry entry = {.level = level, .at_ms = run_clock_elapsed(run->clock), .text = text};
    if (run->request.log_arguments)
        entry.arguments = arguments;
    const struct log_entry *kept = admit_log(logs, &entry);
    if (!kept)
        return;
    journal_add_log(run->journal, kept);
    if (run->request.observer->on_log)
        run->request.observer->on_log(run->request.owner, kept);
}

void logs_restore(struct logs *logs, const struct log_entry *entry)
{
    admit_log(logs, entry);
}

void logs_expect_again(struct logs *logs)
{
    logs->to_skip = logs->lines;
}

uint64_t logs_dropped(const struct logs *logs)
{
    return logs->dropped;
}

struct logs *logs_new(struct run *run)
{
    struct logs *logs = malloc(sizeof *logs);
    if (logs)
        *logs = (struct logs){run};
    return logs;
}

void logs_free(struct logs *logs)
{
    if (!logs)
        return;
    LIST_EACH(link, &logs->run->result.logs) {
        struct kept_log *log = CONTAINER_OF(link, struct kept_log, entry.link);
        buf_free(&log->storage);
        free(log);
    }
    free(logs);
}
