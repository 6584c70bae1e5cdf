#include "catalog/search.h"

#include <math.h>

#include "catalog/index.h"
#include "catalog/thesaurus.h"

#define MAX_QUERY_BYTES (2 * KIB)
#define MAX_QUERY_WORDS 32
#define MAX_SYNONYMS 48
#define MAX_NAME_WORDS 8
#define MAX_ABOUT_WORDS 120

#define SATURATION 1.5F /* BM25's k1 */
/* The weight of each kind of match, where an exact word has 1. */
#define WEIGHT_SYNONYM 0.6F
#define WEIGHT_PREFIX 0.35F
#define WEIGHT_PAIR 0.3F
#define WEIGHT_STOP_WORD 0.15F
/* What a score gains if the query holds all of the tool's name, or names its namespace. */
#define GAIN_NAME 0.5F
#define GAIN_NAMESPACE 0.5F
/* How much a word counts for all of a namespace's tools, by where the namespace has it. */
#define NAMESPACE_BY_NAME 0.8F
#define NAMESPACE_BY_ABOUT 0.3F
#define NAMESPACE_BY_TOOLS 1.0F
/* What is left of a score for each better match in its namespace, so that others get a place. */
#define SAME_NAMESPACE_DECAY 0.95F

struct tool_score {
    float score, name_share;
    float word_score, word_share; /* the best match for the query's current word */
    unsigned word_count;          /* how many of the query's words it has */
};

/* What a namespace is about, and how well the query fits that. */
struct namespace_score {
    struct word name[MAX_NAME_WORDS], about[MAX_ABOUT_WORDS];
    size_t name_count, about_count;
    float score;
    float word_score;  /* the best match in its name or description for the current word */
    bool is_mentioned; /* there was such a match */
};

struct ranking {
    const struct view *view;
    struct tokenizer *tokenizer;
    struct word words[MAX_QUERY_WORDS];
    size_t word_count;
    struct tool_score *scores; /* one for each tool, namespace after namespace */
    size_t tool_count;
    struct namespace_score *namespace_scores; /* one for each namespace */
};

struct search_hit {
    struct view_function function;
    float score;
    unsigned word_count;
};

static const struct index *index_of(const struct view_namespace *space)
{
    return space->catalog ? catalog_index(space->catalog) : NULL;
}

/* BM25's inverse document frequency, over every namespace. */
static float idf_of(const struct ranking *ranking, term wanted)
{
    float tools_with_term = 0;
    for (size_t at = 0; at < ranking->view->count; at++) {
        const struct index *index = index_of(&ranking->view->namespaces[at]);
        tools_with_term += index ? (float)index_count(index, wanted) : 0;
    }
    return logf(1 +
                ((float)ranking->tool_count - tools_with_term + 0.5F) / (tools_with_term + 0.5F));
}

static bool has_stem(const struct word *words, size_t count, term stem)
{
    for (size_t at = 0; at < count; at++)
        if (words[at].stem == stem)
            return true;
    return false;
}

static void match_namespace(struct namespace_score *space_score, term wanted, float weight)
{
    if (has_stem(space_score->name, space_score->name_count, wanted))
        space_score->word_score = fmaxf(space_score->word_score, weight * NAMESPACE_BY_NAME);
    else if (has_stem(space_score->about, space_score->about_count, wanted))
        space_score->word_score = fmaxf(space_score->word_score, weight * NAMESPACE_BY_ABOUT);
}

/* A synonym or a prefix counts as no rarer than the query's own word. */
static void match_term(struct ranking *ranking, term wanted, float match_weight, float max_idf)
{
    float weight = match_weight * fminf(idf_of(ranking, wanted), max_idf);
    struct tool_score *scores = ranking->scores;
    for (size_t at = 0; at < ranking->view->count; at++) {
        const struct view_namespace *space = &ranking->view->namespaces[at];
        const struct index *index = index_of(space);
        if (!index)
            continue;
        match_namespace(&ranking->namespace_scores[at], wanted, weight);
        const struct posting *posting = index_first(index, wanted);
        for (; posting; posting = index_next(index, posting)) {
            struct tool_score *tool_score = &scores[posting->tool];
            float score = weight * posting->frequency / (posting->frequency + SATURATION);
            if (score > tool_score->word_score)
                tool_score->word_score = score;
            if (match_weight * posting->name_share > tool_score->word_share)
                tool_score->word_share = match_weight * posting->name_share;
        }
        scores += catalog_count(space->catalog);
    }
}

