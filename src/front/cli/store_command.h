/*
 * For the commands about stored runs, grants and sessions. They open the store, but not the
 * service, which would start the pool and the servers.
 */
#pragma once

#include "front/cli/command.h"
#include "run/stored.h"

struct store_command {
    const struct args *args;
    void *state; /* the command's own */
    struct run_context context;
    /* The tenant of --tenant, or else all: whoever runs the command can read the store anyway. */
    struct stored_scope scope;
    bool as_json; /* --json was given */
    bool is_answered;
    int status; /* for the command to exit with */
};

/* Starts a query whose callback has the store_command as its owner. */
typedef bool store_query(struct store_command *store, struct error *error);

/* Runs the loop until the last query is answered, and returns the exit status. */
int store_command_run(const struct args *args, store_query *query, void *state);
/* A query's callback calls this first. If there is an error, it prints that and returns false. */
bool store_command_finish(struct store_command *store, const struct error *error);
