/*
 * Grants: approvals that cover a function beyond one run. Only a person's stored decision makes
 * one. A grant is for one tenant, one provider's identity and one function, and it lapses when the
 * function's schemas or annotations change.
 */
#pragma once

#include "run/stored.h"

struct database;

/* A grant's id is the start of its subject. */
#define GRANT_ID_LENGTH 12

struct grant_key {
    char subject[DIGEST_SIZE];   /* of the tenant, the provider and the function's name */
    char signature[DIGEST_SIZE]; /* of the function's schemas and annotations */
};

/* False if memory ran out. */
MUST_USE bool grant_key_make(struct grant_key *key, const char *tenant,
                             const struct provider *provider, const struct tool *tool);
/*
 * Appends the JSON that is stored with a call that waits for approval, so that any process can show
 * its target and make its grant. `key` is NULL if no grant may be made.
 */
void grant_describe(struct buf *json, const struct call_record *call, const struct grant_key *key);
/* On the store's thread: stores the grant of such a description, for the tenant of that run. */
MUST_USE bool grant_store(struct database *database, const char *run_id, struct span description,
                          struct error *error);

/* Grants in memory; `{0}` is an empty set. Without memory, a grant is left out. */
struct grant_set {
    struct buf keys;
};

enum grant_state {
    GRANT_NONE,
    GRANT_HOLDS,
    GRANT_LAPSED, /* there is one for this subject, with another signature */
};

void grant_set_add(struct grant_set *set, const struct grant_key *key);
enum grant_state grant_set_check(const struct grant_set *set, const struct grant_key *key);
void grant_set_free(struct grant_set *set);

struct stored_grant {
    struct grant_key key;
    char *tenant, *fn, *target; /* the tenant and the target may be "" */
    int64_t created_ms;
};

/* {id, fn, target?, tenant?, createdAt} */
void grant_emit(struct buf *out, const struct stored_grant *grant);

/* Called once, from the loop, with the grants, oldest first, or with an error. All are borrowed. */
typedef void grants_callback(void *owner, const struct stored_grant *grants, size_t count,
                             const struct error *error);

struct query *grants_list(const struct run_context *context, struct stored_scope scope,
                          grants_callback *done, void *owner, struct error *error);
/*
 * Deletes the grants that `which` names, and gives them to `done`, which may be NULL. `which` is a
 * function, ids with spaces between, or "*".
 */
struct query *grants_revoke(const struct run_context *context, struct stored_scope scope,
                            struct span which, grants_callback *done, void *owner,
                            struct error *error);
