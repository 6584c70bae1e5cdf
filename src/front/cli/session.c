#include "front/cli/session.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/loop.h"

static void on_signal(uv_signal_t *handle, int number)
{
    struct session *session = handle->data;
    /* Stopping restores the default action. Our children die with us either way. */
    uv_signal_stop(&session->interrupt);
    uv_signal_stop(&session->terminate);
    if (session->on_signal)
        session->on_signal(session->owner);
    else
        raise(number);
}

static void listen_for(struct session *session, uv_signal_t *handle, int number)
{
    uv_signal_init(&session->loop, handle);
    handle->data = session;
    uv_signal_start(handle, on_signal, number);
}

bool session_open(struct session *session, struct config *config, struct error *error)
{
    *session = (struct session){.config = config};
    if (!loop_init(&session->loop, error)) {
        config_free(config);
        return false;
    }
    listen_for(session, &session->interrupt, SIGINT);
    listen_for(session, &session->terminate, SIGTERM);
    if (!config)
        return true;
    session->supervisor = supervisor_open(&session->loop, config, error);
    if (session->supervisor)
        return true;
    session_close(session);
    return false;
}

void session_run(struct session *session)
{
    while (!session->stopped && uv_run(&session->loop, UV_RUN_DEFAULT))
        continue;
    session->stopped = false;
}

void session_stop(struct session *session)
{
    session->stopped = true;
    uv_stop(&session->loop);
}

void session_close(struct session *session)
{
    if (session->supervisor)
        supervisor_close(session->supervisor);
    uv_close((uv_handle_t *)&session->interrupt, NULL);
    uv_close((uv_handle_t *)&session->terminate, NULL);
    while (uv_run(&session->loop, UV_RUN_DEFAULT))
        continue;
    uv_loop_close(&session->loop);
    config_free(session->config);
}

bool session_copy_stdio(int *input, int *output, struct error *error)
{
    AUTO_CLOSE int reading = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    AUTO_CLOSE int writing = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (reading < 0 || writing < 0)
        return error_errno(error, "cannot use stdin and stdout");
    *input = take_fd(&reading);
    *output = take_fd(&writing);
    return true;
}

void session_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
