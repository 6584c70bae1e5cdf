#include "run/durability/snapshot.h"

#include <stdio.h>

#include "base/utf8.h"

#define SHOWN_ID_SIZE 40

static bool no_such_run(const char *id, struct error *error)
{
    AUTO_BUF struct buf shown = {0};
    utf8_append_visible(&shown, utf8_prefix(span_of(id), SHOWN_ID_SIZE));
    return error_as(
        error, ERROR_MISSING,
        "there is no stored run \"%s\": it may have expired, or have had nothing to keep",
        buf_text(&shown));
}

bool run_key_init(struct run_key *key, struct stored_scope scope, const char *id,
                  struct error *error)
{
    if (id && (strlen(id) != RUN_ID_SIZE - 1 || id[strspn(id, "0123456789abcdef")]))
        return no_such_run(id, error);
    snprintf(key->id, sizeof key->id, "%s", id ? id : "");
    key->tenant = scope.every_tenant ? NULL : strdup(scope.tenant ? scope.tenant : "");
    return scope.every_tenant || key->tenant || error_no_memory(error);
}

void run_key_free(struct run_key *key)
{
    free(key->tenant);
    key->tenant = NULL;
}

void snapshot_free(struct snapshot *snapshot)
{
    run_row_free(&snapshot->row);
    history_free(&snapshot->history);
}

bool snapshot_state_of(struct database *database, const struct run_row *row,
                       enum stored_state *state, struct error *error)
{
    if (strcmp(row->status, ROW_RUNNING) != 0) {
        *state = strcmp(row->status, ROW_PENDING) == 0 ? STORED_PENDING : STORED_ENDED;
        return true;
    }
    bool lapsed = false;
    bool ok = database->driver->has_lapsed(database, row->holder, row->updated_ms, &lapsed, error);
    *state = lapsed ? STORED_INTERRUPTED : STORED_RUNNING;
    return ok;
}

bool snapshot_find(struct snapshot *snapshot, struct database *database, const struct run_key *key,
                   bool lock, struct error *error)
{
    struct run_row *row = &snapshot->row;
    if (!rows_find(database, key->id, lock, row, error))
        return false;
    if (!row->id[0] || (key->tenant && !span_is(buf_span(&row->tenant), key->tenant)))
        return no_such_run(key->id, error);
    return snapshot_state_of(database, row, &snapshot->state, error);
}

bool snapshot_load_answers(struct snapshot *snapshot, struct database *database,
                           struct error *error)
{
    struct history *history = &snapshot->history;
    buf_free(&history->answers);
    bool ok = rows_read_answers(database, snapshot->row.id, 0, &history->answers, error);
    snapshot->stored_answers_size = history->answers.size;
    return ok && history_parse_answers(history, error);
}

bool snapshot_load(struct snapshot *snapshot, struct database *database, struct error *error)
{
    history_free(&snapshot->history);
    return rows_read_journal(database, snapshot->row.id, &snapshot->history.journal, error) &&
           history_parse(&snapshot->history, snapshot->row.id, error) &&
           snapshot_load_answers(snapshot, database, error);
}

bool snapshot_end(struct snapshot *snapshot, struct database *database, enum run_status status,
                  const char *name, const char *message, struct error *error)
{
    struct history *history = &snapshot->history;
    struct run_result *result = &history->result;
    result->status = status;
    run_error_set(&result->error, name, message);
    size_t old_size = history->journal.size;
    history_append_end(&history->journal, result);

    struct run_row *row = &snapshot->row;
    snprintf(row->status, sizeof row->status, "%s", run_status_name(status));
    row->fence = 0;
    snapshot->state = STORED_ENDED;
    return history_parse(history, row->id, error) &&
           rows_add_to_journal(database, row, span_after(buf_span(&history->journal), old_size),
                               error) &&
           rows_update(database, row, error);
}

/*
 * An unknown outcome ends the run. If it were an exception, a retry loop in the program would make
 * the call again.
 */
bool snapshot_end_as_unknown(struct snapshot *snapshot, struct database *database,
                             const struct past_call *call, struct error *error)
{
    char message[512];
    snprintf(message, sizeof message,
             "The run was interrupted during call %u (%.200s), which may or may not have taken "
             "effect. It was not sent again.",
             call->made.call, call->fn);
    return snapshot_end(snapshot, database, RUN_ERROR, "OutcomeUnknown", message, error);
}

bool snapshot_abort(struct snapshot *snapshot, struct database *database, struct error *error)
{
    return snapshot_end(snapshot, database, RUN_ABORTED, "AbortError", "The run was cancelled",
                        error);
}
