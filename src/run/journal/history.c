#include "run/journal/history.h"

#include <stdio.h>

#include "base/emit.h"
#include "base/members.h"
#include "base/utf8.h"

static void free_parsed(struct history *history)
{
    for (size_t i = 0; i < history->call_count; i++) {
        free(history->calls[i].fn);
        free(history->calls[i].error);
        free(history->calls[i].target);
    }
    free(history->calls);
    free(history->logs);
    run_error_free(&history->result.error);
    *history = (struct history){.journal = history->journal, .answers = history->answers};
}

void history_free(struct history *history)
{
    free_parsed(history);
    buf_free(&history->journal);
    buf_free(&history->answers);
}

static int compare_with_call(const void *seq, const void *call)
{
    uint32_t wanted = *(const uint32_t *)seq, found = ((const struct past_call *)call)->made.call;
    return (wanted > found) - (wanted < found);
}

struct past_call *history_find(const struct history *history, uint32_t seq)
{
    return bsearch(&seq, history->calls, history->call_count, sizeof *history->calls,
                   compare_with_call);
}

const struct past_call *history_find_unknown(const struct history *history)
{
    for (size_t i = 0; i < history->call_count; i++) {
        const struct past_call *call = &history->calls[i];
        if ((call->sent.flags & ENTRY_HAS_EFFECTS) && !call->settled.kind)
            return call;
    }
    return NULL;
}

enum call_wait past_call_open_wait(const struct past_call *call)
{
    if (call->sent.kind || call->settled.kind)
        return WAIT_NONE;
    if (call->waited[FOR_CLIENT])
        return WAIT_CLIENT;
    return call->waited[FOR_APPROVAL] ? WAIT_APPROVAL : WAIT_NONE;
}

enum call_wait past_call_unanswered_wait(const struct past_call *call)
{
    enum call_wait wait = past_call_open_wait(call);
    return call->answers[wait == WAIT_CLIENT ? FOR_CLIENT : FOR_APPROVAL].kind ? WAIT_NONE : wait;
}

void history_append_usage(struct buf *journal, const struct run_stats *stats, double used_ms)
{
    AUTO_BUF struct buf json = {0};
    run_stats_emit(&json, stats);
    entry_append(journal,
                 &(struct entry){ENTRY_USAGE, .number = used_ms > 0 ? (uint32_t)used_ms : 0,
                                 .value.json = buf_span(&json)});
    journal->failed |= json.failed;
}

void history_append_end(struct buf *journal, const struct run_result *result)
{
    AUTO_BUF struct buf json = {0};
    struct entry end = {ENTRY_END, .name = span_of(run_status_name(result->status)),
                        .value = result->value};
    if (result->status != RUN_OK) {
        buf_append_char(&json, '{');
        emit_key(&json, "error");
        run_error_emit(&json, &result->error);
        emit_text_field(&json, "limit", run_limit_name(result->limit));
        buf_append_char(&json, '}');
        end.value = (struct value){buf_span(&json)};
    }
    end.value.bytes = result->leftovers;
    entry_append(journal, &end);
    journal->failed |= json.failed;
}

static void read_usage(struct run_stats *stats, struct span json)
{
    MEMBERS_PICK(json, MEMBER("ms", &stats->ms), MEMBER("cpuMs", &stats->cpu_ms),
                 MEMBER("memoryBytes", &stats->memory_bytes), MEMBER("opsUsed", &stats->ops_used),
                 MEMBER("fileOpsUsed", &stats->file_ops_used),
                 MEMBER("logsDropped", &stats->logs_dropped));
}

static bool read_end(struct run_result *result, const struct entry *entry)
{
    struct error ignored;
    result->leftovers = entry->value.bytes;
    if (result->leftovers.size && !scan_validate(result->leftovers, 0, &ignored))
        return false;
    result->status = RUN_OK;
    while (result->status < RUN_PENDING && !span_is(entry->name, run_status_name(result->status)))
        result->status++;
    if (result->status == RUN_OK) {
        result->value = (struct value){entry->value.json, .tagged = entry->value.tagged};
        return true;
    }
    run_error_read(&result->error, scan_member(entry->value.json, "error"));
    struct span limit = scan_member(entry->value.json, "limit");
    for (enum run_limit each = LIMIT_TIMEOUT; each <= LIMIT_CRASH; each++)
        if (scan_is(limit, run_limit_name(each)))
            result->limit = each;
    return result->status != RUN_PENDING;
}

