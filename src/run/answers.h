/* What a person or a client says to the calls that a stored run waits for. */
#pragma once

#include "base/error.h"
#include "run/result.h"

enum answer_kind {
    ANSWER_APPROVE,
    ANSWER_REJECT,
    ANSWER_INVALID, /* the client's own schema refuses the input, so nobody need be asked */
    ANSWER_RESULT,  /* of a client-side function */
    ANSWER_ERROR,   /* that such a function threw: the value is {message, name?, code?, data?} */
};

/* What happens to a call that needs approval. */
enum approval_mode {
    APPROVAL_DENY,  /* it is rejected */
    APPROVAL_ALL,   /* it is approved */
    APPROVAL_PAUSE, /* `on_approval` is asked, and the clock stops */
    APPROVAL_LATER, /* the run ends as pending */
};

/* Indexed by mode, and ending with NULL. */
extern const char *const approval_mode_names[];
/* False, with `mode` left alone, unless the JSON is the name of one. */
bool approval_mode_read(struct span json, enum approval_mode *mode);

/* What an approval covers. The numbers are stored. */
enum approval_scope {
    SCOPE_CALL,
    SCOPE_RUN,        /* the call's function, for the rest of the run */
    SCOPE_CONNECTION, /* and in later runs of the same gateway client, if there is one */
    SCOPE_ALWAYS,     /* and in all the tenant's runs, until the grant is revoked or lapses */
};

/* Indexed by scope, and ending with NULL. */
extern const char *const approval_scope_names[];

#define MAX_REASON_BYTES 2000

struct answer {
    uint32_t seq;
    enum answer_kind kind;
    struct value value;        /* borrowed; valid JSON */
    double ms;                 /* how long the client's function took; 0 if it does not say */
    enum approval_scope scope; /* of an approval */
    struct span reason;        /* of a rejection: borrowed text, for the program's error */
    bool stops;                /* a rejection that also ends the run */
};

/* Whether it is a client's result or error, and so no decision. */
static inline bool answer_is_result(const struct answer *answer)
{
    return answer->kind == ANSWER_RESULT || answer->kind == ANSWER_ERROR;
}

/* `{0}` is an empty list. */
struct answers {
    struct answer *items;
    size_t count, capacity;
    struct buf reason; /* what the items' reasons point to, if answers_read made them */
};

void answers_free(struct answers *answers);
MUST_USE bool answers_add(struct answers *answers, struct answer answer, struct error *error);

/*
 * Adds what these members of a valid JSON object say, and borrows from it:
 *   "approve": [callId, ...], with "scope"
 *   "reject": [callId, ...], with "reason" and "stop"
 *   "invalid": {callId: why, ...}
 *   "results": [{"callId", "value" or "error", "tagged"?, "ms"?}, ...], or {callId: value}
 * Anything malformed, or the id of another run's call, is an ERROR_INVALID.
 */
MUST_USE bool answers_read(struct answers *answers, const char *run_id, struct span json,
                           struct error *error);
/* The keys of answers_read that answer a request for approval. */
#define DECISION_KEYS "approve", "scope", "reject", "reason", "stop", "invalid"

/* The seq in a call's id, which is given as JSON. One of another run is an ERROR_INVALID. */
MUST_USE bool answers_read_call_id(struct span json, const char *run_id, uint32_t *seq,
                                   struct error *error);
/* Whether any answer is an approval or a rejection, which need the right to decide. */
bool answers_decide(const struct answers *answers);
