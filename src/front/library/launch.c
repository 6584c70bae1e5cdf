/* The loop's side of a run: starting it, and keeping its outcome for the host. */
#include "base/scan.h"
#include "base/utf8.h"
#include "front/library/internal.h"
#include "front/run_options.h"
#include "run/stored.h"

static void post_outcome(struct hutch_run *run)
{
    if (!mailbox_post(run->to_host, &run->done_letter, library_run_deliver_outcome))
        library_run_deliver_outcome(&run->done_letter);
}

void library_refuse(struct hutch_run *run, const struct error *error)
{
    run->outcome = HUTCH_REFUSED;
    library_report(&run->error, error);
    post_outcome(run);
}

static void leave_loop(struct hutch_run *run)
{
    run->run = NULL;
    free(run->providers);
    sandbox_end_task(run->sandbox, &run->task);
}

static void on_refused(void *run, const struct error *error)
{
    leave_loop(run);
    library_refuse(run, error);
}

static void keep_message(struct hutch_run *run, struct span message)
{
    struct span start = utf8_prefix(message, sizeof run->error.message - 1);
    snprintf(run->error.message, sizeof run->error.message, "%.*s", SPAN_ARGS(start));
}

static void on_done(void *owner, const struct run_result *result)
{
    static const hutch_status statuses[] = {
        [RUN_OK] = HUTCH_OK,           [RUN_ERROR] = HUTCH_ERROR,     [RUN_LIMIT] = HUTCH_LIMIT,
        [RUN_ABORTED] = HUTCH_ABORTED, [RUN_PENDING] = HUTCH_PENDING,
    };
    struct hutch_run *run = owner;
    struct buf json = {0};
    run_result_emit(&json, result);
    run->result = buf_take(&json);
    run->outcome = statuses[result->status];
    memcpy(run->id, result->id, sizeof run->id);
    keep_message(run, buf_span(&result->error.message));
    if (result->status == RUN_OK)
        run->value = span_dup(result->value.json.size ? result->value.json : SPAN("null"));
    if (!run->result || (result->status == RUN_OK && !run->value)) {
        run->outcome = HUTCH_LIMIT;
        keep_message(run, SPAN("the host has no memory for the result"));
    }
    leave_loop(run);
    post_outcome(run);
}

static void abort_task(struct task *task)
{
    run_abort(CONTAINER_OF(task, struct hutch_run, task)->run);
}

static struct run *start(struct hutch_run *run, struct run_request *request, struct error *error)
{
    static const char *const start_keys[] = {"input", NULL};
    static const char *const resume_keys[] = {DECISION_KEYS, NULL};
    const struct run_context *context = &run->sandbox->supervisor->context;
    struct span json = span_of(run->options);
    struct run_options options;
    if (!run_options_read(&options, request, json, run->resumes ? resume_keys : start_keys, error))
        return NULL;
    if (request->approval == APPROVAL_PAUSE && !run->on_approval) {
        error_as(error, ERROR_INVALID, "the approval mode pause needs hutch_run_on_approval");
        return NULL;
    }
    if (!run->resumes) {
        request->code = span_of(run->subject);
        request->input.json = scan_member(json, "input");
        return run_start(context, request, error);
    }

    struct answers answers = {0};
    struct run *resumed = NULL;
    if (answers_read(&answers, run->subject, json, error))
        resumed = run_resume(context, request, run->subject, &answers, error);
    answers_free(&answers);
    return resumed;
}

static bool launch(struct hutch_run *run, struct error *error)
{
    struct run_request request;
    if (!functions_request(run->sandbox, run->functions, &request, &run->providers, error))
        return false;
    run->observer = (struct run_observer){
        .on_log = run->on_log ? library_on_log : NULL,
        .on_approval = run->on_approval ? library_on_approval : NULL,
        .on_done = on_done,
        .on_refused = on_refused,
    };
    request.observer = &run->observer;
    request.owner = run;
    request.origin = SPAN("{\"front\":\"library\"}");
    request.approval = run->on_approval ? APPROVAL_PAUSE : APPROVAL_DENY;
    run->run = start(run, &request, error);
    return run->run != NULL;
}

void library_launch(struct letter *letter)
{
    struct hutch_run *run = CONTAINER_OF(letter, struct hutch_run, start_letter);
    struct error error;
    run->task.abort = abort_task;
    if (run->cancelled) {
        run->outcome = HUTCH_ABORTED;
        keep_message(run, SPAN("the run was cancelled before it began"));
        post_outcome(run);
    } else if (!sandbox_begin_task(run->sandbox, &run->task, &error)) {
        library_refuse(run, &error);
    } else if (!launch(run, &error)) {
        on_refused(run, &error);
    }
}
