/*
 * One request and its response. libcurl forbids most of its calls inside its own callbacks, so
 * those only record what has happened. The transfer's timer then delivers that to the owner.
 */
#include "base/authorities.h"
#include "base/timer.h"
#include "http/handles.h"

enum {
    CONNECT_TIMEOUT_MS = 15000,
    MAX_HEAD = 256 * 1024,
    MAX_UNDELIVERED = 1024 * 1024, /* of the body; past this, libcurl stops reading */
};

struct http_transfer {
    struct http_client *client;
    const struct http_handler *handler;
    void *owner;
    struct timer *timer;
    CURL *easy; /* NULL once the owner has freed the transfer, whose memory the timer then frees */
    CURLU *url;
    struct curl_slist *headers;
    char problem[CURL_ERROR_SIZE];

    struct buf upload;
    size_t uploaded; /* how much of it libcurl has taken */
    bool upload_ended, upload_waits, upload_drained;
    bool at_most_once, keeps_proxy, sent, not_resent, forbidden;

    int status;      /* 0 until the head is complete */
    struct buf head; /* the status line, then the headers */
    struct buf body; /* what the owner has yet to see */
    bool paused, download_waits;
    bool finished, head_delivered, end_delivered;
    CURLcode outcome;
};

static void schedule_delivery(const struct http_transfer *transfer)
{
    timer_start(transfer->timer, 0);
}

void http_transfer_finish(struct http_transfer *transfer, CURLcode outcome)
{
    transfer->finished = true;
    transfer->outcome = outcome;
    schedule_delivery(transfer);
}

static size_t backlog(const struct http_transfer *transfer)
{
    return transfer->upload.size - transfer->uploaded;
}

static bool goes_by_proxy(const struct http_transfer *transfer)
{
    long used = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_USED_PROXY, &used);
    return used != 0;
}

/* `address` is NULL if it is of no kind that the owner could judge. */
static bool allows(struct http_transfer *transfer, const struct address *address)
{
    const struct http_handler *handler = transfer->handler;
    bool is_judged = handler->allow_address && !(transfer->keeps_proxy && goes_by_proxy(transfer));
    transfer->forbidden =
        is_judged && !(address && handler->allow_address(transfer->owner, *address));
    return !transfer->forbidden;
}

static curl_socket_t on_open_socket(void *transfer, curlsocktype purpose, struct curl_sockaddr *to)
{
    (void)purpose;
    struct address address;
    if (!allows(transfer, address_from_socket(&to->addr, &address) ? &address : NULL))
        return CURL_SOCKET_BAD;
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

/* A second call means that libcurl is about to repeat the request on another connection. */
static int on_about_to_send(void *data, char *host, char *local_host, int port, int local_port)
{
    (void)local_host;
    (void)port;
    (void)local_port;
    struct http_transfer *transfer = data;
    struct address address;
    transfer->not_resent = transfer->sent && transfer->at_most_once;
    if (transfer->not_resent ||
        !allows(transfer, address_parse(span_of(host), &address) ? &address : NULL))
        return CURL_PREREQFUNC_ABORT;
    transfer->sent = true;
    return CURL_PREREQFUNC_OK;
}

static size_t on_upload_wanted(char *room, size_t one, size_t size, void *data)
{
    (void)one;
    struct http_transfer *transfer = data;
    if (transfer->upload.failed)
        return CURL_READFUNC_ABORT;
    size_t left = backlog(transfer);
    if (left == 0) {
        transfer->upload_waits = !transfer->upload_ended;
        return transfer->upload_waits ? CURL_READFUNC_PAUSE : 0;
    }
    size = size < left ? size : left;
    memcpy(room, transfer->upload.data + transfer->uploaded, size);
    transfer->uploaded += size;
    if (transfer->uploaded > transfer->upload.size / 2) {
        buf_remove(&transfer->upload, 0, transfer->uploaded);
        transfer->uploaded = 0;
    }
    if (size == left && transfer->handler->on_drained) {
        transfer->upload_drained = true;
        schedule_delivery(transfer);
    }
    return size;
}

static size_t on_head_line(char *line, size_t one, size_t size, void *data)
{
    (void)one;
    struct http_transfer *transfer = data;
    if (transfer->status) /* a trailer */
        return size;
    if (size && line[0] != '\r' && line[0] != '\n') {
        buf_append_bytes(&transfer->head, line, size);
        return transfer->head.failed || transfer->head.size > MAX_HEAD ? 0 : size;
    }
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    transfer->status = status >= 200 ? (int)status : 0;
    if (transfer->status)
        schedule_delivery(transfer);
    else
        buf_truncate(&transfer->head, 0);
    return size;
}

static size_t on_body_bytes(char *bytes, size_t one, size_t size, void *data)
{
    (void)one;
    struct http_transfer *transfer = data;
    if (transfer->body.size >= MAX_UNDELIVERED) {
        transfer->download_waits = true;
        return CURL_WRITEFUNC_PAUSE;
    }
    buf_append_bytes(&transfer->body, bytes, size);
    schedule_delivery(transfer);
    return transfer->body.failed || !transfer->status ? 0 : size;
}

static const char *network_of_server(const struct http_transfer *transfer)
{
    char *text = NULL;
    struct address address;
    curl_easy_getinfo(transfer->easy, CURLINFO_PRIMARY_IP, &text);
    bool is_known = !goes_by_proxy(transfer) && address_parse(span_of(text), &address);
    return is_known ? address_restriction(address) : NULL;
}

static double retry_after_ms(const struct http_transfer *transfer)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &seconds);
    bool is_given = http_find_header(buf_span(&transfer->head), "Retry-After").data != NULL;
    return is_given ? 1000 * (double)seconds : -1;
}

