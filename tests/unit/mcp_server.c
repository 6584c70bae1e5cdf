/* The server half, with a service that leaves every request open. Tests write JSON with ' for ". */
#include "mcp/server.h"
#include "unit.h"

#define META(revision)                                                                          \
    "'_meta':{'progressToken':5,'" MCP_META_REVISION "':'" revision "','" MCP_META_CAPABILITIES \
    "':{'elicitation':{}}}"
#define MODERN META("2026-07-28")
#define REQUEST(id, method, members) \
    "{'jsonrpc':'2.0','id':" #id ",'method':'" method "','params':{" members "}}"
#define CANCEL(id) \
    "{'jsonrpc':'2.0','method':'notifications/cancelled','params':{'requestId':" #id "}}"

static struct bench {
    struct mcp_server *server;
    struct mcp_request *open;
    struct buf heard; /* what the client and the service were given */
    int status;
} bench;

static void swap_bytes(char *text, char from, char to)
{
    while ((text = strchr(text, from)))
        *text = to;
}

static void hear(void *transport, struct span message)
{
    (void)transport;
    buf_append(&bench.heard, message);
    if (bench.heard.data)
        swap_bytes(bench.heard.data, '"', '\'');
}

static void hear_reply(void *transport, struct span message, int status)
{
    hear(transport, message);
    bench.status = status;
}

static void on_cancel(void *data)
{
    hear(data, SPAN("cancelled"));
}

static void on_introduce(void *owner, struct mcp_request *request)
{
    (void)owner;
    mcp_request_introduce(request, SPAN_NONE);
}

static void on_list(void *owner, struct mcp_request *request)
{
    bench.open = request;
    mcp_request_on_cancel(request, on_cancel, owner);
}

static void on_call(void *owner, struct mcp_request *request, const struct mcp_tool_call *call)
{
    bench.open = request;
    hear(owner, call->arguments);
    hear(owner, call->state);
    hear(owner, call->answer);
}

static void on_answer(void *data, struct span answer, struct span error)
{
    (void)error;
    assert_ptr_equal(data, &bench);
    hear(NULL, answer);
}

static bool receive(const char *text, const struct mcp_routing *routing)
{
    AUTO_FREE char *json = strdup(text);
    swap_bytes(json, '\'', '"');
    buf_free(&bench.heard);
    return mcp_server_receive(bench.server, span_of(json), routing);
}

static void assert_heard(const char *part)
{
    assert_contains(buf_text(&bench.heard), part);
}

static int set_up(void **state)
{
    (void)state;
    static const struct mcp_service service = {on_list, on_call, on_introduce};
    static const struct mcp_outlet outlet = {hear, hear_reply};
    bench = (struct bench){
        .server = mcp_server_new(&(struct mcp_server_options){&service, .outlet = &outlet})};
    return bench.server == NULL;
}

static int tear_down(void **state)
{
    (void)state;
    mcp_server_free(bench.server);
    buf_free(&bench.heard);
    return 0;
}

TEST(the_handshake_settles_on_a_legacy_revision)
{
    receive(REQUEST(1, "initialize", "'protocolVersion':'2024-11-05'"), NULL);
    assert_heard("'result':{'protocolVersion':'2024-11-05'");
    receive(REQUEST(1, "initialize", "'protocolVersion':'2026-07-28'"), NULL);
    assert_heard("'result':{'protocolVersion':'2025-11-25'");
    mcp_server_list_changed(bench.server, MCP_TOOLS);
    assert_heard("notifications/tools/list_changed");
}

TEST(a_result_is_framed_for_its_era)
{
    receive(REQUEST(1, "tools/list", ""), NULL);
    mcp_request_reply(bench.open, SPAN("{\"tools\":[]}"));
    assert_heard("'result':{'tools':[]}}");
    receive(REQUEST(2, "tools/list", MODERN), NULL);
    mcp_request_reply(bench.open, SPAN("{\"tools\":[]}"));
    assert_heard("'result':{'resultType':'complete','ttlMs':0,'cacheScope':'private','_meta':{");
    assert_heard("}},'tools':[]}}");
}

