#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/buf.h"
#include "base/descriptors.h"

/* Shared with the child, which runs in our memory until it execs. */
struct child_launch {
    const struct process_options *options;
    const char *path;
    pid_t parent;
    const char *volatile failed_step;
    volatile int cause;
};

static const char *search_path(const char *const *environment)
{
    for (; environment && *environment; environment++)
        if (span_starts_with(span_of(*environment), SPAN("PATH=")))
            return *environment + strlen("PATH=");
    return "/usr/local/bin:/usr/bin:/bin";
}

char *spawn_find_program(const char *program, const char *const *environment)
{
    if (strchr(program, '/'))
        return strdup(program);
    AUTO_BUF struct buf path = {0};
    for (const char *folder = search_path(environment); *folder; folder += *folder == ':') {
        size_t size = strcspn(folder, ":");
        struct stat info;
        buf_truncate(&path, 0);
        buf_printf(&path, "%.*s/%s", (int)size, folder, program);
        if (size && stat(buf_text(&path), &info) == 0 && S_ISREG(info.st_mode) &&
            access(buf_text(&path), X_OK) == 0)
            return buf_take(&path);
        folder += size;
    }
    return NULL;
}

/* A bare chroot has no /dev/null. A pipe without a writer is as empty, though writes to it fail. */
static int open_null(void)
{
    int fd = open("/dev/null", O_RDWR), ends[2];
    if (fd >= 0 || errno != ENOENT || pipe(ends) != 0)
        return fd;
    close(ends[1]);
    return ends[0];
}

/* In two passes, so that placing one descriptor cannot overwrite another that is yet to move. */
static bool place_descriptors(const struct process_options *options)
{
    int moved[PROCESS_MAX_FDS];
    int count = options->fd_count > 3 ? (int)options->fd_count : 3;
    for (int i = 0; i < count; i++) {
        int fd = (size_t)i < options->fd_count ? options->fds[i] : -1;
        moved[i] = fcntl(fd >= 0 ? fd : open_null(), F_DUPFD, count);
        if (moved[i] < 0)
            return false;
    }
    for (int i = 0; i < count; i++)
        if (dup2(moved[i], i) < 0)
            return false;
    return descriptors_close_from(count);
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns only on failure, with the name of the step that failed. */
static const char *become_program(const struct child_launch *launch)
{
    const struct process_options *options = launch->options;
    static const char *const no_environment[] = {NULL};
    if ((options->shares_session ? setpgid(0, 0) : setsid()) < 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != launch->parent)
        return "set its session and its parent-death signal";
    if (!place_descriptors(options))
        return "pass its descriptors";
    if (options->folder && chdir(options->folder) != 0)
        return "enter its folder";
    reset_signals();
    execve(launch->path, (char *const *)options->argv,
           (char *const *)(options->environment ? options->environment : no_environment));
    return "run it";
}

__attribute__((noinline)) static pid_t start_child(struct child_launch *launch)
{
    /* posix_spawn has no way to set the parent-death signal. */
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0) {
        launch->failed_step = become_program(launch); /* NOLINT(clang-analyzer-unix.Vfork) */
        launch->cause = errno;
        _exit(127);
    }
    if (pid < 0) {
        launch->failed_step = "fork";
        launch->cause = errno;
    }
    return pid;
}

pid_t spawn(const struct process_options *options, struct error *error)
{
    const char *program = options->argv[0];
    AUTO_FREE char *path = spawn_find_program(program, options->environment);
    if (!path) {
        error_as(error, ERROR_MISSING, "cannot start %s: no such command in PATH", program);
        return -1;
    }

    /* Until the child has reset them, none of our signal handlers may run in it. */
    struct child_launch launch = {.options = options, .path = path, .parent = getpid()};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = start_child(&launch);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!launch.failed_step)
        return pid;

    if (pid > 0)
        spawn_abort(pid);
    error_as(error, launch.cause == ENOENT ? ERROR_MISSING : ERROR_FAILED,
             "cannot start %s: failed to %s: %s", program, launch.failed_step,
             strerror(launch.cause));
    return -1;
}

void spawn_abort(pid_t pid)
{
    kill(pid, SIGKILL);
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}
