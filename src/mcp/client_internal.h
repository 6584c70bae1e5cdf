/* Shared by client.c (requests and replies) and client_open.c (the handshake). */
#pragma once

#include "base/list.h"
#include "mcp/client.h"

/* What has been tried so far, to connect. */
struct mcp_opening {
    enum mcp_revision offered;
    unsigned attempts;
    bool discovered, initialized, fell_back;
    bool tries_sse_first; /* and Streamable HTTP is still to be tried if that fails */
    /* Why the handshake failed, which says more than the failures of what is tried after it. */
    struct buf summary, detail;
};

struct mcp_client {
    uv_loop_t *loop;
    struct mcp_transport *transport; /* NULL once closed */
    const struct mcp_client_observer *observer;
    void *owner;
    const struct redactor *credentials;
    /* Starts the handshake, resubscribes, or frees the client. */
    struct timer *timer;
    struct list pending;
    int64_t last_id;

    enum mcp_era_choice era;
    enum mcp_revision revision;
    struct mcp_opening opening;
    bool ready, was_ready, is_held;
    struct buf introduction; /* the result of the handshake, or of discovery */
    unsigned renewals;       /* of the session, since a request was last answered */
    unsigned ended_subscriptions;
    /* How many replies had an unreadable id, and the highest id that they may have been for. */
    size_t lost_replies;
    int64_t last_suspect_id;
};

/* Writes the member `key`: our capabilities. */
void mcp_client_declare(const struct mcp_client *client, bool is_modern, struct buf *out,
                        const char *key);

/* Calls `report` with the failure, redacted. */
void mcp_report_failure(const struct mcp_client *client, struct mcp_failure failure,
                        void (*report)(void *owner, const struct mcp_failure *failure),
                        void *owner);

/* Events of the transport. `owner` is the mcp_client. */
void mcp_client_on_message(void *owner, struct span text);
void mcp_client_on_failure(void *owner, int64_t id, const struct mcp_failure *failure);
