/* The functions of one namespace. Built once, sealed, and then shared without change. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "base/span.h"
#include "catalog/names.h"

enum tool_flag {
    TOOL_GATED = 1 << 0,       /* it needs approval, unless the policy allows it */
    TOOL_DURABLE = 1 << 1,     /* it may have an effect, so a call is stored before it is sent */
    TOOL_POSITIONAL = 1 << 2,  /* its input is the array of all its arguments */
    TOOL_CLONES = 1 << 3,      /* its input and result keep their structured-clone types */
    TOOL_FILE_OP = 1 << 4,     /* counted by maxFileOps, and not listed in the run result */
    TOOL_CLIENT_SIDE = 1 << 5, /* the run's client answers it, by resuming the run */
    TOOL_READ_ONLY = 1 << 7,   /* it is known to change nothing, so a retry sends it again */
    TOOL_INTERACTIVE = 1 << 8, /* its server wants a person to see each call */
    TOOL_NEEDS_TASK = 1 << 9,  /* its server runs it only as an MCP task */
    TOOL_BUILT_IN = 1 << 10,   /* hutch's own, for the global `hutch`: it is never listed */
};

/* The built-in functions of a server that has resources. guest/core/discovery.ts calls them. */
#define TOOL_LIST_RESOURCES "hutch.resources"
#define TOOL_READ_RESOURCE "hutch.read"

struct tool {
    char *name;          /* the provider's own */
    char *ident;         /* what a guest calls it; dots nest it, and "" is the namespace itself */
    char *description;   /* never NULL */
    char *title;         /* a short name for people, or NULL */
    char *input_schema;  /* JSON Schema, or NULL */
    char *output_schema; /* JSON Schema, or NULL */
    char *annotations;   /* MCP's, as JSON, or NULL */
    unsigned flags;      /* tool_flag bits */
    size_t position;     /* how many tools were added before it, for a provider's own table */
};

/* What catalog_add copies into a tool. */
struct tool_spec {
    struct span name, description, input_schema, output_schema;
    unsigned flags;
    struct span title, annotations;
};

struct catalog;
struct index;

/* With one reference. NULL if memory ran out. Cheap enough to make for a single run. */
struct catalog *catalog_new(enum tool_naming naming);
struct catalog *catalog_retain(struct catalog *catalog);
void catalog_release(struct catalog *catalog);

/* A schema must be valid JSON, or absent. A bad name is an ERROR_INVALID, and harms nothing. */
MUST_USE bool catalog_add(struct catalog *catalog, const struct tool_spec *spec,
                          struct error *error);
/*
 * Adds one item of a valid MCP `tools` list, taking its flags from its annotations. A tool that is
 * meant for an app's own interface, and not for the model, is left out.
 */
MUST_USE bool catalog_add_mcp(struct catalog *catalog, struct span tool, struct error *error);
/* Drops repeated names and gives out the identifiers. Nothing may be added afterwards. */
MUST_USE bool catalog_seal(struct catalog *catalog, struct error *error);

enum tool_naming catalog_naming(const struct catalog *catalog);

/* For a sealed catalog. Tools keep the order in which they were added. */
size_t catalog_count(const struct catalog *catalog);
const struct tool *catalog_tool(const struct catalog *catalog, size_t index);
/* By the provider's own name, or else by identifier. NULL if there is none. */
const struct tool *catalog_find(const struct catalog *catalog, struct span name);

/* The search index, which is built on first use, on the loop's thread. NULL if memory ran out. */
const struct index *catalog_index(struct catalog *catalog);
/* Builds the index on the thread pool, so that the first search need not hold up the loop. */
void catalog_index_ahead(struct catalog *catalog, uv_loop_t *loop);