TEST(a_bad_request_gets_its_code_and_status)
{
    static const struct {
        const char *text;
        struct mcp_routing routing;
        const char *code;
        int status;
    } rows[] = {
        {"{'id':1,", {0}, "'id':1,'error':{'code':-32700", 400},
        {"[]", {0}, "-32600", 400},
        {REQUEST(1, "nothing", ""), {0}, "-32601", 200},
        {REQUEST(1, "tools/call", "'name':'t','arguments':[]"), {0}, "-32602", 200},
        {REQUEST(1, "ping", ""), {"1999"}, "-32022", 400},
        {REQUEST(1, "tools/list", ""), {"2026-07-28", "tools/list"}, "-32602", 400},
        {REQUEST(1, "ping", MODERN), {"2026-07-28", "ping"}, "-32601", 404},
        {REQUEST(1, "tools/list", MODERN), {"2026-07-28"}, "-32020", 400},
        {REQUEST(1, "tools/list", META("9")), {"2026-07-28", "tools/list"}, "-32020", 400},
        {REQUEST(1, "tools/list", META("9")), {"9", "tools/list"}, "'requested':'9'", 400},
        {REQUEST(1, "tools/call", "'name':'t'," MODERN),
         {"2026-07-28", "tools/call", "u"},
         "-32020",
         400},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_true(receive(rows[i].text, &rows[i].routing));
        assert_heard(rows[i].code);
        assert_int_equal(bench.status, rows[i].status);
    }
    assert_false(mcp_server_busy(bench.server));
}

TEST(a_batch_is_answered_once_its_last_request_has_ended)
{
    assert_true(receive("[" REQUEST(1, "ping", "") "," REQUEST(2, "tools/list", "") "]", NULL));
    assert_int_equal(bench.heard.size, 0);
    assert_false(receive(CANCEL(2), NULL));
    assert_string_equal(bench.heard.data, "cancelled[{'jsonrpc':'2.0','id':1,'result':{}}]");
    assert_false(receive("[" CANCEL(2) "]", NULL));
    assert_int_equal(bench.heard.size, 0);
}

TEST(a_modern_client_hears_of_changes_only_while_it_listens)
{
    receive(REQUEST(4, "subscriptions/listen", "'notifications':{'toolsListChanged':true}," MODERN),
            NULL);
    assert_heard("acknowledged");
    assert_false(mcp_server_busy(bench.server));
    mcp_server_list_changed(bench.server, MCP_TOOLS);
    assert_heard("list_changed','params':{'_meta':{'" MCP_META_SUBSCRIPTION "':4}}");
    receive(CANCEL(4), NULL);
    mcp_server_list_changed(bench.server, MCP_TOOLS);
    assert_int_equal(bench.heard.size, 0);
}

TEST(progress_only_rises)
{
    receive(REQUEST(1, "tools/call", "'name':'t'," MODERN), NULL);
    mcp_request_progress(bench.open, 2, 0, SPAN("first"));
    mcp_request_progress(bench.open, 2, 0, SPAN("again"));
    assert_heard("{'progressToken':5,'progress':2,'message':'first'}");
    assert_null(strstr(bench.heard.data, "again"));
}

TEST(a_legacy_client_is_asked_by_a_request)
{
    receive(REQUEST(1, "initialize", "'capabilities':{'elicitation':{}}"), NULL);
    receive(REQUEST(2, "tools/call", "'name':'t'"), NULL);
    assert_true(mcp_request_can_elicit(bench.open));
    mcp_request_elicit(bench.open, SPAN("{}"), on_answer, &bench);
    assert_heard("'id':1,'method':'elicitation/create'");
    receive("{'jsonrpc':'2.0','id':1,'result':{'action':'accept'}}", NULL);
    assert_string_equal(bench.heard.data, "{'action':'accept'}");

    mcp_question_withdraw(mcp_request_elicit(bench.open, SPAN("{}"), on_answer, &bench));
    assert_heard("'notifications/cancelled','params':{'requestId':2}");

    mcp_request_elicit(bench.open, SPAN("{}"), on_answer, &bench);
    mcp_request_reply(bench.open, SPAN("{}"));
    assert_heard("'id':2,'result'");
    receive("{'jsonrpc':'2.0','id':3,'result':{'action':'decline'}}", NULL);
    assert_string_equal(bench.heard.data, "{'action':'decline'}");
}

TEST(a_modern_client_is_asked_by_a_result)
{
    receive(REQUEST(1, "tools/call", "'name':'t'," MODERN), NULL);
    mcp_request_need_input(bench.open, MCP_ELICIT, SPAN("{}"), SPAN("handle"));
    assert_heard("'resultType':'input_required'");
    assert_heard("'inputRequests':{'question':{'method':'elicitation/create','params':{}}}");
    receive(REQUEST(2, "tools/call",
                    "'name':'t','requestState':'handle','inputResponses':{'question':[1]}," MODERN),
            NULL);
    assert_string_equal(bench.heard.data, "{}handle[1]");
}

#define SERVED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVED(the_handshake_settles_on_a_legacy_revision),
        SERVED(a_result_is_framed_for_its_era),
        SERVED(a_bad_request_gets_its_code_and_status),
        SERVED(a_batch_is_answered_once_its_last_request_has_ended),
        SERVED(a_modern_client_hears_of_changes_only_while_it_listens),
        SERVED(progress_only_rises),
        SERVED(a_legacy_client_is_asked_by_a_request),
        SERVED(a_modern_client_is_asked_by_a_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
