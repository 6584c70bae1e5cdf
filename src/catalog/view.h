/* The namespaces that one caller can see: what declarations and searches are made from. */
#pragma once

#include "catalog/catalog.h"

/* The module behind the guest's `hutch.search` and `hutch.describe`. */
#define DISCOVERY_NAME "hutch"

enum view_access {
    VIEW_FREE,
    VIEW_GATED, /* a person must approve each call */
    VIEW_HIDDEN,
};

struct view_namespace {
    const char *name, *ident;
    const char *about;       /* may be NULL */
    const char *problem;     /* if not NULL, why it cannot be used at present */
    struct catalog *catalog; /* NULL if its functions are not known */
    bool is_starting;        /* its `problem` is only that it has yet to list its tools */
    bool is_module;          /* reached by an import or a built-in, and not under `sdk` */
    const void *source;      /* for the view's `judge` and `observed` */
};

struct view_function {
    const struct view_namespace *space;
    const struct tool *tool;
};

/* A view borrows all that it points to, so it lasts only until control returns to the loop. */
struct view {
    struct view_namespace *namespaces;
    size_t count;

    /* Optional. Without it, a tool's own flags decide. */
    enum view_access (*judge)(const struct view *view, struct view_function function);
    /* Optional. Appends the JSON Schema of the results seen so far, if there were any. */
    void (*observed)(const struct view *view, struct view_function function, struct buf *schema);
    const void *owner;
};

/* A growable list; `{0}` is an empty one. As in a buffer, a failed allocation is sticky. */
struct selection {
    struct view_function *items;
    size_t count, capacity;
    bool failed;
};

#define AUTO_SELECTION __attribute__((cleanup(selection_free)))

void selection_add(struct selection *selection, struct view_function function);
void selection_free(struct selection *selection);

enum view_access view_judge(const struct view *view, struct view_function function);
/* Whether the caller may read resources of the namespace's server. */
bool view_has_resources(const struct view *view, const struct view_namespace *space);
/* Appends `namespace.function`, as a guest spells it. */
void view_append_path(struct buf *out, struct view_function function);

/* Adds the visible functions of one namespace, or with NULL of them all. */
void view_select(const struct view *view, const struct view_namespace *space,
                 struct selection *selection);
/* Adds the visible functions that `name` means: `sdk.files.read`, `files.read` or `read`. */
void view_select_named(const struct view *view, struct span name, struct selection *selection);
/* By name or identifier, with or without `sdk.`. NULL if there is none. */
const struct view_namespace *view_find_namespace(const struct view *view, struct span name);
