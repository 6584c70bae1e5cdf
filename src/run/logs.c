/* The guest keeps to the log caps itself; they are applied again here, since it may not. */
#include "run/state.h"

#include "base/scan.h"
#include "base/utf8.h"

struct kept_log {
    struct log_entry entry;
    struct buf storage;
};

static bool keep(struct run *run, enum log_level level, struct span text, struct span arguments)
{
    AUTO_BUF struct buf storage = {0};
    buf_append(&storage, text);
    scan_compact(arguments, &storage);
    struct kept_log *log = storage.failed ? NULL : malloc(sizeof *log);
    if (!log)
        return false;
    *log = (struct kept_log){
        .entry = {.level = level,
                  .at_ms = run_elapsed(run),
                  .text = {buf_text(&storage), text.size},
                  .arguments = span_after(buf_span(&storage), text.size)},
        .storage = storage,
    };
    storage = (struct buf){0};
    list_append(&run->result.logs, &log->entry.link);
    if (run->request.observer->on_log)
        run->request.observer->on_log(run->request.owner, &log->entry);
    return true;
}

void logs_add(struct run *run, enum log_level level, struct span text, struct span arguments)
{
    const struct caps *caps = &run->request.caps;
    if (!run->request.log_arguments)
        arguments = SPAN_NONE;
    /* No character has more than four bytes, whatever malformed text may claim. */
    size_t chars = utf8_count(text) > text.size / 4 ? utf8_count(text) : text.size / 4;
    run->log_chars += chars;
    run->held_bytes += arguments.size;
    if (++run->log_lines > (size_t)caps->max_log_lines ||
        run->log_chars > (size_t)caps->max_log_chars ||
        run->held_bytes > (size_t)caps->memory_mb * MIB || !keep(run, level, text, arguments))
        run->logs_dropped_here++;
}

void logs_free(struct run *run)
{
    LIST_EACH(link, &run->result.logs) {
        struct kept_log *log = CONTAINER_OF(link, struct kept_log, entry.link);
        buf_free(&log->storage);
        free(log);
    }
}
