#include "loader/invocation.h"

#include <math.h>

#include "base/clock.h"
#include "loader/loader.h"
#include "loader/peer.h"

enum {
    MAX_DEPTH = 32,
    MAX_INVOCATIONS = 1 << 14,
};

/* It lasts as long as it has a member. */
struct family {
    struct list members;
    size_t children;
};

/* A worker in which some of a family's invocations are open. */
struct member {
    struct list link;
    struct family *family;
    const struct peer *peer;
    size_t invocations;
};

static struct family *family_of(const struct request *request)
{
    return request->cause ? request->cause->member->family : NULL;
}

static struct member *find_member(struct family *family, const struct peer *peer)
{
    LIST_EACH(link, &family->members) {
        struct member *member = CONTAINER_OF(link, struct member, link);
        if (member->peer == peer)
            return member;
    }
    return NULL;
}

/* Without a family, it begins one. */
static struct member *add_member(struct family *family, const struct peer *peer)
{
    AUTO_FREE struct member *member = malloc(sizeof *member);
    if (!member)
        return NULL;
    if (!family) {
        if (!(family = calloc(1, sizeof *family)))
            return NULL;
        list_init(&family->members);
    }
    *member = (struct member){.family = family, .peer = peer};
    list_append(&family->members, &member->link);
    family->children += peer->rank == PEER_CHILD;
    return take_pointer(&member);
}

static struct member *join_family(struct family *family, const struct peer *peer)
{
    struct member *member = family ? find_member(family, peer) : NULL;
    if (!member)
        member = add_member(family, peer);
    if (member)
        member->invocations++;
    return member;
}

static void leave_family(struct member *member)
{
    if (--member->invocations)
        return;
    struct family *family = member->family;
    family->children -= member->peer->rank == PEER_CHILD;
    list_remove(&member->link);
    free(member);
    if (list_empty(&family->members))
        free(family);
}

bool invocation_check(const struct peer *peer, const struct request *request, struct error *error)
{
    struct family *family = family_of(request);
    size_t most = peer->loader->options.max_children_per_request;
    if (request->depth >= MAX_DEPTH)
        return error_set(error, "Subrequest depth limit exceeded: calls may nest %d deep.",
                         MAX_DEPTH);
    if (peer->invocation_ids.count >= MAX_INVOCATIONS)
        return error_set(error, "The worker is overloaded: too many requests are under way.");
    if (peer->rank == PEER_CHILD && family && family->children >= most &&
        !find_member(family, peer))
        return error_set(error, "Too many workers: one request may keep %zu busy at once.", most);
    return true;
}

struct invocation *invocation_new(struct peer *peer, const struct request *request)
{
    struct invocation *invocation = malloc(sizeof *invocation);
    struct member *member = invocation ? join_family(family_of(request), peer) : NULL;
    if (!member) {
        free(invocation);
        return NULL;
    }
    *invocation = (struct invocation){
        .peer = peer,
        .payer = invocation,
        .member = member,
        .limits = {fmin(peer->limits.cpu_ms, request->limits.cpu_ms),
                   fmin(peer->limits.subrequests, request->limits.subrequests)},
        .depth = request->depth + 1,
    };
    if (!table_add(&peer->invocation_ids, &invocation->entry)) {
        leave_family(member);
        free(invocation);
        return NULL;
    }
    /* Or else a worker could renew its limits by calling itself. */
    if (request->cause && request->cause->peer == peer) {
        invocation->payer = request->cause->payer;
        invocation->payer->dependents++;
    }
    list_append(&peer->invocations, &invocation->link);
    if (peer->handler->on_opened)
        peer->handler->on_opened(peer->owner, invocation);
    return invocation;
}

struct invocation *invocation_find(const struct peer *peer, uint32_t id)
{
    struct table_entry *entry = table_find(&peer->invocation_ids, id);
    return entry ? CONTAINER_OF(entry, struct invocation, entry) : NULL;
}

void invocation_free(struct invocation *invocation)
{
    struct peer *peer = invocation->peer;
    table_take(&peer->invocation_ids, invocation->entry.id);
    list_remove(&invocation->link);
    leave_family(invocation->member);
    if (peer->handler->on_closed)
        peer->handler->on_closed(peer->owner, invocation);
    free(invocation);
}

void invocation_review(struct invocation *invocation)
{
    while (invocation && !invocation->requests && !invocation->exports) {
        invocation->answered_at = clock_steady_ms();
        if (!invocation->left || invocation->dependents)
            return;
        struct invocation *payer = invocation->payer == invocation ? NULL : invocation->payer;
        invocation_free(invocation);
        invocation = payer && --payer->dependents == 0 && payer->left ? payer : NULL;
    }
}

void invocation_leave(struct invocation *invocation)
{
    if (invocation)
        invocation->left = true;
    invocation_review(invocation);
}
