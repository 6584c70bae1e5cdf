#include "providers/artifacts/artifacts.h"

#include "base/file.h"
#include "base/random.h"
#include "providers/artifacts/shelf.h"
#include "providers/git/launch.h"
#include "providers/workspace/paths.h"
#include "run/run.h"

#define MAX_BRANCH_SIZE 200

struct artifacts {
    struct module module;
    struct jail jail;
    const char *root;
    struct span root_setting; /* artifacts_find_root has read it */
};

static const struct field setting_fields[] = {
    {"root", FIELD_JSON, offsetof(struct artifacts, root_setting)},
    JAIL_FIELDS(struct artifacts),
    {0},
};

struct request {
    struct errand errand; /* its subject is the artifact's name, and its storage the shelf */
    const char *root;
    struct artifact artifact;
    int64_t depth;
};

/* The options of `create`, then the source of an import: all that a request owns. */
#define DESCRIPTION_FIELD                                                         \
    {                                                                             \
        "description", FIELD_TEXT, offsetof(struct request, artifact.description) \
    }
#define READ_ONLY_FIELD                                                         \
    {                                                                           \
        "readOnly", FIELD_BOOLEAN, offsetof(struct request, artifact.read_only) \
    }
#define BRANCH_FIELD(key)                                          \
    {                                                              \
        key, FIELD_TEXT, offsetof(struct request, artifact.branch) \
    }
#define URL_FIELD                                                                      \
    {                                                                                  \
        "url", FIELD_TEXT, offsetof(struct request, artifact.source), .required = true \
    }

static const struct field create_fields[] = {
    DESCRIPTION_FIELD, READ_ONLY_FIELD, BRANCH_FIELD("setDefaultBranch"), {0}};
static const struct field import_fields[] = {DESCRIPTION_FIELD, READ_ONLY_FIELD, {0}};
static const struct field source_fields[] = {
    URL_FIELD,
    BRANCH_FIELD("branch"),
    {"depth", FIELD_NUMBER, offsetof(struct request, depth)},
    {0}};
static const struct field owned_fields[] = {
    DESCRIPTION_FIELD, BRANCH_FIELD("branch"), URL_FIELD, {0}};

static bool fill_request(struct request *request, bool named, struct error *error)
{
    struct errand *errand = &request->errand;
    errand->storage = shelf_folder(request->root, call_request(errand->call)->tenant);
    if (!errand->storage)
        return error_no_memory(error);
    if (!named)
        return true;
    request->artifact.name = errand->subject = scan_text(module_argument(errand->call, 0));
    if (!errand->subject || !shelf_is_name(errand->subject))
        return error_as(error, ERROR_INVALID,
                        "a name is up to 100 letters, digits, dots, dashes and underscores, and "
                        "starts with a letter or a digit");
    return random_hex(request->artifact.id, sizeof request->artifact.id, error);
}

/* NULL if the call has ended. */
static struct errand *new_request(struct module *module, struct call *call, bool named)
{
    const struct artifacts *artifacts = (struct artifacts *)module;
    struct request *request = errand_new(call, &artifacts->jail, sizeof *request, owned_fields);
    if (!request)
        return NULL;
    request->root = artifacts->root;
    struct error error;
    if (fill_request(request, named, &error))
        return &request->errand;
    errand_reject(&request->errand, &error);
    return NULL;
}

static const struct artifact *artifact_of(const struct errand *errand)
{
    return &((const struct request *)errand)->artifact;
}

static bool describe_one(struct errand *errand)
{
    return shelf_describe(errand->storage, errand->subject, &errand->result, &errand->fault);
}

static bool describe_all(struct errand *errand)
{
    return shelf_list(errand->storage, &errand->result, &errand->fault);
}

static bool prepare(struct errand *errand)
{
    return shelf_prepare(errand->storage, artifact_of(errand), &errand->fault);
}

static bool publish(struct errand *errand)
{
    return shelf_publish(errand->storage, artifact_of(errand), &errand->fault) &&
           describe_one(errand);
}

static bool create_empty(struct errand *errand)
{
    return prepare(errand) &&
           shelf_stage_empty(errand->storage, artifact_of(errand), &errand->fault) &&
           publish(errand);
}

