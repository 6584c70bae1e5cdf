/* The HTTP server, against raw sockets on loopback that run on the same loop. */
#include "http/server.h"

#include <netinet/in.h>
#include <signal.h>

#include "base/channel.h"
#include "unit.h"

static struct bench {
    uv_loop_t loop;
    struct http_server *server;
    struct channel *client;
    struct http_exchange *exchange;
    struct buf heard, body;
    bool ended, gone, closed, drained, done;
} bench;

#define RUN_UNTIL(condition) \
    while (!(condition))     \
    uv_run(&bench.loop, UV_RUN_ONCE)
#define HEARD(text) (strstr(buf_text(&bench.heard), text) != NULL)

static void on_end(void *owner, struct span body)
{
    (void)owner;
    buf_append(&bench.body, body);
    bench.ended = true;
}

static void on_drained(void *owner)
{
    (void)owner;
    bench.drained = true;
}

static void on_gone(void *owner)
{
    (void)owner;
    bench.gone = true;
}

static void on_done(void *owner)
{
    (void)owner;
    bench.done = true;
}

static void on_request(void *owner, struct http_exchange *exchange,
                       const struct http_incoming *request)
{
    static const struct http_exchange_handler handler = {
        .on_end = on_end, .on_drained = on_drained, .on_gone = on_gone};
    bench.exchange = exchange;
    if (span_is(request->path, "/now"))
        http_exchange_respond(exchange, 201, SPAN("X-Empty:\n"), request->query);
    else
        http_exchange_attach(exchange, &handler, owner);
}

static size_t on_data(void *owner, struct span bytes)
{
    (void)owner;
    buf_append(&bench.heard, bytes);
    return bytes.size;
}

static void on_close(void *owner, int cause)
{
    (void)owner, (void)cause;
    bench.closed = true;
}

static void say(const char *text)
{
    channel_write(bench.client, (struct span[]){span_of(text)}, 1);
}

static int set_up(void **state)
{
    (void)state;
    static const struct channel_handler handler = {.on_data = on_data, .on_end = on_close};
    struct error error;
    struct http_server_options options = {
        .host = "127.0.0.1", .max_body_bytes = 8, .on_request = on_request};
    bench = (struct bench){0};
    uv_loop_init(&bench.loop);
    bench.server = http_server_open(&bench.loop, &options, NULL, &error);
    long port = strtol(strrchr(http_server_url(bench.server), ':') + 1, NULL, 10);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    int status = connect(fd, (struct sockaddr *)&address, sizeof address);
    bench.client = channel_open(&bench.loop, fd, fd, &handler, NULL, &error);
    return status;
}

static int tear_down(void **state)
{
    (void)state;
    channel_close(bench.client);
    http_server_free(bench.server);
    buf_free(&bench.heard);
    buf_free(&bench.body);
    uv_run(&bench.loop, UV_RUN_DEFAULT);
    return uv_loop_close(&bench.loop);
}

TEST(answers_now_and_later_on_one_connection)
{
    say("GET /now?a%20b HTTP/1.1\r\nHost: a\r\n\r\n");
    RUN_UNTIL(HEARD("\r\n\r\na%20b"));
    assert_true(HEARD("HTTP/1.1 201"));
    say("POST /later HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\nhello");
    RUN_UNTIL(bench.ended);
    assert_string_equal(bench.body.data, "hello");
    http_exchange_respond(bench.exchange, 200, SPAN("Content-Length: 99\n"), SPAN("bye"));
    RUN_UNTIL(HEARD("bye"));
    assert_true(HEARD("Content-Length: 3\r\n"));
}

TEST(streams_and_notices_a_client_that_leaves)
{
    say("GET /later HTTP/1.1\r\nHost: a\r\n\r\n");
    RUN_UNTIL(bench.ended);
    http_exchange_begin(bench.exchange, 200, SPAN_NONE);
    RUN_UNTIL(HEARD("chunked"));
    http_exchange_write(bench.exchange, SPAN("first"));
    assert_int_equal(http_exchange_backlog(bench.exchange), 5);
    RUN_UNTIL(HEARD("first"));
    assert_true(bench.drained);
    channel_close(take_pointer(&bench.client));
    RUN_UNTIL(bench.gone);
}

TEST(refuses_a_declared_body_that_is_too_large)
{
    say("POST /later HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n");
    RUN_UNTIL(HEARD("HTTP/1.1 413"));
    assert_null(bench.exchange);
}

TEST(refuses_a_chunked_body_that_is_too_large)
{
    say("POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
        "9\r\n123456789\r\n0\r\n\r\n");
    RUN_UNTIL(HEARD("HTTP/1.1 413"));
    assert_true(bench.gone);
    assert_false(bench.ended);
}

TEST(drains_what_is_under_way)
{
    say("GET /later HTTP/1.1\r\nHost: a\r\n\r\n");
    RUN_UNTIL(bench.ended);
    http_server_drain(bench.server, on_done);
    uv_run(&bench.loop, UV_RUN_NOWAIT);
    assert_false(bench.done);
    http_exchange_respond(bench.exchange, 200, SPAN_NONE, SPAN("bye"));
    RUN_UNTIL(bench.done && bench.closed);
    assert_true(HEARD("bye"));
}

TEST(tells_of_held_exchanges_when_it_is_freed)
{
    say("GET /later HTTP/1.1\r\nHost: a\r\n\r\n");
    RUN_UNTIL(bench.ended);
    http_server_free(take_pointer(&bench.server));
    assert_true(bench.gone);
}

TEST(knows_hosts_that_no_page_can_rebind)
{
    const char *literal[] = {"localhost", "a.localhost:80", "127.0.0.1:8787", "[::1]:1", "[::1]"};
    const char *other[] = {"", "example.com", "localhost.example.com", "127.0.0.1.nip.io:80",
                           "example.com/.localhost"};
    for (size_t index = 0; index < COUNT_OF(literal); index++)
        assert_true(http_host_is_allowed(span_of(literal[index]), NULL));
    for (size_t index = 0; index < COUNT_OF(other); index++)
        assert_false(http_host_is_allowed(span_of(other[index]), NULL));
}

#define WITH_SERVER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        WITH_SERVER(answers_now_and_later_on_one_connection),
        WITH_SERVER(streams_and_notices_a_client_that_leaves),
        WITH_SERVER(refuses_a_declared_body_that_is_too_large),
        WITH_SERVER(refuses_a_chunked_body_that_is_too_large),
        WITH_SERVER(drains_what_is_under_way),
        WITH_SERVER(tells_of_held_exchanges_when_it_is_freed),
        cmocka_unit_test(knows_hosts_that_no_page_can_rebind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