static void deliver_head(struct http_transfer *transfer)
{
    const char *line = buf_text(&transfer->head), *end = line + strcspn(line, "\r\n");
    const char *reason = line;
    for (int spaces = 0; spaces < 2 && reason < end; reason++)
        spaces += *reason == ' ';
    struct http_response response = {
        .status = transfer->status,
        .reason = span_between(reason, end),
        .headers = span_after(buf_span(&transfer->head), (size_t)(end - line)),
        .network = network_of_server(transfer),
        .retry_after_ms = retry_after_ms(transfer),
    };
    transfer->head_delivered = true;
    transfer->handler->on_head(transfer->owner, &response);
}

static void deliver_end(struct http_transfer *transfer)
{
    struct http_failure failure = {.sent = transfer->sent, .forbidden = transfer->forbidden};
    if (transfer->forbidden)
        failure.message = "that address is not allowed";
    else if (transfer->not_resent || transfer->outcome == CURLE_OK)
        failure.message = "the connection closed without an answer";
    else if (transfer->outcome == CURLE_WRITE_ERROR)
        failure.message = "the response is malformed, or its headers are too large";
    else if (transfer->outcome == CURLE_PEER_FAILED_VERIFICATION && !authorities_file())
        failure.message = "this system has no certificate authorities to check the server against; "
                          "install ca-certificates, or set SSL_CERT_FILE";
    else if (transfer->problem[0])
        failure.message = transfer->problem;
    else
        failure.message = curl_easy_strerror(transfer->outcome);
    bool whole = transfer->outcome == CURLE_OK && transfer->status;
    transfer->end_delivered = true;
    transfer->handler->on_end(transfer->owner, whole ? NULL : &failure);
}

/* Makes one callback. False if none is due. */
static bool deliver_next(struct http_transfer *transfer)
{
    if (transfer->upload_drained) {
        transfer->upload_drained = false;
        transfer->handler->on_drained(transfer->owner);
    } else if (transfer->status && !transfer->head_delivered) {
        deliver_head(transfer);
    } else if (!transfer->paused && transfer->head_delivered && transfer->body.size) {
        transfer->handler->on_body(transfer->owner, buf_span(&transfer->body));
        buf_truncate(&transfer->body, 0);
    } else if (!transfer->paused && transfer->finished) {
        deliver_end(transfer);
    } else {
        return false;
    }
    return true;
}

static void resume_waiting(struct http_transfer *transfer)
{
    bool may_upload = transfer->upload_waits &&
                      (backlog(transfer) || transfer->upload_ended || transfer->upload.failed);
    bool may_download = transfer->download_waits && !transfer->paused;
    if (transfer->finished || (!may_upload && !may_download))
        return;
    transfer->upload_waits &= !may_upload;
    transfer->download_waits &= !may_download;
    CURLcode status =
        curl_easy_pause(transfer->easy, (transfer->upload_waits ? CURLPAUSE_SEND : 0) |
                                            (transfer->download_waits ? CURLPAUSE_RECV : 0));
    if (status != CURLE_OK)
        http_transfer_finish(transfer, status);
}

static void on_timer(void *owner)
{
    struct http_transfer *transfer = owner;
    while (transfer->easy && !transfer->end_delivered && deliver_next(transfer))
        continue;
    if (transfer->easy) {
        resume_waiting(transfer);
        return;
    }
    timer_free(transfer->timer);
    curl_url_cleanup(transfer->url);
    curl_slist_free_all(transfer->headers);
    buf_free(&transfer->upload);
    buf_free(&transfer->head);
    buf_free(&transfer->body);
    free(transfer);
}

static bool add_line(struct http_transfer *transfer, const char *line, struct error *error)
{
    struct curl_slist *longer = curl_slist_append(transfer->headers, line);
    if (longer)
        transfer->headers = longer;
    return longer || error_no_memory(error);
}

/* To libcurl, "Name:" leaves a header out, and "Name;" sends it empty. */
static bool add_header(struct http_transfer *transfer, const char *header, struct error *error)
{
    struct span rest = span_of(header), name, value;
    if (strpbrk(header, "\r\n") || !http_next_header(&rest, &name, &value) || !http_is_token(name))
        return error_as(error, ERROR_INVALID, "a header has an invalid name, or a line break");
    if (value.size)
        return add_line(transfer, header, error);
    AUTO_BUF struct buf empty = {0};
    buf_printf(&empty, "%.*s;", SPAN_ARGS(name));
    return empty.failed ? error_no_memory(error) : add_line(transfer, buf_text(&empty), error);
}

