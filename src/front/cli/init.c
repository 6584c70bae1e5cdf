/* hutch init */
#include <sys/stat.h>

#include "base/emit.h"
#include "base/file.h"
#include "base/log.h"
#include "config/import.h"
#include "config/jsonc.h"
#include "config/machine_zone.h"
#include "config/manage.h"
#include "config/paths.h"
#include "config/text_file.h"
#include "front/cli/commands.h"

static char *choose_target(const struct args *args, struct error *error)
{
    const char *given = args_flag(args, "output");
    AUTO_FREE char *here = realpath(".", NULL);
    char *target = !given ? file_user_path(USER_CONFIG, CONFIG_FILE_NAME)
                          : path_resolve(here ? here : ".", given);
    if (!target)
        error_as(error, ERROR_INVALID, "there is no home folder; name a file with --output");
    return target;
}

static bool may_write(const struct args *args, const char *target, struct error *error)
{
    struct stat info;
    if (path_same_file(args->operands[0], target))
        return error_as(error, ERROR_INVALID,
                        "%s is the file to import; name another with --output", target);
    if (lstat(target, &info) != 0)
        return true;
    if (!S_ISREG(info.st_mode) && !S_ISLNK(info.st_mode))
        return error_as(error, ERROR_INVALID, "%s is not a regular file", target);
    return args_flag(args, "force") || args_flag(args, "merge") ||
           error_as(error, ERROR_INVALID,
                    "%s exists; replace it with --force, add to it with --merge, or name another "
                    "file with --output",
                    target);
}

/* To a person, "today" is the day where they are. A zone that the config has already is kept. */
static bool add_time_zone(struct config_import *import, struct error *error)
{
    struct regional regional = {0};
    if (jsonc_member(buf_span(&import->config.json), "timeZone").data)
        return true;
    if (!machine_zone_read(&regional)) {
        texts_printf(&import->notes, "this machine's time zone is unknown, so programs will use "
                                     "UTC; set \"timeZone\" to change that");
        return true;
    }
    AUTO_BUF struct buf json = {0};
    emit_string(&json, span_of(regional.time_zone));
    return document_add(&import->config, "", "timeZone", buf_span(&json), error);
}

static int init_main(const struct args *args)
{
    struct error error;
    const char *source = args->operands[0];
    bool merges = args_flag(args, "merge");
    AUTO_IMPORT struct config_import import = {0};
    AUTO_FREE char *target = choose_target(args, &error);
    AUTO_CLOSE int lock = target ? manage_lock(target, &error) : -1;
    if (lock < 0 || !may_write(args, target, &error) ||
        !document_read(&import.config, merges ? target : NULL, &error) ||
        !import_config(source, target, &import, &error) || !add_time_zone(&import, &error) ||
        !(merges ? text_file_write : file_replace)(target, buf_span(&import.config.text), &error))
        return command_fail(&error);

    for (size_t i = 0; i < import.notes.count; i++)
        log_notice("%s", import.notes.items[i]);
    log_notice("wrote %zu server%s to %s", import.server_count, import.server_count == 1 ? "" : "s",
               target);
    log_notice("hutch will ask for approval of each tool that is not marked as read-only or "
               "harmless, unless approval.allow names it; `hutch doctor` lists them");
    log_notice("now replace the servers in %s with this one:", source);
    return command_print(&import.client_entry);
}

const struct command command_init = {
    .name = "init",
    .operands = "FILE",
    .summary = "Make a hutch config from an MCP client's, and print the entry for the client",
    .flags =
        (const struct flag[]){
            {"output", "FILE", "Where to write it; by default ~/.config/hutch/config.json", 'o'},
            {"merge", NULL, "Add to that file if it exists, keeping its comments"},
            {"force", NULL, "Replace that file if it exists"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .main = init_main,
};
