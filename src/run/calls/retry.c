#include "run/calls/retry.h"

#include "run/calls/call.h"
#include "run/journal/earlier.h"

bool retry_prepare(struct run *run, bool check_identities, struct error *error)
{
    if (!earlier_open(&run->earlier, journal_entries(run), error))
        return false;
    for (size_t i = 0; check_identities && run->earlier && i < run->request.provider_count; i++)
        if (!earlier_check_identity(run->earlier, run->request.providers[i], error))
            return error_wrap(error, "the run cannot be retried with this config");
    return true;
}

bool retry_match(struct call *call)
{
    struct earlier *earlier = call->run->earlier;
    char digest[DIGEST_SIZE];
    if (!earlier)
        return true;
    if (!digest_of(span_of(call->record.fn), call->record.input, digest))
        return false;
    call->earlier = earlier_find(earlier, digest);
    const struct entry *entry = call->earlier ? earlier_reach(earlier, call->earlier) : NULL;
    if (entry && !call->record.is_read_only && !(entry->flags & ENTRY_READ_ONLY))
        call->record.decision = DECISION_REPLAYED;
    return true;
}

void retry_answer(struct call *call)
{
    const struct entry *entry = earlier_reach(call->run->earlier, call->earlier);
    if (entry->flags & ENTRY_UNKNOWN)
        call_fail(
            call, "OutcomeUnknown",
            "%s was sent by the run that this one retries, and may have taken effect, so it is "
            "not sent again. Check whether it did; a run without retryOf can send it.",
            call->record.fn);
    else if (entry->flags & ENTRY_VALUE_LOST)
        call_fail(
            call, "ResultLost",
            "%s succeeded in the run that this one retries, but its result was too large to keep",
            call->record.fn);
    else
        call_resolve(call, entry->value);
}

bool retry_must_hold(const struct call *call)
{
    struct earlier *earlier = call->run->earlier;
    return earlier && !call->record.is_read_only &&
           earlier_progress(earlier, call->function.provider).ahead;
}

/* `conflict` follows the call's name in the message. */
static void refuse(const struct call *call, const char *conflict)
{
    AUTO_BUF struct buf effects = {0};
    earlier_list_effects(call->run->earlier, &effects);
    run_overrule(call->run, RUN_ERROR, "RetryConflict",
                 "%s %s, while %s already has effects of the failed run that this program has not "
                 "reached. Write a program for the rest of the work, and run it without retryOf. "
                 "These calls had taken effect:%s",
                 call->record.fn, conflict, call->function.provider->name, buf_text(&effects));
}

void retry_refuse_held(struct run *run)
{
    refuse(calls_first(run->calls, STAGE_HELD), "is a new effect");
}

bool retry_accept_answer(const struct call *call, struct value answer)
{
    struct earlier *earlier = call->run->earlier;
    if (!earlier || !call->record.is_read_only || call->record.outcome == CALL_NOT_SENT)
        return true;
    struct earlier_progress progress = earlier_progress(earlier, call->function.provider);
    /* Until an effect is replayed, a new read tells the program no more than a new run would. */
    if (!progress.ahead ||
        (call->earlier ? earlier_has_answer(earlier, call->earlier, answer) : !progress.reached))
        return true;
    refuse(call, call->earlier ? "now gives another answer" : "is a new read");
    return false;
}
