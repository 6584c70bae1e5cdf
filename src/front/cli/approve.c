/* hutch approve, and hutch reject */
#include <stdio.h>
#include <sys/stat.h>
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
    const struct args *args;
    struct answer verdict; /* for each call */
    char id[CALL_ID_SIZE];
    struct answers answers; /* for the calls that were named, or else for all that wait */
    bool has_required;      /* no approval of one of them can outlast the run */
    struct config *config;  /* to go on with, if the run came from `hutch run` */
};

static bool add_verdict(struct review *review, uint32_t seq, struct error *error)
{
    review->verdict.seq = seq;
    return answers_add(&review->answers, review->verdict, error);
}

static bool read_scope_flag(struct review *review, struct error *error)
{
    const char *word = args_flag(review->args, "scope");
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

/* The first operand may be a call's id, which is its run's id, a dash and its number. */
static bool read_operands(struct review *review, struct error *error)
{
    const struct args *args = review->args;
    const char *id = args->operands[0];
    bool is_call_id = strlen(id) > RUN_ID_SIZE && id[RUN_ID_SIZE - 1] == '-';
    snprintf(review->id, is_call_id ? RUN_ID_SIZE : sizeof review->id, "%s", id);
    if (!read_scope_flag(review, error) ||
        (is_call_id && !name_call(review, id + RUN_ID_SIZE, error)))
        return false;
    for (size_t i = 1; i < args->operand_count; i++)
        if (!name_call(review, args->operands[i], error))
            return false;
    return true;
}

static bool is_call_named(const struct review *review, uint32_t seq)
{
    for (size_t i = 0; i < review->answers.count; i++)
        if (review->answers.items[i].seq == seq)
            return true;
    return false;
}

/*
 * Answers every call that waits, unless some were named: the store checks those. `waiting` gets a
 * pointer to each answered call that does wait.
 */
static bool choose_calls(struct review *review, const struct run_result *run, struct buf *waiting,
                         struct error *error)
{
    bool takes_all = review->answers.count == 0;
    LIST_EACH(link, &run->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        if (call->wait != WAIT_APPROVAL || !(takes_all || is_call_named(review, call->seq)))
            continue;
        review->has_required |= call->is_required;
        buf_append_bytes(waiting, &call, sizeof(struct call_record *));
        if (takes_all && !add_verdict(review, call->seq, error))
            return false;
    }
    return !waiting->failed || error_no_memory(error);
}

/* The last call that a person has decided, among those with that seq or, for 0, among all. */
static const struct call_record *find_decided(const struct run_result *run, uint32_t seq)
{
    const struct call_record *last = NULL;
    LIST_EACH(link, &run->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        if ((!seq || call->seq == seq) &&
            (call->decision == DECISION_APPROVED || call->decision == DECISION_REJECTED))
            last = call;
    }
    return last;
}

/* With nothing to answer, the command may only be a repeat, or take over a stalled run. */
static bool check_nothing_to_answer(const struct review *review, const struct stored_run *run,
                                    struct error *error)
{
    const struct call_record *last = find_decided(run->result, 0);
    bool approves = review->verdict.kind == ANSWER_APPROVE;
    bool is_repeat = last && (last->decision == DECISION_APPROVED) == approves;
    bool is_stalled =
        run->summary.state == STORED_INTERRUPTED || run->summary.state == STORED_PENDING;
    return (is_repeat && run->result->status != RUN_ABORTED) ||
           (approves && is_stalled && origin_read(run->origin).front == FRONT_CLI) ||
           error_set(error, "no call of run %s waits for approval; its status is %s", review->id,
                     run->summary.status);
}

/*
 * A user-wide config takes its project, and so its servers' roots, from the working directory. A
 * folder from PostgreSQL is not entered, since others than this user may be able to write there.
 */
static bool enter_run_folder(const struct config *own, struct origin origin)
{
    AUTO_FREE char *folder = database_is_postgres(own->store) ? NULL : scan_text(origin.folder);
    bool has_entered = folder && chdir(folder) == 0;
    if (folder && !has_entered)
        log_notice("cannot enter %s, where the run began", folder);
    return has_entered;
}

/* The config of --config, as it reads in the run's folder. A pipe cannot be read a second time. */
static struct config *reload_in_run_folder(struct config *own, struct origin origin,
                                           struct error *error)
{
    struct stat info;
    bool is_file = own->path && stat(own->path, &info) == 0 && S_ISREG(info.st_mode);
    return enter_run_folder(own, origin) && is_file ? config_load(own->path, error) : own;
}

/* The config that the run began with, unless --config names another. */
static struct config *choose_resume_config(const struct args *args, struct origin origin,
                                           struct error *error)
{
    struct config *own = args->config;
    AUTO_FREE char *path = scan_text(origin.config);
    if (args_flag(args, "config"))
        return reload_in_run_folder(own, origin, error);
    if (!path)
        return config_from_json(SPAN("{}"), own->folder, error);
    /* A config starts programs, and others than this user may be able to write to a database. */
    if (database_is_postgres(own->store) && !span_is(span_of(own->path), path)) {
        error_as(error, ERROR_INVALID, "it is %s; name it with --config if you trust it", path);
        return NULL;
    }
    enter_run_folder(own, origin);
    return config_load(path, error);
}

/* Gives a run of `hutch run` its config and access flags, and the store in which it was found. */
static bool prepare_resume(struct review *review, struct origin origin, struct error *error)
{
    if (origin.front != FRONT_CLI)
        return true;
    struct config *config = review->config = choose_resume_config(review->args, origin, error);
    if (!config)
        return error_wrap(error, "cannot use the config that the run began with");
    char *store = take_pointer(&review->args->config->store);
    free(config->store);
    config->store = store;
    return access_apply_stored(origin.flags, config, error);
}

static bool is_agreed(struct review *review)
{
    tcflush(STDIN_FILENO, TCIFLUSH); /* what was typed before the question is no answer to it */
    fputs(approval_prompt_question(review->answers.count), stderr);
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

static bool show_calls(const char *id, const struct call_record *const *calls, size_t count,
                       struct error *error)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "Run %s wants to call:\n", id);
    for (size_t i = 0; i < count; i++) {
        buf_printf(&text, "%5u  ", calls[i]->seq);
        call_text_append(&text, calls[i]);
        buf_append_char(&text, '\n');
    }
    call_text_append_summary(&text, calls, count);
    if (text.failed)
        return error_no_memory(error);
    return file_write_fd(STDERR_FILENO, buf_span(&text)) ||
           error_errno(error, "cannot show the calls");
}

