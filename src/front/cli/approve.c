/* hutch approve, and hutch reject */
#include <stdio.h>
#include <termios.h>

#include "base/file.h"
#include "base/log.h"
#include "base/scan.h"
#include "front/cli/access.h"
#include "front/cli/approval_prompt.h"
#include "front/cli/commands.h"
#include "front/cli/foreground.h"
#include "front/cli/store_command.h"
#include "service/call_text.h"
#include "store/database.h"

struct review {
    struct store_command store;
    const struct invocation *invocation;
    struct answer verdict; /* for each call */
    char id[CALL_ID_SIZE];

    struct answers answers; /* for the calls that were named, or else for all that wait */
    struct buf listing;     /* the calls among those that do wait */
    bool has_required;      /* no approval of one of them can outlast the run */
    size_t waiting;
    struct config *config; /* to go on with, if the run came from `hutch run` */
};

static const char *verb_of(const struct review *review)
{
    return review->verdict.kind == ANSWER_APPROVE ? "approved" : "rejected";
}

static bool add_verdict(struct review *review, uint32_t seq, struct error *error)
{
    review->verdict.seq = seq;
    return answers_add(&review->answers, review->verdict, error);
}

static bool read_scope(struct review *review, struct error *error)
{
    const char *word = invocation_flag(review->invocation, "scope");
    enum approval_scope *scope = &review->verdict.scope;
    while (word && approval_scope_names[*scope] && strcmp(word, approval_scope_names[*scope]) != 0)
        ++*scope;
    return approval_scope_names[*scope] ||
           error_as(error, ERROR_INVALID, "--scope must be call, run, connection or always");
}

static bool name_call(struct review *review, const char *word, struct error *error)
{
    int64_t seq;
    if (!scan_integer(span_of(word), &seq) || seq < 1 || seq > UINT32_MAX)
        return error_as(error, ERROR_INVALID, "\"%s\" is not the number of a call", word);
    return add_verdict(review, (uint32_t)seq, error);
}

/* The first may be a call's id, which is its run's id, a dash and its number. */
static bool read_arguments(struct review *review, struct error *error)
{
    const struct invocation *invocation = review->invocation;
    const char *id = invocation->arguments[0];
    bool is_call_id = strlen(id) > RUN_ID_SIZE && id[RUN_ID_SIZE - 1] == '-';
    snprintf(review->id, is_call_id ? RUN_ID_SIZE : sizeof review->id, "%s", id);
    if (!read_scope(review, error) || (is_call_id && !name_call(review, id + RUN_ID_SIZE, error)))
        return false;
    for (size_t i = 1; i < invocation->argument_count; i++)
        if (!name_call(review, invocation->arguments[i], error))
            return false;
    return true;
}

static bool is_named(const struct review *review, uint32_t seq)
{
    for (size_t i = 0; i < review->answers.count; i++)
        if (review->answers.items[i].seq == seq)
            return true;
    return false;
}

/* Chooses the calls to answer: those that were named, which the store checks, or all that wait. */
static bool choose_calls(struct review *review, const struct stored_run *run, struct error *error)
{
    bool takes_all = review->answers.count == 0;
    const struct call_record *last_decided = NULL;
    AUTO_BUF struct buf shown = {0}; /* of pointers to the calls */
    LIST_EACH(link, &run->result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        if (call->decision == DECISION_APPROVED || call->decision == DECISION_REJECTED)
            last_decided = call;
        if (call->wait != WAIT_APPROVAL || !(takes_all || is_named(review, call->seq)))
            continue;
        review->waiting++;
        review->has_required |= call->is_required;
        buf_append_bytes(&shown, &call, sizeof(struct call_record *));
        buf_printf(&review->listing, "%5u  ", call->seq);
        call_text_append(&review->listing, call);
        buf_append_char(&review->listing, '\n');
        if (takes_all && !add_verdict(review, call->seq, error))
            return false;
    }
    if (shown.failed)
        return error_no_memory(error);
    call_text_append_summary(&review->listing, (const void *)shown.data, review->waiting);
    if (review->waiting || !takes_all)
        return !review->listing.failed || error_no_memory(error);
    /* No call waits. That is fine for a repeated command, or to take over a stalled run. */
    bool approves = review->verdict.kind == ANSWER_APPROVE;
    bool is_repeat = last_decided && (last_decided->decision == DECISION_APPROVED) == approves;
    bool is_stalled =
        run->summary.state == STORED_INTERRUPTED || run->summary.state == STORED_PENDING;
    return (is_repeat && run->result->status != RUN_ABORTED) ||
           (approves && is_stalled && origin_read(run->origin).front == FRONT_CLI) ||
           error_set(error, "no call of run %s waits for approval; its status is %s", review->id,
                     run->summary.status);
}

