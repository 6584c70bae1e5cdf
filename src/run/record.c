/*
 * Writes a run's journal, in memory. Past a size it keeps only what is needed to tell which effects
 * happened; the run goes on, but can no longer be replayed.
 */
#include "run/state.h"

#define MAX_JOURNAL_BYTES (1024 * MIB)
/* A result this small is kept even then, if the call is one that is always recorded. */
#define SMALL_VALUE_BYTES (2 * KIB)

size_t record_limit(const struct run *run)
{
    size_t share = (size_t)run->request.caps.memory_mb * MIB / 4;
    return share < MAX_JOURNAL_BYTES ? share : MAX_JOURNAL_BYTES;
}

static size_t size_of(struct value value)
{
    return value.json.size + value.bytes.size;
}

static void add(struct run *run, struct entry entry)
{
    if (run->context->store)
        entry_append(&run->journal.entries, &entry);
}

static bool has_room(struct run *run, size_t size)
{
    struct journal *journal = &run->journal;
    if (!journal->is_full && run->context->store &&
        journal->entries.size + size > record_limit(run)) {
        journal->is_full = true;
        add(run, (struct entry){ENTRY_FULL});
    }
    return !journal->is_full;
}

/* A retry must know of each of these. The caps bound how many there are. */
static bool is_always_recorded(const struct call *call)
{
    return call_is_listed(call) || !call->record.is_read_only;
}

static unsigned decision_flags(const struct call *call)
{
    static const unsigned flags[] = {
        [DECISION_APPROVED] = ENTRY_APPROVED,
        [DECISION_REJECTED] = ENTRY_REJECTED,
        [DECISION_REPLAYED] = ENTRY_REPLAYED,
    };
    return flags[call->record.decision];
}

void record_call(const struct call *call)
{
    struct run *run = call->run;
    const struct call_record *record = &call->record;
    struct value input = record->input;
    bool fits = has_room(run, size_of(input));
    if (!fits && !is_always_recorded(call))
        return;
    /* No cap bounds what all the writes to files hold. A retry then meets this one as a conflict.
     */
    if (!fits && !call_is_listed(call) && !record->has_effects)
        input.bytes = SPAN_NONE;
    add(run, (struct entry){
                 .kind = ENTRY_CALL,
                 .flags = (record->has_effects ? ENTRY_HAS_EFFECTS : 0) |
                          (call_is_listed(call) ? ENTRY_IS_LISTED : 0) |
                          (record->is_read_only ? ENTRY_READ_ONLY : 0),
                 .call = record->seq,
                 .number = (uint32_t)(call->function.namespace - run->namespaces),
                 .ms = record->at_ms,
                 .name = span_of(record->fn),
                 .value = input,
             });
}

void record_step(const struct call *call, enum entry_kind kind)
{
    unsigned flags = (call->record.wait == WAIT_CLIENT ? ENTRY_FROM_CLIENT : 0) |
                     (call->record.has_effects ? ENTRY_HAS_EFFECTS : 0);
    if (is_always_recorded(call))
        add(call->run, (struct entry){kind, flags | decision_flags(call), call->record.seq});
}

void record_question(const struct call *call, struct span description)
{
    add(call->run,
        (struct entry){ENTRY_WAIT, ENTRY_HAS_EFFECTS, call->record.seq, .value.json = description});
}

void record_outcome(const struct call *call, unsigned flags, struct value value)
{
    struct run *run = call->run;
    bool fits = has_room(run, size_of(value));
    if (!fits && !is_always_recorded(call))
        return;
    if (!fits && size_of(value) > SMALL_VALUE_BYTES) {
        flags |= ENTRY_VALUE_LOST;
        value = (struct value){0};
    }
    add(run, (struct entry){ENTRY_SETTLE, flags | decision_flags(call), call->record.seq,
                            call->earlier, call->record.ms, .value = value});
    if (call->record.has_effects)
        keep_soon(run);
}

void record_log(struct run *run, const struct log_entry *log)
{
    add(run,
        (struct entry){ENTRY_LOG, .ms = log->at_ms, .name = span_of(log_level_name(log->level)),
                       .value = {log->arguments, log->text}});
}

void record_event(struct run *run, struct entry entry)
{
    if (has_room(run, size_of(entry.value)))
        add(run, entry);
}
