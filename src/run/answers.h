/* What a person or a client says to the calls that a stored run waits for. */
#pragma once

#include "base/error.h"
#include "run/result.h"

enum answer_kind {
    ANSWER_APPROVE,
    ANSWER_REJECT,
    ANSWER_RESULT, /* of a client-side function */
    ANSWER_ERROR,  /* the same, but it threw: the value is {"message", "name"?, "code"?, "data"?} */
};

struct answer {
    uint32_t seq;
    enum answer_kind kind;
    struct value value; /* borrowed; valid JSON */
    double ms;          /* how long the client's function took; 0 if it does not say */
};

/* `{0}` is an empty list. */
struct answers {
    struct answer *items;
    size_t count, capacity;
};

void answers_free(struct answers *answers);
MUST_USE bool answers_add(struct answers *answers, struct answer answer, struct error *error);

/*
 * Adds what these members of a valid JSON object say, and borrows from it:
 *   "approve", "reject": [callId, ...]
 *   "results": [{"callId", "value" or "error", "tagged"?, "ms"?}, ...], or {callId: value}
 * Anything malformed, or the id of another run's call, is an ERROR_INVALID.
 */
MUST_USE bool answers_read(struct answers *answers, const char *run_id, struct span json,
                           struct error *error);
/* The seq in a call's id, which is given as JSON. One of another run is an ERROR_INVALID. */
MUST_USE bool answers_read_call_id(struct span json, const char *run_id, uint32_t *seq,
                                   struct error *error);
/* Whether any of them takes the right to approve. */
bool answers_decide(const struct answers *answers);
