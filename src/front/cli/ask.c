#include "front/cli/ask.h"

#include <fcntl.h>
#include <strings.h>
#include <termios.h>

#include "base/channel.h"
#include "front/call_text.h"

struct asker {
    struct channel *terminal;
    int fd;
    bool hung_up;
    struct run *run;
    struct buf seqs; /* of uint32_t: the calls of the open question */
};

const char *ask_prompt(size_t count)
{
    return count == 1 ? "(r: for the rest of the run; a: always)\nApprove? [y/N] "
                      : "(r: for the rest of the run; a: always)\nApprove all of them? [y/N] ";
}

struct answer ask_read_answer(struct span line)
{
    static const struct {
        const char *word;
        enum approval_scope scope;
    } words[] = {{"yes", SCOPE_CALL}, {"run", SCOPE_RUN}, {"always", SCOPE_ALWAYS}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (line.size && line.size <= strlen(words[i].word) &&
            strncasecmp(line.data, words[i].word, line.size) == 0)
            return (struct answer){.kind = ANSWER_APPROVE, .scope = words[i].scope};
    return (struct answer){.kind = ANSWER_REJECT};
}

static void answer(struct asker *asker, struct span line)
{
    /* Taken first, because the last decision may raise the next question. */
    AUTO_BUF struct buf seqs = asker->seqs;
    asker->seqs = (struct buf){0};
    struct answer decision = ask_read_answer(line);
    for (size_t i = 0; i < seqs.size / sizeof(uint32_t); i++) {
        decision.seq = ((const uint32_t *)(void *)seqs.data)[i];
        run_decide(asker->run, &decision);
    }
}

static void on_line(void *owner, struct span line)
{
    answer(owner, line);
}

static void on_end(void *owner, int cause)
{
    (void)cause;
    struct asker *asker = owner;
    asker->hung_up = true;
    answer(asker, SPAN("no"));
}

struct asker *asker_open(uv_loop_t *loop, struct error *error)
{
    static const struct channel_handler handler = {
        .on_line = on_line, .on_long_line = on_line, .max_line = 256, .on_end = on_end};
    AUTO_FREE struct asker *asker = calloc(1, sizeof *asker);
    int fd = asker ? open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY) : -1;
    if (fd < 0) {
        error_as(error, ERROR_INVALID,
                 "there is no terminal to ask on; use --approve all, none or later");
        return NULL;
    }
    asker->fd = fd;
    asker->terminal = channel_open(loop, fd, fd, &handler, asker, error);
    if (!asker->terminal)
        return NULL;
    channel_pause(asker->terminal, true);
    return take_pointer(&asker);
}

void asker_close(struct asker *asker)
{
    if (!asker)
        return;
    channel_close(asker->terminal);
    buf_free(&asker->seqs);
    free(asker);
}

void asker_ask(struct asker *asker, struct run *run, const struct call_record *const *calls,
               size_t count)
{
    AUTO_BUF struct buf question = {0};
    asker->run = run;
    buf_truncate(&asker->seqs, 0);
    buf_append_text(&question, "\nThe program wants to call:\n");
    for (size_t i = 0; i < count; i++) {
        buf_append_bytes(&asker->seqs, &calls[i]->seq, sizeof calls[i]->seq);
        buf_append_text(&question, "  ");
        call_text_append(&question, calls[i]);
        buf_append_char(&question, '\n');
    }
    call_text_append_summary(&question, calls, count);
    buf_append_text(&question, ask_prompt(count));
    if (question.failed || asker->hung_up) {
        answer(asker, SPAN("no"));
        return;
    }
    /* What was typed before the question is no answer to it. */
    tcflush(asker->fd, TCIFLUSH);
    channel_write(asker->terminal, (struct span[]){buf_span(&question)}, 1);
    channel_pause(asker->terminal, false);
}
