#include "loader/project/project.h"

#include "base/emit.h"
#include "base/log.h"
#include "base/timer.h"
#include "loader/dynamic_worker.h"
#include "loader/project/bundler.h"
#include "loader/project/wrangler.h"

enum {
    /* Polling works however an editor saves, and on network file systems. */
    POLL_MS = 100,
    /* After esbuild fails, the file to mend may be one that it never got to list. */
    POLLS_PER_RETRY = 20,
};

struct project {
    struct loader *loader;
    const char *config_path;
    struct object *network;
    void (*on_ready)(void *owner);
    void *owner;

    struct wrangler wrangler;
    struct sources sources;
    struct timer *poll_timer;
    struct bundler *bundler;
    bool needs_bundle; /* it has imported a package */
    bool is_stale, is_retrying;
    unsigned polls_to_retry;

    /* `serving` takes the requests until `starting` has started. */
    struct object *serving, *starting;
    struct buf problem;
};

static void release_worker(struct object **worker)
{
    if (*worker)
        dynamic_worker_disown(*worker);
    object_release(take_pointer(worker));
}

static void log_lines(struct span text)
{
    while (text.size) {
        struct span line = span_take_field(&text, "\n");
        log_notice("%.*s", SPAN_ARGS(line));
    }
}

static void finish_load(struct project *project, const char *problem)
{
    /* Requests under way keep the old one alive until they end. */
    release_worker(&project->serving);
    if (problem)
        release_worker(&project->starting);
    project->serving = take_pointer(&project->starting);

    if (problem && !(project->is_retrying && span_is(buf_span(&project->problem), problem)))
        log_lines(span_of(problem));
    else if (!problem && !project->on_ready)
        log_notice("reloaded");
    buf_truncate(&project->problem, 0);
    buf_append(&project->problem, span_of(problem));
    void (*on_ready)(void *) = project->on_ready;
    project->on_ready = NULL;
    if (on_ready)
        on_ready(project->owner);
}

static void on_started(void *owner, const char *failure)
{
    struct project *project = owner;
    if (project->starting && !project->is_stale)
        finish_load(project, failure);
}

static bool read_module(void *owner, struct span name, bool is_package, struct buf *content,
                        struct error *error)
{
    struct project *project = owner;
    const char *folder = project->wrangler.folder;
    if (!is_package)
        return sources_read_module(&project->sources, folder, name, content, error);

    AUTO_FREE char *esbuild = bundler_find(folder);
    AUTO_BUF struct buf manifest = {0};
    buf_printf(&manifest, "%s/package.json", folder);
    sources_note(&project->sources, buf_text(&manifest));
    if (!esbuild)
        return error_set(error,
                         "importing \"%.*s\" needs a bundler, and the project has no esbuild. "
                         "Add it with `npm install --save-dev esbuild`.",
                         SPAN_ARGS(name));
    project->needs_bundle = project->is_stale = true;
    timer_start(project->poll_timer, 0);
    return error_set(error, "\"%.*s\" is being bundled: try again", SPAN_ARGS(name));
}

/* The `Start` of guest/workers/rpc/protocol.ts. */
static void emit_start(struct buf *json, const struct wrangler *wrangler, struct span bundle)
{
    buf_printf(json, "{\"env\":[%s]", wrangler->vars);
    /* Without a date it gets the newest behaviour. */
    emit_text_field(json, "date", wrangler->date ? wrangler->date : "9999-12-31");
    emit_texts_field(json, "flags", wrangler->flags.items);
    emit_texts_field(json, "loaders", wrangler->loaders.items);
    emit_text_field(json, "main", bundle.data ? "bundle.js" : wrangler->main);
    if (bundle.data) {
        buf_append_text(json, ",\"modules\":[[\"bundle.js\",\"js\",");
        emit_string(json, bundle);
        buf_append_text(json, "]]");
    }
    buf_append_char(json, '}');
}

