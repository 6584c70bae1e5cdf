#include "providers/jail/process.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/process.h"
#include "base/timer.h"
#include "providers/jail/usage.h"

#define USAGE_INTERVAL_MS 50
#define MIN_USAGE_INTERVAL_MS 5
#define FASTEST_BYTES_PER_MS 2e6
#define MIN_FILE_SIZE 64 /* bubblewrap may yet have to write the files of /etc */
#define NICENESS 10
#define EXIT_TIMED_OUT 124
#define EXIT_KILLED (128 + SIGKILL)

/* bubblewrap's descriptors. Those past the third are gone by the time that the command starts. */
enum {
    FD_INPUT,
    FD_OUTPUT,
    FD_ERRORS,
    FD_STATUS,    /* it reports the jail's first process, and then the command's exit */
    FD_GATE,      /* the command starts once we have sent a byte */
    FD_ARGUMENTS, /* not on the command line, where any user could read a secret among them */
    FD_FILTER,
    FD_USERS,
    FD_LIFELINE, /* the watchdog's: nothing is ever written to it */
    FD_HOSTS,    /* last, since a jail with the host's network has the host's file instead */
    FD_COUNT,
};

/*
 * bubblewrap ties the jail to its parent's life only after the command has started. So a watchdog
 * stays behind in its process group, and kills that when our end of FD_LIFELINE closes. It lets go
 * of the streams, whose ends we wait for.
 */
static const char with_watchdog[] =
    "{ read -r _ <&8; kill -s KILL 0; } >&- 2>&- 3>&- & exec \"$@\" 8<&-";

static const char users[] = "hutch:x:1000:1000:hutch:/tmp:/bin/sh\n";
static const char hosts[] = "127.0.0.1 localhost hutch\n::1 localhost\n";

struct stream {
    struct jail_process *process;
    struct channel *channel;
    struct tail *tail;
};

struct jail_process {
    const struct jail *jail;
    struct process *bubblewrap;
    pid_t init;         /* the jail's first process, whose death ends all the others */
    int gate, lifeline; /* our ends of FD_GATE and FD_LIFELINE */
    struct repository_lock *repositories;
    int workspace; /* -1 unless the command may write to it */
    struct disk_room room_at_start;
    struct stream output, errors, status;
    struct timer *deadline, *usage_timer;
    int awaited; /* the endings yet to come: bubblewrap's exit, and the end of each stream */
    bool exited; /* the command ran, and has an exit code */
    struct outcome outcome;
    struct error error;
    jail_process_callback *on_done;
    void *owner;
};

void command_free(struct jail_command *command)
{
    texts_free(&command->argv);
    texts_free(&command->arguments);
    buf_free(&command->input);
}

const char *stop_cause_name(enum stop_cause cause)
{
    static const char *const names[] = {NULL, "timeout", "memory", "processes", "disk"};
    return names[cause];
}

void jail_process_free(struct jail_process *process)
{
    if (!process)
        return;
    process_free(process->bubblewrap);
    close_at_scope_exit(&process->gate);
    close_at_scope_exit(&process->lifeline);
    close_at_scope_exit(&process->workspace);
    channel_close(process->output.channel);
    channel_close(process->errors.channel);
    channel_close(process->status.channel);
    timer_free(process->deadline);
    timer_free(process->usage_timer);
    buf_free(&process->outcome.output.kept);
    buf_free(&process->outcome.errors.kept);
    free(process);
}

static void explain_failure(struct jail_process *process)
{
    struct span said = tail_last_lines(&process->outcome.errors, SIZE_MAX);
    if (span_starts_with(said, SPAN("bwrap: execvp")) ||
        span_starts_with(said, SPAN("bwrap: Can't chdir")))
        error_as(&process->error, ERROR_MISSING, "cannot start the command in the jail: %.*s",
                 SPAN_ARGS(said));
    else
        error_set(&process->error,
                  "the jail cannot start, and nothing runs without it (%.*s); `hutch doctor` gives "
                  "the remedy",
                  SPAN_ARGS(said));
    process->outcome.failure = &process->error;
}

static void count_ending(struct jail_process *process)
{
    if (--process->awaited)
        return;
    struct outcome *outcome = &process->outcome;
    if (outcome->stopped)
        outcome->exit_code = outcome->stopped == STOP_TIMEOUT ? EXIT_TIMED_OUT : EXIT_KILLED;
    else if (!process->exited && !outcome->failure)
        explain_failure(process);
    process->on_done(process->owner, outcome);
}

/* The first process is in bubblewrap's group, and the kernel takes its namespace down with it. */
static void stop(struct jail_process *process, enum stop_cause cause)
{
    if (!process->outcome.stopped)
        process->outcome.stopped = cause;
    process_signal(process->bubblewrap, SIGKILL);
}

static void on_deadline(void *owner)
{
    stop(owner, STOP_TIMEOUT);
}

