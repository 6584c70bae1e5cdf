#include "run/durability/reservation.h"

#include "base/scan.h"

void reservations_free(struct reservations *reservations)
{
    buf_free(&reservations->client);
    buf_free(&reservations->wanted);
    buf_free(&reservations->granted);
}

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

static bool grant(struct reservations *reservations, const struct snapshot *snapshot, uint32_t seq,
                  struct database *database, struct error *error)
{
    AUTO_BUF struct buf bytes = {0};
    entry_append(&bytes, &(struct entry){ENTRY_RESERVATION, .call = seq, .ms = now_ms(snapshot),
                                         .name = buf_span(&reservations->client)});
    buf_append_bytes(&reservations->granted, &seq, sizeof seq);
    return bytes.failed || reservations->granted.failed
               ? error_no_memory(error)
               : rows_reserve(database, snapshot->row.id, seq, buf_span(&bytes), error);
}

static bool reserve_by_history(struct reservations *reservations, struct snapshot *snapshot,
                               struct database *database, int64_t retention_ms, struct error *error)
{
    struct history *history = &snapshot->history;
    for (size_t i = 0; i < history->call_count && snapshot->state != STORED_RUNNING; i++)
        if (is_lost_effect(snapshot, &history->calls[i]))
            return snapshot_end_as_unknown(snapshot, database, &history->calls[i], retention_ms,
                                           error);

    const uint32_t *wanted = (const void *)reservations->wanted.data;
    for (size_t i = 0; i < reservations->wanted.size / sizeof *wanted; i++) {
        struct past_call *call = history_find(history, wanted[i]);
        if (!call || !call->waited[FOR_CLIENT])
            return error_as(error, ERROR_INVALID, "call %u of run %s does not wait for a result",
                            wanted[i], history->result.id);
        if (!is_free_for(snapshot, call, buf_span(&reservations->client)))
            continue;
        call->record.wait = WAIT_NONE; /* so that a call which is named twice is granted once */
        if (!grant(reservations, snapshot, wanted[i], database, error))
            return false;
    }
    return true;
}

bool reservations_make(struct reservations *reservations, struct snapshot *snapshot,
                       struct database *database, int64_t retention_ms, struct error *error)
{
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
               reserve_by_history(reservations, snapshot, database, retention_ms, error);
    for (size_t i = 0; i < count; i++)
        if (!grant(reservations, snapshot, wanted[i], database, error))
            return false;
    return true;
}
