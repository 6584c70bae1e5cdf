/*
 * A retry never repeats an effect, and never succeeds on data that is no longer true. So an effect
 * that the failed run had is answered from its record, and a read is sent again. While a provider
 * has recorded effects that the retry has yet to reach, it is further on than the program thinks:
 * a new effect on it, or a read that shows the difference, is a RetryConflict.
 */
#include "run/journal/earlier.h"
#include "run/state.h"

bool retry_open(struct run *run, struct error *error)
{
    if (!earlier_open(&run->earlier, buf_span(&run->journal.entries), error))
        return false;
    for (size_t i = 0; run->earlier && i < run->namespace_count; i++)
        if (!run->replay.is_resuming &&
            !earlier_check_identity(run->earlier, run->providers[i], error))
            return error_wrap(error, "the run cannot be retried with this config");
    return true;
}

static struct earlier_progress progress_of(const struct call *call)
{
    return earlier_progress(call->run->earlier, call->function.namespace->provider);
}

bool retry_match(struct call *call)
{
    char digest[DIGEST_SIZE];
    if (!call->run->earlier)
        return true;
    if (!digest_of(span_of(call->record.fn), call->record.input, digest))
        return false;
    call->earlier = earlier_find(call->run->earlier, digest);
    const struct entry *entry =
        call->earlier ? earlier_reach(call->run->earlier, call->earlier) : NULL;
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
    return call->run->earlier && !call->record.is_read_only && progress_of(call).ahead;
}

static void end_in_conflict(const struct call *call, const char *deed)
{
    AUTO_BUF struct buf message = {0};
    buf_printf(&message,
               "%s %s, while %s already has effects of the failed run that this program has not "
               "reached. Write a program for the rest of the work, and run it without retryOf. "
               "These calls had taken effect:",
               call->record.fn, deed, call->function.namespace->provider->name);
    earlier_list_effects(call->run->earlier, &message);
    run_overrule(call->run, RUN_ERROR, "RetryConflict", buf_text(&message));
}

void retry_refuse_held(const struct call *call)
{
    end_in_conflict(call, "is a new effect");
}

bool retry_accept_answer(const struct call *call, struct value answer)
{
    if (!call->run->earlier || !call->record.is_read_only || call->record.outcome == CALL_NOT_SENT)
        return true;
    struct earlier_progress progress = progress_of(call);
    /* Until an effect is replayed, a new read tells the program no more than a new run would. */
    if (!progress.ahead ||
        (call->earlier ? earlier_has_answer(call->run->earlier, call->earlier, answer)
                       : !progress.reached))
        return true;
    end_in_conflict(call, call->earlier ? "now gives another answer" : "is a new read");
    return false;
}