/* How many more bytes the command may write. Negative if it has written too many. */
static double write_allowance(const struct jail_process *process, int64_t written_bytes)
{
    struct disk_room before = process->room_at_start, now = disk_room_read(process->workspace);
    /* On a disk that was too full already, a command may still read and remove. */
    if (now.files < 0 && now.files < before.files)
        return -1;
    double room = (double)now.bytes - fmin(0, (double)before.bytes);
    double written = now.is_in_memory ? (double)(before.bytes - now.bytes) : (double)written_bytes;
    return fmin(room, (double)process->jail->context->workspace.max_command_bytes - written);
}

static void schedule_usage_check(struct jail_process *process, double allowance)
{
    double delay = fmin(USAGE_INTERVAL_MS, allowance / FASTEST_BYTES_PER_MS);
    timer_start(process->usage_timer, fmax(MIN_USAGE_INTERVAL_MS, delay));
}

static void check_usage(void *owner)
{
    struct jail_process *process = owner;
    const struct jail_settings *limits = &process->jail->settings;
    struct jail_usage usage = jail_usage_read(process->init, limits->max_processes);
    double allowance = write_allowance(process, usage.written_bytes);
    if (usage.tasks > limits->max_processes)
        stop(process, STOP_PROCESSES);
    else if (usage.memory_kib > limits->memory_mb * 1024)
        stop(process, STOP_MEMORY);
    else if (allowance < 0)
        stop(process, STOP_DISK);
    else
        schedule_usage_check(process, allowance);
}

