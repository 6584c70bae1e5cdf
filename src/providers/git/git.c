#include "providers/git/git.h"

#include "base/emit.h"
#include "providers/artifacts/store.h"
#include "providers/git/guard.h"
#include "providers/git/launch.h"
#include "providers/git/links.h"
#include "providers/git/parse.h"
#include "providers/workspace/paths.h"
#include "providers/workspace/repositories.h"
#include "run/run.h"

/* The options of all the functions. Each reads its own. */
struct git_request {
    struct jail_call job;
    char *dir, *ref, *to, *url;
    struct texts paths, headers, argv, environment;
    int64_t depth;
    bool single_branch, no_tags;

    struct git_line line;
    struct texts destinations; /* paths from the start folder that the command will write to */
    int link_lock;
};

#define OPTION(...) MEMBER_OF(struct git_request, __VA_ARGS__)

static const struct member status_members[] = {OPTION("dir", dir), {0}};
static const struct member diff_members[] = {
    OPTION("dir", dir), OPTION("ref", ref), OPTION("to", to), OPTION("paths", paths), {0},
};
static const struct member log_members[] = {
    OPTION("dir", dir),
    OPTION("ref", ref),
    OPTION("depth", depth, .truncates = true),
    {0},
};
static const struct member clone_members[] = {
    OPTION("url", url, .required = true),
    OPTION("dir", dir),
    OPTION("ref", ref),
    OPTION("paths", paths),
    OPTION("depth", depth, .truncates = true),
    OPTION("singleBranch", single_branch),
    OPTION("noTags", no_tags),
    OPTION("headers", headers, .pairs = true),
    {0},
};
static const struct member cli_members[] = {
    OPTION("argv", argv, .required = true),
    OPTION("cwd", dir),
    OPTION("env", environment, .pairs = true),
    OPTION("stdin", job.command.input),
    {0},
};

static struct span output_of(const struct jail_call *job)
{
    return buf_span(&job->outcome->output.kept);
}

/* Starts the next command as `git`, and returns its words. */
static struct texts *begin(struct git_request *request, bool writes)
{
    jail_call_mount_workspace(&request->job, writes);
    git_begin(&request->job, &request->headers);
    return &request->job.command.argv;
}

static void mount_artifacts(struct jail_call *job, bool writable)
{
    const char *root = job->jail->context->artifacts_root;
    if (root)
        artifact_store_mount(&job->command.arguments, root, call_request(job->call)->tenant,
                             writable);
}

/* status, diff and log see the workspace read-only, whatever a repository's config has them run. */

static void add_status(const struct git_request *request, struct texts *argv)
{
    (void)request;
    TEXTS_ADD(argv, "status", "--porcelain=v1", "-z", "--no-renames", "-uall");
}

static void add_diff(const struct git_request *request, struct texts *argv)
{
    TEXTS_ADD(argv, "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/",
              "--dst-prefix=b/", request->ref ? request->ref : "HEAD", request->to);
    TEXTS_ADD(argv, "--");
    texts_add_all(argv, &request->paths);
}

static void add_log(const struct git_request *request, struct texts *argv)
{
    TEXTS_ADD(argv, "log", "-z", "--date=raw", "--no-show-signature", "--encoding=UTF-8");
    texts_printf(argv, "--format=%s", LOG_FORMAT);
    if (request->depth)
        texts_printf(argv, "--max-count=%lld", (long long)request->depth);
    if (request->ref)
        TEXTS_ADD(argv, request->ref, "--");
    else /* A new repository has an empty history, not an error. */
        TEXTS_ADD(argv, "--ignore-missing", "HEAD", "--");
}

/* In the order of `functions`, which starts with these. */
static const struct {
    const struct member *members;
    void (*add_words)(const struct git_request *request, struct texts *argv);
    void (*emit_result)(struct buf *json, struct span output);
} queries[] = {
    {status_members, add_status, parse_status},
    {diff_members, add_diff, emit_string},
    {log_members, add_log, parse_log},
};

static bool read_query(struct jail_call *job)
{
    const struct git_request *request = (struct git_request *)job;
    if (!jail_call_read(job, call_input(job->call).json,
                        queries[call_tool(job->call)->position].members))
        return false;
    return !((request->ref && *request->ref == '-') || (request->to && *request->to == '-')) ||
           error_as(&job->error, ERROR_INVALID, "a ref cannot start with \"-\"");
}

static bool enter_dir(struct jail_call *job)
{
    return jail_call_enter(job, ((struct git_request *)job)->dir);
}

static bool run_query(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    queries[call_tool(job->call)->position].add_words(request, begin(request, false));
    return true;
}

static bool report_query(struct jail_call *job)
{
    queries[call_tool(job->call)->position].emit_result(&job->result, output_of(job));
    return true;
}

static const struct jail_step query_steps[] = {
    {read_query}, {enter_dir, .blocks = true}, {run_query}, {git_succeeded}, {report_query}, {0}};

