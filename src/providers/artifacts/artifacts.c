#include "providers/artifacts/artifacts.h"

#include "base/file.h"
#include "base/random.h"
#include "providers/artifacts/store.h"
#include "providers/git/launch.h"
#include "providers/workspace/paths.h"
#include "run/run.h"

#define MAX_BRANCH_SIZE 200

struct artifacts {
    struct jail_module base;
    struct span root_setting; /* unused: artifacts_find_root has read it */
};

struct artifact_request {
    struct jail_call job;     /* `subject` is the artifact's name */
    struct artifact artifact; /* which borrows that name */
    int64_t depth;
    char *folder; /* of the tenant's artifact store */
    int store;    /* the same, open */
};

#define OPTION(...) MEMBER_OF(struct artifact_request, __VA_ARGS__)

static const struct member create_members[] = {
    OPTION("description", artifact.description),
    OPTION("readOnly", artifact.read_only),
    OPTION("setDefaultBranch", artifact.branch),
    {0},
};
static const struct member import_members[] = {
    OPTION("description", artifact.description), OPTION("readOnly", artifact.read_only), {0}};
static const struct member source_members[] = {
    OPTION("url", artifact.source, .required = true),
    OPTION("branch", artifact.branch),
    OPTION("depth", depth, .truncates = true),
    {0},
};

static bool find_store(struct jail_call *job)
{
    struct artifact_request *request = (struct artifact_request *)job;
    request->folder =
        artifact_store_folder(job->jail->context->artifacts_root, call_request(job->call)->tenant);
    return request->folder || error_no_memory(&job->error);
}

static bool read_name(struct jail_call *job)
{
    struct artifact *artifact = &((struct artifact_request *)job)->artifact;
    artifact->name = job->subject = scan_text(module_argument(job->call, 0));
    if (!artifact->name || !artifact_store_is_name(artifact->name))
        return error_as(&job->error, ERROR_INVALID,
                        "a name is up to 100 letters, digits, dots, dashes and underscores, and "
                        "starts with a letter or a digit");
    return random_hex(artifact->id, sizeof artifact->id, &job->error) && find_store(job);
}

static bool open_store(struct artifact_request *request)
{
    request->store = artifact_store_open(request->folder, &request->job.fault);
    return request->store >= 0;
}

static bool describe_one(struct jail_call *job)
{
    struct artifact_request *request = (struct artifact_request *)job;
    return open_store(request) &&
           artifact_store_describe(request->store, job->subject, &job->result, &job->fault);
}

static bool describe_all(struct jail_call *job)
{
    struct artifact_request *request = (struct artifact_request *)job;
    return open_store(request) && artifact_store_list(request->store, &job->result, &job->fault);
}

static bool delete_one(struct jail_call *job)
{
    struct artifact_request *request = (struct artifact_request *)job;
    bool removed = open_store(request) && artifact_store_remove(request->store, &request->artifact,
                                                                &job->item.cancelled, &job->fault);
    buf_append_text(&job->result, removed ? "true" : "false");
    return removed || job->fault.code == ENOENT;
}

