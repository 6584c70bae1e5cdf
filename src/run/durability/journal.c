#include "run/durability/journal.h"

#define MAX_JOURNAL_BYTES (1024 * MIB)
#define SMALL_JOURNAL_BYTES (1 * MIB)
/* A result this small is kept even in a full journal, if its call is always recorded. */
#define SMALL_VALUE_BYTES (2 * KIB)

struct journal {
    struct run *run;
    struct buf entries;
    bool is_full;
};

struct journal *journal_new(struct run *run)
{
    struct journal *journal = malloc(sizeof *journal);
    if (journal)
        *journal = (struct journal){run};
    return journal;
}

void journal_free(struct journal *journal)
{
    if (journal)
        buf_free(&journal->entries);
    free(journal);
}

void journal_adopt(struct journal *journal, struct buf *entries)
{
    journal->entries = *entries;
    *entries = (struct buf){0};
    budget_charge(&journal->run->budget, journal->entries.size);
}

bool journal_drop_if_full(struct journal *journal)
{
    if (!journal->is_full || journal->entries.failed || run_is_replaying(journal->run))
        return false;
    /* The entries still count against the run, since whoever reads it loads its whole journal. */
    struct budget *budget = &journal->run->budget;
    budget_release(budget, journal->entries.size);
    budget->limit -= journal->entries.size < budget->limit ? journal->entries.size : budget->limit;
    buf_free(&journal->entries);
    return true;
}

struct span journal_entries(const struct journal *journal)
{
    return buf_span(&journal->entries);
}

size_t journal_limit(const struct journal *journal)
{
    size_t share = (size_t)journal->run->request.caps.memory_mb * MIB / 4;
    return share < MAX_JOURNAL_BYTES ? share : MAX_JOURNAL_BYTES;
}

bool journal_is_full(const struct journal *journal)
{
    return journal->is_full;
}

bool journal_has_failed(const struct journal *journal)
{
    return journal->entries.failed;
}

bool journal_can_be_replayed(const struct journal *journal)
{
    return journal->run->context->store && !journal->is_full && !journal->entries.failed;
}

static size_t size_of(struct value value)
{
    return value.json.size + value.bytes.size;
}

static void add(struct journal *journal, struct entry entry)
{
    size_t before = journal->entries.size;
    if (journal->run->context->store)
        entry_append(&journal->entries, &entry);
    budget_charge(&journal->run->budget, journal->entries.size - before);
}

/* A large journal grows only in the first half of its tenant's budget: calls and replies need the
 * rest. */
static bool may_grow_by(const struct journal *journal, size_t size)
{
    const struct budget *tenant = journal->run->budget.parent;
    size_t total = journal->entries.size + size;
    return total <= journal_limit(journal) && (!tenant || total <= SMALL_JOURNAL_BYTES ||
                                               budget_fits(tenant, size + tenant->limit / 2));
}

static bool has_room(struct journal *journal, struct value value)
{
    if (!journal->is_full && journal->run->context->store &&
        !may_grow_by(journal, size_of(value))) {
        journal->is_full = true;
        add(journal, (struct entry){ENTRY_FULL});
    }
    return !journal->is_full;
}

/* A retry must know of each of these. The caps bound how many there are. */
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

void journal_add_call(struct journal *journal, const struct call_record *call, uint32_t namespace)
{
    struct value input = call->input;
    bool fits = has_room(journal, input);
    if (!fits && !is_always_recorded(call))
        return;
    /* No cap bounds what all writes to files hold. A retry then meets this one as a conflict. */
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
    add(journal, (struct entry){ENTRY_CALL, flags, call->seq, namespace, call->at_ms,
                                span_of(call->fn), input});
}

void journal_add_step(struct journal *journal, const struct call_record *call, enum entry_kind kind,
                      struct span json)
{
    unsigned flags = (call->wait == WAIT_CLIENT ? ENTRY_FROM_CLIENT : 0) |
                     (call->has_effects ? ENTRY_HAS_EFFECTS : 0) | decision_flags(call);
    if (is_always_recorded(call))
        add(journal, (struct entry){kind, flags, call->seq, .value.json = json});
}

void journal_add_outcome(struct journal *journal, const struct call_record *call, unsigned flags,
                         uint32_t earlier, struct value value)
{
    bool fits = has_room(journal, value);
    if (!fits && !is_always_recorded(call))
        return;
    if (!fits && size_of(value) > SMALL_VALUE_BYTES) {
        flags |= ENTRY_VALUE_LOST;
        value = (struct value){0};
    }
    add(journal, (struct entry){ENTRY_SETTLE, flags | decision_flags(call), call->seq, earlier,
                                call->ms, .value = value});
}

void journal_add_log(struct journal *journal, const struct log_entry *log)
{
    add(journal,
        (struct entry){ENTRY_LOG, .ms = log->at_ms, .name = span_of(log_level_name(log->level)),
                       .value = {log->arguments, log->text}});
}

void journal_add_for_replay(struct journal *journal, struct entry entry)
{
    if (has_room(journal, entry.value))
        add(journal, entry);
}
