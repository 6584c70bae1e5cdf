#include "providers/git/git.h"

#include "base/emit.h"
#include "providers/artifacts/store.h"
#include "providers/git/guard.h"
#include "providers/git/launch.h"
#include "providers/git/links.h"
#include "providers/git/parse.h"
#include "providers/git/schemas.h"
#include "providers/workspace/paths.h"
#include "providers/workspace/repositories.h"
#include "run/run.h"

struct git {
    struct module module;
    struct jail jail;
    const char *artifacts_root;
};

static const struct member setting_members[] = {JAIL_MEMBERS(struct git), {0}};

/* The options of all the functions. Each reads its own. */
struct git_request {
    struct jail_call job;
    const struct git *git;
    char *dir, *ref, *to, *url;
    struct texts paths, headers, argv, environment;
    int64_t depth;
    bool single_branch, no_tags;
    struct git_line line;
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

/* NULL if the call has ended. */
static struct git_request *read_request(struct module *module, struct call *call,
                                        const struct member *members)
{
    const struct git *git = (struct git *)module;
    struct git_request *request = jail_call_new(call, &git->jail, sizeof *request, members);
    if (!request)
        return NULL;
    request->git = git;
    request->depth = members == clone_members;
    request->single_branch = request->no_tags = true;
    return jail_call_read(&request->job, call_input(call).json, members) ? request : NULL;
}

static struct span output_of(const struct jail_call *job)
{
    return buf_span(&job->outcome->output.kept);
}

/* Queries see the workspace read-only, whatever a repository's config has them run. */
static struct texts *begin_query(struct jail_call *job)
{
    jail_call_mount_workspace(job, false);
    git_begin(job, NULL);
    return &job->command.argv;
}

static void mount_artifacts(struct git_request *request, bool writable)
{
    struct jail_call *job = &request->job;
    if (request->git->artifacts_root)
        artifact_store_mount(&job->command.arguments, request->git->artifacts_root,
                             call_request(job->call)->tenant, writable);
}

static void report_status(struct jail_call *job)
{
    if (!git_succeeded(job))
        return;
    parse_status(output_of(job), &job->result);
    jail_call_resolve(job);
}

static void run_status(struct jail_call *job)
{
    TEXTS_ADD(begin_query(job), "status", "--porcelain=v1", "-z", "--no-renames", "-uall");
    jail_call_run(job, report_status);
}

static void report_diff(struct jail_call *job)
{
    if (!git_succeeded(job))
        return;
    emit_string(&job->result, output_of(job));
    jail_call_resolve(job);
}

static void run_diff(struct jail_call *job)
{
    const struct git_request *request = (struct git_request *)job;
    struct texts *argv = begin_query(job);
    TEXTS_ADD(argv, "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/",
              "--dst-prefix=b/", request->ref ? request->ref : "HEAD", request->to);
    TEXTS_ADD(argv, "--");
    texts_add_all(argv, &request->paths);
    jail_call_run(job, report_diff);
}

static void report_log(struct jail_call *job)
{
    if (!git_succeeded(job))
        return;
    parse_log(output_of(job), &job->result);
    jail_call_resolve(job);
}

static void run_log(struct jail_call *job)
{
    const struct git_request *request = (struct git_request *)job;
    struct texts *argv = begin_query(job);
    TEXTS_ADD(argv, "log", "-z", "--date=raw", "--no-show-signature", "--encoding=UTF-8");
    texts_printf(argv, "--format=%s", LOG_FORMAT);
    if (request->depth)
        texts_printf(argv, "--max-count=%lld", (long long)request->depth);
    if (request->ref)
        TEXTS_ADD(argv, request->ref, "--");
    else /* A new repository has an empty history, not an error. */
        TEXTS_ADD(argv, "--ignore-missing", "HEAD", "--");
    jail_call_run(job, report_log);
}

static void start_query(struct git_request *request, jail_call_step *run)
{
    if (!request)
        return;
    if ((request->ref && *request->ref == '-') || (request->to && *request->to == '-')) {
        struct error error;
        error_as(&error, ERROR_INVALID, "a ref cannot start with \"-\"");
        jail_call_reject(&request->job, &error);
    } else {
        jail_call_enter(&request->job, request->dir, run);
    }
}

static void start_status(struct module *module, struct call *call)
{
    start_query(read_request(module, call, status_members), run_status);
}

static void start_diff(struct module *module, struct call *call)
{
    start_query(read_request(module, call, diff_members), run_diff);
}

static void start_log(struct module *module, struct call *call)
{
    start_query(read_request(module, call, log_members), run_log);
}

static void report_clone(struct jail_call *job)
{
    if (!git_succeeded(job))
        return;
    buf_append_text(&job->result, "null");
    jail_call_resolve(job);
}

/* The index gets every file, so that a later commit does not delete those that were left out. */
static void check_out_paths(struct jail_call *job)
{
    const struct git_request *request = (struct git_request *)job;
    if (!git_succeeded(job))
        return;
    struct texts *argv = &job->command.argv;
    jail_call_mount_workspace(job, true);
    git_begin(job, NULL);
    TEXTS_ADD(argv, "-C", request->dir, "sparse-checkout", "set", "--no-cone");
    for (size_t i = 0; i < request->paths.count; i++)
        texts_printf(argv, "/%s", request->paths.items[i]);
    jail_call_run(job, report_clone);
}

static void run_clone(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    struct texts *argv = &job->command.argv;
    jail_call_mount_workspace(job, true);
    mount_artifacts(request, false);
    git_begin(job, &request->headers);
    git_add_clone(job, request->ref, request->depth);
    TEXTS_ADD(argv, request->single_branch ? "--single-branch" : "--no-single-branch");
    if (request->no_tags)
        TEXTS_ADD(argv, "--no-tags");
    if (request->paths.count)
        TEXTS_ADD(argv, "--sparse");
    TEXTS_ADD(argv, "--", request->url, request->dir);
    jail_call_run(job, request->paths.count ? check_out_paths : report_clone);
}

/* A clone writes only in its own folder, so it needs this check in place of read-only mounts. */
static bool check_clone_folder(struct jail_call *job)
{
    AUTO_REPOSITORIES struct repositories found = {job->workspace_folder};
    return links_lock_and_check(job) &&
           repositories_allow(&found, ((struct git_request *)job)->dir, CHANGE_REPLACES,
                              &job->item.cancelled, &job->fault);
}

static void await_clone(struct jail_call *job)
{
    jail_call_do(job, check_clone_folder, run_clone);
}

static bool guard_headers(const struct texts *headers, struct error *error)
{
    for (size_t i = 0; i < headers->count; i++)
        if (strpbrk(headers->items[i], "\r\n"))
            return error_as(error, ERROR_INVALID, "a header cannot hold a line break");
    return true;
}

static void start_clone(struct module *module, struct call *call)
{
    struct git_request *request = read_request(module, call, clone_members);
    if (!request || !jail_call_may_write(&request->job))
        return;
    struct jail_call *job = &request->job;
    char *given = request->dir;
    request->dir = path_fold(given && *given ? given : ".", &job->fault);
    if (!request->dir) {
        job->subject = given;
        jail_call_reject_fault(job);
        return;
    }
    free(given);
    TEXTS_ADD(&job->destinations, request->dir);
    struct error error;
    if (git_may_reach(job->jail, request->url, &error) && guard_folder(request->dir, &error) &&
        guard_headers(&request->headers, &error))
        jail_call_enter(job, NULL, await_clone);
    else
        jail_call_reject(job, &error);
}

static void report_cli(struct jail_call *job)
{
    if (!git_finished(job))
        return;
    const struct outcome *outcome = job->outcome;
    buf_append_char(&job->result, '{');
    emit_string_field(&job->result, "stdout", output_of(job));
    emit_string_field(&job->result, "stderr", tail_excerpt(&outcome->errors, SIZE_MAX).text);
    emit_integer_field(&job->result, "exitCode", outcome->exit_code);
    buf_append_char(&job->result, '}');
    jail_call_resolve(job);
}

static void run_cli(struct jail_call *job)
{
    struct git_request *request = (struct git_request *)job;
    char *const *words = request->argv.items;
    bool pushes = strcmp(words[request->line.subcommand], "push") == 0;
    jail_call_mount_workspace(job, true);
    mount_artifacts(request, pushes);
    git_begin(job, NULL);
    for (size_t i = request->line.options_from; i < request->argv.count; i++)
        TEXTS_ADD(&job->command.argv, words[i],
                  pushes && i == request->line.subcommand ? links_receive_pack : NULL);
    struct error error;
    if (jail_add_environment(&job->command.arguments, &request->environment, &error))
        jail_call_run_protected(
            job, request->line.writes_files && !pushes ? USER_GIT_CHECKOUT : USER_GIT, report_cli);
    else
        jail_call_reject(job, &error);
}

static void await_cli(struct jail_call *job)
{
    jail_call_do(job, links_lock_and_check, run_cli);
}

static bool guard_cli(struct git_request *request, struct buf *folder, struct error *error)
{
    const struct git_line *line = &request->line;
    if (!guard_command(&request->argv, &request->line, error) ||
        !guard_environment(&request->environment, error))
        return false;
    for (size_t i = line->subcommand; line->uses_remotes && i < request->argv.count; i++)
        if (!git_may_reach(request->job.jail, request->argv.items[i], error))
            return false;
    if (line->names_destinations && !links_find_destinations(&request->argv, line->subcommand,
                                                             &request->job.destinations, error))
        return false;
    if (!line->folder || *line->folder != '/')
        buf_append_text(folder, request->dir && *request->dir ? request->dir : ".");
    if (line->folder)
        buf_printf(folder, "%s%s", folder->size ? "/" : "", line->folder);
    return folder->failed ? error_no_memory(error) : guard_folder(folder->data, error);
}

static void start_cli(struct module *module, struct call *call)
{
    struct git_request *request = read_request(module, call, cli_members);
    if (!request || !jail_call_may_write(&request->job))
        return;
    AUTO_BUF struct buf folder = {0};
    struct error error;
    if (guard_cli(request, &folder, &error))
        jail_call_enter(&request->job, folder.data,
                        request->line.writes_files ? await_cli : run_cli);
    else
        jail_call_reject(&request->job, &error);
}

static const struct module_function functions[] = {
    {"status", start_status, TOOL_READ_ONLY, "The paths that have changed.", STATUS_INPUT,
     STATUS_OUTPUT},
    {"diff", start_diff, TOOL_READ_ONLY,
     "A patch from `ref`, or HEAD, to `to`, or the working tree.", DIFF_INPUT, DIFF_OUTPUT},
    {"log", start_log, TOOL_READ_ONLY, "Commits, newest first; at most `depth`.", LOG_INPUT,
     LOG_OUTPUT},
    {"clone", start_clone, TOOL_DURABLE,
     "Clones into `dir`. `depth` is 1 unless given; 0 takes all.", CLONE_INPUT, CLONE_OUTPUT},
    {"cli", start_cli, TOOL_DURABLE, "Runs git with these arguments. A non-zero exit is a result.",
     CLI_INPUT, CLI_OUTPUT},
    {0},
};

static void close_git(struct provider *provider)
{
    struct git *git = (struct git *)provider;
    jail_free(&git->jail);
    members_free(setting_members, git);
    module_free(&git->module);
}

static const struct provider_ops git_ops = {
    .call = module_dispatch, .cancel = jail_call_cancel, .close = close_git};

struct provider *git_open(const struct module_context *context, struct span settings,
                          struct error *error)
{
    struct git *git = module_new(sizeof *git, "ws:git", &git_ops, error);
    if (!git)
        return NULL;
    git->artifacts_root = context->artifacts_root;
    git->jail.settings = JAIL_DEFAULTS;
    bool ready = members_read(settings, setting_members, git, MEMBERS_STRICT, error) &&
                 jail_prepare(&git->jail, context, error);
    buf_append_text(&git->module.about, "Git in " GUEST_ROOT ". ");
    if (context->workspace.read_only)
        buf_append_text(&git->module.about, "It is read-only, so clone and cli are refused.");
    else if (git->jail.settings.allow_network)
        buf_append_text(&git->module.about, "Remotes may be local, or on the network by HTTP(S).");
    else
        buf_append_text(&git->module.about, "There is no network: remotes must be local.");
    return module_opened(&git->module, ready && module_publish(&git->module, functions, error));
}