static void read_log(struct history *history, const struct entry *entry)
{
    struct log_entry *log = &history->logs[history->log_count++];
    *log = (struct log_entry){.at_ms = entry->ms, .text = entry->value.bytes};
    if (entry->value.json.size)
        log->arguments = entry->value.json;
    for (enum log_level level = 0; level < LOG_LEVEL_COUNT; level++)
        if (span_is(entry->name, log_level_name(level)))
            log->level = level;
    list_append(&history->result.logs, &log->link);
}

static bool read_call(struct history *history, const struct entry *entry)
{
    uint32_t last_seq = history->call_count ? history->calls[history->call_count - 1].made.call : 0;
    history->calls[history->call_count++].made = *entry;
    return entry->call > last_seq;
}

static bool read_call_event(struct history *history, const struct entry *entry)
{
    struct past_call *call = history_find(history, entry->call);
    if (!call)
        return false;
    if (entry->kind == ENTRY_WAIT && wait_kind_of(entry) == FOR_APPROVAL)
        call->question = entry->value.json;
    if (entry->kind == ENTRY_WAIT)
        call->waited[wait_kind_of(entry)] = true;
    else if (entry->kind == ENTRY_SETTLE)
        call->settled = *entry;
    else
        call->sent = entry->kind == ENTRY_SEND ? *entry : (struct entry){0};
    return true;
}

static bool read_entry(struct history *history, const struct entry *entry)
{
    switch (entry->kind) {
    case ENTRY_BEGIN:
        history->begin = *entry;
        return true;
    case ENTRY_INPUT:
        history->input = *entry;
        return true;
    case ENTRY_CALL:
        return read_call(history, entry);
    case ENTRY_WAIT:
    case ENTRY_SEND:
    case ENTRY_NOT_SENT:
    case ENTRY_SETTLE:
        return read_call_event(history, entry);
    case ENTRY_LOG:
        read_log(history, entry);
        return true;
    case ENTRY_FULL:
        history->is_full = true;
        return true;
    case ENTRY_USAGE:
        read_usage(&history->result.stats, entry->value.json);
        history->used_ms = entry->number;
        return true;
    case ENTRY_END:
        history->has_ended = true;
        return read_end(&history->result, entry);
    case ENTRY_EARLIER:
    case ENTRY_CLOCK:
    case ENTRY_LIST:
    case ENTRY_FINISH:
    case ENTRY_TICK:
        return true;
    default:
        return false;
    }
}

static bool make_room(struct history *history)
{
    size_t calls = 1, logs = 1; /* calloc of nothing may give NULL */
    struct entry entry;
    for (struct span rest = buf_span(&history->journal); entry_take(&rest, &entry);) {
        calls += entry.kind == ENTRY_CALL;
        logs += entry.kind == ENTRY_LOG;
    }
    history->calls = calloc(calls, sizeof *history->calls);
    history->logs = calloc(logs, sizeof *history->logs);
    return history->calls && history->logs;
}

/* Fronts pass this JSON on as it is, so a damaged store could otherwise break their messages. */
static bool is_sound(const struct entry *entry)
{
    struct error ignored;
    return !entry->value.json.size || scan_validate(entry->value.json, SCAN_ANY_BYTES, &ignored);
}

static bool read_journal(struct history *history)
{
    struct span journal = buf_span(&history->journal);
    for (struct entry entry; entry_take(&journal, &entry);)
        if (!is_sound(&entry) || !read_entry(history, &entry))
            return false;
    return !journal.size && history->begin.kind;
}