static struct config *load_origin_config(const struct review *review, struct origin origin,
                                         struct error *error)
{
    const struct config *own = review->store.config;
    AUTO_FREE char *path = scan_text(origin.config);
    if (invocation_flag(review->invocation, "config"))
        return config_load(own->path, error);
    if (!path)
        return config_from_json(SPAN("{}"), own->folder, error);
    /* A config starts programs, and others than this user may be able to write to a database. */
    if (database_is_postgres(own->store) && !span_is(span_of(own->path), path)) {
        error_as(error, ERROR_INVALID, "it is %s; name it with --config if you trust it", path);
        return NULL;
    }
    return config_load(path, error);
}

/* The config and the access flags that the run began with, and the store in which it was found. */
static struct config *config_to_resume_with(const struct review *review, struct origin origin,
                                            struct error *error)
{
    const char *store = review->store.config->store;
    struct config *config = load_origin_config(review, origin, error);
    if (!config) {
        error_wrap(error, "cannot use the config that the run began with");
        return NULL;
    }
    free(config->store);
    config->store = store ? strdup(store) : NULL;
    if ((config->store || !store || error_no_memory(error)) &&
        access_apply_stored(origin.flags, config, error))
        return config;
    config_free(config);
    return NULL;
}

static void on_read(void *owner, const struct stored_run *run, const struct error *error)
{
    struct review *review = owner;
    struct store_command *store = &review->store;
    if (!store_command_finish(store, error))
        return;
    struct origin origin = origin_read(run->origin);
    store->has_failed = !choose_calls(review, run, &store->error);
    if (store->has_failed || origin.front != FRONT_CLI)
        return;
    review->config = config_to_resume_with(review, origin, &store->error);
    store->has_failed = !review->config;
}

static bool is_agreed(struct review *review)
{
    tcflush(STDIN_FILENO, TCIFLUSH); /* what was typed before the question is no answer to it */
    fputs(approval_prompt_question(review->waiting), stderr);
    char line[64];
    if (!fgets(line, sizeof line, stdin))
        return false;
    struct answer typed = approval_prompt_read_answer((struct span){line, strcspn(line, "\r\n")});
    if (typed.scope != SCOPE_CALL)
        review->verdict.scope = typed.scope;
    for (size_t i = 0; i < review->answers.count; i++)
        review->answers.items[i].scope = review->verdict.scope;
    return typed.kind == ANSWER_APPROVE;
}

/* Shows the calls, and asks the person. False if they are not to be answered. */
static bool confirm(struct review *review, struct error *error)
{
    if (!review->answers.count)
        return true;
    if (review->waiting) {
        fprintf(stderr, "Run %s wants to call:\n", review->id);
        if (!file_write_fd(STDERR_FILENO, buf_span(&review->listing)))
            return error_errno(error, "cannot show the calls");
    }
    if (review->verdict.kind == ANSWER_REJECT || invocation_flag(review->invocation, "yes"))
        return true;
    /* Such a call might begin to wait before the answer is stored, and be approved unseen. */
    if (review->waiting < review->answers.count)
        return error_as(error, ERROR_INVALID, "not every call that you named waits for approval");
    if (!isatty(STDIN_FILENO))
        return error_as(error, ERROR_INVALID,
                        "there is no terminal to ask on; in a script, approve with --yes");
    return is_agreed(review) || error_set(error, "nothing was approved, and the run still waits");
}

static bool has_decision(const struct run_result *result, uint32_t seq)
{
    LIST_EACH(link, &result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        if (call->seq == seq)
            return call->decision == DECISION_APPROVED || call->decision == DECISION_REJECTED;
    }
    return false;
}

