/*
 * Brings a new worker to where the journal ends. A worker's behaviour follows from the frames that
 * it is sent, so it is sent the same ones in the same order, and each call that it makes must be
 * the recorded one. Meanwhile no call is sent and no answer is taken: a worker that diverges, by
 * chance or by design, has no effect.
 */
#include "base/scan.h"
#include "run/state.h"

/* How the new worker wants a call answered. */
struct reply {
    uint32_t id;
    bool blocking;
};

static struct reply *reply_to(const struct run *run, uint32_t seq)
{
    const struct buf *replies = &run->replay.replies;
    struct reply *all = (void *)replies->data;
    return seq >= 1 && seq <= replies->size / sizeof *all ? &all[seq - 1] : NULL;
}

/* The entry under the cursor, and the offset after it. False at the end. */
static bool peek(const struct run *run, struct entry *entry, size_t *next)
{
    const struct replay *replay = &run->replay;
    struct span rest =
        span_after((struct span){run->journal.entries.data, replay->end}, replay->at);
    bool found = entry_take(&rest, entry);
    *next = replay->end - rest.size;
    return found;
}

void replay_append_clock(const struct run *run, struct buf *readings)
{
    struct entry entry;
    for (struct span rest = buf_span(&run->journal.entries); entry_take(&rest, &entry);)
        if (entry.kind == ENTRY_CLOCK)
            buf_append(readings, entry.value.bytes);
}

void replay_diverge(struct run *run, const char *deed)
{
    struct entry expected = {0};
    size_t next;
    peek(run, &expected, &next);
    if (expected.kind == ENTRY_CALL)
        run_fail(run, "ReplayMismatch",
                 "On replay the code %s, where it had made call %u (%.*s). Nothing more was sent.",
                 deed, expected.call, SPAN_ARGS(expected.name));
    else
        run_fail(run, "ReplayMismatch",
                 "On replay the code %s, which it had not done before. Nothing more was sent.",
                 deed);
}

/* Open calls now belong to the new worker. */
static bool readdress_calls(struct run *run)
{
    for (enum call_stage stage = 0; stage < STAGE_COUNT; stage++) {
        LIST_EACH(link, &run->stages[stage]) {
            struct call *call = CONTAINER_OF(link, struct call, stage_link);
            const struct reply *reply = reply_to(run, call->record.seq);
            if (!reply)
                return false;
            call->reply_id = reply->id;
            call->blocking = reply->blocking;
        }
    }
    return true;
}

static void finish(struct run *run)
{
    struct replay *replay = &run->replay;
    if (!readdress_calls(run)) {
        replay_diverge(run, "left out a call");
        return;
    }
    buf_free(&replay->replies);
    replay->is_on = false;
    watchdog_set_time_left(run, replay->time_left);
    approvals_continue(run);
}

static void send_outcome(struct run *run, const struct entry *entry)
{
    const struct reply *reply = reply_to(run, entry->call);
    unsigned flags = entry->flags & ENTRY_IS_ERROR ? FRAME_IS_ERROR : 0;
    if (reply)
        frames_send(run, &(struct frame){reply->blocking ? FRAME_REPLY : FRAME_SETTLE, flags,
                                         reply->id, .value = entry->value});
}

static bool is_failed_list(const struct entry *entry)
{
    return entry->kind == ENTRY_LIST && (entry->flags & ENTRY_IS_ERROR);
}

/* Sends what the worker was sent, up to the next thing that it must do itself. */
static void advance(struct run *run)
{
    struct entry entry;
    for (size_t next; run_has_worker(run) && peek(run, &entry, &next); run->replay.at = next) {
        if (entry.kind == ENTRY_CALL || is_failed_list(&entry))
            return;
        if (entry.kind == ENTRY_SETTLE)
            send_outcome(run, &entry);
        else if (entry.kind == ENTRY_TICK)
            frames_send(run, &(struct frame){.kind = FRAME_TICK});
    }
    if (run_has_worker(run))
        finish(run);
}

void replay_begin(struct run *run)
{
    struct replay *replay = &run->replay;
    /* The run has paid for this work once, so the replay has a clock of its own. */
    if (!replay->is_on)
        replay->time_left = watchdog_time_left(run);
    watchdog_set_time_left(run, (double)run->request.caps.timeout_ms);
    replay->is_on = true;
    replay->at = 0;
    replay->end = run->journal.entries.size;
    replay->logs_to_skip = run->log_lines;
    buf_free(&replay->replies);
    advance(run);
}

static bool is_same_input(struct value recorded, struct value input)
{
    AUTO_BUF struct buf json = {0};
    scan_compact(input.json, &json);
    return recorded.tagged == input.tagged && span_equals(recorded.json, buf_span(&json)) &&
           span_equals(recorded.bytes, input.bytes);
}

void replay_match_call(struct run *run, const struct function *function, const struct frame *frame)
{
    struct entry entry;
    size_t next;
    if (!peek(run, &entry, &next) || entry.kind != ENTRY_CALL ||
        !lists_is_function_of(function, &entry)) {
        replay_diverge(run, "called another function");
        return;
    }
    if (!is_same_input(entry.value, frame->value)) {
        replay_diverge(run, "passed other arguments");
        return;
    }
    struct reply reply = {frame->id, frame->flags & FRAME_IS_BLOCKING};
    buf_append_bytes(&run->replay.replies, &reply, sizeof reply);
    run->replay.at = next;
    advance(run);
}

bool replay_match_failed_list(struct run *run, uint32_t index)
{
    struct entry entry;
    size_t next;
    if (!peek(run, &entry, &next) || !is_failed_list(&entry) || entry.number != index)
        return false;
    frames_send(run, &(struct frame){FRAME_REPLY, FRAME_IS_ERROR, .value = entry.value});
    run->replay.at = next;
    advance(run);
    return true;
}

bool replay_is_possible(const struct run *run)
{
    return run->context->store && !run->journal.is_full && !run->journal.entries.failed;
}
