#include "providers/git/git.h"

#include "base/emit.h"
#include "providers/artifacts/shelf.h"
#include "providers/git/guard.h"
#include "providers/git/launch.h"
#include "providers/git/links.h"
#include "providers/git/parse.h"
#include "providers/git/schemas.h"
#include "providers/workspace/paths.h"
#include "run/run.h"

struct git {
    struct module module;
    struct jail jail;
    const char *artifacts_root;
};

static const struct field setting_fields[] = {JAIL_FIELDS(struct git), {0}};

/* The options of all the functions. Each reads its own. */
struct request {
    struct errand errand;
    const struct git *git;
    char *dir, *ref, *to, *url;
    struct texts paths, headers, argv, environment;
    int64_t depth;
    bool single_branch, no_tags;
    struct git_line line;
};

#define OPTION(key, kind, member, ...)                           \
    {                                                            \
        key, kind, offsetof(struct request, member), __VA_ARGS__ \
    }

static const struct field status_fields[] = {OPTION("dir", FIELD_TEXT, dir), {0}};
static const struct field diff_fields[] = {
    OPTION("dir", FIELD_TEXT, dir),
    OPTION("ref", FIELD_TEXT, ref),
    OPTION("to", FIELD_TEXT, to),
    OPTION("paths", FIELD_TEXTS, paths),
    {0},
};
static const struct field log_fields[] = {
    OPTION("dir", FIELD_TEXT, dir),
    OPTION("ref", FIELD_TEXT, ref),
    OPTION("depth", FIELD_NUMBER, depth),
    {0},
};
static const struct field clone_fields[] = {
    OPTION("url", FIELD_TEXT, url, .required = true),
    OPTION("dir", FIELD_TEXT, dir),
    OPTION("ref", FIELD_TEXT, ref),
    OPTION("paths", FIELD_TEXTS, paths),
    OPTION("depth", FIELD_NUMBER, depth),
    OPTION("singleBranch", FIELD_BOOLEAN, single_branch),
    OPTION("noTags", FIELD_BOOLEAN, no_tags),
    OPTION("headers", FIELD_PAIRS, headers),
    {0},
};
static const struct field cli_fields[] = {
    OPTION("argv", FIELD_TEXTS, argv, .required = true),
    OPTION("cwd", FIELD_TEXT, dir),
    OPTION("env", FIELD_PAIRS, environment),
    OPTION("stdin", FIELD_BYTES, errand.command.input),
    {0},
};

/* NULL if the call has ended. */
static struct request *read_request(struct module *module, struct call *call,
                                    const struct field *fields)
{
    const struct git *git = (struct git *)module;
    struct request *request = errand_new(call, &git->jail, sizeof *request, fields);
    if (!request)
        return NULL;
    request->git = git;
    request->depth = fields == clone_fields;
    request->single_branch = request->no_tags = true;
    return errand_read(&request->errand, call_input(call).json, fields) ? request : NULL;
}

static struct span output_of(const struct errand *errand)
{
    return buf_span(&errand->outcome->output.kept);
}

/* Queries see the workspace read-only, whatever a repository's config has them run. */
static struct texts *begin_query(struct errand *errand)
{
    errand_mount_workspace(errand, false);
    git_begin(errand, NULL);
    return &errand->command.argv;
}

static void mount_artifacts(struct request *request, bool writable)
{
    struct errand *errand = &request->errand;
    if (request->git->artifacts_root)
        shelf_mount(&errand->command.arguments, request->git->artifacts_root,
                    call_request(errand->call)->tenant, writable);
}

static void report_status(struct errand *errand)
{
    if (!git_succeeded(errand))
        return;
    parse_status(output_of(errand), &errand->result);
    errand_resolve(errand);
}

static void run_status(struct errand *errand)
{
    TEXTS_ADD(begin_query(errand), "status", "--porcelain=v1", "-z", "--no-renames", "-uall");
    errand_run(errand, report_status);
}

