/*
 * The calls of `execute`, `resume` and direct tools, and the runs behind them. A gated call always
 * leaves its run pending in the store, and a person's answer resumes it. So legacy and modern
 * clients, and a decision made elsewhere, all take one path, and a run that waits holds no worker.
 */
#pragma once

#include "front/gateway/gateway.h"
#include "service/approval_form.h"

struct gateway_runs {
    const struct gateway_options *options;
    struct approval_form_key key;
    struct list list;
};

/* The options must outlive it. */
MUST_USE bool gateway_runs_init(struct gateway_runs *runs, const struct gateway_options *options,
                                struct error *error);
void gateway_runs_abort_all(struct gateway_runs *runs);

/* Serves a call of `execute` or `resume`; or of a direct tool, if there is a `direct_input`. */
void gateway_runs_start(struct gateway_runs *runs, struct mcp_request *request,
                        enum service_method method, struct span arguments,
                        struct span direct_input);
/* Serves a modern client's second call, which follows a question of hutch's or of a server's. */
void gateway_runs_continue(struct gateway_runs *runs, struct mcp_request *request,
                           const struct mcp_tool_call *call, bool is_direct);
