/* The HTTP client, against a server on loopback that runs on the same loop. */
#include "http/client.h"

#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>

#include "base/channel.h"
#include "base/timer.h"
#include "base/watch.h"
#include "unit.h"

enum {
    BODY_SIZE = 8 * 1024 * 1024
};

static struct bench {
    uv_loop_t loop;
    struct watch *listener;
    struct channel *connection;
    char url[64];
    const char *request_end; /* the server answers when it has read this */
    struct buf request;
    unsigned connections;

    struct http_client *client;
    struct http_transfer *transfer;
    struct timer *timer;
    bool allowed, pauses, paused;
    struct http_failure failure;
    size_t received;
    unsigned drains;
} bench;

static size_t on_request(void *owner, struct span bytes)
{
    (void)owner;
    buf_append(&bench.request, bytes);
    if (strstr(bench.request.data, bench.request_end)) {
        AUTO_BUF struct buf response = {0};
        buf_printf(&response, "HTTP/1.1 103 Early Hints\r\nX-Note: early\r\n\r\n");
        buf_printf(&response, "HTTP/1.1 302 Moved On\r\nLocation: /there\r\nX-Note:  late \r\n");
        buf_printf(&response, "Content-Length: %d\r\n\r\n%*s", BODY_SIZE, BODY_SIZE, "");
        channel_write(bench.connection, (struct span[]){buf_span(&response)}, 1);
    }
    return bytes.size;
}

static void on_hang_up(void *owner, int cause)
{
    (void)owner;
    (void)cause;
}

static void on_connection(void *owner, int events)
{
    (void)events;
    static const struct channel_handler handler = {.on_data = on_request, .on_end = on_hang_up};
    struct error error;
    int fd = accept(watch_fd(bench.listener), NULL, NULL);
    channel_close(bench.connection);
    bench.connection = channel_open(&bench.loop, fd, fd, &handler, owner, &error);
    bench.connections++;
}

static bool allow_address(void *owner, struct address address)
{
    (void)owner;
    char text[INET6_ADDRSTRLEN];
    return bench.allowed && strcmp(address_format(address, text), "127.0.0.1") == 0;
}

static void on_head(void *owner, const struct http_response *response)
{
    (void)owner;
    assert_int_equal(response->status, 302);
    assert_span_is(response->reason, "Moved On");
    assert_span_is(http_find_header(response->headers, "x-note"), "late");
    if (bench.pauses) {
        http_transfer_pause(bench.transfer, bench.paused = true);
        timer_start(bench.timer, 100);
    }
}

static void on_pause_over(void *owner)
{
    (void)owner;
    http_transfer_pause(bench.transfer, bench.paused = false);
}

static void on_body(void *owner, struct span bytes)
{
    (void)owner;
    assert_false(bench.paused);
    assert_in_range(bytes.size, 1, BODY_SIZE / 4);
    bench.received += bytes.size;
}

static void on_end(void *owner, const struct http_failure *failure)
{
    (void)owner;
    bench.failure = failure ? *failure : (struct http_failure){0};
    http_transfer_free(bench.transfer);
    uv_stop(&bench.loop);
}

static void on_drained(void *owner)
{
    (void)owner;
    if (bench.drains++ == 0)
        http_transfer_write(bench.transfer, SPAN("second"));
    else
        http_transfer_end_body(bench.transfer);
}

static bool start(struct http_client_request request, struct error *error)
{
    static const struct http_handler handler = {allow_address, on_head, on_body, on_end,
                                                on_drained};
    request.url = request.url ? request.url : bench.url;
    buf_free(&bench.request);
    bench.transfer = http_transfer_start(bench.client, &request, &handler, NULL, error);
    return bench.transfer != NULL;
}

static void fetch(struct http_client_request request)
{
    struct error error;
    assert_true(start(request, &error));
    uv_run(&bench.loop, UV_RUN_DEFAULT);
}

