/* Runs one program for a tenant, as the server would. Usage: as_tenant CONFIG TENANT CODE */
#include <stdio.h>

#include "front/cli/report.h"
#include "front/cli/session.h"

static void on_done(void *session, const struct run_result *result)
{
    report_result(result, true);
    session_stop(session);
}

int main(int argc, char **argv)
{
    struct error error = {.message = "usage: as_tenant CONFIG TENANT CODE"};
    struct session session;
    struct config *config = argc == 4 ? config_load(argv[1], &error) : NULL;
    bool opened = config && session_open(&session, config, &error), started = false;
    if (opened) {
        static const struct run_observer observer = {.on_done = on_done};
        struct run_request request = supervisor_request(session.supervisor);
        request.tenant = argv[2];
        request.code = span_of(argv[3]);
        request.observer = &observer;
        request.owner = &session;
        started = run_start(&session.supervisor->context, &request, &error) != NULL;
        if (started)
            session_run(&session);
        session_close(&session);
    }
    if (!started)
        fprintf(stderr, "%s\n", error.message);
    return !started;
}