/* clone */

static bool read_clone(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    request->depth = 1;
    if (!jail_call_read(job, call_input(job->call).json, clone_members) ||
        !jail_call_may_write(job))
        return false;
    job->subject = request->dir;
    request->dir = path_normalize(job->subject && *job->subject ? job->subject : ".", &job->fault);
    if (!request->dir)
        return false;
    TEXTS_ADD(&request->destinations, request->dir);
    for (size_t i = 0; i < request->headers.count; i++)
        if (strpbrk(request->headers.items[i], "\r\n"))
            return error_as(&job->error, ERROR_INVALID, "a header cannot hold a line break");
    return git_may_reach(job, request->url) && guard_folder(request->dir, &job->error);
}

/* A clone writes only in its own folder, so a check of that takes the place of read-only mounts. */
static bool check_clone_folder(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    AUTO_REPOSITORIES struct repositories found = {{job->workspace_folder}};
    return jail_call_enter(job, NULL) &&
           links_lock_and_check(job, &request->destinations, &request->link_lock) &&
           repositories_allow(&found, request->dir, CHANGE_REPLACES, &job->item.cancelled,
                              &job->fault);
}

static bool run_clone(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    mount_artifacts(job, false);
    struct texts *argv = begin(request, true);
    git_add_clone(job, request->ref, request->depth);
    TEXTS_ADD(argv, request->single_branch ? "--single-branch" : "--no-single-branch");
    if (request->no_tags)
        TEXTS_ADD(argv, "--no-tags");
    if (request->paths.count)
        TEXTS_ADD(argv, "--sparse");
    TEXTS_ADD(argv, "--", request->url, request->dir);
    buf_append_text(&job->result, "null");
    return true;
}

/* The index gets every file, so that a later commit does not delete those that were left out. */
static bool check_out_paths(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    if (request->paths.count)
        TEXTS_ADD(begin(request, true), "-C", request->dir, "sparse-checkout", "set", "--no-cone");
    for (size_t i = 0; i < request->paths.count; i++)
        texts_printf(&job->command.argv, "/%s", request->paths.items[i]);
    return true;
}

static const struct jail_step clone_steps[] = {
    {read_clone},
    {check_clone_folder, .blocks = true},
    {run_clone},
    {git_succeeded},
    {check_out_paths},
    {git_succeeded},
    {0},
};

/* cli */

/* Makes `dir` the folder that git is to start in, from `cwd` and a leading -C. */
static bool choose_folder(struct git_request *request)
{
    const char *option = request->line.folder;
    AUTO_BUF struct buf folder = {0};
    if (!option || *option != '/')
        buf_append_text(&folder, request->dir && *request->dir ? request->dir : ".");
    if (option)
        buf_printf(&folder, "%s%s", folder.size ? "/" : "", option);
    free(request->dir);
    request->dir = buf_take(&folder);
    return request->dir ? guard_folder(request->dir, &request->job.error)
                        : error_no_memory(&request->job.error);
}

static bool read_cli(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    struct git_line *line = &request->line;
    struct error *error = &job->error;
    if (!jail_call_read(job, call_input(job->call).json, cli_members) ||
        !jail_call_may_write(job) || !guard_command(&request->argv, line, error) ||
        !guard_environment(&request->environment, error))
        return false;
    for (size_t i = line->subcommand; line->uses_remotes && i < request->argv.count; i++)
        if (!git_may_reach(job, request->argv.items[i]))
            return false;
    return links_find_destinations(&request->argv, line->subcommand, &request->destinations,
                                   error) &&
           choose_folder(request);
}

static bool lock_workspace(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    const struct git_line *line = &request->line;
    return enter_dir(job) &&
           (!line->writes_files ||
            links_lock_and_check(job, &request->destinations, &request->link_lock)) &&
           jail_call_protect(job,
                             line->writes_files && !line->pushes ? USER_GIT_CHECKOUT : USER_GIT);
}

static bool run_cli(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    const struct git_line *line = &request->line;
    mount_artifacts(job, line->pushes);
    struct texts *argv = begin(request, true);
    for (size_t i = line->options_from; i < request->argv.count; i++)
        TEXTS_ADD(argv, request->argv.items[i],
                  line->pushes && i == line->subcommand ? links_receive_pack : NULL);
    return jail_add_environment(&job->command.arguments, &request->environment, &job->error);
}

static bool report_cli(struct jail_call *job)
{
    const struct outcome *outcome = job->outcome;
    struct span errors = tail_excerpt(&outcome->errors, SIZE_MAX).text;
    struct span refusal = SPAN(": Read-only file system");
    /* git's checkout exits with 0 even if it could not write a protected file. */
    bool left_files = outcome->exit_code == 0 && errors.size &&
                      memmem(errors.data, errors.size, refusal.data, refusal.size);
    buf_append_char(&job->result, '{');
    emit_string_field(&job->result, "stdout", output_of(job));
    emit_string_field(&job->result, "stderr", errors);
    emit_integer_field(&job->result, "exitCode", left_files ? 1 : outcome->exit_code);
    buf_append_char(&job->result, '}');
    return true;
}

