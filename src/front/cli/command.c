#include "front/cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/scan.h"
#include "base/shell.h"

#define MAX_FLAGS 64
/* What getopt returns for a long flag is this plus the flag's index. */
#define FIRST_LONG_FLAG 256

struct flag_set {
    struct flag flags[MAX_FLAGS];
    size_t count;
};

static void collect_flags(const struct command *command, struct flag_set *set)
{
    set->count = 0;
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        set->flags[set->count++] = *flag;
    if (command->takes_config || command->loads_config)
        set->flags[set->count++] = (struct flag){
            "config", "FILE", "The config (default: $HUTCH_CONFIG, or your own if you have one)"};
    if (command->runs_programs) {
        set->flags[set->count++] =
            (struct flag){"time-zone", "ZONE", "The time zone of Date and Intl (default: UTC)"};
        set->flags[set->count++] =
            (struct flag){"locale", "TAG", "The locale of Intl (default: en-US)"};
    }
    for (size_t i = 0; command->runs_programs && i < cap_count; i++)
        set->flags[set->count++] = (struct flag){cap_table[i].flag, "N", cap_table[i].summary};
    set->flags[set->count++] = (struct flag){"help", NULL, "Show this help", 'h'};
}

static int print_help(const struct command *command, const struct flag_set *set)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "Usage: hutch %s [FLAG...]%s%s\n\n%s.\n\n", command->name,
               command->operands ? " " : "", command->operands ? command->operands : "",
               command->summary);
    for (const struct flag *flag = set->flags; flag < set->flags + set->count; flag++) {
        char spelling[64], letter[] = {'-', flag->letter, ',', '\0'};
        snprintf(spelling, sizeof spelling, "--%s %s", flag->name, flag->value ? flag->value : "");
        buf_printf(&text, "  %-3s %-26s %s", flag->letter ? letter : "", spelling, flag->help);
        const struct cap_info *cap = cap_find(span_of(flag->name));
        if (cap)
            buf_printf(&text, " (default: %" PRId64 ")", cap->initial);
        buf_append_char(&text, '\n');
    }
    return command_print(&text);
}

static const struct flag *find_flag(const struct flag_set *set, int code)
{
    if (code >= FIRST_LONG_FLAG)
        return &set->flags[code - FIRST_LONG_FLAG];
    for (size_t i = 0; i < set->count; i++)
        if (set->flags[i].letter == code)
            return &set->flags[i];
    return NULL;
}

static int parse(struct args *args, const struct flag_set *set, int argc, char **argv)
{
    struct option options[MAX_FLAGS + 1] = {0};
    char letters[2 * MAX_FLAGS + 2] = ":";
    for (size_t i = 0; i < set->count; i++) {
        const struct flag *flag = &set->flags[i];
        options[i] = (struct option){flag->name, flag->value ? required_argument : no_argument,
                                     NULL, FIRST_LONG_FLAG + (int)i};
        if (flag->letter)
            snprintf(letters + strlen(letters), 3, "%c%s", flag->letter, flag->value ? ":" : "");
    }
    for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        const struct flag *flag = find_flag(set, code);
        if (code == ':')
            return command_misused(args, "%s needs a value", argv[optind - 1]);
        if (!flag && optopt >= FIRST_LONG_FLAG)
            return command_misused(args, "--%s takes no value", find_flag(set, optopt)->name);
        if (!flag && optopt)
            return command_misused(args, "there is no flag -%c", optopt);
        if (!flag)
            return command_misused(args, "there is no flag %s", argv[optind - 1]);
        args->flags[args->flag_count++] = (struct given_flag){flag->name, optarg ? optarg : ""};
    }
    args->operands = argv + optind;
    args->operand_count = (size_t)(argc - optind);
    return EXIT_OK;
}