static bool publish(struct jail_call *job)
{
    const struct artifact_request *request = (struct artifact_request *)job;
    return artifact_store_publish(request->store, &request->artifact, &job->fault) &&
           artifact_store_describe(request->store, job->subject, &job->result, &job->fault);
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

static bool read_create(struct jail_call *job)
{
    const struct artifact *artifact = &((struct artifact_request *)job)->artifact;
    return read_name(job) && jail_call_may_write(job) &&
           jail_call_read(job, module_argument(job->call, 1), create_members) &&
           (!artifact->branch || is_branch_name(artifact->branch) ||
            error_as(&job->error, ERROR_INVALID,
                     "\"setDefaultBranch\" is not a name for a branch"));
}

static bool create_empty(struct jail_call *job)
{
    struct artifact_request *request = (struct artifact_request *)job;
    return open_store(request) &&
           artifact_store_prepare(request->store, &request->artifact, &job->fault) &&
           artifact_store_stage_empty(request->store, &request->artifact, &job->fault) &&
           publish(job);
}

static bool read_import(struct jail_call *job)
{
    return read_name(job) && jail_call_may_write(job) &&
           jail_call_read(job, module_argument(job->call, 1), source_members) &&
           jail_call_read(job, module_argument(job->call, 2), import_members) &&
           git_may_reach(job, ((struct artifact_request *)job)->artifact.source);
}

static bool prepare_import(struct jail_call *job)
{
    struct artifact_request *request = (struct artifact_request *)job;
    return open_store(request) &&
           artifact_store_prepare(request->store, &request->artifact, &job->fault) &&
           jail_call_enter(job, NULL);
}

static bool run_import(struct jail_call *job)
{
    const struct artifact_request *request = (struct artifact_request *)job;
    struct texts *arguments = &job->command.arguments;
    jail_call_mount_workspace(job, false);
    artifact_store_mount(arguments, job->jail->context->artifacts_root,
                         call_request(job->call)->tenant, false);
    TEXTS_ADD(arguments, "--bind");
    texts_printf(arguments, "%s/staging/%s", request->folder, request->artifact.id);
    TEXTS_ADD(arguments, "/import");
    git_begin(job, NULL);
    git_add_clone(job, request->artifact.branch, request->depth);
    TEXTS_ADD(&job->command.argv, "--bare", "--template=", "--", request->artifact.source,
              "/import");
    return true;
}

static const struct jail_step get_steps[] = {{read_name}, {describe_one, .blocks = true}, {0}};
static const struct jail_step list_steps[] = {{find_store}, {describe_all, .blocks = true}, {0}};
static const struct jail_step create_steps[] = {{read_create}, {create_empty, .blocks = true}, {0}};
static const struct jail_step delete_steps[] = {
    {read_name}, {jail_call_may_write}, {delete_one, .blocks = true}, {0}};
static const struct jail_step import_steps[] = {
    {read_import},   {prepare_import, .blocks = true}, {run_import},
    {git_succeeded}, {publish, .blocks = true},        {0},
};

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
        "create", jail_call_start, TOOL_POSITIONAL | TOOL_DURABLE,
        "Makes an empty repository. Its default branch is main unless set.",
        SCHEMA({"type": "array", "minItems": 1, "items": false, "prefixItems": [
            {"title": "name", "type": "string"},
            {"title": "options", "type": "object", "properties": {
                "description": {"type": "string"},
                "readOnly": {"type": "boolean"},
                "setDefaultBranch": {"type": "string"}}}]}),
        ARTIFACT, create_steps,
    },
    {
        "get", jail_call_start, TOOL_POSITIONAL | TOOL_READ_ONLY,
        "Throws if there is none.", NAME_INPUT, ARTIFACT, get_steps,
    },
    {
        "list", jail_call_start, TOOL_POSITIONAL | TOOL_READ_ONLY,
        "All of them, as `get` gives them but without `remote`.",
        SCHEMA({"type": "array", "items": false, "prefixItems": []}),
        SCHEMA({"type": "array", "items": {"type": "object", "required": ["name"],
            "properties": {"name": {"type": "string"}}, "additionalProperties": true}}),
        list_steps,
    },
    {
        "importArtifact", jail_call_start, TOOL_POSITIONAL | TOOL_DURABLE,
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
        ARTIFACT, import_steps,
    },
    {
        "deleteArtifact", jail_call_start, TOOL_POSITIONAL | TOOL_DURABLE,
        "False if there was none.", NAME_INPUT, SCHEMA({"type": "boolean"}), delete_steps,
    },
    {0},
};
/* clang-format on */

static void configure(struct jail_module *module)
{
    buf_printf(&module->module.about,
               "Named git repositories, kept outside the workspace. ws:git can clone an artifact's "
               "`remote`%s",
               module->jail.context->workspace.read_only ? ". They cannot be changed."
                                                         : " and push to it.");
}

static void free_request(struct jail_call *job)
{
    struct artifact_request *request = (struct artifact_request *)job;
    free(request->folder);
    close_at_scope_exit(&request->store);
}

const struct jail_module_type artifacts_module = {
    .name = "ws:artifacts",
    .size = sizeof(struct artifacts),
    .settings = MEMBERS(JAIL_MEMBERS, MEMBER_OF(struct artifacts, "root", root_setting)),
    .configure = configure,
    .functions = functions,
    .blank_record = &(const struct artifact_request){.store = -1},
    .record_size = sizeof(struct artifact_request),
    .free_record = free_request,
};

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