/* Shows the calls that wait, and asks the person. False if they are not to be answered. */
static bool confirm(struct review *review, const struct buf *waiting, struct error *error)
{
    size_t count = waiting->size / sizeof(struct call_record *);
    if (count && !show_calls(review->id, (const void *)waiting->data, count, error))
        return false;
    if (!review->answers.count || review->verdict.kind == ANSWER_REJECT ||
        args_flag(review->args, "yes"))
        return true;
    /* Such a call might begin to wait before the answer is stored, and be approved unseen. */
    if (count < review->answers.count)
        return error_as(error, ERROR_INVALID, "not every call that you named waits for approval");
    if (!isatty(STDIN_FILENO))
        return error_as(error, ERROR_INVALID,
                        "there is no terminal to ask on; in a script, approve with --yes");
    return is_agreed(review) || error_set(error, "nothing was approved, and the run still waits");
}

/* Tells the person what became of their answers. False if those came too late. */
static bool report_answers(const struct review *review, const struct stored_run *run,
                           struct error *error)
{
    size_t count = review->answers.count;
    if (review->has_required && review->verdict.scope > SCOPE_RUN)
        log_notice("some of these functions must be asked about in every run, so their approval "
                   "covers only this one");
    if (run->result->status == RUN_ABORTED && review->verdict.stops)
        log_notice("run %s is stopped", review->id);
    else if (run->result->status == RUN_ABORTED)
        return error_set(error, "run %s was cancelled", review->id);
    else if (!count)
        log_notice("no call of run %s waits for approval", review->id);
    else if (!find_decided(run->result, review->answers.items[0].seq))
        return error_set(error, "run %s ended before it had your decision", review->id);
    else
        log_notice("%s %zu call%s%s",
                   review->verdict.kind == ANSWER_APPROVE ? "approved" : "rejected", count,
                   count == 1 ? "" : "s",
                   review->config || run->summary.state != STORED_PENDING
                       ? ""
                       : "; the run goes on when the program that started it resumes it");
    return true;
}