int command_main(const struct command *command, int argc, char **argv)
{
    struct flag_set set;
    collect_flags(command, &set);
    /* Letters can share one argument, so only the total length bounds the number of flags. */
    size_t most_flags = 1;
    for (int i = 0; i < argc; i++)
        most_flags += strlen(argv[i]);
    AUTO_FREE struct given_flag *given = calloc(most_flags, sizeof *given);
    struct args args = {.command = command, .flags = given};
    if (!given)
        return command_fail(&(struct error){.message = "out of memory"});

    int status = parse(&args, &set, argc, argv);
    if (status != EXIT_OK)
        return status;
    if (args_flag(&args, "help"))
        return print_help(command, &set);
    if (args.operand_count < command->least_operands)
        return command_misused(&args, "%s needs %s", command->name, command->operands);
    if (args.operand_count > command->most_operands)
        return command_misused(&args, "unexpected argument %s",
                               args.operands[command->most_operands]);
    struct error error;
    if (command->loads_config && !(args.config = args_load_config(&args, &error)))
        return command_fail(&error);
    status = command->main(&args);
    config_free(args.config);
    return status;
}

const char *args_flag(const struct args *args, const char *name)
{
    for (size_t i = args->flag_count; i > 0; i--)
        if (strcmp(args->flags[i - 1].name, name) == 0)
            return args->flags[i - 1].value;
    return NULL;
}

void args_list(const struct args *args, const char *name, struct texts *values)
{
    for (size_t i = 0; i < args->flag_count; i++) {
        const char *rest = strcmp(args->flags[i].name, name) == 0 ? args->flags[i].value : NULL;
        for (size_t size; rest; rest = rest[size] ? rest + size + 1 : NULL) {
            size = strcspn(rest, ",");
            texts_add(values, (struct span){rest, size});
        }
    }
}

bool args_number(const struct args *args, const char *name, int64_t least, int64_t most,
                 int64_t *number, struct error *error)
{
    const char *text = args_flag(args, name);
    if (!text || (scan_integer(span_of(text), number) && *number >= least && *number <= most))
        return true;
    return error_as(error, ERROR_INVALID,
                    "--%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"", name,
                    least, most, text);
}

bool args_apply_run_flags(const struct args *args, struct config *config, struct error *error)
{
    const char *time_zone = args_flag(args, "time-zone");
    const char *locale = args_flag(args, "locale");
    struct caps *caps = &config->caps;
    for (const struct cap_info *cap = cap_table; cap < cap_table + cap_count; cap++) {
        int64_t value = cap_get(caps, cap);
        if (!args_number(args, cap->flag, cap->least, cap->most, &value, error) ||
            !cap_set(caps, cap, value, error))
            return false;
    }
    return (!time_zone || regional_set_time_zone(&config->regional, time_zone, error)) &&
           (!locale || regional_set_locale(&config->regional, locale, error));
}

struct config *args_load_config(const struct args *args, struct error *error)
{
    struct config *config = config_load(args_flag(args, "config"), error);
    if (config && args_apply_run_flags(args, config, error))
        return config;
    config_free(config);
    error->kind = ERROR_INVALID;
    return NULL;
}

int command_fail(const struct error *error)
{
    log_notice("%s", error->message);
    return error->kind == ERROR_INVALID ? EXIT_USAGE : EXIT_ERROR;
}

int command_misused(const struct args *args, const char *format, ...)
{
    AUTO_BUF struct buf problem = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&problem, format, arguments);
    va_end(arguments);
    log_notice("%s; try `hutch %s --help`", buf_text(&problem), args->command->name);
    return EXIT_USAGE;
}

bool command_read_input(const char *path, size_t limit, struct buf *text, struct error *error)
{
    if (strcmp(path, "-") == 0 ? file_read_fd(STDIN_FILENO, limit, text, error)
                               : file_read(path, limit, text, error))
        return true;
    error->kind = ERROR_INVALID;
    return false;
}

int command_print(const struct buf *text)
{
    if (text->failed)
        errno = ENOMEM;
    else if (file_write_fd(STDOUT_FILENO, buf_span(text)) || errno == EPIPE)
        return EXIT_OK;
    log_notice("cannot write the output: %s", strerror(errno));
    return EXIT_ERROR;
}

void command_append_config_flag(struct buf *out, const struct config *config)
{
    if (!config->store || !config->path)
        return;
    buf_append_text(out, " --config ");
    shell_append_word(out, config->path);
}
