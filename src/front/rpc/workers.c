/* The client as a peer of the loader's broker: its frames travel as `workers` notifications. */
#include "base/base64.h"
#include "base/emit.h"
#include "base/members.h"
#include "front/rpc/rpc.h"
#include "loader/loader.h"
#include "loader/network.h"

static void send_frame(void *owner, const struct frame *frame)
{
    struct rpc *rpc = owner;
    struct buf *out = &rpc->out;
    jsonrpc_begin_notification(out, "workers");
    buf_append_char(out, '{');
    emit_integer_field(out, "kind", frame->kind);
    emit_integer_field(out, "flags", frame->flags);
    emit_integer_field(out, "id", frame->id);
    emit_integer_field(out, "target", frame->target);
    if (frame->value.json.size) {
        /* A worker's JSON may hold line breaks. */
        emit_key(out, "value");
        scan_compact(frame->value.json, out);
    }
    if (frame->value.bytes.size) {
        buf_append_text(out, ",\"bytes\":\"");
        base64_append(out, frame->value.bytes);
        buf_append_char(out, '"');
    }
    rpc_send_object(rpc);
}

static size_t backlog(void *owner)
{
    return channel_backlog(((struct rpc *)owner)->channel);
}

static struct object *open_network(struct rpc *rpc, struct error *error)
{
    struct network_policy policy = {0};
    if (network_policy_read(&policy, span_of(rpc->config->network), error))
        return network_object_new(&rpc->main.loop, &policy, error);
    network_policy_free(&policy);
    return NULL;
}

static bool open_peer(struct rpc *rpc, struct error *error)
{
    static const struct peer_handler handler = {send_frame, backlog};
    struct loader_options options = LOADER_DEFAULTS;
    /* The other half is left for runs. */
    options.max_children = rpc->config->pool.max > 1 ? rpc->config->pool.max / 2 : 1;
    options.child_memory_bytes = (size_t)rpc->config->caps.memory_mb * MIB;
    struct peer *peer = &rpc->workers;
    *peer = (struct peer){NULL, &handler, rpc, PEER_HOST, NO_LIMITS};
    peer_init(peer);
    if ((peer->outbound = open_network(rpc, error)))
        peer->loader =
            loader_open(&rpc->main.loop, rpc->main.service->context.pool, &options, error);
    return peer->loader;
}

static bool read_frame(struct span params, struct frame *frame, struct buf *bytes)
{
    AUTO_BUF struct buf base64 = {0};
    struct error error;
    int64_t kind = 0, flags = 0, id = 0, target = 0;
    if (!MEMBERS_READ(params, MEMBERS_STRICT, &error, MEMBER("kind", &kind),
                      MEMBER("flags", &flags), MEMBER("id", &id), MEMBER("target", &target),
                      MEMBER("bytes", &base64),
                      MEMBER("value", &frame->value.json, .keeps_null = true)) ||
        !base64_append_decoded(bytes, buf_span(&base64)))
        return false;
    frame->kind = (uint32_t)kind;
    frame->flags = (uint32_t)flags;
    frame->id = (uint32_t)id;
    frame->target = (uint32_t)target;
    frame->value.bytes = buf_span(bytes);
    return !bytes->failed;
}

bool rpc_workers(struct rpc *rpc, struct span params, struct error *error)
{
    AUTO_BUF struct buf bytes = {0};
    struct frame frame = {0};
    if (!read_frame(params, &frame, &bytes))
        return error_as(error, ERROR_INVALID, "the frame is malformed");
    if ((rpc->workers.loader || open_peer(rpc, error)) &&
        peer_receive(&rpc->workers, &frame, error))
        return true;
    /* Otherwise the client would wait for ever for the frame's reply. */
    rpc_stop(rpc);
    return false;
}

void rpc_close_workers(struct rpc *rpc)
{
    struct peer *peer = &rpc->workers;
    if (peer->loader)
        peer_reset(peer, "The application has closed the sandbox.");
    loader_close(peer->loader);
    object_release(peer->outbound);
}
