/* Sets of the host's functions. */
#include "base/scan.h"
#include "front/library/internal.h"

hutch_functions *hutch_functions_new(hutch *sandbox)
{
    struct hutch_functions *functions = sandbox ? malloc(sizeof *functions) : NULL;
    struct host_set *set = functions ? host_set_new(&library_call_ops, NULL) : NULL;
    if (!set) {
        free(functions);
        return NULL;
    }
    *functions = (struct hutch_functions){
        .references = 1,
        .sandbox = sandbox_retain(sandbox),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .set = set,
    };
    list_init(&functions->bindings);
    return functions;
}

void hutch_functions_free(hutch_functions *functions)
{
    if (!functions || atomic_fetch_sub(&functions->references, 1) > 1)
        return;
    LIST_EACH(link, &functions->bindings)
        free(CONTAINER_OF(link, struct binding, link));
    host_set_release(functions->set);
    pthread_mutex_destroy(&functions->lock);
    sandbox_release(functions->sandbox);
    free(functions);
}

static bool add_function(struct hutch_functions *functions, const char *name, const char *options,
                         const struct binding *wanted, struct error *error)
{
    if (!functions || !name || !wanted->function)
        return error_as(error, ERROR_INVALID, "a function needs a set, a name and a callback");
    if (options && !scan_validate(span_of(options), SCAN_UNIQUE_KEYS, error))
        return error_wrap(error, "the options of %s", name);
    if (scan_is_true(scan_member(span_of(options), "clone")))
        return error_as(error, ERROR_INVALID, "%s cannot have clone: values here are JSON", name);
    struct binding *binding = malloc(sizeof *binding);
    if (!binding)
        return error_no_memory(error);
    *binding = *wanted;

    pthread_mutex_lock(&functions->lock);
    bool added = host_set_add(functions->set, span_of(name), span_of(options), binding, error);
    if (added)
        list_append(&functions->bindings, &binding->link);
    pthread_mutex_unlock(&functions->lock);
    if (!added)
        free(binding);
    return added;
}

bool hutch_functions_add(hutch_functions *functions, const char *name, const char *options,
                         hutch_function *function, void *data, hutch_error *error)
{
    struct error cause;
    struct binding binding = {.function = function, .data = data};
    return add_function(functions, name, options, &binding, &cause) ||
           library_report(error, &cause);
}

bool functions_claim(struct hutch_functions *functions, const struct hutch *sandbox,
                     struct error *error)
{
    if (!functions)
        return true;
    if (functions->sandbox != sandbox)
        return error_as(error, ERROR_INVALID, "the functions belong to another sandbox");
    pthread_mutex_lock(&functions->lock);
    bool sealed = host_set_seal(functions->set, error) && host_set_check(functions->set, error);
    pthread_mutex_unlock(&functions->lock);
    if (sealed)
        atomic_fetch_add(&functions->references, 1);
    return sealed;
}
