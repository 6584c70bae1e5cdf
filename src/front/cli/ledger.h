/* The store alone, for the commands about stored runs: no pool is started, and no server. */
#pragma once

#include "front/cli/command.h"
#include "run/stored.h"

struct ledger {
    uv_loop_t loop;
    struct config *config;
    struct run_context context;
    bool as_json; /* --json was given */
    bool is_answered, has_failed;
    struct error error;
    int status; /* for the command to exit with */
};

/* The person at the command line can read the store's file anyway. */
#define EVERY_TENANT ((struct stored_scope){.every_tenant = true})

/* Opens the store of the invocation's config. After a failure there is nothing to close. */
MUST_USE bool ledger_open(struct ledger *ledger, const struct invocation *invocation);
/* Returns the exit status, after printing the error if there was one. */
int ledger_close(struct ledger *ledger);

/* Runs the loop until the query's callback has come. `query` is NULL if it could not start. */
bool ledger_await(struct ledger *ledger, const void *query);
/* Each callback calls this first, and goes on if it returns true. */
bool ledger_take(struct ledger *ledger, const struct error *error);