static void match_synonyms(struct ranking *ranking, term wanted, float idf)
{
    term others[MAX_SYNONYMS];
    size_t count = thesaurus_find(wanted, others, COUNT_OF(others));
    for (size_t at = 0; at < count; at++)
        match_term(ranking, others[at], WEIGHT_SYNONYM, idf);
}

/*
 * A word that is rare in these catalogs counts for less if a synonym is common, as "read" does
 * beside "get".
 */
static float idf_with_synonyms(const struct ranking *ranking, term wanted)
{
    term others[MAX_SYNONYMS];
    size_t count = thesaurus_find(wanted, others, COUNT_OF(others));
    float own = idf_of(ranking, wanted), least = own;
    for (size_t at = 0; at < count; at++)
        least = fminf(least, idf_of(ranking, others[at]));
    return sqrtf(own * least);
}

/*
 * Each word of the query counts once for a tool, by its best match. It counts for a namespace by
 * its name, its description, or the average of its tools. A pair of words counts only for tools.
 */
static void add_best_matches(struct ranking *ranking, const struct word *word)
{
    bool has_meaning = word && !word->is_stop_word;
    struct tool_score *tool_score = ranking->scores;
    for (size_t at = 0; at < ranking->view->count; at++) {
        const struct catalog *catalog = ranking->view->namespaces[at].catalog;
        size_t count = catalog ? catalog_count(catalog) : 0;
        float average = 0;
        for (size_t index = 0; index < count; index++, tool_score++) {
            average += tool_score->word_score / (float)count;
            tool_score->score += tool_score->word_score;
            tool_score->name_share += word ? tool_score->word_share : 0;
            tool_score->word_count += has_meaning && tool_score->word_score > 0;
            tool_score->word_score = tool_score->word_share = 0;
        }
        struct namespace_score *space_score = &ranking->namespace_scores[at];
        space_score->score +=
            has_meaning ? fmaxf(space_score->word_score, average * NAMESPACE_BY_TOOLS) : 0;
        space_score->is_mentioned |= has_meaning && space_score->word_score > 0;
        space_score->word_score = 0;
    }
}

static void match_words(struct ranking *ranking)
{
    term previous = 0;
    for (size_t at = 0; at < ranking->word_count; at++) {
        struct word word = ranking->words[at];
        float idf = idf_with_synonyms(ranking, word.stem);
        match_term(ranking, word.stem, word.is_stop_word ? WEIGHT_STOP_WORD : 1, idf);
        if (word.prefix && !word.is_stop_word)
            match_term(ranking, word.prefix, WEIGHT_PREFIX, idf);
        match_synonyms(ranking, word.stem, idf);
        if (at > 0) {
            term phrase = term_of_pair(ranking->words[at - 1].stem, word.stem);
            match_synonyms(ranking, phrase, idf_of(ranking, phrase));
        }
        add_best_matches(ranking, &word);
        if (word.is_stop_word)
            continue;
        if (previous) {
            match_term(ranking, term_of_pair(previous, word.stem), WEIGHT_PAIR, INFINITY);
            add_best_matches(ranking, NULL);
        }
        previous = word.stem;
    }
}

/* How much of the namespace's name the query holds. */
static float namespace_share(const struct ranking *ranking,
                             const struct namespace_score *space_score)
{
    float share = 0;
    for (size_t at = 0; at < space_score->name_count; at++)
        if (has_stem(ranking->words, ranking->word_count, space_score->name[at].stem))
            share += 1 / (float)space_score->name_count;
    return share;
}

static bool is_selected(const struct selection *selection, struct view_function function)
{
    for (size_t at = 0; at < selection->count; at++)
        if (selection->items[at].space == function.space &&
            selection->items[at].tool == function.tool)
            return true;
    return false;
}

/* Keeps `best` sorted. Of equal scores, the earlier stays ahead. */
static void insert_hit(struct search_hit *best, size_t count, struct search_hit hit)
{
    size_t at = count - 1;
    for (; at > 0 && best[at - 1].score < hit.score; at--)
        best[at] = best[at - 1];
    best[at] = hit;
}

/* Fills `best` with the namespace's own best matches. `tool_score` is the score of its first tool.
 */
