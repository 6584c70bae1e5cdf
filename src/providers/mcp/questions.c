/*
 * What a server asks of its client: roots, elicitation and sampling. A legacy server sends a
 * request of its own, which names no call, and a modern one puts its questions in a call's result.
 * Either way the answer comes from the relay or is a default, and never from a program.
 */
#include "base/emit.h"
#include "base/scan.h"
#include "base/timer.h"
#include "providers/mcp/upstream_call.h"
#include "run/run.h"

enum {
    MAX_QUESTIONS = 64,
    MAX_ROUNDS = 16,
    /* A server does not say when it has applied its roots, so calls are held for a moment. */
    ROOTS_ASKED_AGAIN_MS = 1000,
    ROOTS_APPLIED_MS = 100,
};

struct question {
    struct list link;
    struct upstream *upstream;
    struct upstream_call *record; /* NULL if it is a legacy server's request */
    struct buf id;                /* JSON: that request's id, or else its key in `inputRequests` */
    bool is_roots, is_elicitation;
    struct mcp_question *relayed; /* NULL unless the gateway's client is being asked */
    struct timer *timer;          /* gives the default answer */
};

static struct question *question_at(struct list *link)
{
    return CONTAINER_OF(link, struct question, link);
}

static bool may_delay(const struct question *question, const struct upstream_call *record)
{
    return !question->record || question->record == record;
}

void questions_suspend(struct upstream_call *record)
{
    bool is_asking = false;
    LIST_EACH(link, &record->upstream->questions.open)
        is_asking |= question_at(link)->relayed && may_delay(question_at(link), record);
    call_set_suspended(record->call, is_asking && !record->has_waited_enough);
}

static void suspend_sent_calls(struct upstream *upstream)
{
    LIST_EACH(link, &upstream->sent)
        questions_suspend(CONTAINER_OF(link, struct upstream_call, link));
}

static void free_question(struct question *question)
{
    list_remove(&question->link);
    mcp_question_withdraw(question->relayed);
    timer_free(question->timer);
    buf_free(&question->id);
    free(question);
}

void questions_drop(struct upstream *upstream, const struct upstream_call *record)
{
    LIST_EACH(link, &upstream->questions.open)
        if (question_at(link)->record == record)
            free_question(question_at(link));
}

/* Sends the call's next step, once all of its questions have their answers. */
static void send_if_answered(struct upstream_call *record)
{
    LIST_EACH(link, &record->upstream->questions.open)
        if (question_at(link)->record == record)
            return;
    buf_append_char(&record->continuation, '}');
    upstream_calls_send_again(record);
}

static void answer_call(struct upstream_call *record, struct span key, struct span result,
                        struct span error)
{
    if (!result.data) {
        AUTO_BUF struct buf message = {0};
        buf_append_text(&message, "the tool needs input from a person or a model: ");
        scan_string(scan_member(error, "message"), &message);
        upstream_calls_throw(record, buf_span(&message));
        return;
    }
    emit_item(&record->continuation);
    buf_printf(&record->continuation, "%.*s:", SPAN_ARGS(key));
    scan_compact(result, &record->continuation);
    send_if_answered(record);
}

/* Frees the question. Without a result or an error, nobody has answered it. */
static void answer(struct question *question, struct span result, struct span error)
{
    if (!result.data && !error.data && question->is_elicitation)
        result = SPAN("{\"action\":\"cancel\"}");
    if (!result.data && scan_kind(error) != SCAN_OBJECT)
        error = SPAN("{\"code\":-32603,\"message\":\"no client has answered\"}");
    struct upstream *upstream = question->upstream;
    struct upstream_call *record = question->record;
    AUTO_BUF struct buf id = buf_move(&question->id);
    free_question(question);
    suspend_sent_calls(upstream);
    if (record)
        answer_call(record, buf_span(&id), result, error);
    else
        mcp_client_reply(upstream->client, buf_span(&id), result, error);
    upstream_calls_dispatch(upstream);
}

static void on_answer(void *data, struct span result, struct span error)
{
    struct question *question = data;
    question->relayed = NULL;
    answer(question, scan_kind(result) == SCAN_OBJECT ? result : SPAN_NONE, error);
}

static void answer_roots(struct question *question)
{
    struct questions *questions = &question->upstream->questions;
    questions->has_given_roots |= !question->record;
    if (timer_running(questions->roots_timer))
        timer_start(questions->roots_timer, ROOTS_APPLIED_MS);
    answer(question, buf_span(&questions->roots), SPAN_NONE);
}

static void on_timer(void *owner)
{
    struct question *question = owner;
    if (question->is_roots) {
        answer_roots(question);
        return;
    }
    /* The clock stops only once, or a server could hold a run with one question after another. */
    LIST_EACH(link, &question->upstream->sent) {
        struct upstream_call *record = CONTAINER_OF(link, struct upstream_call, link);
        record->has_waited_enough |= question->relayed && may_delay(question, record);
    }
    answer(question, SPAN_NONE, SPAN_NONE);
}

static double time_to_answer(const struct question *question)
{
    const struct upstream *upstream = question->upstream;
    const struct mcp_relay *relay = upstream->questions.relay;
    if (!question->relayed)
        return question->is_roots && relay && relay->awaits_roots ? MCP_AWAIT_ROOTS_MS : 0;
    const struct upstream_call *record = question->record;
    if (!record && !list_empty(&upstream->sent))
        record = CONTAINER_OF(upstream->sent.previous, struct upstream_call, link);
    const struct caps *caps = record ? &call_request(record->call)->caps : &upstream->config->caps;
    return (double)caps->approval_timeout_ms;
}

