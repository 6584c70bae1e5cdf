#include "providers/jail/inmate.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/process.h"
#include "base/timer.h"
#include "providers/jail/census.h"

#define CENSUS_INTERVAL_MS 50
#define MIN_FILE_SIZE 64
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
    FD_LIFELINE, /* the warden's: nothing is ever written to it */
    FD_HOSTS,    /* last, since a jail with the host's network has the host's file instead */
    FD_COUNT,
};

/*
 * bubblewrap ties the jail to its parent's life only after the command has started. So a warden
 * stays behind in its process group, and kills that when our end of FD_LIFELINE closes. It lets go
 * of the streams, whose ends we wait for.
 */
static const char with_warden[] =
    "{ read -r _ <&8; kill -s KILL 0; } >&- 2>&- 3>&- & exec \"$@\" 8<&-";

static const char users[] = "hutch:x:1000:1000:hutch:/tmp:/bin/sh\n";
static const char hosts[] = "127.0.0.1 localhost hutch\n::1 localhost\n";

struct stream {
    struct inmate *inmate;
    struct channel *channel;
    struct tail *tail;
};

struct inmate {
    const struct jail *jail;
    struct process *bubblewrap;
    pid_t init; /* the jail's first process, whose death ends all the others */
    int gate, lifeline;
    struct stream output, errors, status;
    struct timer *deadline, *census;
    int awaited; /* bubblewrap's exit, and the end of each stream */
    bool exited; /* the command ran, and has an exit code */
    struct outcome outcome;
    struct error error;
    inmate_callback *on_done;
    void *owner;
};

void command_free(struct command *command)
{
    texts_free(&command->argv);
    texts_free(&command->arguments);
    buf_free(&command->input);
}

const char *stop_cause_name(enum stop_cause cause)
{
    static const char *const names[] = {NULL, "timeout", "memory", "processes"};
    return names[cause];
}

void inmate_free(struct inmate *inmate)
{
    if (!inmate)
        return;
    process_free(inmate->bubblewrap);
    close_at_scope_exit(&inmate->gate);
    close_at_scope_exit(&inmate->lifeline);
    channel_close(inmate->output.channel);
    channel_close(inmate->errors.channel);
    channel_close(inmate->status.channel);
    timer_free(inmate->deadline);
    timer_free(inmate->census);
    buf_free(&inmate->outcome.output.kept);
    buf_free(&inmate->outcome.errors.kept);
    free(inmate);
}

static void explain_failure(struct inmate *inmate)
{
    struct span said = buf_span(&inmate->outcome.errors.kept);
    while (said.size && said.data[said.size - 1] == '\n')
        said.size--;
    if (span_starts_with(said, SPAN("bwrap: execvp")) ||
        span_starts_with(said, SPAN("bwrap: Can't chdir")))
        error_as(&inmate->error, ERROR_MISSING, "cannot start the command in the jail: %.*s",
                 SPAN_ARGS(said));
    else
        error_set(&inmate->error,
                  "the jail cannot start, and nothing runs without it (%.*s); `hutch doctor` gives "
                  "the remedy",
                  SPAN_ARGS(said));
    inmate->outcome.failure = &inmate->error;
}

static void one_less_awaited(struct inmate *inmate)
{
    if (--inmate->awaited)
        return;
    struct outcome *outcome = &inmate->outcome;
    if (outcome->stopped)
        outcome->exit_code = outcome->stopped == STOP_TIMEOUT ? EXIT_TIMED_OUT : EXIT_KILLED;
    else if (!inmate->exited && !outcome->failure)
        explain_failure(inmate);
    inmate->on_done(inmate->owner, outcome);
}

/* The first process is in bubblewrap's group, and the kernel takes its namespace down with it. */
static void stop(struct inmate *inmate, enum stop_cause cause)
{
    if (!inmate->outcome.stopped)
        inmate->outcome.stopped = cause;
    process_signal(inmate->bubblewrap, SIGKILL);
}

static void on_deadline(void *owner)
{
    stop(owner, STOP_TIMEOUT);
}

static void on_census(void *owner)
{
    struct inmate *inmate = owner;
    const struct jail_settings *limits = &inmate->jail->settings;
    struct census census = census_take(inmate->init, limits->max_processes);
    if (census.tasks > limits->max_processes)
        stop(inmate, STOP_PROCESSES);
    else if (census.memory_kib > limits->memory_mb * 1024)
        stop(inmate, STOP_MEMORY);
    else
        timer_start(inmate->census, CENSUS_INTERVAL_MS);
}

