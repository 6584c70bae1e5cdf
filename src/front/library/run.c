/* The host's side of a run. */
#include "base/scan.h"
#include "base/utf8.h"
#include "front/library/internal.h"

struct decision {
    struct mailbox_item item;
    struct hutch_run *run;
    struct answer answer;
    char reason[]; /* the text of answer.reason */
};

struct hutch_run *library_run_retain(struct hutch_run *run)
{
    atomic_fetch_add(&run->references, 1);
    return run;
}

void library_run_release(struct hutch_run *run)
{
    if (atomic_fetch_sub(&run->references, 1) > 1)
        return;
    hutch_functions_free(run->functions);
    sandbox_release(run->sandbox);
    free(run->subject);
    free(run->options);
    free(run->value);
    free(run->result);
    free(run);
}

static bool check_arguments(const hutch *sandbox, const char *subject, const char *options,
                            struct error *error)
{
    if (!sandbox || !subject)
        return error_as(error, ERROR_INVALID, "the sandbox, the code or the id is NULL");
    if (!scan_validate(span_of(options), 0, error))
        return error_wrap(error, "the options");
    return scan_kind(span_of(options)) == SCAN_OBJECT ||
           error_as(error, ERROR_INVALID, "the options must be an object");
}

static hutch_run *new_hutch_run(hutch *sandbox, const char *subject, hutch_functions *functions,
                                const char *options, struct error *error)
{
    if (!check_arguments(sandbox, subject, options, error) ||
        !functions_claim(functions, sandbox, error))
        return NULL;
    struct hutch_run *run = malloc(sizeof *run);
    if (!run) {
        hutch_functions_free(functions);
        error_no_memory(error);
        return NULL;
    }
    *run = (struct hutch_run){
        .references = 1,
        .sandbox = sandbox_retain(sandbox),
        .functions = functions,
        .method = SERVICE_RUN,
        .subject = strdup(subject),
        .options = strdup(options),
        .status = HUTCH_RUNNING,
    };
    if (run->subject && run->options)
        return run;
    library_run_release(run);
    error_no_memory(error);
    return NULL;
}

hutch_run *hutch_run_new(hutch *sandbox, const char *code, hutch_functions *functions,
                         const char *options, hutch_error *error)
{
    struct error cause;
    struct hutch_run *run =
        new_hutch_run(sandbox, code, functions, options ? options : "{}", &cause);
    if (!run)
        library_report(error, &cause);
    return run;
}

hutch_run *hutch_run_resume(hutch *sandbox, const char *run_id, hutch_functions *functions,
                            const char *answers, hutch_error *error)
{
    struct hutch_run *run = hutch_run_new(sandbox, run_id, functions, answers, error);
    if (run)
        run->method = SERVICE_RESUME;
    return run;
}

void hutch_run_on_log(hutch_run *run, hutch_log_callback *callback)
{
    run->on_log = callback;
}

void hutch_run_on_approval(hutch_run *run, hutch_approval_callback *callback)
{
    run->on_approval = callback;
}

void hutch_run_set_data(hutch_run *run, void *data)
{
    run->data = data;
}

void *hutch_run_data(const hutch_run *run)
{
    return run->data;
}

void library_run_deliver_outcome(struct mailbox_item *item)
{
    struct hutch_run *run = CONTAINER_OF(item, struct hutch_run, done_item);
    run->done = true;
    run->status = run->outcome;
    if (run->on_done && !run->abandoned)
        run->on_done(run);
    library_run_release(run);
}

/* Takes a reference to the run, which library_run_deliver_outcome releases. */
static void post_start(struct hutch_run *run, struct mailbox *to_host)
{
    struct hutch *sandbox = sandbox_retain(run->sandbox);
    run->to_host = to_host;
    library_run_retain(run);
    if (!mailbox_post(&sandbox->to_loop, &run->start_item, library_launch))
        library_refuse(run, &(struct error){.message = "the sandbox is closed"});
    sandbox_release(sandbox);
}

void hutch_run_start(hutch_run *run, hutch_done_callback *on_done)
{
    if (atomic_exchange(&run->begun, true))
        return;
    run->on_done = on_done;
    post_start(run, &run->sandbox->to_host);
}