static bool set_headers(struct http_transfer *transfer, const char *const *headers,
                        struct error *error)
{
    for (; headers && *headers; headers++)
        if (!add_header(transfer, *headers, error))
            return false;
    if (!add_line(transfer, "Expect:", error) || !add_line(transfer, "Content-Type:", error))
        return false;
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers);
    return true;
}

static bool set_body(struct http_transfer *transfer, const struct http_client_request *request,
                     struct error *error)
{
    CURL *easy = transfer->easy;
    if (request->streams_body) {
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_upload_wanted);
        curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
    } else if (request->body.data) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        if (curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request->body.data) != CURLE_OK)
            return error_no_memory(error);
    } else if (strcmp(request->method, "HEAD") == 0) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    }
    return curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method) == CURLE_OK ||
           error_no_memory(error);
}

static bool is_loopback(CURLU *url)
{
    char *host = NULL;
    curl_url_get(url, CURLUPART_HOST, &host, 0);
    const char *network = host ? host_restriction(host) : NULL;
    curl_free(host);
    return span_is(span_of(network), "loopback");
}

static bool set_connection(struct http_transfer *transfer,
                           const struct http_client_request *request, struct error *error)
{
    CURL *easy = transfer->easy;
    bool direct =
        (transfer->handler->allow_address && !request->keeps_proxy) || is_loopback(transfer->url);
    if (direct && curl_easy_setopt(easy, CURLOPT_PROXY, "") != CURLE_OK)
        return error_no_memory(error);
    curl_easy_setopt(easy, CURLOPT_CAINFO, authorities_file());
    curl_easy_setopt(easy, CURLOPT_CURLU, transfer->url);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Else cancelling would block the loop until a name lookup ends. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "hutch/" HUTCH_VERSION);
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, request->decompress ? "" : NULL);
    return true;
}

static void set_callbacks(struct http_transfer *transfer)
{
    CURL *easy = transfer->easy;
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_about_to_send);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_head_line);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
}

static bool parse_url(struct http_transfer *transfer, const char *text, struct error *error)
{
    transfer->url = curl_url();
    CURLUcode status =
        transfer->url ? curl_url_set(transfer->url, CURLUPART_URL, text, 0) : CURLUE_OUT_OF_MEMORY;
    if (status != CURLUE_OK)
        return error_as(error, ERROR_INVALID, "invalid URL: %s", curl_url_strerror(status));
    struct span rest = span_of(text), scheme = span_take_until(&rest, ":");
    return span_is_caseless(scheme, "http") || span_is_caseless(scheme, "https") ||
           error_as(error, ERROR_INVALID, "invalid URL: it is neither http nor https");
}

static bool launch(struct http_transfer *transfer, const struct http_client_request *request,
                   struct error *error)
{
    if (!http_is_token(span_of(request->method)))
        return error_as(error, ERROR_INVALID, "invalid HTTP method");
    if (!parse_url(transfer, request->url, error))
        return false;
    transfer->easy = http_client_new_handle(transfer->client, transfer, error);
    if (!transfer->easy)
        return false;
    set_callbacks(transfer);
    return set_connection(transfer, request, error) &&
           set_headers(transfer, request->headers, error) && set_body(transfer, request, error) &&
           http_client_start_handle(transfer->client, transfer->easy, error);
}

struct http_transfer *http_transfer_start(struct http_client *client,
                                          const struct http_client_request *request,
                                          const struct http_handler *handler, void *owner,
                                          struct error *error)
{
    struct http_transfer *transfer = malloc(sizeof *transfer);
    struct timer *timer = transfer ? timer_new(http_client_loop(client), on_timer, transfer) : NULL;
    if (!timer) {
        free(transfer);
        error_no_memory(error);
        return NULL;
    }
    *transfer = (struct http_transfer){
        .client = client,
        .handler = handler,
        .owner = owner,
        .timer = timer,
        /* What was streamed is gone, so it could not be sent again. */
        .at_most_once = request->at_most_once || request->streams_body,
        .keeps_proxy = request->keeps_proxy,
    };
    if (launch(transfer, request, error))
        return transfer;
    http_transfer_free(transfer);
    return NULL;
}

void http_transfer_free(struct http_transfer *transfer)
{
    if (!transfer)
        return;
    http_client_free_handle(transfer->client, take_pointer(&transfer->easy));
    /* The memory goes later, since the owner may be inside a callback and reading from it. */
    timer_start(transfer->timer, 0);
}

void http_transfer_pause(struct http_transfer *transfer, bool paused)
{
    transfer->paused = paused;
    if (!paused)
        schedule_delivery(transfer);
}

void http_transfer_write(struct http_transfer *transfer, struct span bytes)
{
    if (transfer->finished)
        return;
    buf_append(&transfer->upload, bytes);
    schedule_delivery(transfer);
}

void http_transfer_end_body(struct http_transfer *transfer)
{
    transfer->upload_ended = true;
    schedule_delivery(transfer);
}
