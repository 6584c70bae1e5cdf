/* What a run did, and how it ended. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/list.h"
#include "run/caps.h"
#include "wire/numbers.h"
#include "wire/value.h"

#define RUN_ID_SIZE 21              /* with its NUL */
#define CALL_ID_SIZE 32             /* the run's id, a dash and the call's seq */
#define MAX_LISTED_INPUT (16 * KIB) /* a longer one is cut, once its call no longer waits */
#define MAX_RECORDED_ERROR 1024     /* bytes of a call's error that the result keeps */

enum run_status {
    RUN_OK,
    RUN_ERROR,
    RUN_LIMIT,
    RUN_ABORTED,
    RUN_PENDING,
};

enum run_limit {
    LIMIT_NONE,
    LIMIT_TIMEOUT,
    LIMIT_BUSY,
    LIMIT_MEMORY,
    LIMIT_OPS,
    LIMIT_INPUT,
    LIMIT_OUTPUT,
    LIMIT_CRASH,
};

struct log_entry {
    struct list link;
    enum log_level level;
    double at_ms;
    struct span text;
    struct span arguments; /* a JSON array, if the request asked for it */
};

enum call_outcome {
    CALL_NOT_SENT,
    CALL_UNFINISHED, /* sent and not answered: it may have taken effect */
    CALL_SUCCEEDED,
    CALL_FAILED,
};

enum call_decision {
    DECISION_NONE,
    DECISION_APPROVED,
    DECISION_REJECTED,
    DECISION_DEFERRED,
    DECISION_REPLAYED,
};

/* What a call waits for. */
enum call_wait {
    WAIT_NONE,
    WAIT_APPROVAL,
    WAIT_CLIENT, /* the result of a TOOL_CLIENT_SIDE function */
};

struct call_record {
    struct list link;
    uint32_t seq;       /* from 1 */
    const char *fn;     /* `namespace.function`, as the guest spells it */
    struct value input; /* exactly what is, or would be, sent */
    bool is_input_cut;  /* the call has ended, and `input` is only its start */
    const char *target; /* while it waits for approval: its provider's; or NULL, or "" */
    bool is_required;   /* while it waits for approval: no approval of it outlasts the run */
    bool has_effects;   /* its tool is gated or durable */
    bool is_read_only;  /* its tool is known to change nothing */
    bool is_in_doubt;   /* it failed in such a way that it may still have taken effect */
    enum call_wait wait;
    enum call_decision decision;
    enum call_outcome outcome;
    const char *error; /* the message, if it failed */
    double at_ms;      /* when it was made, from the run's start */
    double ms;         /* how long it was in flight */
};

/* Whether the call is in its run result's list. */
static inline bool call_record_is_listed(const struct call_record *call)
{
    return !list_empty(&call->link);
}

struct run_error {
    struct buf name, message, stack;
    int64_t line, column; /* from 1; 0 if unknown */
};

struct run_stats {
    double ms, cpu_ms;
    uint64_t memory_bytes, ops_used, file_ops_used, logs_dropped;
};

struct run_result {
    char id[RUN_ID_SIZE];
    enum run_status status;
    enum run_limit limit;
    struct value value;     /* when ok: valid JSON on one line */
    bool returned_nothing;  /* the value's `null` stands for `undefined` */
    struct run_error error; /* when error, limit or aborted */
    struct span leftovers;  /* as run/leftovers.h describes; mostly absent */
    struct list logs;       /* of struct log_entry */
    struct list calls;      /* of struct call_record; those that wait are the `pending` ones */
    struct run_stats stats;
};

const char *run_status_name(enum run_status status);
const char *run_limit_name(enum run_limit limit);
const char *log_level_name(enum log_level level);
const char *call_outcome_name(enum call_outcome outcome);
/* NULL for DECISION_NONE. */
const char *call_decision_name(enum call_decision decision);
void run_error_set(struct run_error *error, const char *name, const char *message);
/* From valid JSON, as run_error_emit writes it. Members of the wrong type are passed over. */
void run_error_read(struct run_error *error, struct span json);
void run_error_free(struct run_error *error);
void call_id_format(char id[static CALL_ID_SIZE], const char *run_id, uint32_t seq);

/* The public JSON forms, each on one line. A tagged value has `"tagged": true` beside it. */
void run_result_emit(struct buf *out, const struct run_result *result);
/* What to leave out of a result, for a client that has it already or gets it separately. */
struct result_omissions {
    size_t calls, logs; /* how many of the first */
    bool value;
};

/* As run_result_emit, but the object is left open. */
void run_result_emit_open(struct buf *out, const struct run_result *result,
                          struct result_omissions omitted);
/* The members that follow `runId` and `status`, for an object that the caller has opened. */
void run_result_emit_fields(struct buf *out, const struct run_result *result,
                            struct result_omissions omitted);
void run_error_emit(struct buf *out, const struct run_error *error);
void run_stats_emit(struct buf *out, const struct run_stats *stats);
void log_entry_emit(struct buf *out, const struct log_entry *entry);
/* Appends the short JSON that stands for an input longer than MAX_LISTED_INPUT. */
void call_input_cut(struct buf *out, struct span json);
void call_record_emit(struct buf *out, const struct call_record *call);
/* As an item of `pending`. */
void call_record_emit_pending(struct buf *out, const char *run_id, const struct call_record *call);