static const struct jail_step cli_steps[] = {
    {read_cli}, {lock_workspace, .blocks = true}, {run_cli}, {git_finished}, {report_cli}, {0}};

/* clang-format off */
static const struct module_function functions[] = {
    {
        "status", jail_call_start, TOOL_READ_ONLY, "The paths that have changed.",
        SCHEMA({"type": "object", "properties": {"dir": {"type": "string"}}}),
        SCHEMA({"type": "array", "items": {
            "type": "object", "required": ["path", "index", "worktree"], "properties": {
                "path": {"type": "string"},
                "index": {"enum": [" ", "A", "M", "D"]},
                "worktree": {"enum": [" ", "A", "M", "D", "?"]}}}}),
        query_steps,
    },
    {
        "diff", jail_call_start, TOOL_READ_ONLY,
        "A patch from `ref`, or HEAD, to `to`, or the working tree.",
        SCHEMA({"type": "object", "properties": {
            "dir": {"type": "string"},
            "ref": {"type": "string"},
            "to": {"type": "string"},
            "paths": {"type": "array", "items": {"type": "string"}}}}),
        SCHEMA({"type": "string"}),
        query_steps,
    },
    {
        "log", jail_call_start, TOOL_READ_ONLY, "Commits, newest first; at most `depth`.",
        SCHEMA({"type": "object", "properties": {
            "dir": {"type": "string"},
            "ref": {"type": "string"},
            "depth": {"type": "number"}}}),
        SCHEMA({"type": "array",
            "items": {"type": "object",
                "required": ["oid", "message", "tree", "parent", "author", "committer"],
                "properties": {
                    "oid": {"type": "string"},
                    "message": {"type": "string"},
                    "tree": {"type": "string"},
                    "parent": {"type": "array", "items": {"type": "string"}},
                    "author": {"$ref": "#/$defs/Person"},
                    "committer": {"$ref": "#/$defs/Person"}}},
            "$defs": {"Person": {"type": "object",
                "required": ["name", "email", "timestamp", "timezoneOffset"],
                "properties": {
                    "name": {"type": "string"},
                    "email": {"type": "string"},
                    "timestamp": {"type": "number"},
                    "timezoneOffset": {"type": "number"}}}}}),
        query_steps,
    },
    {
        "clone", jail_call_start, TOOL_DURABLE,
        "Clones into `dir`. `depth` is 1 unless given; 0 takes all.",
        SCHEMA({"type": "object", "required": ["url"], "properties": {
            "url": {"type": "string"},
            "dir": {"type": "string"},
            "ref": {"type": "string"},
            "paths": {"type": "array", "items": {"type": "string"}},
            "depth": {"type": "number"},
            "singleBranch": {"type": "boolean"},
            "noTags": {"type": "boolean"},
            "headers": {"type": "object", "additionalProperties": {"type": "string"}}}}),
        SCHEMA({"type": "null"}),
        clone_steps,
    },
    {
        "cli", jail_call_start, TOOL_DURABLE,
        "Runs git with these arguments. A non-zero exit is a result.",
        SCHEMA({"type": "object", "required": ["argv"], "properties": {
            "argv": {"type": "array", "items": {"type": "string"}},
            "cwd": {"type": "string"},
            "env": {"type": "object", "additionalProperties": {"type": "string"}},
            "stdin": {"type": "string"}}}),
        SCHEMA({"type": "object", "required": ["stdout", "stderr", "exitCode"], "properties": {
            "stdout": {"type": "string"},
            "stderr": {"type": "string"},
            "exitCode": {"type": "number"}}}),
        cli_steps,
    },
    {0},
};
/* clang-format on */

static void configure(struct jail_module *module)
{
    struct buf *about = &module->module.about;
    buf_append_text(about, "Git in " GUEST_ROOT ". ");
    if (module->jail.context->workspace.read_only)
        buf_append_text(about, "It is read-only, so clone and cli are refused.");
    else if (module->jail.settings.allow_network)
        buf_append_text(about, "Remotes may be local, or on the network by HTTP(S).");
    else
        buf_append_text(about, "There is no network: remotes must be local.");
}

static void free_request(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    texts_free(&request->destinations);
    close_at_scope_exit(&request->link_lock);
}

const struct jail_module_type git_module = {
    .name = "ws:git",
    .size = sizeof(struct jail_module),
    .settings = MEMBERS(JAIL_MEMBERS),
    .configure = configure,
    .functions = functions,
    .blank_record =
        &(const struct git_request){.single_branch = true, .no_tags = true, .link_lock = -1},
    .record_size = sizeof(struct git_request),
    .free_record = free_request,
};
