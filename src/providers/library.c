#include "providers/library.h"

#include "base/emit.h"
#include "base/file.h"
#include "base/members.h"
#include "providers/workspace/paths.h"

#define MAX_SOURCE_SIZE (32 * MIB)
#define MAX_NAME_SIZE 200

/* The names of built-in modules. Those with a colon are reserved as well. */
#define RESERVED_NAMES                                                                       \
    "hutch sdk fetch fs assert async_hooks buffer child_process crypto diagnostics_channel " \
    "events http https module net os path process querystring stream string_decoder timers " \
    "url util zlib"

struct library {
    struct module module;
    char *path, *description;
    struct buf source;
};

static const struct member setting_members[] = {
    MEMBER_OF(struct library, "path", path),
    MEMBER_OF(struct library, "source", source),
    MEMBER_OF(struct library, "description", description),
    {0},
};

/* The JSON is the ending of the library's file, which decides its language. */
static void give_source(struct module *module, struct call *call)
{
    const struct library *library = (struct library *)module;
    struct span ending = span_of(library->path ? strrchr(library->path, '.') : NULL);
    AUTO_BUF struct buf json = {0};
    if (is_one_of(ending, ".js .mjs .cjs .ts .mts .cts"))
        emit_string(&json, ending);
    call_resolve(call, (struct value){buf_span(&json), buf_span(&library->source)});
}

static const struct module_function functions[] = {
    {"source", give_source, TOOL_FILE_OP | TOOL_READ_ONLY}, {0}};

static void close_library(struct provider *provider)
{
    struct library *library = (struct library *)provider;
    members_free(setting_members, library);
    module_close(provider);
}

/* Its one call settles at once, so there is never one to cancel. */
static const struct provider_ops library_ops = {.call = module_dispatch, .close = close_library};

static bool check_name(const char *name, struct error *error)
{
    if (!*name || *name == '.' || strpbrk(name, "/\\: \t\r\n") || strlen(name) > MAX_NAME_SIZE)
        return error_as(
            error, ERROR_INVALID,
            "a library's name must be a plain word, without \"/\", \":\" or a leading dot");
    return !is_one_of(span_of(name), RESERVED_NAMES) ||
           error_as(error, ERROR_INVALID, "that name belongs to a built-in module");
}

static bool load(struct library *library, const struct config *config, struct span settings,
                 struct error *error)
{
    if (scan_string(settings, &library->source))
        return !library->source.failed || error_no_memory(error);
    if (!members_read(settings, setting_members, library, MEMBERS_STRICT, error))
        return false;
    if (!library->path == (scan_kind(scan_member(settings, "source")) != SCAN_STRING))
        return error_as(error, ERROR_INVALID, "give either \"path\" or \"source\"");
    if (!library->path)
        return true;
    AUTO_FREE char *path = path_from_config(config, library->path);
    if (!path)
        return error_no_memory(error);
    return file_read(path, MAX_SOURCE_SIZE, &library->source, error) ||
           error_as(error, ERROR_INVALID, "%s", error->message);
}

struct provider *library_open(const struct module_context *context, const char *name,
                              struct span settings, struct error *error)
{
    struct library *library = module_new(sizeof *library, name, &library_ops, error);
    if (!library)
        return NULL;
    library->module.provider.is_inert = true;
    bool ready = check_name(name, error) && load(library, context->config, settings, error);
    buf_printf(&library->module.about, "A library: import from \"%s\". ", name);
    buf_append_text(&library->module.about, library->description ? library->description : "");
    return module_finish(&library->module, ready, functions, error);
}