static bool delete_one(struct errand *errand)
{
    bool removed =
        shelf_remove(errand->storage, artifact_of(errand), &errand->item.cancelled, &errand->fault);
    buf_append_text(&errand->result, removed ? "true" : "false");
    return removed || errand->fault.code == ENOENT;
}

/* Stricter than git-check-ref-format(1), since the name is written into HEAD as it is. */
static bool is_branch_name(const char *name)
{
    AUTO_FREE char *parts = strlen(name) <= MAX_BRANCH_SIZE ? strdup(name) : NULL;
    for (char *rest = parts, *part; (part = strsep(&rest, "/"));) {
        const char *dot = strrchr(part, '.');
        if (!shelf_is_name(part) || strstr(part, "..") ||
            (dot && is_one_of(span_of(dot), ". .lock")))
            return false;
    }
    return parts != NULL;
}

static void start_create(struct module *module, struct call *call)
{
    struct errand *errand = new_request(module, call, true);
    if (!errand || !errand_may_write(errand) ||
        !errand_read(errand, module_argument(call, 1), create_fields))
        return;
    const char *branch = artifact_of(errand)->branch;
    if (branch && !is_branch_name(branch)) {
        struct error error;
        error_as(&error, ERROR_INVALID, "\"setDefaultBranch\" is not a name for a branch");
        errand_reject(errand, &error);
    } else {
        errand_do(errand, create_empty, errand_resolve);
    }
}

static void publish_import(struct errand *errand)
{
    if (git_succeeded(errand))
        errand_do(errand, publish, errand_resolve);
}

static void run_import(struct errand *errand)
{
    const struct request *request = (struct request *)errand;
    struct texts *arguments = &errand->command.arguments;
    errand_mount_workspace(errand, false);
    shelf_mount(arguments, request->root, call_request(errand->call)->tenant, false);
    TEXTS_ADD(arguments, "--bind");
    texts_printf(arguments, "%s/staging/%s", errand->storage, request->artifact.id);
    TEXTS_ADD(arguments, "/import");
    git_begin(errand, NULL);
    git_add_clone(errand, request->artifact.branch, request->depth);
    TEXTS_ADD(&errand->command.argv, "--bare", "--template=", "--", request->artifact.source,
              "/import");
    errand_run(errand, publish_import);
}

static void enter_workspace(struct errand *errand)
{
    errand_enter(errand, NULL, run_import);
}

static void start_import(struct module *module, struct call *call)
{
    struct errand *errand = new_request(module, call, true);
    if (!errand || !errand_may_write(errand) ||
        !errand_read(errand, module_argument(call, 1), source_fields) ||
        !errand_read(errand, module_argument(call, 2), import_fields))
        return;
    struct error error;
    if (git_may_reach(errand->jail, artifact_of(errand)->source, &error))
        errand_do(errand, prepare, enter_workspace);
    else
        errand_reject(errand, &error);
}

static void start_get(struct module *module, struct call *call)
{
    struct errand *errand = new_request(module, call, true);
    if (errand)
        errand_do(errand, describe_one, errand_resolve);
}

static void start_list(struct module *module, struct call *call)
{
    struct errand *errand = new_request(module, call, false);
    if (errand)
        errand_do(errand, describe_all, errand_resolve);
}

static void start_delete(struct module *module, struct call *call)
{
    struct errand *errand = new_request(module, call, true);
    if (errand && errand_may_write(errand))
        errand_do(errand, delete_one, errand_resolve);
}

/* clang-format off */
#define NAME_INPUT SCHEMA({"type": "array", "minItems": 1, "items": false, "prefixItems": [ \
    {"title": "name", "type": "string"}]})

#define ARTIFACT SCHEMA({"$ref": "#/$defs/Artifact", "$defs": {"Artifact": {              \
    "type": "object",                                                                     \
    "required": ["id", "name", "description", "defaultBranch", "createdAt", "updatedAt",  \
                 "lastPushAt", "source", "readOnly", "remote"],                           \
    "properties": {                                                                       \
        "id": {"type": "string"},                                                         \
        "name": {"type": "string"},                                                       \
        "description": {"type": ["string", "null"]},                                      \
        "defaultBranch": {"type": "string"},                                              \
        "createdAt": {"type": "string"},                                                  \
        "updatedAt": {"type": "string"},                                                  \
        "lastPushAt": {"type": ["string", "null"]},                                       \
        "source": {"type": ["string", "null"]},                                           \
        "readOnly": {"type": "boolean"},                                                  \
        "remote": {"type": "string"}}}}})

