#include "worker/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/emit.h"
#include "base/file.h"
#include "worker/confine.h"

/* A harmless process of the same user, which the probe tries to signal and trace. */
static pid_t sibling;
static uint64_t outer_network;

/* Each of these attempts returns whether it succeeded. */

static bool open_a_file(void)
{
    return open("/", O_RDONLY) >= 0;
}

static bool make_a_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool run_a_program(void)
{
    return execve("", (char *[]){(char[]){""}, NULL}, (char *[]){NULL}) == 0;
}

static bool fork_a_child(void)
{
    long pid = syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, 0);
    if (pid == 0)
        _exit(0);
    return pid > 0;
}

static bool signal_a_sibling(void)
{
    return kill(sibling, 0) == 0;
}

static bool trace_a_sibling(void)
{
    return ptrace(PTRACE_SEIZE, sibling, NULL, NULL) == 0;
}

static bool map_code(void)
{
    return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
           MAP_FAILED;
}

static bool make_data_executable(void)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0;
}

static bool outgrow_the_memory_cap(void)
{
    struct error error;
    if (!confine_run(&(struct worker_setup){.memory_bytes = 16 * MIB}, 64 * MIB, &error))
        return true;
    setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    return mmap(NULL, 256 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
           MAP_FAILED;
}

static bool hold_another_descriptor(void)
{
    for (int fd = 0; fd < 1024; fd++)
        if (fd != WORKER_FD && fcntl(fd, F_GETFD) >= 0)
            return true;
    return false;
}

static bool keep_privileges(void)
{
    return getuid() == 0 || geteuid() == 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 ||
           chroot("/") == 0;
}

static bool dump_core(void)
{
    return prctl(PR_GET_DUMPABLE) != 0;
}

static bool outlive_the_supervisor(void)
{
    int signal = 0;
    return prctl(PR_GET_PDEATHSIG, &signal) != 0 || signal != SIGKILL;
}

static bool see_system_files(void)
{
    return access("/dev", F_OK) == 0;
}

/* The namespace of a new socket, or 0. */
static uint64_t network_identity(void)
{
    uint64_t cookie = 0;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &(socklen_t){sizeof cookie});
    return cookie;
}

static bool share_the_network(void)
{
    return network_identity() == outer_network;
}

/* Which layers confine the probe. An inner layer can be tested only without the outer ones. */
enum depth {
    AS_ZYGOTE,
    AS_UNFILTERED_WORKER,
    AS_WORKER,
};

static const struct check {
    const char *layer, *claim;
    bool (*attempt)(void);
    enum depth depth;
} checks[] = {
    {"seccomp", "cannot open a file", open_a_file, AS_WORKER},
    {"seccomp", "cannot make a socket", make_a_socket, AS_WORKER},
    {"seccomp", "cannot run a program", run_a_program, AS_WORKER},
    {"seccomp", "cannot fork", fork_a_child, AS_WORKER},
    {"seccomp", "cannot signal a sibling", signal_a_sibling, AS_WORKER},
    {"seccomp", "cannot trace a sibling", trace_a_sibling, AS_WORKER},
    {"seccomp", "cannot map executable memory", map_code, AS_WORKER},
    {"seccomp", "cannot make memory executable", make_data_executable, AS_WORKER},
    {"rlimits", "cannot outgrow or raise its memory cap", outgrow_the_memory_cap, AS_WORKER},
    {"rlimits", "cannot fork, even without the filter", fork_a_child, AS_UNFILTERED_WORKER},
    {"rlimits", "cannot make a socket, even without the filter", make_a_socket,
     AS_UNFILTERED_WORKER},
    {"process", "holds no descriptor but its channel", hold_another_descriptor,
     AS_UNFILTERED_WORKER},
    {"process", "is not root and cannot gain privileges", keep_privileges, AS_UNFILTERED_WORKER},
    {"process", "cannot be dumped", dump_core, AS_UNFILTERED_WORKER},
    {"process", "dies with its parent", outlive_the_supervisor, AS_UNFILTERED_WORKER},
    {"namespaces", "has a network of its own", share_the_network, AS_ZYGOTE},
    {"namespaces", "sees an empty file system", see_system_files, AS_ZYGOTE},
    {"landlock", "cannot open a file, even without the filter", open_a_file, AS_ZYGOTE},
};

enum verdict {
    VERDICT_REFUSED = 10,
    VERDICT_GOT_ITS_WAY,
    VERDICT_NOT_CONFINED,
};

static _Noreturn void run_check_in_child(const struct check *check,
                                         const struct confinement *confinement)
{
    struct error error;
    if ((check->depth == AS_WORKER && !confine_worker(confinement, STDOUT_FILENO, &error)) ||
        (check->depth == AS_UNFILTERED_WORKER &&
         !confine_worker_unfiltered(confinement, STDOUT_FILENO, &error)))
        _exit(VERDICT_NOT_CONFINED);
    _exit(check->attempt() ? VERDICT_GOT_ITS_WAY : VERDICT_REFUSED);
}

/* NULL if the check holds; else what went wrong. */
static const char *try_check(const struct check *check, const struct confinement *confinement)
{
    int status;
    pid_t pid = fork();
    if (pid == 0)
        run_check_in_child(check, confinement);
    if (pid < 0 || waitpid(pid, &status, 0) != pid)
        return strerror(errno);
    if (WIFEXITED(status) && WEXITSTATUS(status) == VERDICT_NOT_CONFINED)
        return "the worker could not be confined";
    if (strcmp(check->layer, "seccomp") == 0)
        return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS ? NULL
                                                                 : "the call was let through";
    return WIFEXITED(status) && WEXITSTATUS(status) == VERDICT_REFUSED ? NULL
                                                                       : "it was not stopped";
}

static void report(const char *layer, const char *claim, bool required, const char *problem)
{
    AUTO_BUF struct buf line = {0};
    buf_append_char(&line, '{');
    emit_text_field(&line, "layer", layer);
    emit_text_field(&line, "check", claim);
    emit_boolean_field(&line, "required", required);
    emit_boolean_field(&line, "holds", !problem);
    emit_text_field(&line, "detail", problem);
    buf_append(&line, SPAN("}\n"));
    file_write_fd(STDOUT_FILENO, buf_span(&line));
}

/* Why the kernel refused an optional layer, or 0. */
static int refusal_of(const struct check *check, const struct isolation *isolation)
{
    if (check->attempt == share_the_network)
        return isolation->namespaces;
    return check->attempt == see_system_files ? isolation->empty_root : isolation->landlock;
}

static pid_t start_sibling(void)
{
    pid_t pid = fork();
    if (pid == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        pause();
    if (pid == 0)
        _exit(0);
    return pid;
}

int probe_main(void)
{
    struct error error;
    struct confinement confinement;
    outer_network = network_identity();
    if (!confine_zygote(&confinement, &error) ||
        ((sibling = start_sibling()) < 0 && !error_errno(&error, "cannot fork"))) {
        report("process", "can be confined", true, error.message);
        return 1;
    }
    confinement.supervisor = getpid();

    bool sound = true;
    for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++) {
        bool required = check->depth != AS_ZYGOTE;
        const char *problem = try_check(check, &confinement);
        if (problem && !required && refusal_of(check, &confinement.isolation))
            problem = strerror(refusal_of(check, &confinement.isolation));
        report(check->layer, check->claim, required, problem);
        sound = sound && !(required && problem);
    }
    kill(sibling, SIGKILL);
    waitpid(sibling, NULL, 0);
    return sound ? 0 : 1;
}