static int set_up(void **state)
{
    (void)state;
    struct error error;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    bench = (struct bench){.request_end = "\r\n\r\n", .allowed = true};
    if (uv_loop_init(&bench.loop) || bind(fd, (struct sockaddr *)&address, size) || listen(fd, 4) ||
        getsockname(fd, (struct sockaddr *)&address, &size))
        return -1;
    snprintf(bench.url, sizeof bench.url, "http://127.0.0.1:%d/here", ntohs(address.sin_port));
    bench.listener = watch_new(&bench.loop, fd, on_connection, NULL, &error);
    watch_for(bench.listener, UV_READABLE);
    bench.client = http_client_new(&bench.loop);
    bench.timer = timer_new(&bench.loop, on_pause_over, NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    http_client_free(bench.client);
    timer_free(bench.timer);
    channel_close(bench.connection);
    watch_free(bench.listener);
    buf_free(&bench.request);
    uv_run(&bench.loop, UV_RUN_DEFAULT);
    return uv_loop_close(&bench.loop);
}

TEST(sends_what_it_is_given_and_follows_no_redirect)
{
    bench.request_end = "payload";
    fetch((struct http_client_request){"PATCH", .headers = (const char *const[]){"X-Empty: ", NULL},
                                       .body = SPAN("payload")});
    assert_contains(bench.request.data, "PATCH /here HTTP/1.1\r\n");
    assert_contains(bench.request.data, "\r\nX-Empty:\r\n");
    assert_null(strstr(bench.request.data, "Content-Type"));
    assert_int_equal(bench.received, BODY_SIZE);
}

TEST(a_pause_holds_the_server_back_and_loses_nothing)
{
    bench.pauses = true;
    fetch((struct http_client_request){"GET"});
    assert_int_equal(bench.received, BODY_SIZE);
}

TEST(streams_a_request_body)
{
    struct error error;
    bench.request_end = "\r\n0\r\n\r\n";
    assert_true(start((struct http_client_request){"POST", .streams_body = true}, &error));
    http_transfer_write(bench.transfer, SPAN("first"));
    uv_run(&bench.loop, UV_RUN_DEFAULT);
    assert_contains(bench.request.data, "\r\n\r\n5\r\nfirst\r\n6\r\nsecond\r\n0\r\n\r\n");
    assert_int_equal(bench.received, BODY_SIZE);
}

TEST(an_address_is_vetted_for_new_and_reused_connections)
{
    for (unsigned opened = 0; opened < 2; opened++) {
        bench.allowed = false;
        fetch((struct http_client_request){"GET"});
        assert_true(bench.failure.forbidden && !bench.failure.sent);
        assert_int_equal(bench.connections, opened);
        assert_int_equal(bench.request.size, 0);
        bench.allowed = true;
        fetch((struct http_client_request){"GET"});
    }
}

TEST(refuses_a_malformed_request)
{
    const struct http_client_request requests[] = {
        {"GET /other"},
        {"GET", "ftp://127.0.0.1/"},
        {"GET", .headers = (const char *const[]){"A: b\r\nC: d", NULL}},
        {"GET", .headers = (const char *const[]){"A b: c", NULL}},
    };
    struct error error;
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        assert_false(start(requests[i], &error));
        assert_int_equal(error.kind, ERROR_INVALID);
    }
}

TEST(a_redirect_is_resolved_only_within_its_origin)
{
    static const char from[] = "https://a.test/x/mcp";
    AUTO_FREE char *near = http_redirect_within_origin(from, SPAN("mcp/?s=1"));
    assert_string_equal(near, "https://a.test/x/mcp/?s=1");
    assert_null(http_redirect_within_origin(from, SPAN("http://a.test/x/mcp/")));
    assert_null(http_redirect_within_origin(from, SPAN("//b.test/")));
    assert_null(http_redirect_within_origin(from, SPAN("https://a.test:444/")));
}

#define SERVED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        SERVED(sends_what_it_is_given_and_follows_no_redirect),
        SERVED(a_pause_holds_the_server_back_and_loses_nothing),
        SERVED(streams_a_request_body),
        SERVED(an_address_is_vetted_for_new_and_reused_connections),
        SERVED(refuses_a_malformed_request),
        cmocka_unit_test(a_redirect_is_resolved_only_within_its_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
