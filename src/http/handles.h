/* How a transfer (transfer.c) borrows libcurl's connections from its client (client.c). */
#pragma once

#include <curl/curl.h>

#include "http/client.h"

uv_loop_t *http_client_loop(const struct http_client *client);
/* A handle that has the client's cookies, and whose CURLOPT_PRIVATE is `transfer`. */
CURL *http_client_new_handle(struct http_client *client, struct http_transfer *transfer,
                             struct error *error);
/* Sends the handle's request, which ends in http_transfer_finish. */
MUST_USE bool http_client_start_handle(struct http_client *client, CURL *easy, struct error *error);
/* Also cancels its request. Takes NULL too. */
void http_client_free_handle(struct http_client *client, CURL *easy);

void http_transfer_finish(struct http_transfer *transfer, CURLcode outcome);