static void on_recorded(void *owner, const struct stored_run *run, const struct error *error)
{
    struct review *review = owner;
    struct store_command *store = &review->store;
    if (!store_command_finish(store, error))
        return;
    size_t count = review->answers.count;
    if (review->has_required && review->verdict.scope > SCOPE_RUN)
        log_notice("some of these functions must be asked about in every run, so their approval "
                   "covers only this one");
    if (run->result->status == RUN_ABORTED && review->verdict.stops)
        log_notice("run %s is stopped", review->id);
    else if (run->result->status == RUN_ABORTED)
        store->has_failed = !error_set(&store->error, "run %s was cancelled", review->id);
    else if (count && !has_decision(run->result, review->answers.items[0].seq))
        store->has_failed =
            !error_set(&store->error, "run %s ended before it had your decision", review->id);
    else if (!count)
        log_notice("no call of run %s waits for approval", review->id);
    else
        log_notice("%s %zu call%s%s", verb_of(review), count, count == 1 ? "" : "s",
                   review->config || run->summary.state != STORED_PENDING
                       ? ""
                       : "; the run goes on when the program that started it resumes it");
}

static bool decide(struct review *review)
{
    struct store_command *store = &review->store;
    const struct run_context *context = &store->context;
    struct error *error = &store->error;
    if (!store_command_await(
            store, stored_read(context, EVERY_TENANT, review->id, on_read, review, error)))
        return false;
    store->has_failed = !confirm(review, error);
    return !store->has_failed &&
           store_command_await(store, stored_answer(context, EVERY_TENANT, review->id,
                                                    &review->answers, on_recorded, review, error));
}

static int review_run(const struct invocation *invocation, struct answer verdict)
{
    struct review review = {.invocation = invocation, .verdict = verdict};
    struct error *error = &review.store.error;
    if (!store_command_open(&review.store, invocation))
        return command_fail(error);
    review.store.has_failed = !read_arguments(&review, error) || !decide(&review);
    answers_free(&review.answers);
    buf_free(&review.listing);
    int status = store_command_close(&review.store);
    if (!review.config)
        return status;
    if (status != EXIT_OK || verdict.stops) {
        config_free(review.config);
        return status;
    }
    /* A person at a terminal is asked about later calls too. */
    bool asks =
        isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && !invocation_flag(invocation, "yes");
    struct foreground foreground;
    if (!foreground_open(&foreground, invocation, review.config, error))
        return command_fail(error);
    foreground.approval = asks ? APPROVAL_PAUSE : APPROVAL_LATER;
    status = foreground_resume(&foreground, review.id);
    foreground_close(&foreground);
    return status;
}

static int approve_main(const struct invocation *invocation)
{
    return review_run(invocation, (struct answer){.kind = ANSWER_APPROVE});
}

static int reject_main(const struct invocation *invocation)
{
    return review_run(invocation,
                      (struct answer){.kind = ANSWER_REJECT,
                                      .reason = span_of(invocation_flag(invocation, "reason")),
                                      .stops = invocation_flag(invocation, "stop")});
}

#define REVIEW_FLAGS                                                            \
    {"yes", NULL, "Ask nothing: for scripts", 'y'},                             \
    {                                                                           \
        "json", NULL, "If the run goes on here, print only its result, as JSON" \
    }

static const struct flag approve_flags[] = {
    {"scope", "SCOPE", "What the approval covers: call (default), run, connection or always"},
    REVIEW_FLAGS,
    {0},
};

static const struct flag reject_flags[] = {
    {"reason", "TEXT", "Why, for the program's error"},
    {"stop", NULL, "End the run too"},
    REVIEW_FLAGS,
    {0},
};

const struct command command_approve = {
    .name = "approve",
    .arguments = "ID [CALL...]",
    .summary = "Show the calls that a run waits for, and approve all or some of them",
    .flags = approve_flags,
    .least_arguments = 1,
    .most_arguments = SIZE_MAX,
    .takes_config = true,
    .main = approve_main,
};

const struct command command_reject = {
    .name = "reject",
    .arguments = "ID [CALL...]",
    .summary = "Reject all or some of the calls that a run waits for",
    .flags = reject_flags,
    .least_arguments = 1,
    .most_arguments = SIZE_MAX,
    .takes_config = true,
    .main = reject_main,
};
