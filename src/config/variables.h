/* Expands the variables of each MCP client's syntax: once, and with no shell. */
#pragma once

#include "config/config.h"

struct variables {
    /* Its secrets get each value that is put in. In a config with no file, nothing is expanded. */
    struct config *config;
    bool expands_bare; /* $NAME counts too, if it starts a word and the variable is set */

    /* Optional lists of "NAME=value". */
    const struct texts *fallbacks; /* for names that our own environment lacks */
    const struct texts *deferred;  /* a plain ${NAME} of these is left for the server to expand */
};

/* Appends the expanded text. A variable that has no value is an ERROR_INVALID that names it. */
MUST_USE bool variables_expand(const struct variables *variables, struct span text, struct buf *out,
                               struct error *error);
/*
 * Appends valid JSON with its strings expanded, and notes the secrets in it. Refuses a repeated
 * key, so that no reader can miss one.
 */
MUST_USE bool variables_expand_json(struct config *config, struct span json, struct buf *out,
                                    struct error *error);

/* The functions below work on JSON text, and look up no value that could be a secret. */

/*
 * Sets "NAME=reference" for each variable that a client would have to pass to hutch: those that
 * name a source, as ${input:…} does, or else all.
 */
void variables_list(struct span json, bool all, struct texts *settings);
/* Appends `json` with the paths of {file:…} made absolute, and optionally ${workspaceFolder} too.
 */
void variables_resolve_paths(struct span json, const char *project, bool resolves_workspace,
                             struct buf *out);
/* Appends `json` with ${NAME} for each $NAME that is in capitals or is set, as in Gemini CLI. */
void variables_add_braces(struct span json, struct buf *out);
