/* What the files of the gateway share. */
#pragma once

#include "base/timer.h"
#include "front/gateway/gateway.h"
#include "run/grants.h"
#include "service/approval_form.h"

struct gateway_watcher {
    struct provider_watcher watcher;
    struct gateway *gateway;
};

struct gateway {
    struct gateway_options options;
    struct approval_form_key key;
    struct list runs;
    struct grant_set connection_grants;

    struct timer *timer;              /* gathers changes to the providers */
    uint64_t listing_hash;            /* of the last `tools/list` that was given or announced */
    uint64_t prompts_hash;            /* the same for prompts; 0 until they are listed */
    struct gateway_watcher *watchers; /* one for each provider, or NULL */

    struct timer *reload_timer;
    size_t query_count; /* of catalog queries, which may be watching providers */
};

/* Serves a call of `execute` or `resume`; or of a direct tool, if there is a `direct_input`. */
void gateway_run_start(struct gateway *gateway, struct mcp_request *request,
                       enum service_method method, struct span arguments, struct span direct_input);
/* Serves a modern client's second call, which brings a person's answer. */
void gateway_run_continue(struct gateway *gateway, struct mcp_request *request,
                          const struct mcp_tool_call *call, bool is_direct);
/* Serves its second call after a server's question: it waits for the run again. */
void gateway_run_rejoin(struct gateway *gateway, struct mcp_request *request, struct span run,
                        bool is_direct);
/* For the mcp_relay's `on_question`. */
void gateway_run_offer_question(void *gateway);
void gateway_run_abort_all(struct gateway *gateway);
