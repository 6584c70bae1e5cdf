#include "jsonrpc/jsonrpc.h"

#include "unit.h"

static struct jsonrpc_message parse(const char *text, int wanted_code)
{
    struct jsonrpc_message message;
    struct error error;
    assert_int_equal(jsonrpc_parse(span_of(text), 0, &message, &error), wanted_code);
    return message;
}

TEST(tells_the_four_kinds_apart)
{
    struct jsonrpc_message message =
        parse("{ \"params\": [1], \"method\": \"m\", \"id\": \"a\", \"jsonrpc\": \"2.0\" }", 0);
    assert_int_equal(message.kind, JSONRPC_REQUEST);
    assert_span_is(message.id, "\"a\"");
    assert_span_is(message.params, "[1]");

    message = parse("{\"jsonrpc\":\"2.0\",\"method\":\"m\",\"params\":null}", 0);
    assert_int_equal(message.kind, JSONRPC_NOTIFICATION);
    assert_null(message.params.data);

    message = parse("{\"jsonrpc\":\"2.0\",\"id\":9007199254741111,\"result\":null}", 0);
    assert_int_equal(message.kind, JSONRPC_RESULT);
    assert_span_is(message.id, "9007199254741111");

    message = parse("{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-5}}", 0);
    assert_int_equal(message.kind, JSONRPC_ERROR);
    assert_int_equal(jsonrpc_error_code(message.error), -5);
}

TEST(refuses_other_shapes_and_keeps_their_id)
{
    static const char *const texts[] = {
        "{\"id\":1,\"method\":\"m\"}",
        "{\"jsonrpc\":\"2.0\",\"id\":1}",
        "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":5}",
        "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"m\",\"params\":5}",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_span_is(parse(texts[i], JSONRPC_INVALID_REQUEST).id, "1");
    assert_null(parse("[1]", JSONRPC_INVALID_REQUEST).id.data);
    assert_null(
        parse("{\"jsonrpc\":\"2.0\",\"id\":{},\"method\":\"m\"}", JSONRPC_INVALID_REQUEST).id.data);
}

TEST(salvages_only_an_id_that_is_whole_and_valid)
{
    assert_span_is(parse("{\"id\":12,\"result\":{\"id\":3", JSONRPC_PARSE_ERROR).id, "12");
    assert_null(parse("{\"result\":{\"id\":3,", JSONRPC_PARSE_ERROR).id.data);
    assert_null(parse("{\"id\":12", JSONRPC_PARSE_ERROR).id.data);
    assert_null(parse("{\"id\":1x,", JSONRPC_PARSE_ERROR).id.data);
    assert_null(parse("{\"id\":\"a\nb\",", JSONRPC_PARSE_ERROR).id.data);
}

TEST(writes_messages)
{
    AUTO_BUF struct buf out = {0};
    jsonrpc_begin_request(&out, 7, "m");
    buf_append(&out, SPAN("{}"));
    jsonrpc_end(&out);
    assert_string_equal(out.data, "{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"m\",\"params\":{}}");

    buf_truncate(&out, 0);
    jsonrpc_write_error(&out, SPAN_NONE, -1, "a\n", SPAN("[]"));
    assert_string_equal(out.data, "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":"
                                  "{\"code\":-1,\"message\":\"a\\n\",\"data\":[]}}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tells_the_four_kinds_apart),
        cmocka_unit_test(refuses_other_shapes_and_keeps_their_id),
        cmocka_unit_test(salvages_only_an_id_that_is_whole_and_valid),
        cmocka_unit_test(writes_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
