/*
 * Which command lines ws:git accepts. The jail is what keeps git in. This keeps a guest from
 * leaving a program in a repository's config or hooks, for the user's own git to run later.
 */
#pragma once

#include "base/error.h"
#include "base/texts.h"

/* The parts of an accepted command line. They point into it. */
struct git_line {
    const char *folder;  /* of a leading -C, or NULL */
    size_t options_from; /* where git's other options start */
    size_t subcommand;   /* its index */
    bool uses_remotes, writes_files, pushes;
};

/* `argv` comes without "git". */
MUST_USE bool guard_command(const struct texts *argv, struct git_line *line, struct error *error);
/* `pairs` are names and values. */
MUST_USE bool guard_environment(const struct texts *pairs, struct error *error);
/* Refuses a path into `.git`, as a place to start in, to make a repository in, or to move. */
MUST_USE bool guard_folder(const char *path, struct error *error);
