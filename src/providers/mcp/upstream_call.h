/* One call to a server, shared by calls.c and the files that carry it through further requests. */
#pragma once

#include "providers/mcp/upstream.h"

/* The request that the call sends next, or has sent. */
enum call_step {
    STEP_CALL_TOOL,
    STEP_READ_RESOURCE,
    STEP_LIST_RESOURCES,
    STEP_LIST_TEMPLATES,
    STEP_AWAIT_TASK, /* legacy */
    STEP_POLL_TASK,
    STEP_UPDATE_TASK,
};

struct upstream_call {
    struct list link; /* in the upstream's `waiting`, `queued` or `sent` */
    struct tenant_calls *tenant;
    struct admission_ticket ticket;
    struct upstream *upstream;
    struct call *call;
    bool is_sent;                /* it is in `sent`, where it stays while it waits between steps */
    struct mcp_pending *pending; /* NULL between steps */
    enum call_step step;
    struct buf continuation; /* members of the step's params that an earlier result asked for */
    bool resent;             /* a step that the server turned away has been sent again */

    /* questions.c */
    unsigned rounds;
    bool has_waited_enough; /* a question has timed out, so its clock is not stopped again */

    /* resources.c */
    struct mcp_pages pages;
    struct buf listed; /* a JSON array, without its closing bracket */

    /* tasks.c */
    char *task_id;
    struct timer *poll_timer;
    struct texts asked_keys;
};

/* calls.c. All but the first may end the call, and so free the record. */

/* Queues the present step. It keeps its turn, ahead of the calls that have not been sent at all. */
void upstream_calls_send_again(struct upstream_call *record);
/* Takes the result of `tools/call` or `resources/read`, however it came. */
void upstream_calls_take_result(struct upstream_call *record, struct span json);
/* Resolves the call with that JSON, or ends its run if writing it ran out of memory. */
void upstream_calls_resolve(struct upstream_call *record, const struct buf *json);
/* Rejects the call with a ToolError. */
void upstream_calls_throw(struct upstream_call *record, struct span message);
/* Throws a JSON-RPC error as a ToolError. */
void upstream_calls_throw_refusal(struct upstream_call *record, struct span message,
                                  struct span error);

/* Has a modern server's `inputRequests` answered, but for `asked_keys`, and sends the answers. */
void questions_ask(struct upstream_call *record, struct span requests);
/* Stops the call's clock if a question may be delaying it, and else starts it. */
void questions_suspend(struct upstream_call *record);
/* Withdraws the questions of one call; with NULL, those that are a legacy server's requests. */
void questions_drop(struct upstream *upstream, const struct upstream_call *record);

/* The first step of a call of that function. */
enum call_step resources_first_step(const struct tool *tool);
/* An absent result stands for a list that the server does not have. */
void resources_take_page(struct upstream_call *record, struct span result);
void resources_take_contents(struct upstream_call *record, struct span result);

/* Whether a result of `tools/call` is a task. If so, the call goes on by following it. */
bool tasks_begin(struct upstream_call *record, struct span result);
/* Takes the result of STEP_POLL_TASK or STEP_UPDATE_TASK. */
void tasks_advance(struct upstream_call *record, struct span result);
/* Frees what a task needed, and cancels one that has not ended. */
void tasks_end(struct upstream_call *record, bool has_ended);
