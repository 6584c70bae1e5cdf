/* What MCP clients send to the server half, and tool results. Each line is a message. */
#include "fuzz.h"
#include "mcp/relay.h"
#include "providers/mcp/unwrap.h"

#define QUESTION SPAN("{\"message\":\"Go on?\"}")
#define NO_CONTENT SPAN("{\"content\":[]}")

static void list_tools(void *owner, struct mcp_request *request)
{
    (void)owner;
    mcp_request_reply(request, SPAN("{\"tools\":[]}"));
}

static void on_answer(void *data, struct span answer, struct span error)
{
    (void)data;
    REQUIRE(!answer.data || fuzz_is_json(answer, 0));
    REQUIRE(!error.data || fuzz_is_json(error, 0));
}

/* The tool "wait" never answers, and "ask" asks the client first. */
static void call_tool(void *owner, struct mcp_request *request, const struct mcp_tool_call *call)
{
    (void)owner;
    REQUIRE(scan_kind(call->arguments) == SCAN_OBJECT);
    if (mcp_request_carry_question(request, "run"))
        return;
    mcp_request_progress(request, 1, 2, call->name);
    if (span_is(call->name, "wait"))
        return;
    if (!span_is(call->name, "ask") || !mcp_request_can_elicit(request) || call->answer.data)
        mcp_request_reply(request, NO_CONTENT);
    else if (mcp_is_modern(mcp_request_revision(request)))
        mcp_request_need_input(request, MCP_ELICIT, QUESTION,
                               call->state.data ? call->state : SPAN("state"));
    else
        mcp_request_elicit(request, QUESTION, on_answer, NULL);
}

static void introduce(void *owner, struct mcp_request *request)
{
    (void)owner;
    mcp_request_introduce(request, SPAN_NONE);
}

static void serve_prompts(void *owner, struct mcp_request *request, struct span params)
{
    (void)owner;
    REQUIRE(!params.data || scan_kind(scan_member(params, "name")) == SCAN_STRING);
    mcp_request_reply(request, SPAN("{}"));
}

static void check_message(void *transport, struct span message)
{
    (void)transport;
    struct error error;
    struct jsonrpc_message parsed;
    REQUIRE(fuzz_is_json_line(message, 0));
    REQUIRE(scan_kind(message) == SCAN_ARRAY || jsonrpc_read(message, &parsed, &error));
}

static void check_reply(void *transport, struct span message, int status)
{
    REQUIRE(status >= 200 && status < 600);
    check_message(transport, message);
}

static void unwrap(struct span json)
{
    if (!fuzz_is_json(json, 0) || scan_kind(json) != SCAN_OBJECT)
        return;
    AUTO_BUF struct buf storage = {0}, text = {0};
    struct tool_result result = tool_result_read(json);
    struct span data = tool_result_data(&result, &storage);
    REQUIRE(!data.data || fuzz_is_json(data, 0));
    tool_result_text(&result, &text);
    AUTO_BUF struct buf extras = {0};
    tool_result_extras(&result, 1024, &extras);
    REQUIRE(extras.size <= 1024 && (!extras.size || scan_kind(buf_span(&extras)) == SCAN_ARRAY));
}

static void on_question(void *owner)
{
    (void)owner;
}

static void on_relayed_answer(void *question, struct span result, struct span error)
{
    REQUIRE(take_pointer(question) != NULL);
    on_answer(NULL, result, error);
}

/* Takes the line for a server's request too. check_message sees what the client is sent. */
static void relay_question(struct mcp_relay *relay, struct mcp_question **question,
                           struct span line)
{
    if (!*question && fuzz_is_json(line, 0))
        *question = mcp_relay_ask(relay, "s", scan_member(line, "method"),
                                  scan_member(line, "params"), on_relayed_answer, question);
}

FUZZ_TARGET(input)
{
    static const struct mcp_service service = {list_tools, call_tool, introduce, serve_prompts};
    static const struct mcp_outlet outlet = {check_message, check_reply};
    struct mcp_question *relayed = NULL;
    struct mcp_relay relay;
    mcp_relay_init(&relay);
    relay.loop = uv_default_loop();
    relay.on_question = on_question;
    struct mcp_server *server =
        mcp_server_new(&(struct mcp_server_options){&service, &relay, &outlet, .relay = &relay});
    while (input.size) {
        struct span message = fuzz_take(&input, '\n');
        mcp_server_receive(server, message, NULL);
        mcp_server_refuse_long(server, message, message.size);
        mcp_server_list_changed(server, MCP_TOOLS);
        relay_question(&relay, &relayed, message);
        unwrap(message);
        uv_run(relay.loop, UV_RUN_NOWAIT);
    }
    mcp_server_free(server);
    REQUIRE(!relayed);
    mcp_relay_destroy(&relay);
    uv_run(relay.loop, UV_RUN_DEFAULT);
}
