#include "catalog/search.h"

#include <math.h>

#include "catalog/index.h"
#include "catalog/thesaurus.h"

#define MAX_QUERY_BYTES (2 * KIB)
#define MAX_QUERY_WORDS 32
#define MAX_SYNONYMS 32

#define SATURATION 1.5F /* BM25's k1 */
/* The weight of each kind of match, where an exact word has 1. */
#define WEIGHT_SYNONYM 0.6F
#define WEIGHT_START 0.35F
#define WEIGHT_PAIR 0.3F
#define WEIGHT_GLUE 0.15F
/* What a score gains if the query holds all of the tool's name, or names its namespace. */
#define GAIN_NAME 0.5F
#define GAIN_NAMESPACE 0.5F

struct tool_score {
    float score, name_share;
    float word_score, word_share; /* the best match for the query's current word */
};

struct ranking {
    const struct view *view;
    struct splitter *splitter;
    struct word words[MAX_QUERY_WORDS];
    size_t word_count;
    struct tool_score *scores; /* one for each tool, namespace after namespace */
    size_t tool_count;
};

struct hit {
    struct view_function function;
    float score;
};

static const struct index *index_of(const struct view_namespace *space)
{
    return space->catalog ? catalog_index(space->catalog) : NULL;
}

/* BM25's inverse document frequency, over every namespace. */
static float rarity_of(const struct ranking *ranking, term wanted)
{
    float holders = 0;
    for (size_t at = 0; at < ranking->view->count; at++) {
        const struct index *index = index_of(&ranking->view->namespaces[at]);
        holders += index ? (float)index_count(index, wanted) : 0;
    }
    return logf(1 + ((float)ranking->tool_count - holders + 0.5F) / (holders + 0.5F));
}

/* A synonym or a prefix counts as no rarer than the query's own word. */
static void match_term(struct ranking *ranking, term wanted, float worth, float most_rarity)
{
    float weight = worth * fminf(rarity_of(ranking, wanted), most_rarity);
    struct tool_score *scores = ranking->scores;
    for (size_t at = 0; at < ranking->view->count; at++) {
        const struct view_namespace *space = &ranking->view->namespaces[at];
        const struct index *index = index_of(space);
        if (!index)
            continue;
        const struct posting *posting = index_first(index, wanted);
        for (; posting; posting = index_next(index, posting)) {
            struct tool_score *tally = &scores[posting->tool];
            float score = weight * posting->frequency / (posting->frequency + SATURATION);
            if (score > tally->word_score)
                tally->word_score = score;
            if (worth * posting->name_share > tally->word_share)
                tally->word_share = worth * posting->name_share;
        }
        scores += catalog_count(space->catalog);
    }
}

static void match_synonyms(struct ranking *ranking, term wanted, float rarity)
{
    term others[MAX_SYNONYMS];
    size_t count = thesaurus_find(wanted, others, COUNT_OF(others));
    for (size_t at = 0; at < count; at++)
        match_term(ranking, others[at], WEIGHT_SYNONYM, rarity);
}

/*
 * A word that is rare in these catalogs counts for less if a synonym is common, as "read" does
 * beside "get".
 */
static float rarity_of_meaning(const struct ranking *ranking, term wanted)
{
    term others[MAX_SYNONYMS];
    size_t count = thesaurus_find(wanted, others, COUNT_OF(others));
    float own = rarity_of(ranking, wanted), least = own;
    for (size_t at = 0; at < count; at++)
        least = fminf(least, rarity_of(ranking, others[at]));
    return sqrtf(own * least);
}

/* Each word of the query counts once for a tool, by its best match. */
static void add_best_matches(struct ranking *ranking, bool covers_name)
{
    for (size_t at = 0; at < ranking->tool_count; at++) {
        struct tool_score *tally = &ranking->scores[at];
        *tally = (struct tool_score){tally->score + tally->word_score,
                                     tally->name_share + (covers_name ? tally->word_share : 0)};
    }
}

