#include "service/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>

#include "base/clock.h"
#include "base/emit.h"
#include "base/file.h"
#include "base/timer.h"
#include "base/work_thread.h"

#define GATHER_MS 20
#define MAX_BACKLOG (16 * MIB)
#define READER_TIMEOUT_MS 1000

struct audit {
    int fd;
    struct work_thread *thread;
    struct timer *timer;
    struct buf gathered;
    uint64_t lost;
    atomic_bool is_closing;

    /* The work thread's, while it has the work item. */
    struct work_item item;
    struct buf batch;
    size_t written;
    bool is_writing;
};

static struct audit *audit_of(struct work_item *item)
{
    return CONTAINER_OF(item, struct audit, item);
}

static bool await_reader(struct audit *audit)
{
    struct pollfd room = {audit->fd, POLLOUT};
    while (poll(&room, 1, READER_TIMEOUT_MS) <= 0)
        if (audit->is_closing)
            return false;
    return true;
}

/* Whole lines of at most PIPE_BUF bytes, which a pipe does not mix with another writer's. */
static struct span next_lines(struct span rest)
{
    const char *end = rest.size > PIPE_BUF ? memrchr(rest.data, '\n', PIPE_BUF) : NULL;
    if (end)
        return span_between(rest.data, end + 1);
    return (struct span){rest.data, rest.size < PIPE_BUF ? rest.size : PIPE_BUF};
}

static void write_batch(struct work_item *item)
{
    struct audit *audit = audit_of(item);
    while (audit->written < audit->batch.size && await_reader(audit)) {
        struct span lines = next_lines(span_after(buf_span(&audit->batch), audit->written));
        if (!file_write_fd(audit->fd, lines))
            return;
        audit->written += lines.size;
    }
}

static void finish_batch(struct work_item *item);

/* Hands the gathered lines to the work thread, or ends the thread if it is closing and has none. */
static void start_batch(void *owner)
{
    struct audit *audit = owner;
    if (audit->is_writing)
        return;
    if (audit->gathered.size) {
        audit->batch = buf_move(&audit->gathered);
        audit->written = 0;
        audit->is_writing = true;
        audit->item = (struct work_item){write_batch, finish_batch};
        work_thread_add(audit->thread, &audit->item);
    } else if (audit->is_closing) {
        work_thread_close(audit->thread);
    }
}

static void finish_batch(struct work_item *item)
{
    struct audit *audit = audit_of(item);
    for (size_t at = audit->written; at < audit->batch.size; at++)
        audit->lost += audit->batch.data[at] == '\n';
    buf_free(&audit->batch);
    audit->is_writing = false;
    if (audit->is_closing)
        start_batch(audit);
    else if (audit->gathered.size)
        timer_start(audit->timer, GATHER_MS);
}

static void free_audit(void *owner)
{
    struct audit *audit = owner;
    if (audit->fd >= 0)
        close(audit->fd);
    timer_free(audit->timer);
    buf_free(&audit->gathered);
    free(audit);
}

static int open_target(const char *target)
{
    if (*target == '/')
        return open(target, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    return fcntl(strcmp(target, "stderr") == 0 ? STDERR_FILENO : STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
}

struct audit *audit_open(uv_loop_t *loop, const char *target, struct error *error)
{
    struct audit *audit = malloc(sizeof *audit);
    if (!audit) {
        error_no_memory(error);
        return NULL;
    }
    *audit = (struct audit){.fd = -1};
    if ((audit->fd = open_target(target)) < 0)
        error_as(error, ERROR_INVALID, "http: cannot write audit lines to %s: %s", target,
                 strerror(errno));
    else if ((audit->timer = timer_new(loop, start_batch, audit)) || error_no_memory(error))
        audit->thread = work_thread_open(loop, free_audit, audit, error);
    if (audit->thread)
        return audit;
    free_audit(audit);
    return NULL;
}

void audit_close(struct audit *audit)
{
    if (!audit)
        return;
    audit->is_closing = true;
    timer_stop(audit->timer);
    start_batch(audit);
}

uint64_t audit_lines_lost(const struct audit *audit)
{
    return audit ? audit->lost : 0;
}

static void begin_line(struct buf *line, const char *event, struct audit_actor actor,
                       const char *run_id)
{
    buf_append_char(line, '{');
    emit_time_field(line, "time", (int64_t)clock_epoch_ms());
    emit_text_field(line, "event", event);
    emit_text_field(line, "runId", run_id);
    emit_text_field(line, "tenant", actor.tenant);
    emit_text_field(line, "caller", actor.caller);
}

static void end_line(struct audit *audit, struct buf *line)
{
    buf_append(line, SPAN("}\n"));
    if (line->failed || audit->gathered.size > MAX_BACKLOG ||
        !buf_reserve(&audit->gathered, line->size)) {
        audit->gathered.failed = false;
        audit->lost++;
        return;
    }
    buf_append(&audit->gathered, buf_span(line));
    if (!audit->is_writing && !timer_running(audit->timer))
        timer_start(audit->timer, GATHER_MS);
}

void audit_call(struct audit *audit, struct audit_actor actor, const char *run_id,
                const struct call_record *call)
{
    if (!audit)
        return;
    AUTO_BUF struct buf line = {0};
    begin_line(&line, "call", actor, run_id);
    emit_integer_field(&line, "seq", call->seq);
    emit_text_field(&line, "fn", call->fn);
    emit_text_field(&line, "outcome", call_outcome_name(call->outcome));
    emit_text_field(&line, "decision", call_decision_name(call->decision));
    emit_decimal_field(&line, "ms", call->ms);
    end_line(audit, &line);
}

void audit_run(struct audit *audit, struct audit_actor actor, const struct run_result *result)
{
    if (!audit)
        return;
    AUTO_BUF struct buf line = {0};
    begin_line(&line, "run", actor, result->id);
    emit_text_field(&line, "status", run_status_name(result->status));
    emit_text_field(&line, "limit", run_limit_name(result->limit));
    emit_key(&line, "stats");
    run_stats_emit(&line, &result->stats);
    end_line(audit, &line);
}
