#include "catalog/main_tools.h"

#include <math.h>

#include "catalog/words.h"

#define MAX_NAME_WORDS 6
#define MAX_PICKS 64
/* Two words may share a counter, which only makes them seem more usual. */
#define COUNTER_COUNT 4096
/* What is left of a word's weight once a picked name has it. */
#define REPEAT_WEIGHT 0.4F

struct main_candidate {
    struct view_function function;
    term stems[MAX_NAME_WORDS];
    float weights[MAX_NAME_WORDS];
    size_t word_count;
};

static void weigh_names(struct main_candidate *candidates, size_t count,
                        struct tokenizer *tokenizer)
{
    unsigned uses[COUNTER_COUNT] = {0};
    for (struct main_candidate *each = candidates; each < candidates + count; each++) {
        struct word words[MAX_NAME_WORDS];
        each->word_count =
            tokenizer_split(tokenizer, span_of(each->function.tool->name), words, MAX_NAME_WORDS);
        for (size_t at = 0; at < each->word_count; at++) {
            each->stems[at] = words[at].stem;
            uses[(words[at].stem >> 24) % COUNTER_COUNT]++;
        }
    }
    for (struct main_candidate *each = candidates; each < candidates + count; each++)
        for (size_t at = 0; at < each->word_count; at++)
            each->weights[at] = logf(2 + (float)uses[(each->stems[at] >> 24) % COUNTER_COUNT]);
}

static float score_of(const struct main_candidate *candidate)
{
    float sum = 0;
    for (size_t at = 0; at < candidate->word_count; at++)
        sum += candidate->weights[at];
    return sum / (float)(1 + candidate->word_count * candidate->word_count);
}

static void discount_shared_words(struct main_candidate *candidate,
                                  const struct main_candidate *picked)
{
    for (size_t at = 0; at < candidate->word_count; at++)
        for (size_t other = 0; other < picked->word_count; other++)
            if (candidate->stems[at] == picked->stems[other])
                candidate->weights[at] *= REPEAT_WEIGHT;
}

/* Moves the best candidate to the front, and keeps the order of the others. */
static void pick_first(struct main_candidate *candidates, size_t count)
{
    size_t best = 0;
    for (size_t at = 1; at < count; at++)
        if (score_of(&candidates[at]) > score_of(&candidates[best]))
            best = at;
    struct main_candidate picked = candidates[best];
    memmove(candidates + 1, candidates, best * sizeof *candidates);
    candidates[0] = picked;
    for (size_t at = 1; at < count; at++)
        discount_shared_words(&candidates[at], &picked);
}

void main_tools_first(struct selection *selection, size_t bytes)
{
    size_t count = selection->count;
    if (count < 2 || bytes == 0)
        return;
    AUTO_FREE struct main_candidate *candidates = calloc(count, sizeof *candidates);
    struct tokenizer *tokenizer = candidates ? tokenizer_new() : NULL;
    if (!tokenizer) {
        selection->failed = true;
        return;
    }
    for (size_t at = 0; at < count; at++)
        candidates[at] = (struct main_candidate){.function = selection->items[at]};
    weigh_names(candidates, count, tokenizer);
    tokenizer_free(tokenizer);
    for (size_t at = 0, used = 0; at < count && at < MAX_PICKS && used < bytes; at++) {
        pick_first(candidates + at, count - at);
        used += strlen(candidates[at].function.tool->ident);
    }
    for (size_t at = 0; at < count; at++)
        selection->items[at] = candidates[at].function;
}
