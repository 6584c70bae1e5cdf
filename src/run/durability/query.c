#include "run/durability/query.h"

static void free_query(struct query *query)
{
    query->type->clear(query);
    run_key_free(&query->key);
    free(query);
}

static void on_done(void *data, const struct error *error)
{
    struct query *query = data;
    if (!query->is_detached)
        query->type->deliver(query, error);
    free_query(query);
}

void *query_new(const struct run_context *context, const struct query_type *type,
                struct stored_scope scope, const char *run_id, void *owner, struct error *error)
{
    if (!context->store) {
        error_as(error, ERROR_MISSING, "there is no store, so nothing is kept");
        return NULL;
    }
    AUTO_FREE struct query *query = calloc(1, type->size);
    if (!query) {
        error_no_memory(error);
        return NULL;
    }
    *query = (struct query){
        {type->access, type->work, on_done, query}, type, context->store, .owner = owner};
    return run_key_init(&query->key, scope, run_id, error) ? take_pointer(&query) : NULL;
}

struct query *query_submit(struct query *query, bool is_complete, struct error *error)
{
    if (is_complete && store_submit(query->store, &query->job, error))
        return query;
    free_query(query);
    return NULL;
}

void query_detach(struct query *query)
{
    if (query)
        query->is_detached = true;
}
