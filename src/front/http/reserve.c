/* A client asks which of a run's pending calls it is to make, so that no two make the same. */
#include "base/emit.h"
#include "base/members.h"
#include "base/scan.h"
#include "front/http/routes.h"

#define MAX_CLIENT_SIZE 64

static void on_reserved(void *owner, const struct stored_calls *calls, const struct error *error)
{
    struct visit *visit = owner;
    if (error) {
        visit_fail(visit, error);
        return;
    }
    AUTO_BUF struct buf json = {0};
    buf_append_text(&json, "{\"granted\":[");
    for (size_t at = 0; at < calls->count; at++) {
        char id[CALL_ID_SIZE];
        call_id_format(id, visit->id, calls->seqs[at]);
        emit_item(&json);
        emit_string(&json, span_of(id));
    }
    buf_append_text(&json, "]}");
    visit_reply_json(visit, 200, &json);
}

static bool read_client(struct span json, struct buf *client, struct error *error)
{
    if (scan_string(json, client) && client->size > 0 && client->size <= MAX_CLIENT_SIZE)
        return true;
    return error_as(error, ERROR_INVALID, "client must be a string of 1 to %d bytes",
                    MAX_CLIENT_SIZE);
}

static bool read_calls(struct span json, const char *run_id, struct buf *seqs, struct error *error)
{
    if (scan_kind(json) != SCAN_ARRAY)
        return error_as(error, ERROR_INVALID, "calls must be an array of call ids");
    struct span id;
    for (struct scan_cursor cursor = scan_enter(json); scan_next_item(&cursor, &id);) {
        uint32_t seq;
        if (!answers_read_call_id(id, run_id, &seq, error))
            return false;
        buf_append_bytes(seqs, &seq, sizeof seq);
    }
    return !seqs->failed || error_no_memory(error);
}

static bool reserve(struct visit *visit, struct error *error)
{
    struct span name = SPAN_NONE, ids = SPAN_NONE;
    AUTO_BUF struct buf client = {0}, seqs = {0};
    if (!MEMBERS_READ(visit_json(visit), MEMBERS_STRICT, error, MEMBER("client", &name),
                      MEMBER("calls", &ids)) ||
        !read_client(name, &client, error) || !read_calls(ids, visit->id, &seqs, error))
        return false;
    struct stored_calls calls = {(const void *)seqs.data, seqs.size / sizeof *calls.seqs};
    return stored_reserve(&visit->caller->context, visit_scope(visit), visit->id, buf_span(&client),
                          calls, on_reserved, visit, error);
}

void route_reserve_calls(struct visit *visit)
{
    struct error error;
    if (guard_json_body(visit) && !reserve(visit, &error))
        visit_fail(visit, &error);
}