static const struct module_function functions[] = {
    {
        "create", start_create, TOOL_POSITIONAL | TOOL_DURABLE,
        "Makes an empty repository. Its default branch is main unless set.",
        SCHEMA({"type": "array", "minItems": 1, "items": false, "prefixItems": [
            {"title": "name", "type": "string"},
            {"title": "options", "type": "object", "properties": {
                "description": {"type": "string"},
                "readOnly": {"type": "boolean"},
                "setDefaultBranch": {"type": "string"}}}]}),
        ARTIFACT,
    },
    {
        "get", start_get, TOOL_POSITIONAL | TOOL_READ_ONLY,
        "Throws if there is none.", NAME_INPUT, ARTIFACT,
    },
    {
        "list", start_list, TOOL_POSITIONAL | TOOL_READ_ONLY,
        "All of them, as `get` gives them but without `remote`.",
        SCHEMA({"type": "array", "items": false, "prefixItems": []}),
        SCHEMA({"type": "array", "items": {"type": "object", "required": ["name"],
            "properties": {"name": {"type": "string"}}, "additionalProperties": true}}),
    },
    {
        "importArtifact", start_import, TOOL_POSITIONAL | TOOL_DURABLE,
        "Makes a repository as a copy of another.",
        SCHEMA({"type": "array", "minItems": 2, "items": false, "prefixItems": [
            {"title": "name", "type": "string"},
            {"title": "source", "type": "object", "required": ["url"], "properties": {
                "url": {"type": "string"},
                "branch": {"type": "string"},
                "depth": {"type": "number"}}},
            {"title": "options", "type": "object", "properties": {
                "description": {"type": "string"},
                "readOnly": {"type": "boolean"}}}]}),
        ARTIFACT,
    },
    {
        "deleteArtifact", start_delete, TOOL_POSITIONAL | TOOL_DURABLE,
        "False if there was none.", NAME_INPUT, SCHEMA({"type": "boolean"}),
    },
    {0},
};
/* clang-format on */

static void close_artifacts(struct provider *provider)
{
    struct artifacts *artifacts = (struct artifacts *)provider;
    jail_free(&artifacts->jail);
    fields_free(setting_fields, artifacts);
    module_free(&artifacts->module);
}

static const struct provider_ops artifacts_ops = {
    .call = module_dispatch, .cancel = errand_cancel, .close = close_artifacts};

bool artifacts_find_root(struct module_context *context, struct span settings, struct error *error)
{
    struct span setting = scan_member(settings, "root");
    AUTO_FREE char *chosen =
        setting.data ? scan_text(setting) : file_user_path(USER_STATE, "artifacts");
    if (!chosen || !*chosen)
        return error_as(error, ERROR_INVALID, "\"root\" must name a folder to keep them in");
    char *root = context->artifacts_root = path_from_config(context->config, chosen);
    if (!root)
        return error_no_memory(error);
    if (path_contains(root, context->workspace.root))
        return error_as(error, ERROR_INVALID, "the workspace must lie outside \"root\", %s", root);
    return workspace_exclude(&context->workspace, root, "the artifacts", error);
}

struct provider *artifacts_open(const struct module_context *context, struct span settings,
                                struct error *error)
{
    struct artifacts *artifacts =
        module_new(sizeof *artifacts, "ws:artifacts", &artifacts_ops, error);
    if (!artifacts)
        return NULL;
    artifacts->root = context->artifacts_root;
    artifacts->jail.settings = JAIL_DEFAULTS;
    bool ready = fields_read(settings, setting_fields, artifacts, error) &&
                 jail_prepare(&artifacts->jail, context, error);
    buf_printf(&artifacts->module.about,
               "Named git repositories, kept outside the workspace. ws:git can clone an artifact's "
               "`remote`%s",
               context->workspace.read_only ? ". They cannot be changed." : " and push to it.");
    return module_opened(&artifacts->module,
                         ready && module_publish(&artifacts->module, functions, error));
}
