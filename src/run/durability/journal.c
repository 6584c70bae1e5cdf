#include "run/durability/journal.h"

#include "run/internal.h"

#define MAX_JOURNAL_BYTES (1024 * MIB)
#define SMALL_JOURNAL_BYTES (1 * MIB)
/* A result this small is kept even in a full journal, if its call is always recorded. */
#define SMALL_VALUE_BYTES (2 * KIB)

void journal_adopt(struct run *run, struct buf *entries)
{
    run->journal.entries = buf_move(entries);
    budget_charge(&run->budget, run->journal.entries.size);
}

bool journal_drop_if_full(struct run *run)
{
    struct buf *entries = &run->journal.entries;
    if (!run->journal.is_full || entries->failed || replay_is_active(run))
        return false;
    /* The entries still count against the run, since whoever reads it loads its whole journal. */
    struct budget *budget = &run->budget;
    budget_release(budget, entries->size);
    budget->limit -= entries->size < budget->limit ? entries->size : budget->limit;
    buf_free(entries);
    return true;
}

void journal_free(struct journal *journal)
{
    buf_free(&journal->entries);
}

struct span journal_entries(const struct run *run)
{
    return buf_span(&run->journal.entries);
}

bool journal_is_full(const struct run *run)
{
    return run->journal.is_full;
}

bool journal_has_failed(const struct run *run)
{
    return run->journal.entries.failed;
}

size_t journal_limit(const struct run *run)
{
    size_t share = (size_t)run->request.caps.memory_mb * MIB / 4;
    return share < MAX_JOURNAL_BYTES ? share : MAX_JOURNAL_BYTES;
}

bool journal_can_be_replayed(const struct run *run)
{
    return run->context->store && !run->journal.is_full && !run->journal.entries.failed;
}

static size_t size_of(struct value value)
{
    return value.json.size + value.bytes.size;
}

static void add(struct run *run, struct entry entry)
{
    size_t before = run->journal.entries.size;
    if (run->context->store)
        entry_append(&run->journal.entries, &entry);
    budget_charge(&run->budget, run->journal.entries.size - before);
}

/* A large journal keeps to half of its tenant's budget, since calls and replies need the rest. */
static bool may_grow_by(const struct run *run, size_t size)
{
    const struct budget *tenant = run->budget.parent;
    size_t total = run->journal.entries.size + size;
    return total <= journal_limit(run) && (!tenant || total <= SMALL_JOURNAL_BYTES ||
                                           budget_fits(tenant, size + tenant->limit / 2));
}

static bool has_room(struct run *run, struct value value)
{
    if (!run->journal.is_full && run->context->store && !may_grow_by(run, size_of(value))) {
        run->journal.is_full = true;
        add(run, (struct entry){ENTRY_FULL});
    }
    return !run->journal.is_full;
}

/* A retry must know of each listed call and each effect. The caps bound how many there are. */
static bool is_always_recorded(const struct call_record *call)
{
    return call_record_is_listed(call) || !call->is_read_only;
}

static unsigned decision_flags(const struct call_record *call)
{
    static const unsigned flags[] = {
        [DECISION_APPROVED] = ENTRY_APPROVED,
        [DECISION_REJECTED] = ENTRY_REJECTED,
        [DECISION_REPLAYED] = ENTRY_REPLAYED,
    };
    return flags[call->decision];
}

void journal_add_call(struct run *run, const struct call_record *call, uint32_t namespace)
{
    struct value input = call->input;
    bool fits = has_room(run, input);
    if (!fits && !is_always_recorded(call))
        return;
    /*
     * No cap bounds the sum of all writes to files, so a full journal drops a write's content. A
     * retry cannot match such a write, and reports a conflict.
     */
    if (!fits && !call_record_is_listed(call))
        input.bytes = SPAN_NONE;
    /* A retry sends a read again, so it needs the whole input only of an effect. */
    AUTO_BUF struct buf start = {0};
    bool is_cut =
        !fits && call->is_read_only && !call->has_effects && input.json.size > MAX_LISTED_INPUT;
    if (is_cut) {
        call_input_cut(&start, input.json);
        input = (struct value){start.failed ? SPAN_NONE : buf_span(&start)};
    }
    unsigned flags = (call->has_effects ? ENTRY_HAS_EFFECTS : 0) | (is_cut ? ENTRY_INPUT_CUT : 0) |
                     (call_record_is_listed(call) ? ENTRY_IS_LISTED : 0) |
                     (call->is_read_only ? ENTRY_READ_ONLY : 0);
    add(run, (struct entry){ENTRY_CALL, flags, call->seq, namespace, call->at_ms, span_of(call->fn),
                            input});
}

void journal_add_step(struct run *run, const struct call_record *call, enum entry_kind kind,
                      struct span json)
{
    unsigned flags = (call->wait == WAIT_CLIENT ? ENTRY_FROM_CLIENT : 0) |
                     (call->has_effects ? ENTRY_HAS_EFFECTS : 0) | decision_flags(call);
    if (is_always_recorded(call))
        add(run, (struct entry){kind, flags, call->seq, .value.json = json});
}

void journal_add_outcome(struct run *run, const struct call_record *call, unsigned flags,
                         uint32_t earlier, struct value value)
{
    bool fits = has_room(run, value);
    if (!fits && !is_always_recorded(call))
        return;
    if (!fits && size_of(value) > SMALL_VALUE_BYTES) {
        flags |= ENTRY_VALUE_LOST;
        value = (struct value){0};
    }
    add(run, (struct entry){ENTRY_SETTLE, flags | decision_flags(call), call->seq, earlier,
                            call->ms, .value = value});
}

void journal_add_log(struct run *run, const struct log_entry *log)
{
    add(run,
        (struct entry){ENTRY_LOG, .ms = log->at_ms, .name = span_of(log_level_name(log->level)),
                       .value = {log->arguments, log->text}});
}

void journal_add_for_replay(struct run *run, struct entry entry)
{
    if (has_room(run, entry.value))
        add(run, entry);
}
