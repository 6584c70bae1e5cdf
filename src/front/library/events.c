/* Log lines and requests for approval, copied on the loop and told on the host's thread. */
#include "base/utf8.h"
#include "front/call_text.h"
#include "front/library/internal.h"

struct event {
    struct letter letter;
    struct hutch_run *run;
    const char *level;       /* of a log line; NULL for an approval */
    hutch_approval approval; /* it points into `texts` */
    struct buf texts;
};

static void tell(struct letter *letter)
{
    struct event *event = CONTAINER_OF(letter, struct event, letter);
    struct hutch_run *run = event->run;
    if (!run->abandoned && event->level)
        run->on_log(run, event->level, buf_text(&event->texts), event->texts.size);
    else if (!run->abandoned)
        run->on_approval(run, &event->approval);
    buf_free(&event->texts);
    free(event);
    library_run_release(run);
}

/* Takes the draft's texts. */
static bool post(struct hutch_run *run, struct event *draft)
{
    struct event *event = draft->texts.failed ? NULL : malloc(sizeof *event);
    if (!event) {
        buf_free(&draft->texts);
        return false;
    }
    *event = *draft;
    event->run = library_run_retain(run);
    return mailbox_post(run->to_host, &event->letter, tell);
}

/* Without memory the line is only in the result. */
void library_on_log(void *owner, const struct log_entry *entry)
{
    struct event event = {.level = log_level_name(entry->level)};
    buf_append(&event.texts, entry->text);
    post(owner, &event);
}

static bool ask(struct hutch_run *run, const struct call_record *call, size_t remaining)
{
    struct span input = call->input.json.size ? call->input.json : SPAN("null");
    struct event event = {0};
    buf_append_bytes(&event.texts, call->fn, strlen(call->fn) + 1);
    size_t input_at = event.texts.size;
    buf_append(&event.texts, input);
    buf_append_char(&event.texts, '\0');
    size_t display_at = event.texts.size;
    utf8_append_visible(&event.texts, input);
    call_text_append_bytes(&event.texts, call);
    buf_append_char(&event.texts, '\0');
    size_t target_at = event.texts.size;
    buf_append(&event.texts, span_of(call->target));
    if (!event.texts.failed) {
        const char *texts = event.texts.data;
        event.approval = (hutch_approval){call->seq,          texts,     texts + input_at,
                                          texts + display_at, remaining, texts + target_at};
    }
    return post(run, &event);
}

void library_on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    struct hutch_run *run = owner;
    for (size_t index = 0; index < count; index++)
        if (!ask(run, calls[index], count - index - 1))
            run_decide(run->run, &(struct answer){calls[index]->seq, ANSWER_REJECT});
}
