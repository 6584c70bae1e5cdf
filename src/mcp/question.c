/*
 * Our requests to the client. A legacy client is sent each at once. A modern one can only be asked
 * in the reply to one of its own calls, so the question waits for mcp_request_carry_question.
 */
#include <inttypes.h>

#include "base/emit.h"
#include "base/scan.h"
#include "mcp/server_internal.h"

/*
 * Starts a `requestState`, and is followed by the question's id, a space and the run's id. It is
 * not signed: a client that forges one only answers its own question.
 */
#define QUESTION_STATE "question "

struct mcp_question {
    struct list link;
    struct mcp_server *server;
    int64_t id;
    mcp_answer_handler *on_answer;
    void *data;

    /* For a modern client; else NULL. */
    const char *method;
    char *params;
    char *run_id; /* of the run in whose call it was asked; NULL until then */
};

static struct mcp_question *question_at(struct list *link)
{
    return CONTAINER_OF(link, struct mcp_question, link);
}

static void free_question(struct mcp_question *question)
{
    list_remove(&question->link);
    free(question->params);
    free(question->run_id);
    free(question);
}

struct mcp_question *mcp_server_ask(struct mcp_server *server, bool is_modern, const char *method,
                                    struct span params, mcp_answer_handler *on_answer, void *data)
{
    struct mcp_question *question = malloc(sizeof *question);
    if (!question)
        return NULL;
    *question = (struct mcp_question){
        .server = server, .id = ++server->last_question_id, .on_answer = on_answer, .data = data};
    list_append(&server->questions, &question->link);
    AUTO_BUF struct buf message = {0};
    if (is_modern) {
        question->method = method;
        question->params = span_dup(params);
    } else {
        jsonrpc_begin_request(&message, question->id, method);
        buf_append(&message, params);
        jsonrpc_end(&message);
        mcp_server_send(server, &message);
    }
    if (is_modern ? !question->params : message.failed)
        free_question(take_pointer(&question));
    return question;
}

struct mcp_question *mcp_request_elicit(struct mcp_request *request, struct span params,
                                        mcp_answer_handler *on_answer, void *data)
{
    return mcp_server_ask(request->server, false, MCP_ELICIT, params, on_answer, data);
}

void mcp_question_withdraw(struct mcp_question *question)
{
    if (!question)
        return;
    AUTO_BUF struct buf members = {0};
    emit_integer_field(&members, "requestId", question->id);
    if (!question->method)
        mcp_server_notify(question->server, "notifications/cancelled", &members);
    free_question(question);
}

static void answer(struct mcp_question *question, struct span result, struct span error)
{
    struct mcp_question ended = *question;
    free_question(question);
    ended.on_answer(ended.data, result, error);
}

void mcp_server_take_answer(struct mcp_server *server, struct span id, struct span result,
                            struct span error)
{
    int64_t number = 0;
    scan_integer(id, &number);
    LIST_EACH(link, &server->questions) {
        if (question_at(link)->id == number) {
            answer(question_at(link), result, error);
            return;
        }
    }
}

void mcp_server_end_questions(struct mcp_server *server)
{
    while (!list_empty(&server->questions))
        answer(question_at(server->questions.next), SPAN_NONE, SPAN_NONE);
}

bool mcp_request_carry_question(struct mcp_request *request, const char *run_id)
{
    if (!mcp_is_modern(request->peer.revision))
        return false;
    LIST_EACH(link, &request->server->questions) {
        struct mcp_question *question = question_at(link);
        /* A client that resumes the run which carried a question has dropped that question. */
        if (!question->method || (question->run_id && strcmp(question->run_id, run_id) != 0))
            continue;
        AUTO_BUF struct buf state = {0};
        buf_printf(&state, QUESTION_STATE "%" PRId64 " %s", question->id, run_id);
        if (!question->run_id)
            question->run_id = strdup(run_id);
        mcp_request_need_input(request, question->method, span_of(question->params),
                               buf_span(&state));
        return true;
    }
    return false;
}

bool mcp_server_take_carried_answer(struct mcp_server *server, struct mcp_tool_call *call)
{
    if (!span_starts_with(call->state, SPAN(QUESTION_STATE)))
        return false;
    struct span run_id = span_after(call->state, strlen(QUESTION_STATE));
    struct span id = span_take_field(&run_id, " ");
    if (!run_id.size)
        return false;
    mcp_server_take_answer(server, id, call->answer, SPAN_NONE);
    call->run_id = run_id;
    call->state = call->answer = SPAN_NONE;
    return true;
}
