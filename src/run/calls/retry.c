#include "run/calls/retry.h"

bool retry_match(struct earlier *earlier, struct call *call)
{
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

void retry_answer(struct earlier *earlier, struct call *call)
{
    const struct entry *entry = earlier_reach(earlier, call->earlier);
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

bool retry_must_hold(const struct earlier *earlier, const struct call *call)
{
    return earlier && !call->record.is_read_only &&
           earlier_progress(earlier, call->function.provider).ahead;
}

void retry_refuse(const struct earlier *earlier, const struct call *call, const char *deed)
{
    AUTO_BUF struct buf message = {0};
    buf_printf(&message,
               "%s %s, while %s already has effects of the failed run that this program has not "
               "reached. Write a program for the rest of the work, and run it without retryOf. "
               "These calls had taken effect:",
               call->record.fn, deed, call->function.provider->name);
    earlier_list_effects(earlier, &message);
    run_overrule(call->run, RUN_ERROR, "RetryConflict", buf_text(&message));
}

bool retry_accept_answer(const struct earlier *earlier, const struct call *call,
                         struct value answer)
{
    if (!earlier || !call->record.is_read_only || call->record.outcome == CALL_NOT_SENT)
        return true;
    struct earlier_progress progress = earlier_progress(earlier, call->function.provider);
    /* Until an effect is replayed, a new read tells the program no more than a new run would. */
    if (!progress.ahead ||
        (call->earlier ? earlier_has_answer(earlier, call->earlier, answer) : !progress.reached))
        return true;
    retry_refuse(earlier, call, call->earlier ? "now gives another answer" : "is a new read");
    return false;
}
