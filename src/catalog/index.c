#include "catalog/index.h"

#include "base/array.h"
#include "base/scan.h"
#include "catalog/comment.h"
#include "catalog/schema.h"

#define MAX_FIELD_WORDS 400
#define MAX_FIELD_BYTES (4 * KIB)
#define MAX_PARAMETER_DEPTH 4

enum tool_field {
    FIELD_NAME,
    FIELD_TITLE,
    FIELD_SUMMARY,
    FIELD_DETAILS,
    FIELD_PARAMETERS,
    FIELD_ENUM_VALUES,
    FIELD_PARAMETER_DETAILS,
    FIELD_COUNT,
};

/* BM25F's parameters. The usual lengths are fixed, so that scores compare across catalogs. */
static const struct {
    float weight, usual_words, length_bias;
} fields[FIELD_COUNT] = {
    [FIELD_NAME] = {3.0F, 3, 0.4F},
    [FIELD_TITLE] = {1.0F, 3, 0.4F},
    [FIELD_SUMMARY] = {1.2F, 8, 0.5F},
    [FIELD_DETAILS] = {0.6F, 25, 0.5F},
    [FIELD_PARAMETERS] = {0.5F, 8, 0.4F},
    [FIELD_ENUM_VALUES] = {1.0F, 8, 0.3F},
    [FIELD_PARAMETER_DETAILS] = {0.25F, 40, 0.5F},
};

struct term_slot {
    term term;
    uint32_t first, count;
};

struct index {
    struct term_slot *slots; /* open addressing, at most half full */
    size_t slot_count, term_count;
    struct posting *postings; /* from 1, since 0 ends a chain */
    size_t posting_count, posting_capacity;
};

struct index_builder {
    struct index *index;
    struct tokenizer *tokenizer;
    struct buf texts[FIELD_COUNT];
    uint32_t tool;
    bool failed;
};

static struct term_slot *find_slot(const struct index *index, term wanted)
{
    /* The table's address seeds the hash, so that a server cannot choose words that collide. */
    size_t at = (size_t)((wanted ^ (uintptr_t)index->slots) * 0x9E3779B97F4A7C15U >> 32);
    for (;; at++) {
        struct term_slot *slot = &index->slots[at & (index->slot_count - 1)];
        if (slot->term == wanted || slot->term == 0)
            return slot;
    }
}

static bool grow_slots(struct index *index)
{
    struct index old = *index;
    size_t count = old.slot_count ? old.slot_count * 2 : 256;
    struct term_slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    index->slots = slots;
    index->slot_count = count;
    for (size_t at = 0; at < old.slot_count; at++)
        if (old.slots[at].term)
            *find_slot(index, old.slots[at].term) = old.slots[at];
    free(old.slots);
    return true;
}

static bool make_room(struct index *index)
{
    return array_reserve(&index->postings, &index->posting_capacity, index->posting_count + 2,
                         sizeof *index->postings) &&
           (index->term_count * 2 < index->slot_count || grow_slots(index));
}

static void add_posting(struct index_builder *builder, term added, float frequency,
                        float name_share)
{
    struct index *index = builder->index;
    builder->failed = builder->failed || !make_room(index);
    if (builder->failed)
        return;
    struct term_slot *slot = find_slot(index, added);
    if (!slot->term) {
        slot->term = added;
        index->term_count++;
    }
    if (!slot->first || index->postings[slot->first].tool != builder->tool) {
        index->postings[++index->posting_count] = (struct posting){builder->tool, slot->first};
        slot->first = (uint32_t)index->posting_count;
        slot->count++;
    }
    index->postings[slot->first].frequency += frequency;
    index->postings[slot->first].name_share += name_share;
}

static void index_field(struct index_builder *builder, enum tool_field field)
{
    struct word words[MAX_FIELD_WORDS];
    size_t count = tokenizer_split(builder->tokenizer, buf_span(&builder->texts[field]), words,
                                   COUNT_OF(words));
    float length = 0, bias = fields[field].length_bias;
    for (size_t at = 0; at < count; at++)
        length += words[at].is_stop_word ? 0 : 1;
    float frequency = fields[field].weight / (1 - bias + bias * length / fields[field].usual_words);
    bool is_name = field == FIELD_NAME;

    term previous = 0;
    for (size_t at = 0; at < count; at++) {
        if (words[at].is_stop_word) {
            if (is_name)
                add_posting(builder, words[at].stem, frequency, 0);
            continue;
        }
        add_posting(builder, words[at].stem, frequency, is_name ? 1 / length : 0);
        if (words[at].prefix && field <= FIELD_TITLE)
            add_posting(builder, words[at].prefix, frequency, 0);
        if (previous && field != FIELD_PARAMETER_DETAILS)
            add_posting(builder, term_of_pair(previous, words[at].stem), frequency,
                        is_name ? 2 / length : 0);
        previous = words[at].stem;
    }
}