static void on_answered(void *owner, const struct stored_run *run, const struct error *failure)
{
    struct store_command *store = owner;
    struct error error;
    if (store_command_finish(store, failure) && !report_answers(store->state, run, &error))
        store_command_finish(store, &error);
}

static bool answer_calls(struct store_command *store, const struct stored_run *run,
                         struct error *error)
{
    struct review *review = store->state;
    AUTO_BUF struct buf waiting = {0};
    return choose_calls(review, run->result, &waiting, error) &&
           (review->answers.count || check_nothing_to_answer(review, run, error)) &&
           prepare_resume(review, origin_read(run->origin), error) &&
           confirm(review, &waiting, error) &&
           stored_answer(&store->context, store->scope, review->id, &review->answers, on_answered,
                         store, error);
}

static void on_read(void *store, const struct stored_run *run, const struct error *failure)
{
    struct error error;
    if (failure || !answer_calls(store, run, &error))
        store_command_finish(store, failure ? failure : &error);
}

static bool query_run(struct store_command *store, struct error *error)
{
    struct review *review = store->state;
    return read_operands(review, error) &&
           stored_read(&store->context, store->scope, review->id, on_read, store, error);
}

static int resume_here(const struct review *review)
{
    struct error error;
    struct foreground foreground;
    if (!foreground_open(&foreground, review->args, review->config, &error))
        return command_fail(&error);
    /* A person at a terminal is asked about later calls too. */
    bool asks = isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && !args_flag(review->args, "yes");
    foreground.approval = asks ? APPROVAL_PAUSE : APPROVAL_LATER;
    int status = foreground_resume(&foreground, review->id);
    foreground_close(&foreground);
    return status;
}

static int review_run(const struct args *args, struct answer verdict)
{
    struct review review = {.args = args, .verdict = verdict};
    int status = store_command_run(args, query_run, &review);
    if (status == EXIT_OK && review.config && !verdict.stops)
        status = resume_here(&review);
    answers_free(&review.answers);
    if (review.config != args->config)
        config_free(review.config);
    return status;
}

static int approve_main(const struct args *args)
{
    return review_run(args, (struct answer){.kind = ANSWER_APPROVE});
}

static int reject_main(const struct args *args)
{
    return review_run(args, (struct answer){.kind = ANSWER_REJECT,
                                            .reason = span_of(args_flag(args, "reason")),
                                            .stops = args_flag(args, "stop")});
}

/* clang-format off */
#define REVIEW_FLAGS                                  \
    {"yes", NULL, "Ask nothing: for scripts", 'y'},   \
    {"json", NULL, "If the run goes on here, print only its result, as JSON"}
/* clang-format on */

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
    .operands = "ID [CALL...]",
    .summary = "Show the calls that a run waits for, and approve all or some of them",
    .flags = approve_flags,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .loads_config = true,
    .main = approve_main,
};

const struct command command_reject = {
    .name = "reject",
    .operands = "ID [CALL...]",
    .summary = "Reject all or some of the calls that a run waits for",
    .flags = reject_flags,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .loads_config = true,
    .main = reject_main,
};
