#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/log.h"
#include "front/cli/commands.h"

#define ADDRESS_OF_COMMAND(name) &command_##name,
static const struct command *const commands[] = {EACH_COMMAND(ADDRESS_OF_COMMAND)};

static int print_commands(void)
{
    AUTO_BUF struct buf text = {0};
    buf_append_text(&text,
                    "hutch runs JavaScript or TypeScript that a model wrote, confined, with only\n"
                    "the tools that you give it.\n\n"
                    "Usage: hutch COMMAND [FLAG...] [ARGUMENT...]\n\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        buf_printf(&text, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    buf_append_text(
        &text,
        "\n`hutch COMMAND --help` lists a command's flags, and `hutch --version` the version.\n");
    return command_print(&text);
}

static void prepare_process(void)
{
    /* Were a standard stream closed, one of our own descriptors would take its place. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            exit(EXIT_ERROR);
    signal(SIGPIPE, SIG_IGN);
}

int main(int argc, char **argv)
{
    prepare_process();
    if (argc < 2) {
        print_commands();
        return EXIT_USAGE;
    }
    struct span word = span_of(argv[1]);
    static char help_flag[] = "--help";
    if (span_is(word, "help") && argc > 2) {
        word = span_of(argv[1] = argv[2]);
        argv[2] = help_flag;
    }
    if (span_is(word, "--help") || span_is(word, "-h") || span_is(word, "help"))
        return print_commands();
    if (span_is(word, "--version") || span_is(word, "-V"))
        return puts("hutch " HUTCH_VERSION) < 0 ? EXIT_ERROR : EXIT_OK;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (span_is(word, commands[i]->name))
            return command_main(commands[i], argc - 1, argv + 1);
    log_notice("there is no command %s; try `hutch --help`", argv[1]);
    return EXIT_USAGE;
}
