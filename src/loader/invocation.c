#include "loader/invocation.h"

#include <math.h>

#include "base/clock.h"
#include "loader/loader.h"
#include "loader/peer.h"

enum {
    MAX_DEPTH = 32,
    MAX_INVOCATIONS = 1 << 14,
    /* How long an invocation may go on once it has answered, for `waitUntil`. */
    LINGER_MS = 30000,
    /* And how much longer, once it has been told to end. */
    GRACE_MS = 30000,
};

/* A call tree lasts as long as it has a member. */
struct call_tree {
    struct list members;
    size_t children;
};

/* A worker in which some of a call tree's invocations are open. */
struct tree_member {
    struct list link;
    struct call_tree *tree;
    const struct peer *peer;
    size_t invocations;
};

static struct call_tree *tree_of(const struct request *request)
{
    return request->cause ? request->cause->member->tree : NULL;
}

static struct tree_member *find_member(struct call_tree *tree, const struct peer *peer)
{
    LIST_EACH(link, &tree->members) {
        struct tree_member *member = CONTAINER_OF(link, struct tree_member, link);
        if (member->peer == peer)
            return member;
    }
    return NULL;
}

/* Begins a new tree if `tree` is NULL. */
static struct tree_member *join_tree(struct call_tree *tree, const struct peer *peer)
{
    struct tree_member *member = tree ? find_member(tree, peer) : NULL;
    if (member) {
        member->invocations++;
        return member;
    }
    if (!tree && (tree = calloc(1, sizeof *tree)))
        list_init(&tree->members);
    if (tree && (member = malloc(sizeof *member))) {
        *member = (struct tree_member){.tree = tree, .peer = peer, .invocations = 1};
        list_append(&tree->members, &member->link);
        tree->children += peer->rank == PEER_CHILD;
    } else if (tree && list_empty(&tree->members)) {
        free(tree);
    }
    return member;
}

static void leave_tree(struct tree_member *member)
{
    if (!member || --member->invocations)
        return;
    struct call_tree *tree = member->tree;
    tree->children -= member->peer->rank == PEER_CHILD;
    list_remove(&member->link);
    free(member);
    if (list_empty(&tree->members))
        free(tree);
}

bool invocation_check(const struct peer *peer, const struct request *request, struct error *error)
{
    struct call_tree *tree = tree_of(request);
    size_t most = loader_context(peer->loader)->options.max_children_per_request;
    if (request->depth >= MAX_DEPTH)
        return error_set(error, "Subrequest depth limit exceeded: calls may nest %d deep.",
                         MAX_DEPTH);
    if (peer->invocations.ids.count >= MAX_INVOCATIONS)
        return error_set(error, "The worker is overloaded: too many requests are under way.");
    if (peer->rank == PEER_CHILD && tree && tree->children >= most && !find_member(tree, peer))
        return error_set(error, "Too many workers: one request may keep %zu busy at once.", most);
    return true;
}

struct invocation *invocation_new(struct peer *peer, const struct request *request,
                                  struct error *error)
{
    if (!invocation_check(peer, request, error))
        return NULL;
    struct invocation *invocation = malloc(sizeof *invocation);
    if (invocation)
        *invocation = (struct invocation){
            .peer = peer,
            .payer = invocation,
            .member = join_tree(tree_of(request), peer),
            .cpu.limit_ms = fmin(peer->limits.cpu_ms, request->limits.cpu_ms),
            .max_subrequests = fmin(peer->limits.subrequests, request->limits.subrequests),
            .depth = request->depth + 1,
        };
    if (!invocation || !invocation->member ||
        !table_add(&peer->invocations.ids, &invocation->entry)) {
        leave_tree(invocation ? invocation->member : NULL);
        free(invocation);
        error_no_memory(error);
        return NULL;
    }
    /* A call to itself is charged to the first invocation, or a worker could renew its limits. */
    if (request->cause && request->cause->peer == peer) {
        invocation->payer = request->cause->payer;
        invocation->payer->dependents++;
    }
    list_append(&peer->invocations.open, &invocation->link);
    if (peer->handler->on_opened)
        peer->handler->on_opened(peer->owner, invocation);
    return invocation;
}

struct invocation *invocation_find(const struct peer *peer, uint32_t id)
{
    struct table_entry *entry = table_find(&peer->invocations.ids, id);
    return entry ? CONTAINER_OF(entry, struct invocation, entry) : NULL;
}

static void invocation_free(struct invocation *invocation)
{
    struct peer *peer = invocation->peer;
    table_take(&peer->invocations.ids, invocation->entry.id);
    list_remove(&invocation->link);
    leave_tree(invocation->member);
    if (peer->handler->on_closed)
        peer->handler->on_closed(peer->owner, invocation);
    free(invocation);
}

void invocation_free_if_done(struct invocation *invocation)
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
    invocation_free_if_done(invocation);
}

struct invocation *invocations_oldest_active(const struct invocations *invocations)
{
    LIST_EACH(link, &invocations->open)
        if (!CONTAINER_OF(link, struct invocation, link)->left)
            return CONTAINER_OF(link, struct invocation, link);
    return NULL;
}

static void expire(struct invocation *invocation)
{
    const struct peer *peer = invocation->peer;
    if (!invocation->expired)
        peer->handler->send(peer->owner, &(struct frame){FRAME_EXPIRE, .id = invocation->entry.id});
    invocation->expired = true;
}

void invocations_expire_stalled(struct invocations *invocations)
{
    LIST_EACH(link, &invocations->open) {
        struct invocation *invocation = CONTAINER_OF(link, struct invocation, link);
        if (!invocation->exports && !invocation->left)
            expire(invocation);
    }
}

bool invocations_expire_lingering(struct invocations *invocations)
{
    double now = clock_steady_ms();
    LIST_EACH(link, &invocations->open) {
        struct invocation *invocation = CONTAINER_OF(link, struct invocation, link);
        if (invocation->requests || invocation->exports || invocation->left)
            continue;
        if (now - invocation->answered_at > LINGER_MS + GRACE_MS)
            return false;
        if (now - invocation->answered_at > LINGER_MS)
            expire(invocation);
    }
    return true;
}

void invocations_clear(struct invocations *invocations)
{
    LIST_EACH(link, &invocations->open)
        invocation_free(CONTAINER_OF(link, struct invocation, link));
}
