/* Everything that a long-lived worker can send is in the table here. The worker may be hostile. */
#include "base/timer.h"
#include "loader/resident_internal.h"
#include "loader/weight.h"

static void crash(struct resident *resident, struct error *error)
{
    error_wrap(error, "The worker crashed");
    resident_stop(resident, OUTCOME_CRASH, error->message);
}

static void on_rpc(struct resident *resident, const struct frame *frame)
{
    struct error error;
    if (!peer_receive(&resident->peer, frame, &error))
        crash(resident, &error);
}

static void on_answer(struct resident *resident, const struct frame *frame)
{
    if (resident_bill(resident))
        on_rpc(resident, frame);
}

static void on_enter(struct resident *resident, const struct frame *frame)
{
    struct invocation *invocation = invocation_find(&resident->peer, frame->id);
    if (!invocation || !resident_bill(resident))
        return;
    resident->running = invocation;
    resident_arm(resident);
}

static void on_leave(struct resident *resident, const struct frame *frame)
{
    const struct invocation *invocation = invocation_find(&resident->peer, frame->id);
    struct error error;
    size_t weight;
    if (!invocation || invocation->left || !resident_bill(resident))
        return;
    if (frame->value.json.size) {
        if (!weight_of(frame->value.json, SPAN_NONE, &weight, &error)) {
            crash(resident, &error);
            return;
        }
        resident_tell_tails(resident, frame->value.json, weight, invocation->depth);
    }
    on_rpc(resident, frame);
    if (resident->running && resident->running->left)
        resident_bill_the_oldest(resident);
}

static void on_started(struct resident *resident, const struct frame *frame)
{
    if (frame->flags & FRAME_IS_ERROR) {
        struct error error;
        error_set(&error, "Failed to start the worker: %.*s", SPAN_ARGS(frame->value.bytes));
        resident_stop(resident, OUTCOME_START_FAILED, error.message);
    } else if (resident_bill(resident)) {
        resident->phase = RESIDENT_SERVING;
        resident_arm(resident);
        loader_review(resident->peer.loader);
        if (resident->plan.host)
            resident->plan.host->on_started(resident->plan.owner, NULL);
    }
}

static void on_module(struct resident *resident, const struct frame *frame)
{
    const struct resident_host *host = resident->plan.host;
    AUTO_BUF struct buf content = {0};
    struct error error = {.message = "the worker has been replaced"};
    bool found = host && host->read_module(resident->plan.owner, frame->value.bytes,
                                           frame->target == 1, &content, &error);
    resident_send(resident, &(struct frame){
                                .kind = FRAME_REPLY,
                                .flags = found ? 0 : FRAME_IS_ERROR,
                                .value.bytes = found ? buf_span(&content) : span_of(error.message),
                            });
}

static void on_idle(struct resident *resident, const struct frame *frame)
{
    if (frame->id != resident->frames_sent)
        return;
    if (frame->target != FRAME_NEVER) {
        timer_start(resident->tick, frame->target);
        return;
    }
    timer_stop(resident->tick);
    if (!resident->peer.asked.count)
        resident_on_stall(resident);
}

static void on_usage(struct resident *resident, const struct frame *frame)
{
    (void)resident, (void)frame;
}

static void on_out_of_memory(struct resident *resident, const struct frame *frame)
{
    (void)frame;
    resident_stop(resident, OUTCOME_MEMORY, "The worker exceeded its memory limit.");
}

enum {
    STARTING = 1 << RESIDENT_STARTING,
    SERVING = 1 << RESIDENT_SERVING,
};

/* A message is refused at 32 MiB. Up to this size, its sender lives to hear of that. */
#define MESSAGE_BYTES (72 * MIB)

static const struct permission {
    unsigned phases;
    enum peer_rank rank;
    size_t size;
    void (*handle)(struct resident *resident, const struct frame *frame);
} permissions[FRAME_KIND_COUNT] = {
    [FRAME_REQUEST] = {SERVING, PEER_CHILD, MESSAGE_BYTES, on_rpc},
    [FRAME_INVOKE] = {SERVING, PEER_CHILD, MESSAGE_BYTES, on_rpc},
    [FRAME_ANSWER] = {SERVING, PEER_CHILD, MESSAGE_BYTES, on_answer},
    [FRAME_CANCEL] = {SERVING, PEER_CHILD, 0, on_rpc},
    [FRAME_RELEASE] = {STARTING | SERVING, PEER_CHILD, 0, on_rpc},
    [FRAME_ENTER] = {SERVING, PEER_CHILD, 0, on_enter},
    [FRAME_LEAVE] = {SERVING, PEER_CHILD, 4 * MIB, on_leave},
    [FRAME_STARTED] = {STARTING, PEER_CHILD, 64 * KIB, on_started},
    [FRAME_LOG] = {STARTING | SERVING, PEER_CHILD, 1 * MIB, resident_on_log},
    [FRAME_IDLE] = {STARTING | SERVING, PEER_CHILD, 0, on_idle},
    [FRAME_USAGE] = {STARTING | SERVING, PEER_CHILD, 0, on_usage},
    [FRAME_OUT_OF_MEMORY] = {STARTING | SERVING, PEER_CHILD, 0, on_out_of_memory},
    [FRAME_LOAD] = {STARTING | SERVING, PEER_PARENT, 400 * MIB, on_rpc},
    [FRAME_UNLOAD] = {STARTING | SERVING, PEER_PARENT, 0, on_rpc},
    [FRAME_MODULE] = {STARTING | SERVING, PEER_PARENT, 4 * KIB, on_module},
};

bool resident_admit(void *owner, const struct frame_header *header)
{
    const struct resident *resident = owner;
    if (header->kind >= FRAME_KIND_COUNT)
        return false;
    const struct permission *permission = &permissions[header->kind];
    return (permission->phases & 1U << resident->phase) &&
           resident->peer.rank >= permission->rank &&
           frame_size(header) - sizeof *header <= permission->size;
}

void resident_on_frame(void *owner, const struct frame *frame)
{
    struct resident *resident = owner;
    /* It has read its code, and so can never be replaced unnoticed. */
    buf_free(&resident->unread);
    permissions[frame->kind].handle(resident, frame);
}
