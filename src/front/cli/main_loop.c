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

bool main_loop_start_service(struct main_loop *main, struct config *config, struct error *error)
{
    main->service = service_open(&main->loop, config, error);
    if (main->service)
        main->config = config;
    else
        config_free(config);
    return main->service != NULL;
}

bool main_loop_open(struct main_loop *main, struct config *config, struct error *error)
{
    *main = (struct main_loop){0};
    if (!loop_init(&main->loop, error)) {
        config_free(config);
        return false;
    }
    uv_signal_init(&main->loop, &main->interrupt);
    uv_signal_init(&main->loop, &main->terminate);
    main->interrupt.data = main->terminate.data = main;
    main_loop_catch_signals(main);
    if (!config || main_loop_start_service(main, config, error))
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
    config_free(main->config);
}

bool copy_stdio(int *input, int *output, struct error *error)
{
    AUTO_CLOSE int reading = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    AUTO_CLOSE int writing = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (reading < 0 || writing < 0)
        return error_errno(error, "cannot use stdin and stdout");
    *input = take_fd(&reading);
    *output = take_fd(&writing);
    return true;
}

void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
