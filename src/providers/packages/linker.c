#include "providers/packages/linker.h"

#include "base/emit.h"
#include "pool/pool.h"
#include "providers/module.h"
#include "providers/packages/stamps.h"
#include "run/run.h"

#define PROGRAM "import { link } from 'hutch:linker'; export default (input) => link(input);"
#define MAX_WORKERS 2
#define MAX_WAITING 256
#define MAX_MEMORY_MB 1024

struct linker {
    struct module module;       /* what the linker's worker calls */
    struct run_context context; /* its pool is opened for the first job */
    const struct package_set *set;
    struct work_thread *thread;
    const char *worker_path;
    struct list jobs;
};

struct link_job {
    struct list link;
    struct linker *linker;
    const struct link_handler *handler;
    void *owner;
    struct run *run; /* NULL once it has ended */
    struct work_item ending;
    struct error error;
    bool has_failed;

    /* Only the work thread uses `packages` and the archive's stamps, until `ending` is done. */
    struct archive archive;
    struct buf packages; /* of struct package: the worker names one by its position */
};

/* A call of `find` or `read`, on its way through the work thread. */
struct lookup {
    struct work_item item;
    struct link_job *job;
    struct call *call; /* not to be touched once the work item is cancelled */
    int64_t package;   /* a position, or -1 for none */
    char *name;
    struct buf json, content;
    struct error error;
    bool succeeded;
};

static size_t package_count(const struct link_job *job)
{
    return job->packages.size / sizeof(struct package);
}

static struct package *package_at(const struct link_job *job, int64_t position)
{
    struct package *packages = (void *)job->packages.data;
    return position >= 0 && (size_t)position < package_count(job) ? &packages[position] : NULL;
}

static void find_on_thread(struct work_item *item)
{
    struct lookup *lookup = CONTAINER_OF(item, struct lookup, item);
    struct link_job *job = lookup->job;
    struct package found;
    if (package_find(job->linker->set, package_at(job, lookup->package), lookup->name, &found,
                     &job->archive.stamps, &lookup->error)) {
        buf_append_char(&lookup->json, '{');
        emit_integer_field(&lookup->json, "position", (int64_t)package_count(job));
        emit_text_field(&lookup->json, "folder", found.guest_folder);
        emit_json_field(&lookup->json, "manifest", buf_span(&found.manifest));
        buf_append_char(&lookup->json, '}');
        buf_append_bytes(&job->packages, &found, sizeof found);
        lookup->succeeded = !job->packages.failed || error_no_memory(&lookup->error);
    }
    if (!lookup->succeeded)
        package_free(&found);
}

static void read_on_thread(struct work_item *item)
{
    struct lookup *lookup = CONTAINER_OF(item, struct lookup, item);
    const struct package *package = package_at(lookup->job, lookup->package);
    lookup->succeeded = package ? package_read(package, lookup->name, &lookup->content,
                                               &lookup->job->archive.stamps, &lookup->error)
                                : error_set(&lookup->error, "there is no such package");
}

/* A missing file is a result, which the archive records. Any other failure may be temporary. */
static void answer_lookup(const struct lookup *lookup)
{
    AUTO_BUF struct buf missing = {0};
    if (lookup->succeeded && !lookup->json.failed) {
        call_resolve(lookup->call,
                     (struct value){buf_span(&lookup->json), buf_span(&lookup->content)});
    } else if (!lookup->succeeded && lookup->error.kind == ERROR_MISSING) {
        emit_string(&missing, span_of(lookup->error.message));
        module_resolve(lookup->call, &missing);
    } else {
        call_fail(lookup->call, "Error", "%s",
                  lookup->succeeded ? "out of memory" : lookup->error.message);
    }
}

static void on_lookup_done(struct work_item *item)
{
    AUTO_FREE struct lookup *lookup = CONTAINER_OF(item, struct lookup, item);
    if (!item->cancelled)
        answer_lookup(lookup);
    free(lookup->name);
    buf_free(&lookup->json);
    buf_free(&lookup->content);
}

static void start_lookup(struct module *module, struct call *call)
{
    const struct linker *linker = (struct linker *)module;
    struct link_job *job = call_request(call)->owner;
    if (!job->handler->is_wanted(job->owner)) {
        call_fail(call, "Error", "no run waits for this import any more");
        return;
    }
    struct lookup *lookup = module_new_record(call, sizeof *lookup);
    if (!lookup)
        return;
    bool finds = strcmp(call_tool(call)->name, "find") == 0;
    *lookup = (struct lookup){
        {finds ? find_on_thread : read_on_thread, on_lookup_done}, job, call, .package = -1};
    if (MEMBERS_READ(call_input(call).json, MEMBERS_STRICT, &lookup->error,
                     MEMBER("package", &lookup->package),
                     MEMBER("name", &lookup->name, .required = true)))
        work_thread_add(linker->thread, &lookup->item);
    else
        on_lookup_done(&lookup->item);
}

