/* For the commands about stored runs and grants, which open the store but no pool or server. */
#pragma once

#include "front/cli/command.h"
#include "run/stored.h"

struct store_command {
    uv_loop_t loop;
    struct config *config;
    struct run_context context;
    bool as_json; /* --json was given */
    bool is_answered, has_failed;
    struct error error;
    int status; /* for the command to exit with */
};

/* Every tenant, since the person at the command line can read the store's file anyway. */
#define EVERY_TENANT ((struct stored_scope){.every_tenant = true})

/* Opens the store of the invocation's config. After a failure there is nothing to close. */
MUST_USE bool store_command_open(struct store_command *store, const struct invocation *invocation);
/* Returns the exit status, after printing the error if there was one. */
int store_command_close(struct store_command *store);

/* Runs the loop until the query's callback has come. `query` is NULL if it could not start. */
bool store_command_await(struct store_command *store, const void *query);
/* A query's callback calls this first. It returns false if the query has failed. */
bool store_command_finish(struct store_command *store, const struct error *error);