static bool read_answers(struct history *history)
{
    struct span answers = buf_span(&history->answers);
    for (struct entry entry; entry_take(&answers, &entry);) {
        struct past_call *call = history_find(history, entry.call);
        if (!call || !is_sound(&entry))
            return false;
        if (entry.kind == ENTRY_ANSWER)
            call->answers[wait_kind_of(&entry)] = entry;
        else if (entry.kind == ENTRY_RESERVATION)
            call->reservation = entry;
        else
            return false;
    }
    return !answers.size;
}

static enum call_decision decision_of(const struct past_call *call)
{
    unsigned flags = call->sent.flags | call->settled.flags | call->answers[FOR_APPROVAL].flags;
    if (flags & ENTRY_REPLAYED)
        return DECISION_REPLAYED;
    if (flags & ENTRY_REJECTED)
        return DECISION_REJECTED;
    if (flags & ENTRY_APPROVED)
        return DECISION_APPROVED;
    return call->waited[FOR_APPROVAL] ? DECISION_DEFERRED : DECISION_NONE;
}

static enum call_outcome outcome_of(const struct past_call *call)
{
    if (!call->settled.kind)
        return past_call_was_sent(call) ? CALL_UNFINISHED : CALL_NOT_SENT;
    if (!(call->settled.flags & ENTRY_IS_ERROR))
        return CALL_SUCCEEDED;
    return call->sent.kind || call->answers[FOR_CLIENT].kind ? CALL_FAILED : CALL_NOT_SENT;
}

static bool fill_record(struct history *history, struct past_call *call)
{
    bool is_listed = call->made.flags & ENTRY_IS_LISTED;
    if (!is_listed && call->settled.kind)
        return true;
    call->fn = span_dup(call->made.name);
    AUTO_BUF struct buf message = {0};
    if ((call->settled.flags & ENTRY_IS_ERROR) &&
        scan_string(scan_member(call->settled.value.json, "message"), &message))
        call->error = span_dup(utf8_prefix(buf_span(&message), MAX_RECORDED_ERROR));
    call->target = scan_text(scan_member(call->question, "target"));
    call->record = (struct call_record){
        .target = call->target,
        .is_required = !scan_member(call->question, "subject").data,
        .seq = call->made.call,
        .fn = call->fn,
        .input = call->made.value,
        .is_input_cut = call->made.flags & ENTRY_INPUT_CUT,
        .has_effects = call->made.flags & ENTRY_HAS_EFFECTS,
        .is_read_only = call->made.flags & ENTRY_READ_ONLY,
        .is_in_doubt = call->settled.flags & ENTRY_UNKNOWN,
        .error = call->error,
        .at_ms = call->made.ms,
        .ms = call->settled.ms,
    };
    if (is_listed)
        list_append(&history->result.calls, &call->record.link);
    return call->fn;
}

static bool fail_as_damaged(const struct history *history, struct error *error)
{
    return error_set(error, "the journal of run %s is damaged", history->result.id);
}

bool history_parse_answers(struct history *history, struct error *error)
{
    struct past_call *end = history->calls + history->call_count;
    for (struct past_call *call = history->calls; call < end; call++)
        call->answers[FOR_APPROVAL] = call->answers[FOR_CLIENT] = call->reservation =
            (struct entry){0};
    if (history->answers.failed)
        return error_no_memory(error);
    if (!read_answers(history))
        return fail_as_damaged(history, error);
    for (struct past_call *call = history->calls; call < end; call++) {
        call->record.decision = decision_of(call);
        call->record.outcome = outcome_of(call);
        call->record.wait = history->has_ended ? WAIT_NONE : past_call_unanswered_wait(call);
    }
    return true;
}

bool history_parse(struct history *history, const char *id, struct error *error)
{
    free_parsed(history);
    struct run_result *result = &history->result;
    snprintf(result->id, sizeof result->id, "%s", id);
    result->status = RUN_PENDING;
    list_init(&result->logs);
    list_init(&result->calls);
    if (history->journal.failed || !make_room(history))
        return error_no_memory(error);
    if (!read_journal(history))
        return fail_as_damaged(history, error);
    for (size_t i = 0; i < history->call_count; i++)
        if (!fill_record(history, &history->calls[i]))
            return error_no_memory(error);
    return history_parse_answers(history, error);
}
