/* Until replay is in place. */
#include "run/stored.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct run *run_resume(const struct run_context *context, const struct run_request *request,
                       const char *id, const struct answers *answers, struct error *error)
{
    error_as(error, ERROR_MISSING, "this build cannot resume a run yet");
    return NULL;
}

__attribute__((weak)) void run_keep(struct run *run)
{
}