static bool lower_limit(pid_t pid, int resource, int64_t value)
{
    struct rlimit limit;
    if (prlimit(pid, (enum __rlimit_resource)resource, NULL, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max =
        (rlim_t)value < limit.rlim_max ? (rlim_t)value : limit.rlim_max;
    return prlimit(pid, (enum __rlimit_resource)resource, &limit, NULL) == 0;
}

/* Set once the user namespace exists, so that the limit on processes counts the jail alone. */
static void let_in(struct inmate *inmate)
{
    const struct jail *jail = inmate->jail;
    pid_t init = inmate->init;
    /* bubblewrap may yet have to write the files of /etc. */
    int64_t file_size = jail->workspace->max_write_bytes;
    if (file_size < MIN_FILE_SIZE)
        file_size = MIN_FILE_SIZE;
    setpriority(PRIO_PROCESS, (id_t)init, NICENESS);
    bool limited = lower_limit(init, RLIMIT_CORE, 0) &&
                   lower_limit(init, RLIMIT_DATA, jail->settings.memory_mb * (int64_t)MIB) &&
                   lower_limit(init, RLIMIT_NPROC, jail->settings.max_processes) &&
                   lower_limit(init, RLIMIT_FSIZE, file_size);
    if (limited && send(inmate->gate, "", 1, MSG_NOSIGNAL) == 1) {
        timer_start(inmate->census, CENSUS_INTERVAL_MS);
    } else if (errno != ESRCH && errno != ECONNREFUSED) {
        error_errno(&inmate->error, "cannot set the jail's limits");
        inmate->outcome.failure = &inmate->error;
        process_signal(inmate->bubblewrap, SIGKILL);
    }
}

static void on_status(void *owner, struct span line)
{
    struct inmate *inmate = ((struct stream *)owner)->inmate;
    int64_t number;
    if (!inmate->init && scan_integer(scan_member(line, "child-pid"), &number) && number > 0) {
        inmate->init = (pid_t)number;
        let_in(inmate);
    } else if (scan_integer(scan_member(line, "exit-code"), &number)) {
        inmate->outcome.exit_code = (int)number;
        inmate->exited = true;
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
    one_less_awaited(((struct stream *)owner)->inmate);
}

static void on_exit_of_bubblewrap(void *owner, struct process_exit ending)
{
    (void)ending;
    struct inmate *inmate = owner;
    timer_stop(inmate->deadline);
    timer_stop(inmate->census);
    one_less_awaited(inmate);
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

/* Datagrams have no end of file, which bubblewrap would take for our byte if we died. */
static bool open_gate(int *theirs, int *ours, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(error, "cannot make a pair of sockets");
    *theirs = ends[0];
    *ours = ends[1];
    return true;
}

static bool open_stream(struct inmate *inmate, struct stream *stream, struct tail *tail, int *fd,
                        struct error *error)
{
    int ours = -1;
    if (!open_pipe(&ours, fd, error))
        return false;
    *stream = (struct stream){.inmate = inmate, .tail = tail};
    stream->channel = channel_open(inmate->jail->loop, ours, -1,
                                   tail ? &output_handler : &status_handler, stream, error);
    inmate->awaited++;
    return stream->channel != NULL;
}

static bool open_arguments(const struct jail *jail, const struct command *command, int *fd,
                           struct error *error)
{
    AUTO_TEXTS struct texts all = {0};
    TEXTS_ADD(&all, "--clearenv"); /* of what the warden's shell has set */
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

static bool open_descriptors(struct inmate *inmate, const struct command *command,
                             int fds[static FD_COUNT], struct error *error)
{
    struct outcome *outcome = &inmate->outcome;
    return open_sealed(buf_span(&command->input), &fds[FD_INPUT], error) &&
           open_stream(inmate, &inmate->output, &outcome->output, &fds[FD_OUTPUT], error) &&
           open_stream(inmate, &inmate->errors, &outcome->errors, &fds[FD_ERRORS], error) &&
           open_stream(inmate, &inmate->status, NULL, &fds[FD_STATUS], error) &&
           open_gate(&fds[FD_GATE], &inmate->gate, error) &&
           open_pipe(&fds[FD_LIFELINE], &inmate->lifeline, error) &&
           open_arguments(inmate->jail, command, &fds[FD_ARGUMENTS], error) &&
           open_sealed(buf_span(&inmate->jail->filter), &fds[FD_FILTER], error) &&
           open_sealed(span_of(users), &fds[FD_USERS], error) &&
           open_sealed(span_of(hosts), &fds[FD_HOSTS], error);
}

static bool launch(struct inmate *inmate, const struct command *command, struct error *error)
{
    const struct jail *jail = inmate->jail;
    AUTO_TEXTS struct texts argv = {0};
    TEXTS_ADD(&argv, "/bin/sh", "-c", with_warden, "hutch", jail->program, "--args", "5", "--");
    texts_add_all(&argv, &command->argv);
    inmate->deadline = timer_new(jail->loop, on_deadline, inmate);
    inmate->census = timer_new(jail->loop, on_census, inmate);
    if (argv.failed || !inmate->deadline || !inmate->census)
        return error_no_memory(error);

    int fds[FD_COUNT] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    struct process_options options = {.argv = (const char *const *)argv.items,
                                      .folder = "/",
                                      .fds = fds,
                                      .fd_count =
                                          jail->settings.allow_network ? FD_HOSTS : FD_COUNT};
    if (open_descriptors(inmate, command, fds, error))
        inmate->bubblewrap =
            process_spawn(jail->loop, &options, on_exit_of_bubblewrap, inmate, error);
    for (size_t i = 0; i < FD_COUNT; i++)
        close_at_scope_exit(&fds[i]);
    if (command->timeout_ms > 0)
        timer_start(inmate->deadline, command->timeout_ms);
    return inmate->bubblewrap != NULL;
}

struct inmate *inmate_start(const struct jail *jail, const struct command *command,
                            inmate_callback *on_done, void *owner, struct error *error)
{
    if (!jail->program) {
        error_set(error, "the jail cannot start, and nothing runs without it: %s",
                  jail_remedy(jail));
        return NULL;
    }
    struct inmate *inmate = malloc(sizeof *inmate);
    if (!inmate) {
        error_no_memory(error);
        return NULL;
    }
    *inmate = (struct inmate){
        .jail = jail,
        .gate = -1,
        .lifeline = -1,
        .awaited = 1,
        .outcome = {.output = {command->max_output}, .errors = {command->max_output}},
        .on_done = on_done,
        .owner = owner,
    };
    if (launch(inmate, command, error))
        return inmate;
    inmate_free(inmate);
    return NULL;
}