/* Takes the next piece of the archive's code. The index is the run's value. */
static void take_code(struct module *module, struct call *call)
{
    (void)module;
    struct link_job *job = call_request(call)->owner;
    struct span bytecode = call_input(call).bytes;
    buf_append_bytes(&job->archive.code, &(uint32_t){(uint32_t)bytecode.size}, sizeof(uint32_t));
    buf_append(&job->archive.code, bytecode);
    if (job->archive.code.size > ARCHIVE_MAX_CODE)
        call_fail(call, "RangeError", "it compiles to more than %zu MiB", ARCHIVE_MAX_CODE / MIB);
    else
        call_resolve(call, (struct value){0});
}

static void on_job_ended(struct work_item *item)
{
    AUTO_FREE struct link_job *job = CONTAINER_OF(item, struct link_job, ending);
    struct archive *archive = &job->archive;
    list_remove(&job->link);
    if (!job->has_failed &&
        (archive->stamps.failed || archive->index.failed || archive->code.failed))
        job->has_failed = !error_no_memory(&job->error);
    job->handler->on_done(job->owner, job->has_failed ? NULL : archive,
                          job->has_failed ? &job->error : NULL);
    archive_free(archive);
}

static void free_packages(struct work_item *item)
{
    struct link_job *job = CONTAINER_OF(item, struct link_job, ending);
    for (size_t i = 0; i < package_count(job); i++)
        package_free(package_at(job, (int64_t)i));
    buf_free(&job->packages);
}

/* The job's end queues behind its lookups on the work thread, so none of them outlives it. */
static void on_run_done(void *owner, const struct run_result *result)
{
    struct link_job *job = owner;
    job->run = NULL;
    job->has_failed = result->status != RUN_OK;
    error_set(&job->error, "%s", buf_text(&result->error.message));
    buf_append(&job->archive.index, result->value.json);
    work_thread_add(job->linker->thread, &job->ending);
}

static bool open_pool(struct linker *linker, struct error *error)
{
    struct pool_options options = {
        .max = MAX_WORKERS, .queue = MAX_WAITING, .worker_path = linker->worker_path};
    linker->context.pool = pool_open(linker->context.loop, &options, error);
    return linker->context.pool != NULL;
}

bool linker_start(struct linker *linker, struct span request, const struct link_handler *handler,
                  void *owner, struct error *error)
{
    static const struct run_observer observer = {.on_done = on_run_done};
    if (!linker->context.pool && !open_pool(linker, error))
        return false;
    struct link_job *job = malloc(sizeof *job);
    if (!job)
        return error_no_memory(error);
    *job = (struct link_job){
        .linker = linker, handler, owner, .ending = {free_packages, on_job_ended}};
    struct run_request run = {.code = SPAN(PROGRAM),
                              .input.json = request,
                              .caps = caps_default(),
                              .providers = &(struct provider *){&linker->module.provider},
                              .provider_count = 1,
                              .observer = &observer,
                              .owner = job};
    run.caps.memory_mb = MAX_MEMORY_MB;
    run.caps.busy_ms = run.caps.timeout_ms;
    run.caps.max_output_bytes = 2 * run.caps.max_output_bytes;
    job->run = run_start(&linker->context, &run, error);
    if (!job->run) {
        free(job);
        return false;
    }
    /* Bytecode suits only the engine that made it. */
    stamps_add(&job->archive.stamps, linker->worker_path, NULL);
    list_append(&linker->jobs, &job->link);
    return true;
}

struct linker *linker_open(uv_loop_t *loop, const struct package_set *set,
                           struct work_thread *thread, const char *worker_path, struct error *error)
{
    static const struct provider_ops ops = {
        .call = module_dispatch, .cancel = module_cancel_work, .close = module_close};
    static const struct module_function functions[] = {
        {"find", start_lookup, TOOL_FILE_OP | TOOL_READ_ONLY},
        {"read", start_lookup, TOOL_FILE_OP | TOOL_READ_ONLY},
        {"emit", take_code, TOOL_FILE_OP | TOOL_READ_ONLY},
        {0},
    };
    struct linker *linker = module_new(sizeof *linker, "hutch:linker", &ops, error);
    if (!linker)
        return NULL;
    linker->context.loop = loop;
    linker->set = set;
    linker->thread = thread;
    linker->worker_path = worker_path;
    list_init(&linker->jobs);
    return module_finish(&linker->module, true, functions, error) ? linker : NULL;
}

void linker_abort(struct linker *linker)
{
    LIST_EACH(each, &linker->jobs) {
        struct link_job *job = CONTAINER_OF(each, struct link_job, link);
        if (job->run)
            run_abort(job->run);
    }
}

void linker_close(struct linker *linker)
{
    if (!linker)
        return;
    pool_close(linker->context.pool);
    module_close(&linker->module.provider);
}
