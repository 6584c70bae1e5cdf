/* What the files of the gateway share. */
#pragma once

#include "base/timer.h"
#include "front/gateway/consent.h"
#include "front/gateway/gateway.h"
#include "run/grants.h"

struct gateway_watcher {
    struct provider_watcher watcher;
    struct gateway *gateway;
};

struct gateway {
    struct gateway_options options;
    struct consent_key key;
    struct list jobs;
    struct grant_set connection_grants;

    struct timer *timer;   /* gathers changes to the providers; at the end, reports the close */
    uint64_t listing_hash; /* of the last `tools/list` that was given or announced */
    void (*on_closed)(void *owner);
    struct gateway_watcher watchers[]; /* one for each provider */
};

/* The first member of whatever mcp_request_data points to. */
struct task {
    void (*cancel)(struct task *task);
};

/* Serves a call of `execute`, or of `resume`. */
void job_execute(struct gateway *gateway, struct mcp_request *request, struct span arguments);
void job_resume(struct gateway *gateway, struct mcp_request *request, struct span arguments);
/* Serves a modern client's second call of either, which brings a person's answer. */
void job_continue(struct gateway *gateway, struct mcp_request *request,
                  const struct mcp_tool_call *call);
/* For the service's `on_answer`. */
void job_take_answer(void *data, struct span answer);
void job_abort_all(struct gateway *gateway);

void gateway_job_ended(struct gateway *gateway);