static void gather_string(struct buf *text, struct span json)
{
    if (text->size < MAX_FIELD_BYTES && scan_string(json, text))
        buf_append_char(text, ' ');
}

static void gather_parameters(struct index_builder *builder, struct span json, unsigned depth)
{
    if (!json.data || depth > MAX_PARAMETER_DEPTH)
        return;
    struct schema schema = schema_read(json);
    struct span key, value;
    gather_string(&builder->texts[FIELD_PARAMETER_DETAILS], schema.description);
    gather_string(&builder->texts[FIELD_ENUM_VALUES], schema.constant);
    for (struct scan_cursor cursor = scan_enter(schema.enum_values);
         scan_next_item(&cursor, &value);)
        gather_string(&builder->texts[FIELD_ENUM_VALUES], value);
    struct scan_cursor members = scan_enter(schema.properties);
    while (scan_next_member(&members, &key, &value)) {
        gather_string(&builder->texts[FIELD_PARAMETERS], key);
        gather_parameters(builder, value, depth + 1);
    }
    struct scan_cursor options = scan_enter(schema.any_of.data ? schema.any_of : schema.one_of);
    while (scan_next_item(&options, &value))
        gather_parameters(builder, value, depth + 1);
    gather_parameters(builder, schema.items, depth + 1);
}

/* Indexes the definitions that `$ref`s point to, which describe a tool as inline schemas do. */
static void gather_definitions(struct index_builder *builder, struct span json)
{
    struct span definitions = scan_member(json, "$defs"), name, value;
    if (!definitions.data)
        definitions = scan_member(json, "definitions");
    for (struct scan_cursor at = scan_enter(definitions); scan_next_member(&at, &name, &value);)
        gather_parameters(builder, value, 1);
}

static void index_tool(struct index_builder *builder, const struct tool *tool)
{
    struct span description = span_of(tool->description);
    struct span summary = comment_first_sentence(description);
    buf_append_text(&builder->texts[FIELD_NAME], tool->name);
    buf_append(&builder->texts[FIELD_TITLE], span_of(tool->title));
    buf_append(&builder->texts[FIELD_SUMMARY], summary);
    buf_append(&builder->texts[FIELD_DETAILS],
               span_between(summary.data + summary.size, description.data + description.size));
    gather_parameters(builder, span_of(tool->input_schema), 0);
    gather_definitions(builder, span_of(tool->input_schema));
    for (enum tool_field field = 0; field < FIELD_COUNT; field++) {
        index_field(builder, field);
        builder->failed = builder->failed || builder->texts[field].failed;
        buf_truncate(&builder->texts[field], 0);
    }
}

struct index *index_build(const struct catalog *catalog)
{
    struct index_builder builder = {.index = calloc(1, sizeof(struct index)),
                                    .tokenizer = tokenizer_new()};
    builder.failed = !builder.index || !builder.tokenizer || !make_room(builder.index);
    for (; !builder.failed && builder.tool < catalog_count(catalog); builder.tool++)
        if (!(catalog_tool(catalog, builder.tool)->flags & TOOL_BUILT_IN))
            index_tool(&builder, catalog_tool(catalog, builder.tool));

    for (enum tool_field field = 0; field < FIELD_COUNT; field++)
        buf_free(&builder.texts[field]);
    tokenizer_free(builder.tokenizer);
    if (!builder.failed)
        return builder.index;
    index_free(builder.index);
    return NULL;
}

void index_free(struct index *index)
{
    if (!index)
        return;
    free(index->slots);
    free(index->postings);
    free(index);
}

size_t index_count(const struct index *index, term wanted)
{
    return find_slot(index, wanted)->count;
}

const struct posting *index_first(const struct index *index, term wanted)
{
    uint32_t first = find_slot(index, wanted)->first;
    return first ? &index->postings[first] : NULL;
}

const struct posting *index_next(const struct index *index, const struct posting *posting)
{
    return posting->next ? &index->postings[posting->next] : NULL;
}
