/* hutch_describe: a question to the loop, whose answer the asking thread waits for. */
#include "front/library/internal.h"
#include "run/api.h"

/* On the stack of the thread that asks. */
struct inquiry {
    struct letter letter; /* there, and back */
    struct mailbox reply_box;
    struct hutch *sandbox;
    struct hutch_functions *functions;
    struct task task;
    struct run_request request;
    struct provider **providers;
    struct api_wait *wait;
    char *declarations;
    struct error error;
    bool answered;
};

static void note_answer(struct letter *letter)
{
    CONTAINER_OF(letter, struct inquiry, letter)->answered = true;
}

static void reply(struct inquiry *inquiry)
{
    free(inquiry->providers);
    mailbox_post(&inquiry->reply_box, &inquiry->letter, note_answer);
}

static void declare(void *owner)
{
    struct inquiry *inquiry = owner;
    AUTO_BUF struct buf text = {0};
    if (api_declare(&inquiry->request, &text, &inquiry->error)) {
        inquiry->declarations = span_dup(buf_span(&text));
        error_no_memory(&inquiry->error);
    }
    sandbox_end_task(inquiry->sandbox, &inquiry->task);
    reply(inquiry);
}

static void stop_waiting(struct task *task)
{
    struct inquiry *inquiry = CONTAINER_OF(task, struct inquiry, task);
    api_wait_cancel(inquiry->wait);
    declare(inquiry);
}

static void inquire(struct letter *letter)
{
    struct inquiry *inquiry = CONTAINER_OF(letter, struct inquiry, letter);
    struct hutch *sandbox = inquiry->sandbox;
    if (!functions_request(sandbox, inquiry->functions, &inquiry->request, &inquiry->providers,
                           &inquiry->error) ||
        !sandbox_begin_task(sandbox, &inquiry->task, &inquiry->error)) {
        reply(inquiry);
        return;
    }
    inquiry->wait =
        api_wait_start(&sandbox->loop, &inquiry->request, API_SEARCH_PATIENCE, declare, inquiry);
    if (!inquiry->wait)
        declare(inquiry);
}

char *hutch_describe(hutch *sandbox, hutch_functions *functions, hutch_error *error)
{
    struct inquiry inquiry = {
        .sandbox = sandbox, .functions = functions, .task.abort = stop_waiting};
    if (mailbox_init(&inquiry.reply_box, &inquiry.error) &&
        functions_claim(functions, sandbox, &inquiry.error)) {
        if (mailbox_post(&sandbox->to_loop, &inquiry.letter, inquire))
            mailbox_deliver_until(&inquiry.reply_box, &inquiry.answered);
        else
            error_set(&inquiry.error, "the sandbox is closed");
        hutch_functions_free(functions);
    }
    mailbox_destroy(&inquiry.reply_box);
    if (!inquiry.declarations)
        library_report(error, &inquiry.error);
    return inquiry.declarations;
}
