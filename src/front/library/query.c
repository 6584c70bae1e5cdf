/* The functions that put one request to the service, and block until its reply. */
#include "front/library/internal.h"

/* `id` is that of a run, a grant or a session, or "" for a method that takes none. */
static char *ask(hutch *sandbox, enum service_method method, const char *id,
                 hutch_functions *functions, const char *options, hutch_error *error)
{
    struct hutch_run *query = hutch_run_new(sandbox, id, functions, options, error);
    if (!query)
        return NULL;
    query->method = method;
    if (hutch_run_wait(query) != HUTCH_OK && error)
        *error = query->error;
    char *reply = take_pointer(&query->result);
    library_run_release(query);
    return reply;
}

char *hutch_describe(hutch *sandbox, hutch_functions *functions, hutch_error *error)
{
    return hutch_describe_with(sandbox, functions, NULL, error);
}

char *hutch_describe_with(hutch *sandbox, hutch_functions *functions, const char *options,
                          hutch_error *error)
{
    return ask(sandbox, SERVICE_DESCRIBE, "", functions, options, error);
}

char *hutch_runs_list(hutch *sandbox, const char *options, hutch_error *error)
{
    return ask(sandbox, SERVICE_LIST_RUNS, "", NULL, options, error);
}

char *hutch_runs_get(hutch *sandbox, const char *run_id, const char *options, hutch_error *error)
{
    return ask(sandbox, SERVICE_GET_RUN, run_id, NULL, options, error);
}

char *hutch_runs_cancel(hutch *sandbox, const char *run_id, const char *options, hutch_error *error)
{
    return ask(sandbox, SERVICE_CANCEL_RUN, run_id, NULL, options, error);
}

char *hutch_grants_list(hutch *sandbox, const char *options, hutch_error *error)
{
    return ask(sandbox, SERVICE_LIST_GRANTS, "", NULL, options, error);
}

char *hutch_grants_revoke(hutch *sandbox, const char *grant, const char *options,
                          hutch_error *error)
{
    return ask(sandbox, SERVICE_REVOKE_GRANTS, grant, NULL, options, error);
}

char *hutch_sessions_list(hutch *sandbox, const char *options, hutch_error *error)
{
    return ask(sandbox, SERVICE_LIST_SESSIONS, "", NULL, options, error);
}

char *hutch_sessions_end(hutch *sandbox, const char *name, const char *options, hutch_error *error)
{
    return ask(sandbox, SERVICE_END_SESSION, name, NULL, options, error);
}