static bool lower_limit(pid_t pid, int resource, int64_t value)
{
    struct rlimit limit;
    if (prlimit(pid, (enum __rlimit_resource)resource, NULL, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max = MIN((rlim_t)value, limit.rlim_max);
    return prlimit(pid, (enum __rlimit_resource)resource, &limit, NULL) == 0;
}

/* Set once the user namespace exists, RLIMIT_NPROC counts the processes of the jail alone. */
static void set_limits_and_start(struct jail_process *process)
{
    const struct jail *jail = process->jail;
    pid_t init = process->init;
    int64_t file_size = MIN(jail->context->workspace.max_write_bytes, process->room_at_start.bytes);
    setpriority(PRIO_PROCESS, (id_t)init, NICENESS);
    bool limited = lower_limit(init, RLIMIT_CORE, 0) &&
                   lower_limit(init, RLIMIT_DATA, jail->settings.memory_mb * (int64_t)MIB) &&
                   lower_limit(init, RLIMIT_NPROC, jail->settings.max_processes) &&
                   lower_limit(init, RLIMIT_FSIZE, MAX(file_size, MIN_FILE_SIZE));
    bool is_held = limited && repository_lock_apply(process->repositories, init, process->gate);
    if (is_held || (limited && send(process->gate, "", 1, MSG_NOSIGNAL) == 1)) {
        schedule_usage_check(process, write_allowance(process, 0));
    } else if (errno != ESRCH && errno != ECONNREFUSED) {
        error_errno(&process->error, "cannot set the jail's limits");
        process->outcome.failure = &process->error;
        process_signal(process->bubblewrap, SIGKILL);
    }
}

static void on_status(void *owner, struct span line)
{
    struct jail_process *process = ((struct stream *)owner)->process;
    int64_t number;
    if (!process->init && scan_integer(scan_member(line, "child-pid"), &number) && number > 0) {
        process->init = (pid_t)number;
        set_limits_and_start(process);
    } else if (scan_integer(scan_member(line, "exit-code"), &number)) {
        process->outcome.exit_code = (int)number;
        process->exited = true;
    }
}

static size_t on_output(void *owner, struct span bytes)
{
    tail_append(((struct stream *)owner)->tail, bytes);
    return bytes.size;
}

static void on_stream_end(void *owner, int cause)
{
    (void)cause;
    count_ending(((struct stream *)owner)->process);
}

static void on_exit_of_bubblewrap(void *owner, struct process_exit ending)
{
    (void)ending;
    struct jail_process *process = owner;
    timer_stop(process->deadline);
    timer_stop(process->usage_timer);
    count_ending(process);
}

static const struct channel_handler output_handler = {.on_data = on_output,
                                                      .on_end = on_stream_end};
static const struct channel_handler status_handler = {
    .on_line = on_status, .on_long_line = on_status, .max_line = 4 * KIB, .on_end = on_stream_end};

/* A file in memory with these bytes, which its reader cannot add to. */
static bool open_sealed(struct span bytes, int *fd, struct error *error)
{
    *fd = memfd_create("hutch", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return (*fd >= 0 && file_write_fd(*fd, bytes) && lseek(*fd, 0, SEEK_SET) == 0 &&
            fcntl(*fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL) == 0) ||
           error_errno(error, "cannot make a file in memory");
}

static bool open_pipe(int *read_end, int *write_end, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(error, "cannot make a pipe");
    *read_end = ends[0];
    *write_end = ends[1];
    return true;
}

/* Not a pipe: if hutch died, bubblewrap would take the end of file for the signal to start. */
static bool open_gate(int *theirs, int *ours, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(error, "cannot make a pair of sockets");
    *theirs = ends[0];
    *ours = ends[1];
    return true;
}

static bool open_stream(struct jail_process *process, struct stream *stream, struct tail *tail,
                        int *fd, struct error *error)
{
    int ours = -1;
    if (!open_pipe(&ours, fd, error))
        return false;
    *stream = (struct stream){.process = process, .tail = tail};
    stream->channel = channel_open(process->jail->context->loop, ours, -1,
                                   tail ? &output_handler : &status_handler, stream, error);
    process->awaited++;
    return stream->channel != NULL;
}

static bool open_arguments(const struct jail *jail, const struct jail_command *command, int *fd,
                           struct error *error)
{
    AUTO_TEXTS struct texts all = {0};
    TEXTS_ADD(&all, "--clearenv"); /* of what the watchdog's shell has set */
    texts_add_all(&all, &jail->arguments);
    texts_add_all(&all, &command->arguments);
    TEXTS_ADD(&all, "--json-status-fd", "3", "--block-fd", "4", "--seccomp", "6");
    if (!jail->settings.allow_network)
        TEXTS_ADD(&all, "--ro-bind-data", "9", "/etc/hosts");
    TEXTS_ADD(&all, "--ro-bind-data", "7", "/etc/passwd", "--remount-ro", "/");
    AUTO_BUF struct buf joined = {0};
    for (size_t i = 0; i < all.count; i++)
        buf_append_bytes(&joined, all.items[i], strlen(all.items[i]) + 1);
    if (all.failed || joined.failed || command->input.failed)
        return error_no_memory(error);
    return open_sealed(buf_span(&joined), fd, error);
}

static bool open_descriptors(struct jail_process *process, const struct jail_command *command,
                             int fds[static FD_COUNT], struct error *error)
{
    struct outcome *outcome = &process->outcome;
    return open_sealed(buf_span(&command->input), &fds[FD_INPUT], error) &&
           open_stream(process, &process->output, &outcome->output, &fds[FD_OUTPUT], error) &&
           open_stream(process, &process->errors, &outcome->errors, &fds[FD_ERRORS], error) &&
           open_stream(process, &process->status, NULL, &fds[FD_STATUS], error) &&
           open_gate(&fds[FD_GATE], &process->gate, error) &&
           open_pipe(&fds[FD_LIFELINE], &process->lifeline, error) &&
           open_arguments(process->jail, command, &fds[FD_ARGUMENTS], error) &&
           open_sealed(buf_span(&process->jail->filter), &fds[FD_FILTER], error) &&
           open_sealed(span_of(users), &fds[FD_USERS], error) &&
           open_sealed(span_of(hosts), &fds[FD_HOSTS], error);
}

static bool launch(struct jail_process *process, const struct jail_command *command,
                   struct error *error)
{
    const struct jail *jail = process->jail;
    AUTO_TEXTS struct texts argv = {0};
    TEXTS_ADD(&argv, "/bin/sh", "-c", with_watchdog, "hutch", jail->program, "--args", "5", "--");
    texts_add_all(&argv, &command->argv);
    process->deadline = timer_new(jail->context->loop, on_deadline, process);
    process->usage_timer = timer_new(jail->context->loop, check_usage, process);
    if (command->workspace_folder &&
        (process->workspace = open(command->workspace_folder, O_PATH | O_CLOEXEC)) < 0)
        return error_errno(error, "cannot open the workspace");
    process->room_at_start = disk_room_read(process->workspace);
    if (argv.failed || !process->deadline || !process->usage_timer)
        return error_no_memory(error);

    int fds[FD_COUNT] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    struct process_options options = {.argv = (const char *const *)argv.items,
                                      .folder = "/",
                                      .fds = fds,
                                      .fd_count =
                                          jail->settings.allow_network ? FD_HOSTS : FD_COUNT};
    if (open_descriptors(process, command, fds, error))
        process->bubblewrap =
            process_spawn(jail->context->loop, &options, on_exit_of_bubblewrap, process, error);
    for (size_t i = 0; i < FD_COUNT; i++)
        close_at_scope_exit(&fds[i]);
    if (command->timeout_ms > 0)
        timer_start(process->deadline, command->timeout_ms);
    return process->bubblewrap != NULL;
}

struct jail_process *jail_process_start(const struct jail *jail, const struct jail_command *command,
                                        jail_process_callback *on_done, void *owner,
                                        struct error *error)
{
    if (!jail->program) {
        error_set(error, "the jail cannot start, and nothing runs without it: %s",
                  jail_remedy(jail));
        return NULL;
    }
    struct jail_process *process = malloc(sizeof *process);
    if (!process) {
        error_no_memory(error);
        return NULL;
    }
    *process = (struct jail_process){
        .jail = jail,
        .gate = -1,
        .lifeline = -1,
        .workspace = -1,
        .awaited = 1,
        .outcome = {.output = {command->max_output}, .errors = {command->max_output}},
        .repositories = command->repositories,
        .on_done = on_done,
        .owner = owner,
    };
    if (launch(process, command, error))
        return process;
    jail_process_free(process);
    return NULL;
}
