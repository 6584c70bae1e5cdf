#include "providers/packages/packages.h"

#include "base/emit.h"
#include "providers/packages/cache.h"
#include "providers/workspace/paths.h"

#define MAX_REQUEST_SIZE (16 * KIB)

struct packages {
    struct module module;
    struct archive_cache *cache;
    struct buf names; /* JSON */
};

/* A call of `resolve`, or a worker's request for the code. */
struct package_import {
    struct archive_waiter waiter;
    struct call *call;
    struct code_request *request;
    struct buf digest, specifier;
};

static void free_import(struct package_import *import)
{
    list_remove(&import->waiter.link);
    buf_free(&import->digest);
    buf_free(&import->specifier);
    free(import);
}

static void give_names(struct module *module, struct call *call)
{
    module_resolve(call, &((struct packages *)module)->names);
}

static void on_resolved(struct archive_waiter *waiter, const struct archive *archive,
                        const struct error *error)
{
    struct package_import *import = CONTAINER_OF(waiter, struct package_import, waiter);
    if (archive)
        call_resolve(import->call, (struct value){archive_digest(archive)});
    else
        call_fail(import->call, "Error", "%s", error->message);
    free_import(import);
}

static bool is_request(struct span json)
{
    return scan_kind(json) == SCAN_OBJECT && json.size <= MAX_REQUEST_SIZE;
}

static void resolve(struct module *module, struct call *call)
{
    struct span request = call_input(call).json;
    if (!is_request(request)) {
        call_fail(call, "Error", "the name is too long");
        return;
    }
    struct package_import *import = module_new_record(call, sizeof *import);
    if (!import)
        return;
    *import = (struct package_import){{.on_ready = on_resolved}, .call = call};
    archive_cache_get(((struct packages *)module)->cache, request, SPAN_NONE, &import->waiter);
}

static void cancel_resolve(struct provider *provider, struct call *call)
{
    (void)provider;
    free_import(call_data(call));
}

static void on_loaded(struct archive_waiter *waiter, const struct archive *archive,
                      const struct error *cause)
{
    struct package_import *import = CONTAINER_OF(waiter, struct package_import, waiter);
    struct code_request *request = import->request;
    struct error error;
    bool is_same = archive && span_equals(archive_digest(archive), buf_span(&import->digest));
    if (!archive)
        error_as(&error, ERROR_FAILED, "The code of %s cannot be loaded: %s",
                 buf_text(&import->specifier), cause->message);
    else if (!is_same)
        error_as(&error, ERROR_CONFLICT,
                 "The installed code of %s is not what the program imported before",
                 buf_text(&import->specifier));
    free_import(import);
    if (is_same)
        request->on_code(request,
                         (struct value){buf_span(&archive->index), buf_span(&archive->code)}, NULL);
    else
        request->on_code(request, (struct value){0}, &error);
}

/* The JSON is {request, digest}. */
static void load_code(struct provider *provider, struct code_request *request, struct span json)
{
    struct span wanted = SPAN_NONE, digest = SPAN_NONE;
    MEMBERS_PICK(json, MEMBER("request", &wanted), MEMBER("digest", &digest));
    struct package_import *import = is_request(wanted) ? malloc(sizeof *import) : NULL;
    if (!import) {
        struct error error;
        error_set(&error, "A package's code cannot be loaded");
        request->on_code(request, (struct value){0}, &error);
        return;
    }
    *import = (struct package_import){{.on_ready = on_loaded}, .request = request};
    buf_append(&import->digest, digest);
    buf_append(&import->specifier, scan_member(wanted, "specifier"));
    request->data = import;
    archive_cache_get(((struct packages *)provider)->cache, wanted, digest, &import->waiter);
}

static void cancel_code(struct provider *provider, struct code_request *request)
{
    (void)provider;
    free_import(request->data);
}

static void close_packages(struct provider *provider)
{
    struct packages *packages = (struct packages *)provider;
    archive_cache_close(packages->cache);
    buf_free(&packages->names);
    module_close(provider);
}

