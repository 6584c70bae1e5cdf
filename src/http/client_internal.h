/*
 * Shared by client.c, which ties libcurl to the loop, and transfer.c. libcurl forbids
 * most of its calls inside its own callbacks, so those only take notes: owners hear of them later.
 */
#pragma once

#include <curl/curl.h>

#include "base/buf.h"
#include "base/list.h"
#include "http/client.h"

struct http_client {
    uv_loop_t *loop;
    CURLM *multi; /* NULL until the first request */
    bool keeps_cookies;
    CURLSH *cookies; /* NULL until the first request that keeps them */
    struct timer *curl_timer, *news_timer;
    struct list sockets;
    struct list news; /* transfers that have something to tell their owners */
    bool telling, freed;
};

struct http_transfer {
    struct list link; /* in the client's `news` */
    struct http_client *client;
    const struct http_handler *handler;
    void *owner;
    CURL *easy;
    CURLU *url;
    struct curl_slist *headers;
    char problem[CURL_ERROR_SIZE];

    struct buf upload;
    size_t uploaded; /* how much of it libcurl has taken */
    bool upload_ended, upload_waits, upload_drained;
    bool at_most_once, keeps_proxy, sent, not_resent, forbidden;

    int status;
    struct buf head; /* the status line, then the headers */
    struct buf body; /* what the owner has yet to see */
    bool head_complete, head_told;
    bool paused, download_waits;
    bool finished, end_told;
    CURLcode outcome;
    bool telling, freed;
};

MUST_USE bool http_client_prepare(struct http_client *client, struct error *error);
/* Has http_transfer_tell called from the loop. */
void http_client_note(struct http_transfer *transfer);
/* Gives the owner one piece of news, and notes the transfer again if there may be more. */
void http_transfer_tell(struct http_transfer *transfer);