static void match_words(struct ranking *ranking)
{
    term previous = 0;
    for (size_t at = 0; at < ranking->word_count; at++) {
        struct word word = ranking->words[at];
        float rarity = rarity_of_meaning(ranking, word.stem);
        match_term(ranking, word.stem, word.is_stop_word ? WEIGHT_GLUE : 1, rarity);
        if (word.start && !word.is_stop_word)
            match_term(ranking, word.start, WEIGHT_START, rarity);
        match_synonyms(ranking, word.stem, rarity);
        if (at > 0) {
            term phrase = term_of_pair(ranking->words[at - 1].stem, word.stem);
            match_synonyms(ranking, phrase, rarity_of(ranking, phrase));
        }
        add_best_matches(ranking, true);
        if (word.is_stop_word)
            continue;
        if (previous) {
            match_term(ranking, term_of_pair(previous, word.stem), WEIGHT_PAIR, INFINITY);
            add_best_matches(ranking, false);
        }
        previous = word.stem;
    }
}

/* How much of the namespace's name the query holds. */
static float namespace_share(const struct ranking *ranking, const struct view_namespace *space)
{
    struct word words[8];
    size_t count = splitter_split(ranking->splitter, span_of(space->name), words, COUNT_OF(words));
    float share = 0;
    for (size_t at = 0; at < count; at++) {
        bool held = false;
        for (size_t other = 0; other < ranking->word_count; other++)
            held = held || ranking->words[other].stem == words[at].stem;
        share += held ? 1 / (float)count : 0;
    }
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
static void insert_hit(struct hit *best, size_t count, struct hit hit)
{
    size_t at = count - 1;
    for (; at > 0 && best[at - 1].score < hit.score; at--)
        best[at] = best[at - 1];
    best[at] = hit;
}

static void select_best(const struct ranking *ranking, size_t count, struct selection *found)
{
    struct hit best[SEARCH_MAX_LIMIT] = {0};
    const struct tool_score *tally = ranking->scores;
    for (size_t at = 0; at < ranking->view->count; at++) {
        const struct view_namespace *space = &ranking->view->namespaces[at];
        if (!space->catalog)
            continue;
        float named = namespace_share(ranking, space);
        for (size_t index = 0; index < catalog_count(space->catalog); index++, tally++) {
            float gain = GAIN_NAME * fminf(tally->name_share, 1) + GAIN_NAMESPACE * named;
            struct hit hit = {{space, catalog_tool(space->catalog, index)},
                              (tally->score + named) * (1 + gain)};
            if (hit.score > best[count - 1].score && !is_selected(found, hit.function) &&
                view_judge(ranking->view, hit.function) != VIEW_HIDDEN)
                insert_hit(best, count, hit);
        }
    }
    for (size_t at = 0; at < count && best[at].score > 0; at++)
        selection_add(found, best[at].function);
}

void search_rank(const struct view *view, struct span query, size_t limit, struct selection *found)
{
    limit = limit < SEARCH_MAX_LIMIT ? limit : SEARCH_MAX_LIMIT;
    query.size = query.size < MAX_QUERY_BYTES ? query.size : MAX_QUERY_BYTES;
    view_select_named(view, query, found);
    if (found->count >= limit) {
        found->count = limit;
        return;
    }

    struct ranking ranking = {.view = view, .splitter = splitter_new()};
    for (size_t at = 0; at < view->count; at++) {
        const struct view_namespace *space = &view->namespaces[at];
        ranking.tool_count += space->catalog ? catalog_count(space->catalog) : 0;
        found->failed = found->failed || (space->catalog && !index_of(space));
    }
    ranking.scores = calloc(ranking.tool_count + 1, sizeof *ranking.scores);
    found->failed = found->failed || !ranking.scores || !ranking.splitter;
    if (!found->failed) {
        ranking.word_count =
            splitter_split(ranking.splitter, query, ranking.words, MAX_QUERY_WORDS);
        match_words(&ranking);
        select_best(&ranking, limit - found->count, found);
    }
    free(ranking.scores);
    splitter_free(ranking.splitter);
}