static void start_worker(struct project *project, struct span bundle)
{
    static const struct parent_handler handler = {on_started, read_module};
    AUTO_BUF struct buf json = {0};
    struct error error;
    emit_start(&json, &project->wrangler, bundle);
    struct worker_plan plan = {
        .name = project->wrangler.name ? project->wrangler.name : "main",
        .start.payload = buf_span(&json),
        .outbound = project->network,
        .limits = project->wrangler.limits,
        .handler = &handler,
        .owner = project,
    };
    error_no_memory(&error);
    project->starting = json.failed ? NULL : dynamic_worker_new(project->loader, &plan, &error);
    if (!project->starting)
        finish_load(project, error.message);
}

static void on_bundled(void *owner, struct span bundle, const char *problem)
{
    struct project *project = owner;
    bundler_free(take_pointer(&project->bundler));
    if (problem) {
        project->polls_to_retry = POLLS_PER_RETRY;
        finish_load(project, problem);
    } else {
        start_worker(project, bundle);
    }
}

static void load_worker(struct project *project)
{
    const struct wrangler *wrangler = &project->wrangler;
    struct error error;
    project->is_stale = false;
    project->polls_to_retry = 0;
    release_worker(&project->starting);
    bundler_free(take_pointer(&project->bundler));
    /* Otherwise the old Worker's restart after a crash would pass for the new one's start. */
    if (project->serving)
        dynamic_worker_disown(project->serving);
    if (!project->needs_bundle) {
        start_worker(project, SPAN_NONE);
        return;
    }
    project->bundler =
        bundler_start(loader_context(project->loader)->loop, wrangler->folder, wrangler->main,
                      &project->sources, on_bundled, project, &error);
    if (!project->bundler)
        finish_load(project, error.message);
}

static void reload_project(struct project *project)
{
    struct wrangler wrangler;
    struct error error;
    if (wrangler_read(project->config_path, &wrangler, &error)) {
        wrangler_free(&project->wrangler);
        project->wrangler = wrangler;
        load_worker(project);
    } else {
        wrangler_free(&wrangler);
        finish_load(project, error.message);
    }
}

static void poll_sources(void *owner)
{
    struct project *project = owner;
    timer_start(project->poll_timer, POLL_MS);
    if (sources_changed(&project->sources)) {
        project->is_retrying = false;
        reload_project(project);
    } else if (project->is_stale || (project->polls_to_retry && --project->polls_to_retry == 0)) {
        project->is_retrying = !project->is_stale;
        load_worker(project);
    }
}

struct project *project_open(struct loader *loader, const char *config_path, struct object *network,
                             void (*on_ready)(void *owner), void *owner, struct error *error)
{
    struct project *project = malloc(sizeof *project);
    struct timer *poll_timer =
        project ? timer_new(loader_context(loader)->loop, poll_sources, project) : NULL;
    if (!poll_timer) {
        free(project);
        error_no_memory(error);
        return NULL;
    }
    *project =
        (struct project){loader, config_path, network, on_ready, owner, .poll_timer = poll_timer};
    AUTO_FREE char *secrets_path = wrangler_secrets_path(config_path);
    sources_note(&project->sources, config_path);
    sources_note(&project->sources, secrets_path);
    if (!wrangler_read(config_path, &project->wrangler, error)) {
        project_close(project);
        return NULL;
    }
    project->is_stale = true;
    timer_start(poll_timer, 0);
    return project;
}

void project_close(struct project *project)
{
    if (!project)
        return;
    release_worker(&project->serving);
    release_worker(&project->starting);
    bundler_free(project->bundler);
    timer_free(project->poll_timer);
    sources_free(&project->sources);
    wrangler_free(&project->wrangler);
    buf_free(&project->problem);
    free(project);
}

struct object *project_worker(const struct project *project, const char **problem)
{
    *problem = project->problem.size ? buf_text(&project->problem) : "The Worker is starting.";
    return project->serving ? project->serving : project->on_ready ? project->starting : NULL;
}
