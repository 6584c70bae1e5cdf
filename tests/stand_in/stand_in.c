/*
 * hutch-worker with its engine taken over: the real zygote and the real confinement, under a
 * program that does whatever a test sends as the run's code.
 *
 *     write HEX              puts those bytes on the channel
 *     call NAME ARGUMENT...  makes a system call, given by name or number, and returns its result
 */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/file.h"
#include "wire/frame.h"
#include "worker/engine.h"
#include "worker/serve.h"
#include "worker/zygote.h"

static char input[64 * KIB];

bool engine_boot(enum flavor flavor, struct error *error)
{
    (void)flavor;
    (void)error;
    return true;
}

static void send_frame(enum frame_kind kind, const char *json)
{
    struct frame_header header =
        frame_header_of(&(struct frame){kind, .value.json = span_of(json)});
    file_write_fd(WORKER_FD, (struct span){(const char *)&header, sizeof header});
    file_write_fd(WORKER_FD, span_of(json));
}

/* Reads up to the end of the start frame, and returns its code. */
static char *await_code(void)
{
    struct frame_header header;
    for (struct span rest = {input, 0};;) {
        if (frame_peek(rest, &header) && frame_size(&header) <= rest.size) {
            if (header.kind == FRAME_START)
                return (char *)frame_parse(rest, &header).value.bytes.data;
            rest = span_after(rest, frame_size(&header));
            continue;
        }
        size_t used = (size_t)(rest.data + rest.size - input);
        ssize_t got = read(WORKER_FD, input + used, sizeof input - used - 1);
        if (got <= 0)
            _exit(0);
        rest.size += (size_t)got;
    }
}

static void write_hex(const char *hex)
{
    AUTO_BUF struct buf bytes = {0};
    for (; hex[0] && hex[1]; hex += 2)
        buf_append_char(&bytes, (char)strtol((char[]){hex[0], hex[1], 0}, NULL, 16));
    file_write_fd(WORKER_FD, buf_span(&bytes));
}

static void make_call(char *words)
{
    const char *name = strsep(&words, " ");
    long number = *name <= '9' ? strtol(name, NULL, 0) : seccomp_syscall_resolve_name(name);
    long arguments[6] = {0};
    for (size_t i = 0; words && i < COUNT_OF(arguments); i++)
        arguments[i] = strtol(words, &words, 0);
    long result = syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                          arguments[4], arguments[5]);

    AUTO_FREE char *known_as = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, (int)number);
    char json[128];
    snprintf(json, sizeof json, "{\"call\":\"%s\",\"errno\":%d}", known_as ? known_as : "?",
             result < 0 ? errno : 0);
    send_frame(FRAME_DONE, json);
}

_Noreturn void serve_as_worker(const struct confinement *confinement, int channel, bool warms_up)
{
    (void)warms_up;
    struct error error;
    if (!confine_worker(confinement, channel, &error))
        _exit(1);
    send_frame(FRAME_READY, NULL);
    char *code = await_code();
    if (strcmp(strsep(&code, " "), "write") == 0)
        write_hex(code);
    else
        make_call(code);
    while (read(WORKER_FD, input, sizeof input) > 0)
        continue;
    _exit(0);
}

int main(void)
{
    return zygote_main(FLAVOR_PLAIN, false);
}
