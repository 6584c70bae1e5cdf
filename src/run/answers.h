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
 *   "results": [{"callId", "value", "tagged"?} or {"callId", "error"}, ...], or {callId: value}
 * Anything malformed, or the id of another run's call, is an ERROR_INVALID.
 */
MUST_USE bool answers_read(struct answers *answers, const char *run_id, struct span json,
                           struct error *error);
/* Whether any of them takes the right to approve. */
bool answers_decide(const struct answers *answers);
