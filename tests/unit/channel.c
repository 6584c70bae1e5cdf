#include "unit.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "base/file.h"

struct listener {
    uv_loop_t loop;
    struct channel *channel;
    int far_end;
    struct buf heard;
    int cause;
};

static void on_line(void *owner, struct span line)
{
    buf_printf(&((struct listener *)owner)->heard, "<%.*s>", SPAN_ARGS(line));
}

static void on_long_line(void *owner, struct span start)
{
    buf_printf(&((struct listener *)owner)->heard, "<long %.3s>", start.data);
}

static void on_end(void *owner, int cause)
{
    struct listener *listener = owner;
    listener->cause = cause;
    channel_close(listener->channel);
}

static void start_listening(struct listener *listener)
{
    static const struct channel_handler handler = {
        .on_line = on_line, .on_long_line = on_long_line, .max_line = 8, .on_end = on_end};
    struct error error;
    int ends[2];
    *listener = (struct listener){.cause = -1};
    assert_int_equal(uv_loop_init(&listener->loop), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    listener->far_end = ends[1];
    listener->channel = channel_open(&listener->loop, ends[0], ends[0], &handler, listener, &error);
    assert_non_null(listener->channel);
}

static void finish(struct listener *listener, const char *heard)
{
    close(listener->far_end);
    uv_run(&listener->loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&listener->loop), 0);
    assert_string_equal(buf_text(&listener->heard), heard);
    buf_free(&listener->heard);
}

TEST(gives_the_same_lines_however_the_bytes_arrive)
{
    struct span text = SPAN("one\r\n\n12345678\r\nthis one is far too long\nlast");
    for (size_t step = 1; step <= text.size; step++) {
        struct listener listener;
        start_listening(&listener);
        for (struct span rest = text; rest.size; rest = span_after(rest, step)) {
            file_write_fd(listener.far_end,
                          (struct span){rest.data, rest.size < step ? rest.size : step});
            uv_run(&listener.loop, UV_RUN_NOWAIT);
        }
        finish(&listener, "<one><><12345678><long thi><last>");
        assert_int_equal(listener.cause, 0);
    }
}

TEST(writes_a_backlog_in_order_after_its_owner_has_left)
{
    struct listener listener;
    AUTO_BUF struct buf sent = {0}, received = {0};
    start_listening(&listener);
    for (int i = 0; i < 200000; i++)
        buf_printf(&sent, "%d,", i);
    channel_write(listener.channel, (struct span[]){buf_span(&sent)}, 1);
    assert_true(channel_backlog(listener.channel) > 0);
    channel_close_when_drained(listener.channel);
    for (ssize_t got; (got = read(listener.far_end, buf_reserve(&received, MIB), MIB)) > 0;) {
        buf_commit(&received, (size_t)got);
        uv_run(&listener.loop, UV_RUN_NOWAIT);
    }
    assert_true(span_equals(buf_span(&sent), buf_span(&received)));
    finish(&listener, "");
}

TEST(delivers_last_words_before_a_failed_write)
{
    struct listener listener;
    start_listening(&listener);
    file_write_fd(listener.far_end, SPAN("goodbye\n"));
    shutdown(listener.far_end, SHUT_RD);
    channel_write_line(listener.channel, SPAN("hello"));
    assert_int_equal(listener.cause, -1);
    finish(&listener, "<goodbye>");
    assert_int_equal(listener.cause, EPIPE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_same_lines_however_the_bytes_arrive),
        cmocka_unit_test(writes_a_backlog_in_order_after_its_owner_has_left),
        cmocka_unit_test(delivers_last_words_before_a_failed_write),
    };
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
