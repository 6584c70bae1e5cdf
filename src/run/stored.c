/* Until the store is in place, every operation says that there is none. */
#include "run/stored.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void *no_store(struct error *error)
{
    error_as(error, ERROR_MISSING, "this build has no store yet");
    return NULL;
}

struct run *run_resume(const struct run_context *context, const struct run_request *request,
                       const char *id, const struct answers *answers, struct error *error)
{
    return no_store(error);
}

__attribute__((weak)) void run_keep(struct run *run)
{
}

struct stored_query *stored_read(const struct run_context *context, struct stored_scope scope,
                                 const char *id, stored_run_callback *done, void *owner,
                                 struct error *error)
{
    return no_store(error);
}

struct stored_query *stored_answer(const struct run_context *context, struct stored_scope scope,
                                   const char *id, const struct answers *answers,
                                   stored_run_callback *done, void *owner, struct error *error)
{
    return no_store(error);
}

struct stored_query *stored_cancel(const struct run_context *context, struct stored_scope scope,
                                   const char *id, stored_run_callback *done, void *owner,
                                   struct error *error)
{
    return no_store(error);
}

struct stored_query *stored_list(const struct run_context *context, struct stored_scope scope,
                                 const struct stored_filter *filter, stored_page_callback *done,
                                 void *owner, struct error *error)
{
    return no_store(error);
}

void stored_query_drop(struct stored_query *query)
{
}
void stored_summary_emit(struct buf *out, const struct stored_summary *summary)
{
}
void stored_run_emit(struct buf *out, const struct stored_run *run)
{
}
