#include "front/cli/approval_prompt.h"

#include <fcntl.h>
#include <strings.h>
#include <termios.h>

#include "base/channel.h"
#include "service/call_text.h"

struct approval_prompt {
    struct channel *terminal;
    int fd;
    bool hung_up;
    struct run *run;
    struct buf seqs; /* of uint32_t: the calls of the open question */
};

const char *approval_prompt_question(size_t count)
{
    return count == 1 ? "(r: for the rest of the run; a: always)\nApprove? [y/N] "
                      : "(r: for the rest of the run; a: always)\nApprove all of them? [y/N] ";
}

struct answer approval_prompt_read_answer(struct span line)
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

static void decide_calls(void *owner, struct span line)
{
    struct approval_prompt *prompt = owner;
    /* The open question is taken first, because the last decision may raise the next question. */
    AUTO_BUF struct buf seqs = buf_move(&prompt->seqs);
    struct answer decision = approval_prompt_read_answer(line);
    for (size_t i = 0; i < seqs.size / sizeof(uint32_t); i++) {
        decision.seq = ((const uint32_t *)(void *)seqs.data)[i];
        run_decide(prompt->run, &decision);
    }
}

static void on_end(void *owner, int cause)
{
    (void)cause;
    struct approval_prompt *prompt = owner;
    prompt->hung_up = true;
    decide_calls(prompt, SPAN("no"));
}

struct approval_prompt *approval_prompt_open(uv_loop_t *loop, struct error *error)
{
    static const struct channel_handler handler = {
        .on_line = decide_calls, .on_long_line = decide_calls, .max_line = 256, .on_end = on_end};
    AUTO_FREE struct approval_prompt *prompt = calloc(1, sizeof *prompt);
    int fd = prompt ? open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY) : -1;
    if (fd < 0) {
        error_as(error, ERROR_INVALID,
                 "there is no terminal to ask on; use --approve all, none or later");
        return NULL;
    }
    prompt->fd = fd;
    prompt->terminal = channel_open(loop, fd, fd, &handler, prompt, error);
    if (!prompt->terminal)
        return NULL;
    channel_pause(prompt->terminal, true);
    return take_pointer(&prompt);
}

void approval_prompt_close(struct approval_prompt *prompt)
{
    if (!prompt)
        return;
    channel_close(prompt->terminal);
    buf_free(&prompt->seqs);
    free(prompt);
}

void approval_prompt_show(struct approval_prompt *prompt, struct run *run,
                          const struct call_record *const *calls, size_t count)
{
    AUTO_BUF struct buf question = {0};
    prompt->run = run;
    buf_truncate(&prompt->seqs, 0);
    buf_append_text(&question, "\nThe program wants to call:\n");
    for (size_t i = 0; i < count; i++) {
        buf_append_bytes(&prompt->seqs, &calls[i]->seq, sizeof calls[i]->seq);
        buf_append_text(&question, "  ");
        call_text_append(&question, calls[i]);
        buf_append_char(&question, '\n');
    }
    call_text_append_summary(&question, calls, count);
    buf_append_text(&question, approval_prompt_question(count));
    if (question.failed || prompt->hung_up) {
        decide_calls(prompt, SPAN("no"));
        return;
    }
    /* What was typed before the question is no answer to it. */
    tcflush(prompt->fd, TCIFLUSH);
    channel_write(prompt->terminal, (struct span[]){buf_span(&question)}, 1);
    channel_pause(prompt->terminal, false);
}
