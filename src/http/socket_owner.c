/* SO_PEERCRED works only for Unix sockets. For TCP, sock_diag(7) describes the client's socket. */
#include "http/socket_owner.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <string.h>

#include "base/attributes.h"

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static void copy_endpoint(const union socket_address *address, __be32 host[static 4], __be16 *port)
{
    bool is_v6 = address->any.sa_family == AF_INET6;
    *port = is_v6 ? address->v6.sin6_port : address->v4.sin_port;
    if (is_v6)
        memcpy(host, &address->v6.sin6_addr, sizeof address->v6.sin6_addr);
    else
        host[0] = address->v4.sin_addr.s_addr;
}

bool socket_peer_is_own_user(int fd)
{
    union socket_address ours = {.v6 = {0}}, theirs = {.v6 = {0}};
    if (getsockname(fd, &ours.any, &(socklen_t){sizeof ours}) != 0 ||
        getpeername(fd, &theirs.any, &(socklen_t){sizeof theirs}) != 0)
        return false;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } query = {
        {sizeof query, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
        {(__u8)ours.any.sa_family, IPPROTO_TCP, .idiag_states = ~0U,
         .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    copy_endpoint(&theirs, query.body.id.idiag_src, &query.body.id.idiag_sport);
    copy_endpoint(&ours, query.body.id.idiag_dst, &query.body.id.idiag_dport);

    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;
    /* The kernel answers within `send`, so this never waits. */
    AUTO_CLOSE int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0 || send(kernel, &query, sizeof query, 0) != sizeof query ||
        recv(kernel, &reply, sizeof reply, MSG_DONTWAIT) != sizeof reply ||
        reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    /*
     * A socket that its owner has closed has no inode, and may be reported as root's. Once it is
     * gone, the kernel offers any listener on its port instead, which has no destination.
     */
    return reply.body.idiag_inode && reply.body.id.idiag_dport == query.body.id.idiag_dport &&
           reply.body.idiag_uid == geteuid();
}
