/* hutch init */
#include <json.h>
#include <sys/stat.h>

#include "base/emit.h"
#include "base/file.h"
#include "base/log.h"
#include "config/import.h"
#include "config/paths.h"
#include "front/cli/commands.h"

static bool append_indented(struct buf *out, const struct buf *json, struct error *error)
{
    json_object *tree = json->failed ? NULL : json_tokener_parse(buf_text(json));
    if (!tree)
        return error_set(error, "cannot lay out the config: it is nested too deeply");
    int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    const char *text = json_object_to_json_string_ext(tree, style);
    if (text)
        buf_printf(out, "%s\n", text);
    json_object_put(tree);
    return (text && !out->failed) || error_no_memory(error);
}

/* Paths are absolute, since a desktop client starts its servers with a bare PATH, from anywhere. */
static void emit_client_entry(struct buf *out, const struct import *import, const char *target)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    buf_printf(out, "{\"%s\":{\"hutch\":{", import->client_key);
    emit_text_field(out, "command", program ? program : "hutch");
    buf_append_text(out, ",\"args\":[\"mcp\",\"--config\",");
    emit_string(out, span_of(target));
    buf_append_char(out, ']');
    if (import->passed.count) {
        buf_append_text(out, ",\"env\":{");
        for (char **setting = import->passed.items; *setting; setting++) {
            const char *equals = strchr(*setting, '=');
            AUTO_FREE char *name = span_dup(span_between(*setting, equals));
            out->failed |= !name;
            if (name)
                emit_text_field(out, name, equals + 1);
        }
        buf_append_char(out, '}');
    }
    buf_append_text(out, "}}}");
}

static char *choose_target(const struct invocation *invocation, struct error *error)
{
    const char *given = invocation_flag(invocation, "output");
    AUTO_FREE char *here = realpath(".", NULL);
    char *target = !given ? file_user_path(USER_CONFIG, CONFIG_FILE_NAME)
                          : path_resolve(here ? here : ".", given);
    if (!target)
        error_as(error, ERROR_INVALID, "there is no home folder; name a file with --output");
    return target;
}

static bool may_write(const struct invocation *invocation, const char *target, struct error *error)
{
    struct stat info;
    if (path_same_file(invocation->arguments[0], target))
        return error_as(error, ERROR_INVALID,
                        "%s is the file to import; name another with --output", target);
    if (lstat(target, &info) != 0)
        return true;
    if (!S_ISREG(info.st_mode) && !S_ISLNK(info.st_mode))
        return error_as(error, ERROR_INVALID, "%s is not a regular file", target);
    return invocation_flag(invocation, "force") ||
           error_as(error, ERROR_INVALID,
                    "%s exists; replace it with --force, or name another file with --output",
                    target);
}

static int init_main(const struct invocation *invocation)
{
    struct error error;
    const char *source = invocation->arguments[0];
    AUTO_IMPORT struct import import = {0};
    AUTO_BUF struct buf config = {0}, entry = {0}, shown = {0};
    AUTO_FREE char *target = choose_target(invocation, &error);
    if (!target || !import_config(source, target, &import, &error))
        return command_fail(&error);
    emit_client_entry(&entry, &import, target);
    if (!may_write(invocation, target, &error) || !append_indented(&config, &import.json, &error) ||
        !append_indented(&shown, &entry, &error) ||
        !file_replace(target, buf_span(&config), &error))
        return command_fail(&error);

    for (size_t i = 0; i < import.notes.count; i++)
        log_notice("%s", import.notes.items[i]);
    log_notice("wrote %zu server%s to %s", import.server_count, import.server_count == 1 ? "" : "s",
               target);
    log_notice("now replace the servers in %s with this one:", source);
    return command_print(&shown);
}

const struct command command_init = {
    .name = "init",
    .arguments = "FILE",
    .summary = "Make a hutch config from an MCP client's, and print the entry for the client",
    .flags =
        (const struct flag[]){
            {"output", "FILE", "Where to write it; by default ~/.config/hutch/config.json", 'o'},
            {"force", NULL, "Replace that file if it exists"},
            {0},
        },
    .least_arguments = 1,
    .most_arguments = 1,
    .main = init_main,
};
