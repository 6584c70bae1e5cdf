/* The inverted index of one catalog: for each term, the tools that have it and how strongly. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/words.h"

struct posting {
    uint32_t tool;    /* its index in the catalog */
    uint32_t next;    /* for index_next */
    float frequency;  /* BM25F's: summed over the fields, by their weights and lengths */
    float name_share; /* how much of the tool's name the term is */
};

/* NULL if memory ran out. */
struct index *index_build(const struct catalog *catalog);
void index_free(struct index *index);

/* How many tools have the term. */
size_t index_count(const struct index *index, term wanted);
/* These return NULL after the last posting. */
const struct posting *index_first(const struct index *index, term wanted);
const struct posting *index_next(const struct index *index, const struct posting *posting);
