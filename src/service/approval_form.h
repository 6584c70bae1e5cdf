/* Asking a person, by MCP elicitation, about the calls that a pending run waits for. */
#pragma once

#include <nettle/hmac.h>

#include "run/answers.h"

#define APPROVAL_FORM_MAX_CALLS 64

/* The calls of one question. */
struct approval_form {
    char run_id[RUN_ID_SIZE];
    uint32_t seqs[APPROVAL_FORM_MAX_CALLS];
    size_t count;
};

/*
 * Appends the params of `elicitation/create`. False if no call waits for approval, or if the first
 * is too long to show whole. Calls that do not fit are left for the next question.
 * The scope `connection` is offered only with `has_connection`.
 */
MUST_USE bool approval_form_make(struct approval_form *form, const struct run_result *result,
                                 bool has_connection, struct buf *question);
/* Whether each call of the question still waits for approval. */
bool approval_form_is_open(const struct approval_form *form, const struct run_result *result);

/* Adds what an elicitation's result decides: nothing, if the person only dismissed it. */
MUST_USE bool approval_form_read_answer(const struct approval_form *form, struct span answer,
                                        struct answers *answers, struct error *error);

/* A modern client carries the question's state between two calls, so it is signed. */
struct approval_form_key {
    struct hmac_sha256_ctx hmac;
};

MUST_USE bool approval_form_key_make(struct approval_form_key *key, struct span secret,
                                     const char *tenant, struct error *error);
void approval_form_seal(const struct approval_form *form, const struct approval_form_key *key,
                        double life_ms, struct buf *state);
/* False if `state` names no run. One that is forged or too old names its run, and no calls. */
MUST_USE bool approval_form_unseal(struct approval_form *form, const struct approval_form_key *key,
                                   struct span state);
