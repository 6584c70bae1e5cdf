/* hutch add, and hutch remove */
#include "base/log.h"
#include "config/manage.h"
#include "front/cli/commands.h"

/* Adds the name and the value of each use of a flag, in which `separator` parts them. */
static bool read_flag_pairs(const struct args *args, const char *flag, char separator,
                            struct texts *pairs, struct error *error)
{
    for (size_t i = 0; i < args->flag_count; i++) {
        const char *text = args->flags[i].value, *middle = strchr(text, separator);
        if (strcmp(args->flags[i].name, flag) != 0)
            continue;
        if (!middle || middle == text)
            return error_as(error, ERROR_INVALID, "--%s needs NAME%cVALUE", flag, separator);
        texts_add(pairs, span_between(text, middle));
        texts_add(pairs, span_of(middle + 1 + (separator == ':' ? strspn(middle + 1, " ") : 0)));
    }
    return true;
}

static int add_main(const struct args *args)
{
    struct error error;
    const char *name = args->operands[0], *folder = args_flag(args, "cwd");
    AUTO_FREE char *cwd = folder ? realpath(folder, NULL) : NULL;
    if (folder && !cwd)
        return command_misused(args, "--cwd: there is no folder %s", folder);
    AUTO_NEW_ENTRY struct new_entry entry = {.cwd = cwd};
    AUTO_FREE char *path = config_choose_path(args_flag(args, "config"), &error);
    if (!path || !read_flag_pairs(args, "env", '=', &entry.env, &error) ||
        !read_flag_pairs(args, "header", ':', &entry.headers, &error) ||
        !manage_add(path, name, args->operands + 1, &entry, args_flag(args, "force"), &error))
        return command_fail(&error);
    log_notice("added %s to %s; `hutch doctor` checks it", name, path);
    return EXIT_OK;
}

static int remove_main(const struct args *args)
{
    struct error error;
    AUTO_FREE char *path = config_choose_path(args_flag(args, "config"), &error);
    if (!path || !manage_remove(path, args->operands[0], &error))
        return command_fail(&error);
    log_notice("removed %s from %s", args->operands[0], path);
    return EXIT_OK;
}

const struct command command_add = {
    .name = "add",
    .operands = "NAME (URL | -- COMMAND [ARGUMENT...])",
    .summary = "Add an MCP server to the config",
    .flags =
        (const struct flag[]){
            {"env", "NAME=VALUE", "A variable for a local server; may be repeated", 'e'},
            {"cwd", "FOLDER", "Where a local server starts"},
            {"header", "NAME:VALUE", "A header for a remote server; may be repeated", 'H'},
            {"force", NULL, "Replace a server of that name"},
            {0},
        },
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .takes_config = true,
    .main = add_main,
};

const struct command command_remove = {
    .name = "remove",
    .operands = "NAME",
    .summary = "Remove an MCP server from the config",
    .least_operands = 1,
    .most_operands = 1,
    .takes_config = true,
    .main = remove_main,
};
