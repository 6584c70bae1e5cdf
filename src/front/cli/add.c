/* hutch add, and hutch remove */
#include "base/log.h"
#include "config/manage.h"
#include "front/cli/commands.h"

/* Adds the name and the value of each use of a flag, in which `separator` parts them. */
static bool read_pairs(const struct invocation *invocation, const char *flag, char separator,
                       struct texts *pairs, struct error *error)
{
    for (size_t i = 0; i < invocation->flag_count; i++) {
        const char *text = invocation->flags[i].value, *middle = strchr(text, separator);
        if (strcmp(invocation->flags[i].name, flag) != 0)
            continue;
        if (!middle || middle == text)
            return error_as(error, ERROR_INVALID, "--%s needs NAME%cVALUE", flag, separator);
        texts_add(pairs, span_between(text, middle));
        texts_add(pairs, span_of(middle + 1 + (separator == ':' ? strspn(middle + 1, " ") : 0)));
    }
    return true;
}

static int add_main(const struct invocation *invocation)
{
    struct error error;
    const char *name = invocation->arguments[0], *folder = invocation_flag(invocation, "cwd");
    AUTO_FREE char *cwd = folder ? realpath(folder, NULL) : NULL;
    if (folder && !cwd)
        return command_misused(invocation, "--cwd: there is no folder %s", folder);
    AUTO_NEW_ENTRY struct new_entry entry = {.cwd = cwd};
    AUTO_FREE char *path = config_choose_path(invocation_flag(invocation, "config"), &error);
    if (!path || !read_pairs(invocation, "env", '=', &entry.env, &error) ||
        !read_pairs(invocation, "header", ':', &entry.headers, &error) ||
        !manage_add(path, name, invocation->arguments + 1, &entry,
                    invocation_flag(invocation, "force"), &error))
        return command_fail(&error);
    log_notice("added %s to %s; `hutch doctor` checks it", name, path);
    return EXIT_OK;
}

static int remove_main(const struct invocation *invocation)
{
    struct error error;
    AUTO_FREE char *path = config_choose_path(invocation_flag(invocation, "config"), &error);
    if (!path || !manage_remove(path, invocation->arguments[0], &error))
        return command_fail(&error);
    log_notice("removed %s from %s", invocation->arguments[0], path);
    return EXIT_OK;
}

const struct command command_add = {
    .name = "add",
    .arguments = "NAME (URL | -- COMMAND [ARGUMENT...])",
    .summary = "Add an MCP server to the config",
    .flags =
        (const struct flag[]){
            {"env", "NAME=VALUE", "A variable for a local server; may be repeated", 'e'},
            {"cwd", "FOLDER", "Where a local server starts"},
            {"header", "NAME:VALUE", "A header for a remote server; may be repeated", 'H'},
            {"force", NULL, "Replace a server of that name"},
            {0},
        },
    .least_arguments = 2,
    .most_arguments = SIZE_MAX,
    .takes_config = true,
    .main = add_main,
};

const struct command command_remove = {
    .name = "remove",
    .arguments = "NAME",
    .summary = "Remove an MCP server from the config",
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .main = remove_main,
};
