/* Event streams, and the headers of modern HTTP. */
#include "mcp/param_headers.h"
#include "mcp/protocol.h"
#include "mcp/sse.h"
#include "unit.h"

TEST(events_do_not_depend_on_how_the_stream_is_cut)
{
    struct span stream = SPAN("\xEF\xBB\xBF"
                              "data: a\r\ndata:  b\r\n\r\n"
                              ": comment\rid: 7\rretry: 250\revent: endpoint\rdata:/x\r\r"
                              "retry: soon\ndata\n\n"
                              "id: 8\ndata: never ended\n");
    for (size_t step = 1; step <= stream.size; step++) {
        struct sse_reader reader = {0};
        AUTO_BUF struct buf seen = {0};
        struct sse_event event;
        for (struct span rest = stream; rest.size; rest = span_after(rest, step)) {
            struct span piece = {rest.data, rest.size < step ? rest.size : step};
            while (sse_next(&reader, &piece, &event))
                buf_printf(&seen, "%.*s(%.*s)", SPAN_ARGS(event.type), SPAN_ARGS(event.data));
        }
        assert_string_equal(seen.data, "message(a\n b)endpoint(/x)message()");
        assert_string_equal(reader.last_id.data, "7");
        assert_int_equal(reader.retry_ms, 250);
        sse_free(&reader);
    }
}

TEST(header_values_survive_http)
{
    static const char *const rows[][2] = {
        {"plain text", "plain text"},
        {" a", "=?base64?IGE=?="},
        {"a\r\nb", "=?base64?YQ0KYg==?="},
        {"=?base64?x?=", "=?base64?PT9iYXNlNjQ/eD89?="},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUF struct buf encoded = {0}, decoded = {0};
        mcp_header_encode(&encoded, span_of(rows[i][0]));
        assert_string_equal(encoded.data, rows[i][1]);
        assert_true(mcp_header_decode(&decoded, buf_span(&encoded)));
        assert_string_equal(decoded.data, rows[i][0]);
    }
    AUTO_BUF struct buf out = {0};
    assert_false(mcp_header_decode(&out, SPAN("=?base64?=")));
}

#define MARKED "{\"type\":\"string\",\"x-mcp-header\":\"A\"}"

TEST(a_mark_counts_only_on_a_chain_of_properties)
{
    static const struct {
        const char *schema;
        bool sound;
    } rows[] = {
        {"{\"properties\":{\"a\":{\"properties\":{\"b\":" MARKED "}}}}", true},
        {"{\"properties\":{\"x-mcp-header\":{\"default\":" MARKED "}}}", true},
        {"{\"properties\":{\"a\":{\"items\":" MARKED "}}}", false},
        {"{\"anyOf\":[{\"properties\":{\"a\":" MARKED "}}]}", false},
        {"{\"$defs\":{\"default\":" MARKED "}}", false},
        {MARKED, false},
    };
    struct error error;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_int_equal(mcp_param_headers_check(span_of(rows[i].schema), &error), rows[i].sound);

    AUTO_TEXTS struct texts headers = {0};
    mcp_call_headers(&headers, "t", span_of(rows[0].schema), SPAN("{\"a\":{\"b\":\"\\n\"}}"));
    assert_int_equal(headers.count, 2);
    assert_string_equal(headers.items[0], "Mcp-Name: t");
    assert_string_equal(headers.items[1], "Mcp-Param-A: =?base64?Cg==?=");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_do_not_depend_on_how_the_stream_is_cut),
        cmocka_unit_test(header_values_survive_http),
        cmocka_unit_test(a_mark_counts_only_on_a_chain_of_properties),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
