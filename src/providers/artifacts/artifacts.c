#include "providers/artifacts/artifacts.h"

#include "base/file.h"
#include "base/random.h"
#include "providers/artifacts/store.h"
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

static const struct member setting_members[] = {
    MEMBER_OF(struct artifacts, "root", root_setting),
    JAIL_MEMBERS(struct artifacts),
    {0},
};

struct artifact_request {
    struct jail_call job; /* `subject` is the artifact's name; `storage` is the tenant's folder */
    const char *root;
    struct artifact artifact;
    int64_t depth;
};

#define OPTION(...) MEMBER_OF(struct artifact_request, __VA_ARGS__)
#define DESCRIPTION OPTION("description", artifact.description)
#define READ_ONLY OPTION("readOnly", artifact.read_only)
#define BRANCH OPTION("branch", artifact.branch)
#define URL OPTION("url", artifact.source, .required = true)

static const struct member create_members[] = {
    DESCRIPTION, READ_ONLY, OPTION("setDefaultBranch", artifact.branch), {0}};
static const struct member import_members[] = {DESCRIPTION, READ_ONLY, {0}};
static const struct member source_members[] = {
    URL, BRANCH, OPTION("depth", depth, .truncates = true), {0}};
/* Only for freeing: every string that a request may own. */
static const struct member owned_members[] = {DESCRIPTION, BRANCH, URL, {0}};

static bool fill_request(struct artifact_request *request, bool named, struct error *error)
{
    struct jail_call *job = &request->job;
    job->storage = artifact_store_folder(request->root, call_request(job->call)->tenant);
    if (!job->storage)
        return error_no_memory(error);
    if (!named)
        return true;
    request->artifact.name = job->subject = scan_text(module_argument(job->call, 0));
    if (!job->subject || !artifact_store_is_name(job->subject))
        return error_as(error, ERROR_INVALID,
                        "a name is up to 100 letters, digits, dots, dashes and underscores, and "
                        "starts with a letter or a digit");
    return random_hex(request->artifact.id, sizeof request->artifact.id, error);
}

/* NULL if the call has ended. */
static struct jail_call *new_request(struct module *module, struct call *call, bool named)
{
    const struct artifacts *artifacts = (struct artifacts *)module;
    struct artifact_request *request =
        jail_call_new(call, &artifacts->jail, sizeof *request, owned_members);
    if (!request)
        return NULL;
    request->root = artifacts->root;
    struct error error;
    if (fill_request(request, named, &error))
        return &request->job;
    jail_call_reject(&request->job, &error);
    return NULL;
}

static const struct artifact *artifact_of(const struct jail_call *job)
{
    return &((const struct artifact_request *)job)->artifact;
}

static bool describe_one(struct jail_call *job)
{
    return artifact_store_describe(job->storage, job->subject, &job->result, &job->fault);
}

static bool describe_all(struct jail_call *job)
{
    return artifact_store_list(job->storage, &job->result, &job->fault);
}

static bool prepare(struct jail_call *job)
{
    return artifact_store_prepare(job->storage, artifact_of(job), &job->fault);
}

static bool publish(struct jail_call *job)
{
    return artifact_store_publish(job->storage, artifact_of(job), &job->fault) && describe_one(job);
}

static bool create_empty(struct jail_call *job)
{
    return prepare(job) &&
           artifact_store_stage_empty(job->storage, artifact_of(job), &job->fault) && publish(job);
}

static bool delete_one(struct jail_call *job)
{
    bool removed =
        artifact_store_remove(job->storage, artifact_of(job), &job->item.cancelled, &job->fault);
    buf_append_text(&job->result, removed ? "true" : "false");
    return removed || job->fault.code == ENOENT;
}

/* Stricter than git-check-ref-format(1), since the name is written into HEAD as it is. */
static bool is_branch_name(const char *name)
{
    AUTO_FREE char *parts = strlen(name) <= MAX_BRANCH_SIZE ? strdup(name) : NULL;
    for (char *rest = parts, *part; (part = strsep(&rest, "/"));) {
        const char *dot = strrchr(part, '.');
        if (!artifact_store_is_name(part) || strstr(part, "..") ||
            (dot && is_one_of(span_of(dot), ". .lock")))
            return false;
    }
    return parts != NULL;
}

static void start_create(struct module *module, struct call *call)
{
    struct jail_call *job = new_request(module, call, true);
    if (!job || !jail_call_may_write(job) ||
        !jail_call_read(job, module_argument(call, 1), create_members))
        return;
    const char *branch = artifact_of(job)->branch;
    if (branch && !is_branch_name(branch)) {
        struct error error;
        error_as(&error, ERROR_INVALID, "\"setDefaultBranch\" is not a name for a branch");
        jail_call_reject(job, &error);
    } else {
        jail_call_do(job, create_empty, jail_call_resolve);
    }
}

static void publish_import(struct jail_call *job)
{
    if (git_succeeded(job))
        jail_call_do(job, publish, jail_call_resolve);
}

static void run_import(struct jail_call *job)
{
    const struct artifact_request *request = (struct artifact_request *)job;
    struct texts *arguments = &job->command.arguments;
    jail_call_mount_workspace(job, false);
    artifact_store_mount(arguments, request->root, call_request(job->call)->tenant, false);
    TEXTS_ADD(arguments, "--bind");
    texts_printf(arguments, "%s/staging/%s", job->storage, request->artifact.id);
    TEXTS_ADD(arguments, "/import");
    git_begin(job, NULL);
    git_add_clone(job, request->artifact.branch, request->depth);
    TEXTS_ADD(&job->command.argv, "--bare", "--template=", "--", request->artifact.source,
              "/import");
    jail_call_run(job, publish_import);
}

static void enter_workspace(struct jail_call *job)
{
    jail_call_enter(job, NULL, run_import);
}

static void start_import(struct module *module, struct call *call)
{
    struct jail_call *job = new_request(module, call, true);
    if (!job || !jail_call_may_write(job) ||
        !jail_call_read(job, module_argument(call, 1), source_members) ||
        !jail_call_read(job, module_argument(call, 2), import_members))
        return;
    struct error error;
    if (git_may_reach(job->jail, artifact_of(job)->source, &error))
        jail_call_do(job, prepare, enter_workspace);
    else
        jail_call_reject(job, &error);
}

static void start_get(struct module *module, struct call *call)
{
    struct jail_call *job = new_request(module, call, true);
    if (job)
        jail_call_do(job, describe_one, jail_call_resolve);
}

static void start_list(struct module *module, struct call *call)
{
    struct jail_call *job = new_request(module, call, false);
    if (job)
        jail_call_do(job, describe_all, jail_call_resolve);
}

static void start_delete(struct module *module, struct call *call)
{
    struct jail_call *job = new_request(module, call, true);
    if (job && jail_call_may_write(job))
        jail_call_do(job, delete_one, jail_call_resolve);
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
    members_free(setting_members, artifacts);
    module_free(&artifacts->module);
}

static const struct provider_ops artifacts_ops = {
    .call = module_dispatch, .cancel = jail_call_cancel, .close = close_artifacts};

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
    bool ready = members_read(settings, setting_members, artifacts, MEMBERS_STRICT, error) &&
                 jail_prepare(&artifacts->jail, context, error);
    buf_printf(&artifacts->module.about,
               "Named git repositories, kept outside the workspace. ws:git can clone an artifact's "
               "`remote`%s",
               context->workspace.read_only ? ". They cannot be changed." : " and push to it.");
    return module_opened(&artifacts->module,
                         ready && module_publish(&artifacts->module, functions, error));
}
