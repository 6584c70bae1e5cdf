/* What a run began with, as the first two entries of its journal keep it. */
#pragma once

#include "run/journal/history.h"
#include "run/run.h"
#include "wire/worker.h"

/* Appends the ENTRY_BEGIN and the ENTRY_INPUT. */
void settings_append(struct buf *journal, const struct run_request *request,
                     const uint8_t seed[static WORKER_SEED_SIZE]);

struct settings {
    /* With no providers, tenant or observer. It owns the policy, and borrows from the history. */
    struct run_request request;
    char *session;
    uint8_t seed[WORKER_SEED_SIZE];
    struct span namespaces; /* a JSON array of {name, ident, module?, identity?, target?} */
};

/* Call settings_free afterwards, whatever the outcome. */
MUST_USE bool settings_parse(struct settings *settings, const struct history *history,
                             struct error *error);
/* Completes the request of a resume, as run_resume describes. It then borrows from the settings. */
void settings_apply(const struct settings *settings, struct run_request *request);
void settings_free(struct settings *settings);

/* Refuses a provider that is not the one that this item of `namespaces` describes. */
MUST_USE bool settings_check_identity(struct span stored, const struct provider *provider,
                                      struct error *error);
