/* A run that retries another takes that run's results, in place of making its calls again. */
#include "run/journal/digest.h"
#include "run/state.h"

/* An ENTRY_EARLIER of this run's journal. */
struct earlier {
    char digest[DIGEST_SIZE];
    size_t offset;
    bool is_used;
};

static size_t earlier_count(const struct run *run)
{
    return run->earlier.size / sizeof(struct earlier);
}

static struct earlier *earlier_at(const struct run *run, size_t index)
{
    return (struct earlier *)(void *)run->earlier.data + index;
}

bool retry_index(struct run *run, struct error *error)
{
    struct span journal = buf_span(&run->journal.entries), rest = journal;
    struct entry entry;
    for (size_t offset = 0; entry_take(&rest, &entry); offset = journal.size - rest.size) {
        if (entry.kind == ENTRY_EARLIER && entry.name.size == DIGEST_SIZE - 1) {
            struct earlier earlier = {.offset = offset};
            memcpy(earlier.digest, entry.name.data, entry.name.size);
            buf_append_bytes(&run->earlier, &earlier, sizeof earlier);
        } else if (entry.kind == ENTRY_SETTLE && entry.number &&
                   entry.number <= earlier_count(run)) {
            earlier_at(run, entry.number - 1)->is_used = true;
        }
    }
    return !run->earlier.failed || error_no_memory(error);
}

static void take_result(struct call *call, size_t index)
{
    struct run *run = call->run;
    struct span rest = span_after(buf_span(&run->journal.entries), earlier_at(run, index)->offset);
    struct entry entry = {0};
    entry_take(&rest, &entry);
    call->record.decision = DECISION_REPLAYED;
    /* Never used up, so that no loop of tries in the code can get past it. */
    if (entry.flags & ENTRY_UNKNOWN) {
        call_fail(
            call, "OutcomeUnknown",
            "%s was sent by the run that this one retries, and may have taken effect, so it is "
            "not sent again. Check whether it did; a run without retryOf can send it.",
            call->record.fn);
        return;
    }
    earlier_at(run, index)->is_used = true;
    call->earlier = (uint32_t)index + 1;
    if (entry.flags & ENTRY_VALUE_LOST) {
        call_fail(
            call, "ResultLost",
            "%s succeeded in the run that this one retries, but its result was too large to keep",
            call->record.fn);
        return;
    }
    /* From a copy, because settling the call makes the journal grow, and so move. */
    AUTO_BUF struct buf copy = {0};
    entry_append(&copy, &entry);
    rest = buf_span(&copy);
    if (entry_take(&rest, &entry))
        call_resolve(call, entry.value);
    else
        call_fail(call, "Error", "out of memory");
}

bool retry_answer(struct call *call)
{
    const struct run *run = call->run;
    if (!run->earlier.size || !call_is_listed(call))
        return false;
    char digest[DIGEST_SIZE];
    if (!digest_of(span_of(call->record.fn), call->record.input, digest)) {
        call_fail(call, "Error", "out of memory");
        return true;
    }
    for (size_t i = 0; i < earlier_count(run); i++) {
        if (!earlier_at(run, i)->is_used && strcmp(earlier_at(run, i)->digest, digest) == 0) {
            take_result(call, i);
            return true;
        }
    }
    return false;
}