hutch_status hutch_run_wait(hutch_run *run)
{
    if (atomic_exchange(&run->begun, true))
        return run->status;
    struct error error;
    struct mailbox *mailbox = atomic_exchange(&run->sandbox->spare_mailbox, NULL);
    if (!mailbox)
        mailbox = mailbox_new(&error);
    if (!mailbox) {
        library_report(&run->error, &error);
        run->status = HUTCH_REFUSED;
        return run->status;
    }
    post_start(run, mailbox);
    mailbox_deliver_until(mailbox, &run->done);
    mailbox_free(atomic_exchange(&run->sandbox->spare_mailbox, mailbox));
    return run->status;
}

static void abort_run(struct mailbox_item *item)
{
    struct hutch_run *run = CONTAINER_OF(item, struct hutch_run, cancel_item);
    service_request_abort(&run->request);
    library_run_release(run);
}

void hutch_run_cancel(hutch_run *run)
{
    if (atomic_exchange(&run->cancelled, true) || run->status != HUTCH_RUNNING)
        return;
    if (!mailbox_post(&run->sandbox->to_loop, &library_run_retain(run)->cancel_item, abort_run))
        library_run_release(run);
}

static void free_decision(struct decision *decision)
{
    library_run_release(decision->run);
    free(decision);
}

static void decide(struct mailbox_item *item)
{
    struct decision *decision = CONTAINER_OF(item, struct decision, item);
    if (decision->run->request.run)
        run_decide(decision->run->request.run, &decision->answer);
    free_decision(decision);
}

static bool post_decision(hutch_run *run, struct answer answer)
{
    struct span reason = utf8_prefix(answer.reason, MAX_REASON_BYTES);
    struct decision *decision = malloc(sizeof *decision + reason.size);
    if (!decision)
        return false;
    *decision = (struct decision){.run = library_run_retain(run), .answer = answer};
    if (reason.size)
        decision->answer.reason =
            (struct span){memcpy(decision->reason, reason.data, reason.size), reason.size};
    if (!mailbox_post(&run->sandbox->to_loop, &decision->item, decide))
        free_decision(decision);
    return true;
}

bool hutch_run_decide(hutch_run *run, uint32_t seq, bool approve)
{
    return post_decision(run, (struct answer){seq, approve ? ANSWER_APPROVE : ANSWER_REJECT});
}

bool hutch_run_approve(hutch_run *run, uint32_t seq, hutch_scope scope)
{
    static const enum approval_scope scopes[] = {[HUTCH_SCOPE_CALL] = SCOPE_CALL,
                                                 [HUTCH_SCOPE_RUN] = SCOPE_RUN,
                                                 [HUTCH_SCOPE_ALWAYS] = SCOPE_ALWAYS};
    return (size_t)scope < COUNT_OF(scopes) &&
           post_decision(run, (struct answer){seq, ANSWER_APPROVE, .scope = scopes[scope]});
}

bool hutch_run_reject(hutch_run *run, uint32_t seq, const char *reason, bool stop)
{
    return post_decision(
        run, (struct answer){seq, ANSWER_REJECT, .reason = span_of(reason), .stops = stop});
}

hutch_status hutch_run_status(const hutch_run *run)
{
    return run->status;
}

const char *hutch_run_id(const hutch_run *run)
{
    return run->status != HUTCH_RUNNING && run->id[0] ? run->id : NULL;
}

const char *hutch_run_value(const hutch_run *run)
{
    return run->status == HUTCH_OK ? run->value : NULL;
}

const hutch_error *hutch_run_error(const hutch_run *run)
{
    hutch_status status = run->status;
    bool is_fine = status == HUTCH_OK || status == HUTCH_PENDING || status == HUTCH_RUNNING;
    return is_fine ? NULL : &run->error;
}

const char *hutch_run_result(const hutch_run *run)
{
    return run->status != HUTCH_RUNNING ? run->result : NULL;
}

void hutch_run_free(hutch_run *run)
{
    if (!run)
        return;
    run->abandoned = true;
    hutch_run_cancel(run);
    library_run_release(run);
}