static void rank_namespace(const struct ranking *ranking, size_t at,
                           const struct tool_score *tool_score, const struct selection *named,
                           struct search_hit *best, size_t count)
{
    const struct view_namespace *space = &ranking->view->namespaces[at];
    const struct namespace_score *space_score = &ranking->namespace_scores[at];
    float name_gain = GAIN_NAMESPACE * namespace_share(ranking, space_score);
    for (size_t index = 0; index < catalog_count(space->catalog); index++, tool_score++) {
        float gain = GAIN_NAME * fminf(tool_score->name_share, 1) + name_gain;
        struct search_hit hit = {{space, catalog_tool(space->catalog, index)},
                                 tool_score->score * (1 + gain) + space_score->score,
                                 tool_score->word_count};
        if ((tool_score->score > 0 || space_score->is_mentioned) &&
            hit.score > best[count - 1].score && !is_selected(named, hit.function) &&
            view_judge(ranking->view, hit.function) != VIEW_HIDDEN)
            insert_hit(best, count, hit);
    }
}

/* Whether the hit has at most half of the query's words, apart from stop words. */
static bool is_weak(const struct ranking *ranking, const struct search_hit *hit)
{
    size_t meaningful = 0;
    for (size_t at = 0; at < ranking->word_count; at++)
        meaningful += !ranking->words[at].is_stop_word;
    return 2 * (size_t)hit->word_count <= meaningful;
}

static struct search_hint select_best(const struct ranking *ranking, size_t count,
                                      struct selection *found)
{
    struct search_hit best[SEARCH_MAX_LIMIT] = {0}, closest[SEARCH_MAX_CLOSEST] = {0};
    const struct tool_score *tool_score = ranking->scores;
    for (size_t at = 0; at < ranking->view->count; at++) {
        const struct catalog *catalog = ranking->view->namespaces[at].catalog;
        if (!catalog)
            continue;
        struct search_hit own[SEARCH_MAX_LIMIT] = {0};
        rank_namespace(ranking, at, tool_score, found, own, count);
        tool_score += catalog_count(catalog);
        struct search_hit whole = {own[0].function, ranking->namespace_scores[at].score};
        if (own[0].score > 0 && whole.score > closest[SEARCH_MAX_CLOSEST - 1].score)
            insert_hit(closest, SEARCH_MAX_CLOSEST, whole);
        for (size_t place = 0; place < count; place++) {
            own[place].score *= powf(SAME_NAMESPACE_DECAY, (float)place);
            if (own[place].score > best[count - 1].score)
                insert_hit(best, count, own[place]);
        }
    }
    struct search_hint hint = {0};
    for (size_t at = 0; at < SEARCH_MAX_CLOSEST && is_weak(ranking, &best[0]); at++)
        hint.closest[at] = closest[at].function.space;
    for (size_t at = 0; at < count && best[at].score > 0; at++)
        selection_add(found, best[at].function);
    return hint;
}

static void tokenize_namespaces(struct ranking *ranking)
{
    for (size_t at = 0; at < ranking->view->count; at++) {
        const struct view_namespace *space = &ranking->view->namespaces[at];
        struct namespace_score *space_score = &ranking->namespace_scores[at];
        if (!space->catalog)
            continue;
        space_score->name_count = tokenizer_split(ranking->tokenizer, span_of(space->name),
                                                  space_score->name, MAX_NAME_WORDS);
        space_score->about_count = tokenizer_split(ranking->tokenizer, span_of(space->about),
                                                   space_score->about, MAX_ABOUT_WORDS);
    }
}

struct search_hint search_rank(const struct view *view, struct span query, size_t limit,
                               struct selection *found)
{
    struct search_hint hint = {0};
    limit = limit < SEARCH_MAX_LIMIT ? limit : SEARCH_MAX_LIMIT;
    query.size = query.size < MAX_QUERY_BYTES ? query.size : MAX_QUERY_BYTES;
    view_select_named(view, query, found);
    if (found->count >= limit) {
        found->count = limit;
        return hint;
    }

    struct ranking ranking = {.view = view, .tokenizer = tokenizer_new()};
    for (size_t at = 0; at < view->count; at++) {
        const struct view_namespace *space = &view->namespaces[at];
        ranking.tool_count += space->catalog ? catalog_count(space->catalog) : 0;
        found->failed |= space->catalog && !index_of(space);
    }
    ranking.scores = calloc(ranking.tool_count + 1, sizeof *ranking.scores);
    ranking.namespace_scores = calloc(view->count + 1, sizeof *ranking.namespace_scores);
    found->failed |= !ranking.scores || !ranking.namespace_scores || !ranking.tokenizer;
    if (!found->failed) {
        ranking.word_count =
            tokenizer_split(ranking.tokenizer, query, ranking.words, MAX_QUERY_WORDS);
        tokenize_namespaces(&ranking);
        match_words(&ranking);
        hint = select_best(&ranking, limit - found->count, found);
    }
    free(ranking.namespace_scores);
    free(ranking.scores);
    tokenizer_free(ranking.tokenizer);
    return hint;
}
