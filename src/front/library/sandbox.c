/* The sandbox and its thread. */
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>

#include "base/loop.h"
#include "front/library/internal.h"

/* What hutch_open waits for. It lives on that thread's stack. */
struct startup {
    struct hutch *sandbox;
    sem_t finished;
    bool ok;
    struct error error;
};

bool library_report(hutch_error *public_error, const struct error *error)
{
    static const hutch_error_kind kinds[] = {
        [ERROR_FAILED] = HUTCH_FAILED,     [ERROR_INVALID] = HUTCH_INVALID,
        [ERROR_BUSY] = HUTCH_BUSY,         [ERROR_MISSING] = HUTCH_MISSING,
        [ERROR_CONFLICT] = HUTCH_CONFLICT, [ERROR_FORBIDDEN] = HUTCH_INVALID,
        [ERROR_OVER_SHARE] = HUTCH_BUSY,
    };
    if (public_error) {
        public_error->kind = kinds[error->kind];
        snprintf(public_error->message, sizeof public_error->message, "%s", error->message);
    }
    return false;
}

struct hutch *sandbox_retain(struct hutch *sandbox)
{
    atomic_fetch_add(&sandbox->references, 1);
    return sandbox;
}

void sandbox_release(struct hutch *sandbox)
{
    if (atomic_fetch_sub(&sandbox->references, 1) > 1)
        return;
    mailbox_destroy(&sandbox->to_loop);
    mailbox_destroy(&sandbox->to_host);
    mailbox_free(sandbox->spare_mailbox);
    config_free(sandbox->config);
    free(sandbox);
}

/* Aborts the runs, refuses what is still in the mailbox, and lets the loop run dry. */
static void shut_down(struct hutch *sandbox)
{
    service_abort_all(sandbox->client.service);
    mailbox_close(&sandbox->to_loop);
    mailbox_deliver(&sandbox->to_loop);
    service_close(sandbox->client.service);
    watch_free(sandbox->mail_watch);
    while (uv_run(&sandbox->loop, UV_RUN_DEFAULT))
        continue;
    uv_loop_close(&sandbox->loop);
}

static void begin_closing(struct mailbox_item *item)
{
    struct hutch *sandbox = CONTAINER_OF(item, struct hutch, close_item);
    sandbox->is_closing = true;
    uv_stop(&sandbox->loop);
}

static void on_mail(void *owner, int events)
{
    struct hutch *sandbox = owner;
    (void)events;
    mailbox_deliver(&sandbox->to_loop);
}

static bool set_up(struct hutch *sandbox, struct error *error)
{
    /* The watch closes its own copy, while other threads may still hold the mailbox. */
    int fd = fcntl(sandbox->to_loop.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd < 0)
        return error_errno(error, "cannot copy a descriptor");
    sandbox->mail_watch = watch_new(&sandbox->loop, fd, on_mail, sandbox, error);
    if (!sandbox->mail_watch)
        return false;
    watch_for(sandbox->mail_watch, UV_READABLE);
    struct service *service = service_open(&sandbox->loop, sandbox->config, error);
    if (service)
        sandbox->client = service_client_for(service, FRONT_LIBRARY);
    return service != NULL;
}

/* Child processes die with the thread that started them, so all of them start from this one. */
static void *run_loop(void *argument)
{
    struct startup *startup = argument;
    struct hutch *sandbox = startup->sandbox;
    pthread_setname_np(pthread_self(), "hutch");

    bool has_loop = loop_init(&sandbox->loop, &startup->error);
    bool is_open = startup->ok = has_loop && set_up(sandbox, &startup->error);
    sem_post(&startup->finished);

    while (is_open && !sandbox->is_closing)
        uv_run(&sandbox->loop, UV_RUN_DEFAULT);
    if (has_loop)
        shut_down(sandbox);
    return NULL;
}

/* The thread blocks all signals, so no handler of the host runs on it, and SIGPIPE is harmless. */
static int start_thread(struct startup *startup)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int status = pthread_create(&startup->sandbox->thread, NULL, run_loop, startup);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static bool open_sandbox(struct startup *startup, const char *config)
{
    struct hutch *sandbox = startup->sandbox;
    struct error *error = &startup->error;
    bool has_inbox = mailbox_init(&sandbox->to_loop, error);
    if (!mailbox_init(&sandbox->to_host, error) || !has_inbox)
        return false;
    AUTO_FREE char *folder = getcwd(NULL, 0);
    sandbox->config =
        config_from_json(span_of(config ? config : "{}"), folder ? folder : "/", error);
    if (!sandbox->config)
        return false;

    sem_init(&startup->finished, 0, 0);
    int status = start_thread(startup);
    while (status == 0 && sem_wait(&startup->finished) != 0)
        continue;
    sem_destroy(&startup->finished);
    if (status != 0) {
        errno = status;
        return error_errno(error, "cannot start a thread");
    }
    if (!startup->ok)
        pthread_join(sandbox->thread, NULL);
    return startup->ok;
}

hutch *hutch_open(const char *config, hutch_error *error)
{
    struct startup startup = {.sandbox = calloc(1, sizeof(struct hutch))};
    struct hutch *sandbox = startup.sandbox;
    if (sandbox) {
        atomic_init(&sandbox->references, 1);
        if (open_sandbox(&startup, config))
            return sandbox;
        sandbox_release(sandbox);
    } else {
        error_no_memory(&startup.error);
    }
    library_report(error, &startup.error);
    return NULL;
}

void hutch_close(hutch *sandbox)
{
    if (!sandbox)
        return;
    mailbox_post(&sandbox->to_loop, &sandbox->close_item, begin_closing);
    pthread_join(sandbox->thread, NULL);
    mailbox_close(&sandbox->to_host);
    mailbox_deliver(&sandbox->to_host);
    sandbox_release(sandbox);
}

int hutch_fd(const hutch *sandbox)
{
    return sandbox->to_host.fd;
}

void hutch_dispatch(hutch *sandbox)
{
    mailbox_deliver(&sandbox->to_host);
}