static void report_diff(struct errand *errand)
{
    if (!git_succeeded(errand))
        return;
    emit_string(&errand->result, output_of(errand));
    errand_resolve(errand);
}

static void run_diff(struct errand *errand)
{
    const struct request *request = (struct request *)errand;
    struct texts *argv = begin_query(errand);
    TEXTS_ADD(argv, "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/",
              "--dst-prefix=b/", request->ref ? request->ref : "HEAD", request->to);
    TEXTS_ADD(argv, "--");
    texts_add_all(argv, &request->paths);
    errand_run(errand, report_diff);
}

static void report_log(struct errand *errand)
{
    if (!git_succeeded(errand))
        return;
    parse_log(output_of(errand), &errand->result);
    errand_resolve(errand);
}

static void run_log(struct errand *errand)
{
    const struct request *request = (struct request *)errand;
    struct texts *argv = begin_query(errand);
    TEXTS_ADD(argv, "log", "-z", "--date=raw", "--no-show-signature", "--encoding=UTF-8");
    texts_printf(argv, "--format=%s", LOG_FORMAT);
    if (request->depth)
        texts_printf(argv, "--max-count=%lld", (long long)request->depth);
    if (request->ref)
        TEXTS_ADD(argv, request->ref, "--");
    else /* A new repository has an empty history, not an error. */
        TEXTS_ADD(argv, "--ignore-missing", "HEAD", "--");
    errand_run(errand, report_log);
}

static void start_query(struct request *request, errand_step *run)
{
    if (!request)
        return;
    if ((request->ref && *request->ref == '-') || (request->to && *request->to == '-')) {
        struct error error;
        error_as(&error, ERROR_INVALID, "a ref cannot start with \"-\"");
        errand_reject(&request->errand, &error);
    } else {
        errand_enter(&request->errand, request->dir, run);
    }
}

static void start_status(struct module *module, struct call *call)
{
    start_query(read_request(module, call, status_fields), run_status);
}

static void start_diff(struct module *module, struct call *call)
{
    start_query(read_request(module, call, diff_fields), run_diff);
}

static void start_log(struct module *module, struct call *call)
{
    start_query(read_request(module, call, log_fields), run_log);
}

static void report_clone(struct errand *errand)
{
    if (!git_succeeded(errand))
        return;
    buf_append_text(&errand->result, "null");
    errand_resolve(errand);
}

/* The index gets every file, so that a later commit does not delete those that were left out. */
static void check_out_paths(struct errand *errand)
{
    const struct request *request = (struct request *)errand;
    if (!git_succeeded(errand))
        return;
    struct texts *argv = &errand->command.argv;
    errand_mount_workspace(errand, true);
    git_begin(errand, NULL);
    TEXTS_ADD(argv, "-C", request->dir, "sparse-checkout", "set", "--no-cone");
    for (size_t i = 0; i < request->paths.count; i++)
        texts_printf(argv, "/%s", request->paths.items[i]);
    errand_run(errand, report_clone);
}

static void run_clone(struct errand *errand)
{
    struct request *request = (struct request *)errand;
    struct texts *argv = &errand->command.argv;
    errand_mount_workspace(errand, true);
    mount_artifacts(request, false);
    git_begin(errand, &request->headers);
    git_add_clone(errand, request->ref, request->depth);
    TEXTS_ADD(argv, request->single_branch ? "--single-branch" : "--no-single-branch");
    if (request->no_tags)
        TEXTS_ADD(argv, "--no-tags");
    if (request->paths.count)
        TEXTS_ADD(argv, "--sparse");
    TEXTS_ADD(argv, "--", request->url, request->dir);
    errand_run(errand, request->paths.count ? check_out_paths : report_clone);
}

