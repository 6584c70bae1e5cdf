/* A subcommand: what it accepts, and what it was given. */
#pragma once

#include "base/texts.h"
#include "config/config.h"

enum exit_status {
    EXIT_OK = 0,
    EXIT_ERROR = 1,
    EXIT_USAGE = 2, /* also a bad config */
    EXIT_LIMIT = 3,
    EXIT_PENDING = 4,
    EXIT_ABORTED = 130,
};

struct flag {
    const char *name;  /* without its dashes */
    const char *value; /* what its value is called, or NULL if it takes none */
    const char *help;
    char letter; /* its short form, or 0 */
};

struct args;

struct command {
    const char *name;
    const char *operands; /* for the usage line; may be NULL */
    const char *summary;
    const struct flag *flags; /* ends with a NULL name; may be NULL */
    size_t least_operands, most_operands;
    bool takes_config;  /* adds --config */
    bool loads_config;  /* the same, and `main` gets that config */
    bool runs_programs; /* adds --time-zone, --locale and a flag for each cap */
    int (*main)(const struct args *args);
};

struct given_flag {
    const char *name;
    const char *value; /* "" for a flag that takes none */
};

/* A parsed command line. */
struct args {
    const struct command *command;
    char **operands;
    size_t operand_count;
    struct given_flag *flags; /* in the order given */
    size_t flag_count;
    struct config *config; /* with `loads_config`. The command may change it, but not free it */
};

/* Parses `argv`, which starts with the command's name, and runs the command or prints its help. */
int command_main(const struct command *command, int argc, char **argv);

/* The value that the flag was last given, or NULL. */
const char *args_flag(const struct args *args, const char *name);
/* Adds every value of a flag that may be repeated, and may list several with commas. */
void args_list(const struct args *args, const char *name, struct texts *values);

/* Leaves `number` alone if the flag was not given. */
MUST_USE bool args_number(const struct args *args, const char *name, int64_t least, int64_t most,
                          int64_t *number, struct error *error);
/* Sets the caps, the time zone and the locale that the flags name. */
MUST_USE bool args_apply_run_flags(const struct args *args, struct config *config,
                                   struct error *error);
/* The config that --config or the environment names, with those flags applied. */
struct config *args_load_config(const struct args *args, struct error *error);

/* These print the problem on stderr, and return the exit status that goes with it. */
int command_fail(const struct error *error);
int command_misused(const struct args *args, const char *format, ...) PRINTF_LIKE(2, 3);

/* Reads the file, or stdin if `path` is "-". Any failure is an ERROR_INVALID. */
MUST_USE bool command_read_input(const char *path, size_t limit, struct buf *text,
                                 struct error *error);

/* Appends --config if the config moves the store, so that a command to copy finds the same one. */
void command_append_config_flag(struct buf *out, const struct config *config);

/* Writes to stdout, and returns EXIT_OK or, with a message, EXIT_ERROR. */
int command_print(const struct buf *text);
