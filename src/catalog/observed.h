/*
 * Return types for tools that declare none, learned from their results. Each tenant's view of each
 * tool is one small file in the user's cache folder, which may be deleted at any time. The files
 * are read once, at the start, and written in the background.
 */
#pragma once

#include <uv.h>

#include "catalog/catalog.h"

struct observed;
struct observation;

/*
 * For one server. `identity` must be the same in every process; only its hash is kept. NULL if
 * there is no cache folder or no memory: the other functions then do nothing.
 */
struct observed *observed_new(uv_loop_t *loop, struct span identity);
void observed_free(struct observed *observed);

/*
 * Call it for each result. It usually returns NULL, at no cost: the longer a tool's type stays the
 * same, the fewer of its results are sampled. `tenant` may be NULL, and `input` is the call's JSON.
 */
struct observation *observed_begin(struct observed *observed, const char *tenant,
                                   const struct tool *tool, struct span input);
/* Learns from the result, and frees the observation. It is slow, so send the result first. */
void observed_finish(struct observation *observation, struct span result);

/* Appends the JSON Schema that was learned, if any. */
void observed_append_schema(const struct observed *observed, const char *tenant,
                            const struct tool *tool, struct buf *schema);