static void await_clone(struct errand *errand)
{
    errand_do(errand, links_lock_and_check, run_clone);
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
    struct request *request = read_request(module, call, clone_fields);
    if (!request || !errand_may_write(&request->errand))
        return;
    struct errand *errand = &request->errand;
    char *given = request->dir;
    request->dir = path_fold(given && *given ? given : ".", &errand->fault);
    if (!request->dir) {
        errand->subject = given;
        errand_reject_fault(errand);
        return;
    }
    free(given);
    TEXTS_ADD(&errand->destinations, request->dir);
    struct error error;
    if (git_may_reach(errand->jail, request->url, &error) && guard_folder(request->dir, &error) &&
        guard_headers(&request->headers, &error))
        errand_enter(errand, NULL, await_clone);
    else
        errand_reject(errand, &error);
}

static void report_cli(struct errand *errand)
{
    if (!git_finished(errand))
        return;
    const struct outcome *outcome = errand->outcome;
    buf_append_char(&errand->result, '{');
    emit_string_field(&errand->result, "stdout", output_of(errand));
    emit_string_field(&errand->result, "stderr", tail_excerpt(&outcome->errors, SIZE_MAX).text);
    emit_integer_field(&errand->result, "exitCode", outcome->exit_code);
    buf_append_char(&errand->result, '}');
    errand_resolve(errand);
}

static void run_cli(struct errand *errand)
{
    struct request *request = (struct request *)errand;
    char *const *words = request->argv.items;
    bool pushes = strcmp(words[request->line.subcommand], "push") == 0;
    errand_mount_workspace(errand, true);
    mount_artifacts(request, pushes);
    git_begin(errand, NULL);
    for (size_t i = request->line.options_from; i < request->argv.count; i++)
        TEXTS_ADD(&errand->command.argv, words[i],
                  pushes && i == request->line.subcommand ? links_receive_pack : NULL);
    struct error error;
    if (jail_add_environment(&errand->command.arguments, &request->environment, &error))
        errand_run(errand, report_cli);
    else
        errand_reject(errand, &error);
}

static void await_cli(struct errand *errand)
{
    errand_do(errand, links_lock_and_check, run_cli);
}

static bool guard_cli(struct request *request, struct buf *folder, struct error *error)
{
    const struct git_line *line = &request->line;
    if (!guard_command(&request->argv, &request->line, error) ||
        !guard_environment(&request->environment, error))
        return false;
    for (size_t i = line->subcommand; line->uses_remotes && i < request->argv.count; i++)
        if (!git_may_reach(request->errand.jail, request->argv.items[i], error))
            return false;
    if (line->names_destinations && !links_find_destinations(&request->argv, line->subcommand,
                                                             &request->errand.destinations, error))
        return false;
    if (!line->folder || *line->folder != '/')
        buf_append_text(folder, request->dir && *request->dir ? request->dir : ".");
    if (line->folder)
        buf_printf(folder, "%s%s", folder->size ? "/" : "", line->folder);
    return folder->failed ? error_no_memory(error) : guard_folder(folder->data, error);
}

static void start_cli(struct module *module, struct call *call)
{
    struct request *request = read_request(module, call, cli_fields);
    if (!request || !errand_may_write(&request->errand))
        return;
    AUTO_BUF struct buf folder = {0};
    struct error error;
    if (guard_cli(request, &folder, &error))
        errand_enter(&request->errand, folder.data,
                     request->line.writes_files ? await_cli : run_cli);
    else
        errand_reject(&request->errand, &error);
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
    fields_free(setting_fields, git);
    module_free(&git->module);
}

static const struct provider_ops git_ops = {
    .call = module_dispatch, .cancel = errand_cancel, .close = close_git};

struct provider *git_open(const struct module_context *context, struct span settings,
                          struct error *error)
{
    struct git *git = module_new(sizeof *git, "ws:git", &git_ops, error);
    if (!git)
        return NULL;
    git->artifacts_root = context->artifacts_root;
    git->jail.settings = JAIL_DEFAULTS;
    bool ready = fields_read(settings, setting_fields, git, error) &&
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
