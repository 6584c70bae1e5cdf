/* One job on the store for a front or a run, from its submission to its callback. */
#pragma once

#include "run/durability/snapshot.h"
#include "store/store.h"

/* Each function is given the query's own struct, which starts with a `struct query`. */
struct query_type {
    size_t size; /* of that struct */
    enum job_access access;
    /* As a store_job's `work`. */
    bool (*work)(void *query, struct database *database, struct error *error);
    /* Calls the owner's callback. `error` is NULL if the work is committed. */
    void (*deliver)(void *query, const struct error *error);
    /* Frees what the struct holds. */
    void (*clear)(void *query);
};

struct query {
    struct store_job job;
    const struct query_type *type;
    struct store *store;
    struct run_key key; /* the scope's tenant, and the run's id if the query is about one */
    void *owner;
    bool is_detached;
};

/* A zeroed struct of that type, or NULL. `run_id` may be NULL. */
void *query_new(const struct run_context *context, const struct query_type *type,
                struct stored_scope scope, const char *run_id, void *owner, struct error *error);
/*
 * Returns the query, which frees itself after its callback. If it is not `is_complete`, or the
 * store refuses it, it is freed at once and NULL is returned.
 */
struct query *query_submit(struct query *query, bool is_complete, struct error *error);
/* The query's callback will not be called. NULL is ignored. */
void query_detach(struct query *query);