/* The answer always comes later, from the loop. NULL if too many are open, or memory ran out. */
static struct question *open_question(struct upstream *upstream, struct upstream_call *record,
                                      struct span id, struct span method, struct span params)
{
    struct questions *questions = &upstream->questions;
    size_t count = 0;
    LIST_EACH(link, &questions->open)
        count++;
    struct question *question = count < MAX_QUESTIONS ? malloc(sizeof *question) : NULL;
    if (!question)
        return NULL;
    *question = (struct question){
        .upstream = upstream,
        .record = record,
        .is_roots = scan_is(method, "roots/list") && questions->offers_roots,
        .is_elicitation = scan_is(method, MCP_ELICIT),
        .timer = timer_new(upstream->loop, on_timer, question),
    };
    list_append(&questions->open, &question->link);
    buf_append(&question->id, id);
    if (!question->timer || question->id.failed) {
        free_question(question);
        return NULL;
    }
    if (questions->relay)
        question->relayed = mcp_relay_ask(questions->relay, upstream->provider.name, method, params,
                                          on_answer, question);
    if (question->relayed)
        suspend_sent_calls(upstream);
    timer_start(question->timer, time_to_answer(question));
    return question;
}

void questions_ask(struct upstream_call *record, struct span requests)
{
    if (++record->rounds > MAX_ROUNDS) {
        upstream_calls_throw(record, SPAN("the tool needs input again and again"));
        return;
    }
    if (scan_kind(requests) != SCAN_OBJECT) {
        upstream_calls_send_again(record);
        return;
    }
    emit_json_field(&record->continuation, "inputResponses", SPAN("{"));
    struct span key, request;
    for (struct scan_cursor at = scan_enter(requests); scan_next_member(&at, &key, &request);) {
        if (texts_contain(&record->asked_keys, key))
            continue;
        if (record->task_id)
            texts_add(&record->asked_keys, key);
        if (!open_question(record->upstream, record, key, scan_member(request, "method"),
                           scan_member(request, "params"))) {
            upstream_calls_throw(record, SPAN("the server has too many questions open"));
            return;
        }
    }
    send_if_answered(record);
}

bool questions_take_request(void *owner, const struct jsonrpc_message *request)
{
    struct upstream *upstream = owner;
    struct question *question =
        open_question(upstream, NULL, request->id, request->method, request->params);
    if (question && question->is_roots && list_empty(&upstream->sent))
        timer_start(upstream->questions.roots_timer, MCP_AWAIT_ROOTS_MS + ROOTS_APPLIED_MS);
    if (question && !question->is_roots && !question->relayed)
        free_question(take_pointer(&question));
    return question != NULL;
}

void questions_take_cancellation(struct upstream *upstream, struct span id)
{
    LIST_EACH(link, &upstream->questions.open)
        if (!question_at(link)->record && span_equals(buf_span(&question_at(link)->id), id))
            free_question(question_at(link));
    suspend_sent_calls(upstream);
}

void questions_dismiss(struct upstream *upstream)
{
    LIST_EACH(link, &upstream->questions.open)
        if (!question_at(link)->record && !question_at(link)->is_roots)
            timer_start(question_at(link)->timer, 0);
}

void questions_declare(void *owner, bool is_modern, struct buf *out)
{
    const struct questions *questions = &((struct upstream *)owner)->questions;
    if (questions->offers_roots)
        emit_json_field(out, "roots", is_modern ? SPAN("{}") : SPAN("{\"listChanged\":true}"));
    if (questions->relay)
        mcp_relay_declare(questions->relay, is_modern, out);
    if (is_modern)
        emit_json_field(out, "extensions", SPAN("{\"io.modelcontextprotocol/tasks\":{}}"));
}

static void on_relay_change(struct mcp_relay_watcher *watcher)
{
    struct upstream *upstream = CONTAINER_OF(watcher, struct upstream, questions.watcher);
    bool have_changed = false;
    roots_update(upstream, &have_changed);
    if (!upstream->client)
        return;
    if (upstream_hold_or_begin(upstream))
        provider_start_late(&upstream->provider);
    bool is_asking = false;
    LIST_EACH(link, &upstream->questions.open) {
        struct question *question = question_at(link);
        if (question->is_roots)
            timer_start(question->timer, time_to_answer(question));
        is_asking |= question->is_roots && !question->record;
    }
    if (have_changed && !is_asking && upstream->questions.has_given_roots) {
        mcp_client_notify(upstream->client, "notifications/roots/list_changed", NULL);
        timer_start(upstream->questions.roots_timer, ROOTS_ASKED_AGAIN_MS);
    }
}

void mcp_provider_attach(struct provider *provider, struct mcp_relay *relay)
{
    struct upstream *upstream = upstream_find(provider);
    if (!upstream || upstream->questions.relay)
        return;
    upstream->questions.relay = relay;
    list_append(&relay->watchers, &upstream->questions.watcher.link);
    on_relay_change(&upstream->questions.watcher);
}

static void on_roots_applied(void *upstream)
{
    upstream_calls_dispatch(upstream);
}

bool questions_init(struct upstream *upstream)
{
    struct questions *questions = &upstream->questions;
    *questions = (struct questions){
        .watcher.on_change = on_relay_change,
        .offers_roots = roots_are_offered(upstream->server),
        .roots_timer = timer_new(upstream->loop, on_roots_applied, upstream),
    };
    list_init(&questions->watcher.link);
    list_init(&questions->open);
    bool have_changed;
    return questions->roots_timer && roots_update(upstream, &have_changed);
}

void questions_reset(struct upstream *upstream)
{
    questions_drop(upstream, NULL);
    suspend_sent_calls(upstream);
    upstream->questions.has_given_roots = false;
}