static bool read_names(struct span section, struct texts *names, char **folder, struct error *error)
{
    AUTO_BUF struct buf wrapped = {0};
    if (scan_kind(section) == SCAN_ARRAY) {
        buf_printf(&wrapped, "{\"names\":%.*s}", SPAN_ARGS(section));
        section = buf_span(&wrapped);
    } else if (scan_kind(section) != SCAN_OBJECT) {
        return error_as(error, ERROR_INVALID, "expected a list of names, such as [\"lodash\"]");
    }
    return MEMBERS_READ(section, MEMBERS_STRICT, error, MEMBER("names", names, .required = true),
                        MEMBER("folder", folder, .not_empty = true));
}

static bool read_set(struct package_set *set, const struct module_context *context,
                     struct span section, struct error *error)
{
    const struct config *config = context->config;
    const struct workspace *workspace = &context->workspace;
    AUTO_FREE char *folder = NULL;
    if (!read_names(section, &set->names, &folder, error))
        return false;
    set->folder = path_from_config(config, folder ? folder : ".");
    bool is_writable = workspace->root && !workspace->read_only;
    set->writable_root = is_writable ? strdup(workspace->root) : NULL;
    if (config->path)
        texts_take(&set->private_paths, path_canonical(config->path));
    if (config->store && !strstr(config->store, "://"))
        texts_take(&set->private_paths, path_canonical(config->store));
    return (set->folder && (set->writable_root || !is_writable) && !set->private_paths.failed) ||
           error_no_memory(error);
}

/* Adds the package to the names and to the model's description, with its major version. */
static bool list_package(struct packages *packages, const struct package_set *set, const char *name,
                         struct error *error)
{
    if (!package_name_is_valid(name))
        return error_as(error, ERROR_INVALID,
                        "\"%s\" is not a package's name: give it without a version or a subpath",
                        name);
    AUTO_BUF struct buf stamps = {0}, version = {0};
    struct package package;
    bool is_found = package_find(set, NULL, name, &package, &stamps, error);
    scan_string(scan_member(buf_span(&package.manifest), "version"), &version);
    package_free(&package);
    if (!is_found && error->kind == ERROR_MISSING)
        return error_as(error, ERROR_INVALID, "%s is not installed: run `npm install %s` in %s",
                        name, name, set->folder);
    if (!is_found) {
        error->kind = ERROR_INVALID;
        return false;
    }
    int major = (int)strspn(buf_text(&version), "0123456789");
    buf_printf(&packages->module.about, "%s %s%s%.*s", packages->names.size > 1 ? "," : "", name,
               major ? " v" : "", major, buf_text(&version));
    emit_item(&packages->names);
    emit_string(&packages->names, span_of(name));
    return true;
}

static bool list_packages(struct packages *packages, const struct package_set *set,
                          struct error *error)
{
    buf_append_text(&packages->module.about, "npm packages to import or require:");
    buf_append_char(&packages->names, '[');
    for (size_t i = 0; i < set->names.count; i++)
        if (!list_package(packages, set, set->names.items[i], error))
            return false;
    buf_append_char(&packages->names, ']');
    buf_append_text(&packages->module.about, set->names.count ? "." : " none.");
    return true;
}

struct provider *packages_open(const struct module_context *context, struct span section,
                               struct error *error)
{
    static const struct provider_ops ops = {.call = module_dispatch,
                                            .cancel = cancel_resolve,
                                            .load_code = load_code,
                                            .cancel_code = cancel_code,
                                            .close = close_packages};
    static const struct module_function functions[] = {
        {"names", give_names, TOOL_FILE_OP | TOOL_READ_ONLY},
        {"resolve", resolve, TOOL_FILE_OP | TOOL_READ_ONLY},
        {0},
    };
    struct packages *packages = module_new(sizeof *packages, "hutch:packages", &ops, error);
    if (!packages)
        return NULL;
    packages->module.provider.is_inert = true;
    struct package_set set = {0};
    if (read_set(&set, context, section, error) && list_packages(packages, &set, error))
        packages->cache = archive_cache_open(context->loop, &set, context->config->pool.worker_path,
                                             context->workspace.root, error);
    package_set_free(&set);
    return module_finish(&packages->module, packages->cache, functions, error);
}
