/* Expands the ${…} syntaxes of Claude Code, Cursor and VS Code: once, and with no shell. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/texts.h"

struct variables {
    bool off; /* for JSON that a program made */
    const char *workspace_folder;
    struct texts *secrets; /* gets the values that were put in */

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
MUST_USE bool variables_expand_json(const struct variables *variables, struct span json,
                                    struct buf *out, struct error *error);

/* Sets "NAME=${…}" for each variable in `text` that an editor would have to pass to hutch. */
void variables_list_for_editor(struct span text, struct texts *settings);
/* Appends JSON in which the workspace's variables, and no others, are expanded. */
void variables_pin_workspace(struct span json, const char *workspace_folder, struct buf *out);
