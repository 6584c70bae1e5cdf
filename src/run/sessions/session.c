#include "run/sessions/session.h"

#include "run/durability/query.h"
#include "run/durability/restore.h"
#include "run/execution/execution.h"
#include "run/sessions/workers.h"

struct session {
    struct run *run;
    struct session_key key;
    struct session_row row;
    struct session_waiter waiter;
    void (*on_ready)(struct run *run);

    /* While it is rebuilt. */
    struct query *query;
    struct session_history history;
    size_t replayed;
    struct run_context past_context; /* with no store and no monitor */
    struct run *past_run;
};

struct session *session_new(struct run *run, struct error *error)
{
    const struct run_context *context = run->context;
    AUTO_FREE struct session *session = malloc(sizeof *session);
    if (!session) {
        error_no_memory(error);
        return NULL;
    }
    *session = (struct session){run, .past_context = {context->loop, context->pool}};
    if (!session_key_init(&session->key, run->request.tenant, run->request.session, error) ||
        !session_waiter_join(&session->waiter, context->session_workers, session->key.id, error))
        return NULL;
    return take_pointer(&session);
}

/* A run that ends at a limit, or in any other way than by its program's own end, is left out. */
static bool is_kept(const struct run *run)
{
    enum run_status status = run->result.status;
    return (status == RUN_OK || status == RUN_ERROR) && execution_awaits_start(run->execution);
}

void session_free(struct session *session)
{
    if (!session)
        return;
    struct run *run = session->run;
    if (is_kept(run))
        session_waiter_give_worker(&session->waiter, execution_take_worker(run->execution),
                                   run->result.id);
    session_waiter_leave(&session->waiter);
    query_detach(session->query);
    if (session->past_run)
        run_discard(session->past_run);
    session_history_free(&session->history);
    free(session);
}

const struct session_key *session_key_of(const struct session *session)
{
    return &session->key;
}

bool session_await_first(struct session *session, void (*callback)(void *owner), void *owner)
{
    session->waiter.on_first = callback;
    session->waiter.owner = owner;
    return session_waiter_is_first(&session->waiter);
}

void session_set_row(struct session *session, const struct session_row *row)
{
    session->row = *row;
    session->run->request.caps.memory_mb = row->memory_mb;
    session->run->budget.limit = (size_t)row->memory_mb * MIB;
}

bool session_turn_of(const struct session *session, struct session_turn *turn)
{
    if (!session || session->run->result.status == RUN_PENDING)
        return false;
    const struct run *run = session->run;
    size_t bytes =
        journal_entries(run).size + run->request.code.size + run->request.input.json.size;
    *turn = (struct session_turn){
        .key = session->key,
        .is_kept = is_kept(run),
        .can_be_replayed = journal_can_be_replayed(run),
        .has_earlier_runs = session->row.run_count > 0,
        .bytes = (int64_t)bytes,
        .cpu_ms = (int64_t)run->result.stats.cpu_ms,
    };
    return true;
}

/* Rebuilding */

static void lose(const struct session *session, const char *why)
{
    const char *name = session->key.name;
    if (strcmp(why, ROW_EXPIRED) == 0)
        why = "it was not used for the store's retention period";
    run_fail(session->run, "SessionLost",
             "The session %s cannot be rebuilt: %s. This program did not run. Use a session of "
             "another name, or end this one (`hutch sessions end %s`), and load your data again.",
             name, why, name);
}

/* Gives the worker, if there is one, to the borrower. False if that has ended the session's run. */
static bool lend_worker(const struct session *session, struct run *borrower,
                        struct worker_host *worker)
{
    if (!worker || execution_adopt_worker(borrower->execution, worker))
        return true;
    run_fail(session->run, "SandboxUnavailable",
             "the session's worker was lost before this run began");
    return false;
}

/* A worker's setup has the clock readings of every run that it will replay. */
static void pass_later_readings(const struct session *session, struct run *first)
{
    for (size_t i = 1; i < session->history.count; i++)
        execution_expect_journal(first->execution,
                                 buf_span(&session->history.runs[i].history.journal));
    execution_expect_journal(first->execution, journal_entries(session->run));
}

static void on_past_run_done(void *owner, const struct run_result *result);

/* A past run's journal answers all of its calls, but does not hold the code of packages. */
static void lend_code_provider(const struct run *run, struct run *past)
{
    for (size_t i = 0; i < run->request.provider_count; i++) {
        if (run->request.providers[i]->ops->load_code) {
            past->request.providers = &run->request.providers[i];
            past->request.provider_count = 1;
        }
    }
}

/* Takes the worker that has replayed the runs so far; NULL before the first. */
static void replay_next(struct session *session, struct worker_host *worker)
{
    static const struct run_observer observer = {.on_done = on_past_run_done};
    struct run *run = session->run;
    if (session->replayed == session->history.count) {
        session_history_free(&session->history);
        if (lend_worker(session, run, worker))
            session->on_ready(run);
        return;
    }
    struct error error;
    struct run_request request = {.observer = &observer, .owner = session};
    struct run *past = session->past_run = run_new(&session->past_context, &request, &error);
    if (!past) {
        worker_host_free(worker);
        run_fail(run, "SandboxUnavailable", "out of memory");
        return;
    }
    past->is_replay_only = true;
    if (!worker) {
        session_workers_make_room(run->context->session_workers);
        pass_later_readings(session, past);
    }
    lend_code_provider(run, past);
    struct snapshot *snapshot = &session->history.runs[session->replayed++];
    if (lend_worker(session, past, worker) &&
        !(restore_past_run(past, &snapshot->history, session->row.memory_mb, &error) &&
          run_launch(past, true, &error)))
        run_lack_worker(run, &error);
    snapshot_free(snapshot);
}

static void on_past_run_done(void *owner, const struct run_result *result)
{
    struct session *session = owner;
    struct run *past = take_pointer(&session->past_run);
    struct error why;
    error_set(&why, "%s", buf_text(&result->error.message));
    if (run_has_ended(session->run))
        return;
    if (result->status == RUN_OK) {
        replay_next(session, execution_take_worker(past->execution));
    } else if (span_is(buf_span(&result->error.name), "SandboxUnavailable")) {
        run_lack_worker(session->run, &why);
    } else {
        error_wrap(&why, "the replay of its run number %zu failed", session->replayed);
        lose(session, why.message);
    }
}

static void on_history(void *owner, struct session_history *history, const struct error *error)
{
    struct session *session = owner;
    struct run *run = session->run;
    session->query = NULL;
    if (run_has_ended(run))
        return;
    if (error) {
        run_refuse(run, error);
    } else if (strcmp(history->row.current_run, run->result.id) != 0) {
        lose(session, "it was ended while this run waited");
    } else if (history->row.lost[0]) {
        lose(session, history->row.lost);
    } else {
        session_set_row(session, &history->row);
        session->history = *history;
        *history = (struct session_history){0};
        replay_next(session, NULL);
    }
}

void session_prepare(struct session *session, void (*on_ready)(struct run *run))
{
    struct run *run = session->run;
    const struct session_row *row = &session->row;
    struct error error;
    session->on_ready = on_ready;
    /* A resumed run has no row yet, so it takes no warm worker, which would lack its readings. */
    struct worker_host *worker = session_waiter_take_worker(&session->waiter, row->last_run);
    if (worker || (row->exists && !row->run_count))
        replay_next(session, worker);
    else if (!(session->query =
                   session_load(run->context, &session->key, on_history, session, &error)))
        run_refuse(run, &error);
}
