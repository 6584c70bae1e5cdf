#include <fcntl.h>
#include <pthread.h>

#include "base/timer.h"
#include "base/watch.h"
#include "http/client_internal.h"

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

static void destroy(struct http_client *client)
{
    if (client->multi)
        curl_multi_cleanup(client->multi);
    curl_share_cleanup(client->cookies);
    LIST_EACH(link, &client->sockets)
        free_socket(CONTAINER_OF(link, struct http_socket, link));
    timer_free(client->curl_timer);
    timer_free(client->news_timer);
    free(client);
}

void http_client_note(struct http_transfer *transfer)
{
    if (list_empty(&transfer->link))
        list_append(&transfer->client->news, &transfer->link);
    timer_start(transfer->client->news_timer, 0);
}

static void tell_news(void *owner)
{
    struct http_client *client = owner;
    struct list *link;
    client->telling = true;
    while ((link = list_shift(&client->news)))
        http_transfer_tell(CONTAINER_OF(link, struct http_transfer, link));
    client->telling = false;
    timer_stop(client->news_timer);
    if (client->freed)
        destroy(client);
}

static void drive(struct http_client *client, curl_socket_t fd, int readiness)
{
    int count;
    curl_multi_socket_action(client->multi, fd, readiness, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        void *data = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &data);
        struct http_transfer *transfer = data;
        transfer->finished = true;
        transfer->outcome = message->data.result;
        http_client_note(transfer);
    }
    tell_news(client);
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
        timer_stop(client->curl_timer);
    else
        timer_start(client->curl_timer, delay_ms ? (double)delay_ms + 2 : 0);
    return 0;
}

bool http_client_prepare(struct http_client *client, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (client->multi)
        return true;
    pthread_once(&once, start_library);
    if (library_status != CURLE_OK)
        return error_set(error, "cannot start libcurl: %s", curl_easy_strerror(library_status));
    if (!client->curl_timer)
        client->curl_timer = timer_new(client->loop, on_curl_due, client);
    if (!client->news_timer)
        client->news_timer = timer_new(client->loop, tell_news, client);
    if (client->curl_timer && client->news_timer)
        client->multi = curl_multi_init();
    if (!client->multi)
        return error_no_memory(error);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, on_socket_wanted);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, on_timer_wanted);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    return true;
}

struct http_client *http_client_new(uv_loop_t *loop)
{
    struct http_client *client = malloc(sizeof *client);
    if (!client)
        return NULL;
    *client = (struct http_client){.loop = loop};
    list_init(&client->sockets);
    list_init(&client->news);
    return client;
}

void http_client_keep_cookies(struct http_client *client)
{
    client->keeps_cookies = true;
}

void http_client_free(struct http_client *client)
{
    if (client && client->telling)
        client->freed = true;
    else if (client)
        destroy(client);
}
