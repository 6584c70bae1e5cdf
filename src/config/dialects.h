/* The ways in which MCP clients write their servers, as tables. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/texts.h"

/* In the order in which a file is searched. */
enum dialect_id {
    DIALECT_OPENCODE,
    DIALECT_VS_CODE_SETTINGS,
    DIALECT_ZED,
    DIALECT_CODEX,
    DIALECT_VS_CODE,
    DIALECT_STANDARD,
    DIALECT_BARE, /* the file is the map of servers; it counts only if there is no other */
    DIALECT_COUNT,
};

struct dialect {
    const char *path;       /* of the map of servers, for jsonc_find */
    const char *other_keys; /* in that map, which are not servers; separated by spaces */
    bool has_command_list;  /* entries have a `type`, and `command` holds the arguments too */
};

extern const struct dialect dialects[DIALECT_COUNT];

/* The dialect's map of servers, or an absent span if `root` has none. */
struct span dialect_find_map(const struct dialect *dialect, struct span root);
/* Whether a member of that map is a server, and not a comment or a setting. */
bool dialect_is_server(const struct dialect *dialect, const char *name, struct span value);

/*
 * Appends an entry of any client with hutch's own keys: `type`, `command`, `args`, `cwd`, `env`,
 * `url` and `headers`. Other keys, and values of the wrong type, are copied as they are.
 */
void dialect_translate(struct span entry, bool is_gemini, struct buf *out);

/* A server to write. Lists of pairs are name, value, name, value... */
struct new_entry {
    struct texts argv; /* empty for a remote server */
    struct texts env, headers;
    const char *url, *cwd; /* either may be NULL */
};

#define AUTO_NEW_ENTRY __attribute__((cleanup(new_entry_free)))

/* Appends the entry as JSON, as the dialect's client wants it. */
void dialect_emit_entry(const struct dialect *dialect, const struct new_entry *entry,
                        struct buf *out);
void new_entry_free(struct new_entry *entry);
