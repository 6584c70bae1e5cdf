/*
 * What MCP clients forbid, or ask about, in their configs. A restriction that hutch cannot honour
 * is an error that names its key, and the caller must then leave the server unavailable.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/texts.h"

/* The restrictions on one server. Start with `{name}`. */
struct restrictions {
    const char *server;
    bool is_disabled;
    bool is_limited;          /* it offers only the tools that match `only` */
    struct texts only;        /* patterns of tool names */
    struct texts denied, ask; /* patterns of `server.tool`, for the policy */
};

#define AUTO_RESTRICTIONS __attribute__((cleanup(restrictions_free)))

void restrictions_free(struct restrictions *restrictions);

/* Adds the restrictions in the server's entry. An unknown key that reads like one is an error. */
MUST_USE bool restrictions_read_entry(struct restrictions *restrictions, struct span entry,
                                      struct error *error);

/*
 * Appends to `rules` the restrictions that stand outside the entries: at the top level, and in the
 * section for the folder `project`. They borrow from `root`.
 */
void restrictions_find_in_file(struct span root, const char *project, struct buf *rules);
/* Adds those of `rules` that concern the server. */
MUST_USE bool restrictions_read_file(struct restrictions *restrictions, const struct buf *rules,
                                     struct error *error);
