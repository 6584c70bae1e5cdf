/* stored_reserve: which of several clients makes a call that a run waits for. */
#include "base/scan.h"
#include "run/durability/query.h"

struct reservations {
    struct query base;
    stored_calls_callback *done;
    struct buf client;
    struct buf wanted, granted; /* of uint32_t, each a call's seq */
    struct run_version known;   /* in which all the wanted calls wait for a client; or `{0}` */
    struct snapshot snapshot;
};

/* By the database's clock, which every replica shares. */
static double now_ms(const struct snapshot *snapshot)
{
    return (double)(snapshot->row.updated_ms + snapshot->row.idle_ms);
}

static bool has_lapsed(const struct snapshot *snapshot, const struct entry *reservation)
{
    double timeout_ms = (double)caps_default().timeout_ms;
    struct span caps = scan_member(snapshot->history.begin.value.json, "caps");
    scan_number(scan_member(caps, "timeoutMs"), &timeout_ms);
    return now_ms(snapshot) - reservation->ms > timeout_ms;
}

static bool is_lost_effect(const struct snapshot *snapshot, const struct past_call *call)
{
    return call->record.wait == WAIT_CLIENT && call->record.has_effects && call->reservation.kind &&
           has_lapsed(snapshot, &call->reservation);
}

static bool is_free_for(const struct snapshot *snapshot, const struct past_call *call,
                        struct span client)
{
    const struct entry *held = &call->reservation;
    return call->record.wait == WAIT_CLIENT && !snapshot->row.cancelled &&
           (!held->kind || span_equals(held->name, client) ||
            (!call->record.has_effects && has_lapsed(snapshot, held)));
}

static bool reserve(struct reservations *reservations, uint32_t seq, struct database *database,
                    struct error *error)
{
    const struct snapshot *snapshot = &reservations->snapshot;
    AUTO_BUF struct buf bytes = {0};
    entry_append(&bytes, &(struct entry){ENTRY_RESERVATION, .call = seq, .ms = now_ms(snapshot),
                                         .name = buf_span(&reservations->client)});
    buf_append_bytes(&reservations->granted, &seq, sizeof seq);
    return bytes.failed || reservations->granted.failed
               ? error_no_memory(error)
               : rows_reserve(database, snapshot->row.id, seq, buf_span(&bytes), error);
}

static bool reserve_by_history(struct reservations *reservations, struct database *database,
                               struct error *error)
{
    struct snapshot *snapshot = &reservations->snapshot;
    struct history *history = &snapshot->history;
    for (size_t i = 0; i < history->call_count && snapshot->state != STORED_RUNNING; i++)
        if (is_lost_effect(snapshot, &history->calls[i]))
            return snapshot_end_as_unknown(snapshot, database, &history->calls[i], error);

    const uint32_t *wanted = (const void *)reservations->wanted.data;
    for (size_t i = 0; i < reservations->wanted.size / sizeof *wanted; i++) {
        struct past_call *call = history_find(history, wanted[i]);
        if (!call || !call->waited[FOR_CLIENT])
            return error_as(error, ERROR_INVALID, "call %u of run %s does not wait for a result",
                            wanted[i], history->result.id);
        if (!is_free_for(snapshot, call, buf_span(&reservations->client)))
            continue;
        call->record.wait = WAIT_NONE; /* so that a call which is named twice is granted once */
        if (!reserve(reservations, wanted[i], database, error))
            return false;
    }
    return true;
}

static bool reserve_calls(void *data, struct database *database, struct error *error)
{
    struct reservations *reservations = data;
    struct snapshot *snapshot = &reservations->snapshot;
    if (!snapshot_find(snapshot, database, &reservations->base.key, true, error))
        return false;
    const struct run_row *row = &snapshot->row;
    const uint32_t *wanted = (const void *)reservations->wanted.data;
    size_t count = reservations->wanted.size / sizeof *wanted;
    buf_free(&reservations->granted);

    /* Calls that are known to wait, and that nobody has reserved or answered, need no history. */
    AUTO_BUF struct buf taken = {0};
    bool is_known = count && snapshot->state == STORED_PENDING &&
                    row->fence == reservations->known.fence &&
                    row->parts == reservations->known.parts;
    if (is_known && !rows_read_answers(database, row->id, wanted[0], &taken, error))
        return false;
    if (!is_known || taken.size)
        return snapshot_load(snapshot, database, error) &&
               reserve_by_history(reservations, database, error);
    for (size_t i = 0; i < count; i++)
        if (!reserve(reservations, wanted[i], database, error))
            return false;
    return true;
}

static void deliver(void *data, const struct error *error)
{
    const struct reservations *reservations = data;
    const struct buf *granted = &reservations->granted;
    struct stored_calls calls = {(const void *)granted->data, granted->size / sizeof *calls.seqs};
    reservations->done(reservations->base.owner, error ? NULL : &calls, error);
}

static void clear(void *data)
{
    struct reservations *reservations = data;
    buf_free(&reservations->client);
    buf_free(&reservations->wanted);
    buf_free(&reservations->granted);
    snapshot_free(&reservations->snapshot);
}

struct query *stored_reserve(const struct run_context *context, struct stored_scope scope,
                             const char *id, struct span client, struct stored_calls calls,
                             stored_calls_callback *done, void *owner, struct error *error)
{
    static const struct query_type type = {sizeof(struct reservations), JOB_CHANGES, reserve_calls,
                                           deliver, clear};
    struct reservations *reservations = query_new(context, &type, scope, id, owner, error);
    if (!reservations)
        return NULL;
    reservations->done = done;
    reservations->known = calls.known;
    buf_append(&reservations->client, client);
    buf_append_bytes(&reservations->wanted, calls.seqs, calls.count * sizeof *calls.seqs);
    bool is_copied = !reservations->client.failed && !reservations->wanted.failed;
    return query_submit(&reservations->base, is_copied || error_no_memory(error), error);
}
