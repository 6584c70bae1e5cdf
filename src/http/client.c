/* Ties libcurl's multi interface, which holds the connections, to the loop. */
#include <fcntl.h>
#include <pthread.h>

#include "base/list.h"
#include "base/timer.h"
#include "base/watch.h"
#include "http/handles.h"

struct http_client {
    uv_loop_t *loop;
    struct timer *timer;
    struct list sockets;
    bool keeps_cookies;
    /* Both are NULL until the first request. */
    CURLM *multi;
    CURLSH *cookies;
};

struct http_socket {
    struct list link;
    struct http_client *client;
    struct watch *watch; /* of a duplicate, since libcurl closes its own when it likes */
    curl_socket_t fd;
};

static CURLcode library_status;

static void start_library(void)
{
    library_status = curl_global_init(CURL_GLOBAL_DEFAULT);
}

static void free_socket(struct http_socket *watched)
{
    list_remove(&watched->link);
    watch_free(watched->watch);
    free(watched);
}

static void drive(struct http_client *client, curl_socket_t fd, int readiness)
{
    int count;
    curl_multi_socket_action(client->multi, fd, readiness, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        void *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        http_transfer_finish(transfer, message->data.result);
    }
}

static void on_socket_ready(void *owner, int events)
{
    const struct http_socket *watched = owner;
    drive(watched->client, watched->fd,
          (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
              (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static struct http_socket *watch_socket(struct http_client *client, curl_socket_t fd)
{
    struct error ignored;
    struct http_socket *watched = malloc(sizeof *watched);
    int copy = watched ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    struct watch *watch =
        copy < 0 ? NULL : watch_new(client->loop, copy, on_socket_ready, watched, &ignored);
    if (!watch) {
        free(watched);
        return NULL;
    }
    *watched = (struct http_socket){.client = client, .watch = watch, .fd = fd};
    list_append(&client->sockets, &watched->link);
    curl_multi_assign(client->multi, fd, watched);
    return watched;
}

static int on_socket_wanted(CURL *easy, curl_socket_t fd, int wanted, void *owner, void *assigned)
{
    (void)easy;
    if (wanted == CURL_POLL_REMOVE) {
        if (assigned)
            free_socket(assigned);
        return 0;
    }
    struct http_socket *watched = assigned ? assigned : watch_socket(owner, fd);
    if (!watched)
        return -1;
    watch_for(watched->watch, (wanted & CURL_POLL_IN ? UV_READABLE : 0) |
                                  (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0));
    return 0;
}

static void on_curl_due(void *client)
{
    drive(client, CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_wanted(CURLM *multi, long delay_ms, void *owner)
{
    (void)multi;
    struct http_client *client = owner;
    /* libcurl does not ask again if our coarse clock fires early, so wait a little longer. */
    if (delay_ms < 0)
        timer_stop(client->timer);
    else
        timer_start(client->timer, delay_ms ? (double)delay_ms + 2 : 0);
    return 0;
}

static bool prepare(struct http_client *client, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (client->multi)
        return true;
    pthread_once(&once, start_library);
    if (library_status != CURLE_OK)
        return error_set(error, "cannot start libcurl: %s", curl_easy_strerror(library_status));
    client->multi = curl_multi_init();
    if (!client->multi)
        return error_no_memory(error);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, on_socket_wanted);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, on_timer_wanted);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    return true;
}

static bool share_cookies(struct http_client *client, CURL *easy)
{
    if (!client->cookies && (client->cookies = curl_share_init()))
        curl_share_setopt(client->cookies, CURLSHOPT_SHARE, CURL_LOCK_DATA_COOKIE);
    return client->cookies && curl_easy_setopt(easy, CURLOPT_SHARE, client->cookies) == CURLE_OK &&
           curl_easy_setopt(easy, CURLOPT_COOKIEFILE, "") == CURLE_OK;
}

CURL *http_client_new_handle(struct http_client *client, struct http_transfer *transfer,
                             struct error *error)
{
    if (!prepare(client, error))
        return NULL;
    CURL *easy = curl_easy_init();
    if (!easy || (client->keeps_cookies && !share_cookies(client, easy))) {
        curl_easy_cleanup(easy);
        error_no_memory(error);
        return NULL;
    }
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    return easy;
}

bool http_client_start_handle(struct http_client *client, CURL *easy, struct error *error)
{
    CURLMcode status = curl_multi_add_handle(client->multi, easy);
    return status == CURLM_OK || error_set(error, "libcurl: %s", curl_multi_strerror(status));
}

void http_client_free_handle(struct http_client *client, CURL *easy)
{
    if (easy)
        curl_multi_remove_handle(client->multi, easy);
    curl_easy_cleanup(easy);
}

uv_loop_t *http_client_loop(const struct http_client *client)
{
    return client->loop;
}

struct http_client *http_client_new(uv_loop_t *loop)
{
    struct http_client *client = malloc(sizeof *client);
    struct timer *timer = client ? timer_new(loop, on_curl_due, client) : NULL;
    if (!timer) {
        free(client);
        return NULL;
    }
    *client = (struct http_client){.loop = loop, .timer = timer};
    list_init(&client->sockets);
    return client;
}

void http_client_keep_cookies(struct http_client *client)
{
    client->keeps_cookies = true;
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    if (client->multi)
        curl_multi_cleanup(client->multi);
    curl_share_cleanup(client->cookies);
    LIST_EACH(link, &client->sockets)
        free_socket(CONTAINER_OF(link, struct http_socket, link));
    timer_free(client->timer);
    free(client);
}
