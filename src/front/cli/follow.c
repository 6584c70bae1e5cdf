#include "front/cli/follow.h"

#include "base/log.h"
#include "front/cli/ask.h"
#include "front/cli/origin.h"
#include "front/cli/report.h"
#include "front/cli/session.h"

struct job {
    struct session session;
    struct run *run;
    struct asker *asker;
    bool as_json;
    int status;
};

static void on_log(void *owner, const struct log_entry *entry)
{
    const struct job *job = owner;
    if (!job->as_json)
        report_log(entry);
}

static void on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    struct job *job = owner;
    asker_ask(job->asker, job->run, calls, count);
}

static void finish(struct job *job, int status)
{
    job->run = NULL;
    job->status = status;
    session_stop(&job->session);
}

static void on_done(void *owner, const struct run_result *result)
{
    struct job *job = owner;
    asker_close(take_pointer(&job->asker));
    finish(job, report_result(result, job->as_json));
    if (result->status != RUN_PENDING || job->as_json)
        return;
    AUTO_BUF struct buf flag = {0};
    origin_append_config_flag(&flag, job->session.config);
    log_notice("to go on, run `hutch approve%s %s` or `hutch reject%s %s`", buf_text(&flag),
               result->id, buf_text(&flag), result->id);
}

static void on_refused(void *owner, const struct error *error)
{
    finish(owner, command_fail(error));
}

static void on_signal(void *owner)
{
    struct job *job = owner;
    if (job->run)
        run_abort(job->run);
}

static bool launch(struct job *job, const struct follow_options *options, struct error *error)
{
    static const struct run_observer observer = {
        .on_log = on_log, .on_approval = on_approval, .on_done = on_done, .on_refused = on_refused};
    struct supervisor *supervisor = job->session.supervisor;
    struct run_request request = supervisor_request(supervisor);
    request.approval = options->approval;
    request.observer = &observer;
    request.owner = job;
    if (request.approval == APPROVAL_PAUSE && !(job->asker = asker_open(&job->session.loop, error)))
        return false;
    job->run = options->launch(&supervisor->context, &request, options->subject, error);
    return job->run != NULL;
}

int follow_run(struct config *config, const struct follow_options *options)
{
    struct error error;
    struct job job = {.as_json = options->as_json};
    config->pool.size = 0; /* no second run will come */
    if (!session_open(&job.session, config, &error))
        return command_fail(&error);
    job.session.on_signal = on_signal;
    job.session.owner = &job;
    if (launch(&job, options, &error))
        session_run(&job.session);
    else
        job.status = command_fail(&error);
    asker_close(job.asker);
    session_close(&job.session);
    return job.status;
}
