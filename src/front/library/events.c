/* Log lines and requests for approval, copied on the loop and delivered on the host's thread. */
#include "base/utf8.h"
#include "front/library/internal.h"
#include "service/call_text.h"

struct event {
    struct mailbox_item item;
    struct hutch_run *run;
    const char *level;       /* of a log line; NULL for an approval */
    hutch_approval approval; /* it points into `texts` */
    struct buf texts;
};

static void deliver_event(struct mailbox_item *item)
{
    struct event *event = CONTAINER_OF(item, struct event, item);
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
static bool send_to_host(struct hutch_run *run, struct event *draft)
{
    struct event *event = draft->texts.failed ? NULL : malloc(sizeof *event);
    if (!event) {
        buf_free(&draft->texts);
        return false;
    }
    *event = *draft;
    event->run = library_run_retain(run);
    return mailbox_post(run->to_host, &event->item, deliver_event);
}

/* Without memory the line is only in the result. */
void library_on_log(void *owner, const struct log_entry *entry)
{
    struct event event = {.level = log_level_name(entry->level)};
    buf_append(&event.texts, entry->text);
    send_to_host(CONTAINER_OF(owner, struct hutch_run, request), &event);
}

static bool send_approval(struct hutch_run *run, const struct call_record *call, size_t remaining)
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
    return send_to_host(run, &event);
}

void library_on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    struct hutch_run *run = CONTAINER_OF(owner, struct hutch_run, request);
    for (size_t index = 0; index < count; index++)
        if (!send_approval(run, calls[index], count - index - 1))
            run_decide(run->request.run, &(struct answer){calls[index]->seq, ANSWER_REJECT});
}
