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
    struct run_context context; /* its pool is opened for the first link */
    const struct package_set *set;
    struct work_thread *thread;
    const char *worker_path;
    struct list links;
};

struct link {
    struct list link;
    struct linker *linker;
    const struct link_handler *handler;
    void *owner;
    struct run *run; /* NULL once it has ended */
    struct work_item ending;
    struct error error;
    bool has_failed;

    /* The work thread's alone, until `ending` has passed through it, but for the index and code. */
    struct archive archive;
    struct buf packages; /* of struct package: the worker names one by its position */
};

/* A call of `find` or `read`, on its way through the work thread. */
struct lookup {
    struct work_item item;
    struct link *link;
    struct call *call; /* not to be touched once the work item is cancelled */
    int64_t package;   /* a position, or -1 for none */
    char *name;
    struct buf json, content;
    struct error error;
    bool succeeded;
};

static size_t package_count(const struct link *link)
{
    return link->packages.size / sizeof(struct package);
}

static struct package *package_at(const struct link *link, int64_t position)
{
    struct package *packages = (void *)link->packages.data;
    return position >= 0 && (size_t)position < package_count(link) ? &packages[position] : NULL;
}

static void find_on_thread(struct work_item *item)
{
    struct lookup *lookup = CONTAINER_OF(item, struct lookup, item);
    struct link *link = lookup->link;
    struct package found;
    if (package_find(link->linker->set, package_at(link, lookup->package), lookup->name, &found,
                     &link->archive.stamps, &lookup->error)) {
        buf_append_char(&lookup->json, '{');
        emit_integer_field(&lookup->json, "position", (int64_t)package_count(link));
        emit_text_field(&lookup->json, "folder", found.guest_folder);
        emit_json_field(&lookup->json, "manifest", buf_span(&found.manifest));
        buf_append_char(&lookup->json, '}');
        buf_append_bytes(&link->packages, &found, sizeof found);
        lookup->succeeded = !link->packages.failed || error_no_memory(&lookup->error);
    }
    if (!lookup->succeeded)
        package_free(&found);
}

static void read_on_thread(struct work_item *item)
{
    struct lookup *lookup = CONTAINER_OF(item, struct lookup, item);
    const struct package *package = package_at(lookup->link, lookup->package);
    lookup->succeeded = package ? package_read(package, lookup->name, &lookup->content,
                                               &lookup->link->archive.stamps, &lookup->error)
                                : error_set(&lookup->error, "there is no such package");
}

/* What is missing is a result, since the archive may record it. Any other failure may pass. */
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
    struct link *link = call_request(call)->owner;
    if (!link->handler->is_wanted(link->owner)) {
        call_fail(call, "Error", "no run waits for this import any more");
        return;
    }
    struct lookup *lookup = module_new_record(call, sizeof *lookup);
    if (!lookup)
        return;
    bool finds = strcmp(call_tool(call)->name, "find") == 0;
    *lookup = (struct lookup){
        {finds ? find_on_thread : read_on_thread, on_lookup_done}, link, call, .package = -1};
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
    struct link *link = call_request(call)->owner;
    struct span bytecode = call_input(call).bytes;
    buf_append_bytes(&link->archive.code, &(uint32_t){(uint32_t)bytecode.size}, sizeof(uint32_t));
    buf_append(&link->archive.code, bytecode);
    if (link->archive.code.size > ARCHIVE_MAX_CODE)
        call_fail(call, "RangeError", "it compiles to more than %zu MiB", ARCHIVE_MAX_CODE / MIB);
    else
        call_resolve(call, (struct value){0});
}

static void on_link_ended(struct work_item *item)
{
    AUTO_FREE struct link *link = CONTAINER_OF(item, struct link, ending);
    struct archive *archive = &link->archive;
    list_remove(&link->link);
    if (!link->has_failed &&
        (archive->stamps.failed || archive->index.failed || archive->code.failed))
        link->has_failed = !error_no_memory(&link->error);
    link->handler->on_done(link->owner, link->has_failed ? NULL : archive,
                           link->has_failed ? &link->error : NULL);
    archive_free(archive);
}

static void free_packages(struct work_item *item)
{
    struct link *link = CONTAINER_OF(item, struct link, ending);
    for (size_t i = 0; i < package_count(link); i++)
        package_free(package_at(link, (int64_t)i));
    buf_free(&link->packages);
}

/* The link ends by way of the work thread, so that no lookup of its own is left there. */
static void on_run_done(void *owner, const struct run_result *result)
{
    struct link *link = owner;
    link->run = NULL;
    link->has_failed = result->status != RUN_OK;
    error_set(&link->error, "%s", buf_text(&result->error.message));
    buf_append(&link->archive.index, result->value.json);
    work_thread_add(link->linker->thread, &link->ending);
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
    struct link *link = malloc(sizeof *link);
    if (!link)
        return error_no_memory(error);
    *link =
        (struct link){.linker = linker, handler, owner, .ending = {free_packages, on_link_ended}};
    struct run_request run = {.code = SPAN(PROGRAM),
                              .input.json = request,
                              .caps = caps_default(),
                              .providers = &(struct provider *){&linker->module.provider},
                              .provider_count = 1,
                              .observer = &observer,
                              .owner = link};
    run.caps.memory_mb = MAX_MEMORY_MB;
    run.caps.busy_ms = run.caps.timeout_ms;
    run.caps.max_output_bytes = 2 * run.caps.max_output_bytes;
    link->run = run_start(&linker->context, &run, error);
    if (!link->run) {
        free(link);
        return false;
    }
    /* Bytecode suits only the engine that made it. */
    stamps_add(&link->archive.stamps, linker->worker_path, NULL);
    list_append(&linker->links, &link->link);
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
    list_init(&linker->links);
    return module_finish(&linker->module, true, functions, error) ? linker : NULL;
}

void linker_abort(struct linker *linker)
{
    LIST_EACH(each, &linker->links) {
        struct link *link = CONTAINER_OF(each, struct link, link);
        if (link->run)
            run_abort(link->run);
    }
}

void linker_close(struct linker *linker)
{
    if (!linker)
        return;
    pool_close(linker->context.pool);
    module_close(&linker->module.provider);
}
