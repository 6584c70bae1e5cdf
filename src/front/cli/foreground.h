/* Carries out runs at the command line, one at a time, with their logs, questions and results. */
#pragma once

#include "front/cli/command.h"
#include "front/cli/main_loop.h"

struct foreground {
    struct main_loop main;
    /* The caller may change these between runs. */
    enum approval_mode approval;
    const char *session;
    /* Optional: sees each result first, and returns whether it is to be printed. */
    bool (*should_report)(struct foreground *foreground, const struct run_result *result);

    const struct args *args;
    struct service_client client;
    struct buf origin; /* the JSON that the client's origin borrows from */
    struct service_request request;
    struct approval_prompt *prompt;
    int status;
};

/* The flags that foreground_open_for_code reads, beside those of access.h. */
/* clang-format off */
#define APPROVE_FLAG {"approve", "MODE", "ask, all, none or later (default: ask on a terminal, else none)"}
/* clang-format on */

/* The config must outlive it. After a failure there is nothing to close. */
MUST_USE bool foreground_open(struct foreground *foreground, const struct args *args,
                              struct config *config, struct error *error);
/* The same for new runs, with the config, workspace, network and approval mode of the flags. */
MUST_USE bool foreground_open_for_code(struct foreground *foreground, const struct args *args,
                                       struct error *error);
void foreground_close(struct foreground *foreground);

/* Each returns the exit status that goes with the result. A signal aborts the run. */
int foreground_run(struct foreground *foreground, struct span code);
int foreground_resume(struct foreground *foreground, const char *run_id);
/* Ends the session, and says nothing. */
void foreground_end_session(struct foreground *foreground);
