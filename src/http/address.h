/* IP addresses, and which of them belong to the public internet. Nothing here uses the network. */
#pragma once

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/span.h"

/* IPv4 is kept in its mapped form, ::ffff:a.b.c.d, so both spellings are one address. */
struct address {
    uint8_t bytes[16];
};

struct address_range {
    struct address start;
    unsigned bits; /* of the 128 */
};

/* An IPv6 address may have its brackets. */
bool address_parse(struct span text, struct address *address);
/* One address, or a range such as "10.0.0.0/8". */
bool address_parse_range(struct span text, struct address_range *range);
bool address_from_socket(const struct sockaddr *socket, struct address *address);
const char *address_format(struct address address, char text[static INET6_ADDRSTRLEN]);

bool address_is_in(struct address address, struct address_range range);
/* NULL for a public address; else "loopback", "private", "link-local" or "reserved". */
const char *address_restriction(struct address address);
