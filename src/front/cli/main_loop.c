#include "front/cli/main_loop.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/loop.h"

static void on_signal(uv_signal_t *handle, int number)
{
    struct main_loop *main = handle->data;
    /* Stopping restores the default action. Our children die with us either way. */
    uv_signal_stop(&main->interrupt);
    uv_signal_stop(&main->terminate);
    if (main->stops_on_signal)
        main_loop_stop(main);
    else
        raise(number);
}

void main_loop_catch_signals(struct main_loop *main)
{
    uv_signal_start(&main->interrupt, on_signal, SIGINT);
    uv_signal_start(&main->terminate, on_signal, SIGTERM);
}

bool main_loop_open(struct main_loop *main, const struct config *config, struct error *error)
{
    *main = (struct main_loop){0};
    if (!loop_init(&main->loop, error))
        return false;
    uv_signal_init(&main->loop, &main->interrupt);
    uv_signal_init(&main->loop, &main->terminate);
    main->interrupt.data = main->terminate.data = main;
    main_loop_catch_signals(main);
    if (!config || (main->service = service_open(&main->loop, config, error)))
        return true;
    main_loop_close(main);
    return false;
}

void main_loop_run(struct main_loop *main)
{
    while (!main->is_stopped && uv_run(&main->loop, UV_RUN_DEFAULT))
        continue;
    main->is_stopped = false;
}

void main_loop_stop(void *main)
{
    struct main_loop *stopped = main;
    stopped->is_stopped = true;
    uv_stop(&stopped->loop);
}

void main_loop_close(struct main_loop *main)
{
    service_close(main->service);
    uv_close((uv_handle_t *)&main->interrupt, NULL);
    uv_close((uv_handle_t *)&main->terminate, NULL);
    while (uv_run(&main->loop, UV_RUN_DEFAULT))
        continue;
    uv_loop_close(&main->loop);
}

struct run_request main_loop_await_servers(struct main_loop *main, struct api_timeouts timeouts)
{
    struct run_request request = supervisor_request(main->service->supervisor);
    if (api_wait_start(&main->loop, &request, timeouts, main_loop_stop, main))
        main_loop_run(main);
    return request;
}

struct channel *main_loop_open_stdio(struct main_loop *main, const struct channel_handler *handler,
                                     void *owner, struct error *error)
{
    AUTO_CLOSE int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    AUTO_CLOSE int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (input >= 0 && output >= 0)
        return channel_open(&main->loop, take_fd(&input), take_fd(&output), handler, owner, error);
    error_errno(error, "cannot use stdin and stdout");
    return NULL;
}

void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
