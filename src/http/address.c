#include "http/address.h"

#include "base/attributes.h"

#define MAPPED(a, b, c, d)                \
    {                                     \
        {                                 \
            [10] = 0xff, 0xff, a, b, c, d \
        }                                 \
    }
#define IPV4(a, b, c, d, bits)          \
    {                                   \
        MAPPED(a, b, c, d), 96 + (bits) \
    }
#define IPV6(bits, ...)       \
    {                         \
        {{__VA_ARGS__}}, bits \
    }

static const struct address_range all_ipv4 = IPV4(0, 0, 0, 0, 0);
static const struct address_range nat64 = IPV6(96, 0x00, 0x64, 0xff, 0x9b);

/* After IANA's registries of special addresses. The first match counts; no match is reserved. */
static const struct {
    struct address_range range;
    const char *restriction;
} ranges[] = {
    {IPV4(0, 0, 0, 0, 8), "loopback"}, /* Linux takes 0.0.0.0 for this host */
    {IPV4(127, 0, 0, 0, 8), "loopback"},
    {IPV4(10, 0, 0, 0, 8), "private"},
    {IPV4(100, 64, 0, 0, 10), "private"},
    {IPV4(172, 16, 0, 0, 12), "private"},
    {IPV4(192, 168, 0, 0, 16), "private"},
    {IPV4(168, 63, 129, 16, 32), "private"}, /* Azure's host agent */
    {IPV4(169, 254, 0, 0, 16), "link-local"},
    {IPV4(192, 0, 0, 0, 24), "reserved"},
    {IPV4(192, 0, 2, 0, 24), "reserved"},
    {IPV4(192, 88, 99, 0, 24), "reserved"},
    {IPV4(198, 18, 0, 0, 15), "reserved"},
    {IPV4(198, 51, 100, 0, 24), "reserved"},
    {IPV4(203, 0, 113, 0, 24), "reserved"},
    {IPV4(224, 0, 0, 0, 3), "reserved"},
    {IPV4(0, 0, 0, 0, 0), NULL},
    {IPV6(127, 0), "loopback"}, /* :: and ::1 */
    {IPV6(7, 0xfc), "private"},
    {IPV6(10, 0xfe, 0xc0), "private"},
    {IPV6(10, 0xfe, 0x80), "link-local"},
    {IPV6(23, 0x20, 0x01), "reserved"},             /* Teredo, among others */
    {IPV6(32, 0x20, 0x01, 0x0d, 0xb8), "reserved"}, /* documentation */
    {IPV6(16, 0x20, 0x02), "reserved"},             /* 6to4 */
    {IPV6(20, 0x3f, 0xff), "reserved"},             /* documentation */
    {IPV6(3, 0x20), NULL},
};

bool address_parse(struct span text, struct address *address)
{
    char copy[INET6_ADDRSTRLEN] = "";
    bool bracketed = text.size > 2 && text.data[0] == '[' && text.data[text.size - 1] == ']';
    if (bracketed)
        text = (struct span){text.data + 1, text.size - 2};
    if (text.size == 0 || text.size >= sizeof copy || memchr(text.data, '\0', text.size))
        return false;
    memcpy(copy, text.data, text.size);
    *address = all_ipv4.start;
    return (!bracketed && inet_pton(AF_INET, copy, address->bytes + 12) == 1) ||
           inet_pton(AF_INET6, copy, address->bytes) == 1;
}

bool address_parse_range(struct span text, struct address_range *range)
{
    const char *slash = text.size ? memchr(text.data, '/', text.size) : NULL;
    range->bits = 128;
    if (!slash)
        return address_parse(text, &range->start);
    struct span start = span_between(text.data, slash), digits = span_after(text, start.size + 1);
    if (digits.size == 0 || digits.size > 3)
        return false;
    unsigned bits = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9')
            return false;
        bits = bits * 10 + (unsigned)(digits.data[i] - '0');
    }
    range->bits = memchr(start.data, ':', start.size) ? bits : all_ipv4.bits + bits;
    return range->bits <= 128 && address_parse(start, &range->start);
}

bool address_from_socket(const struct sockaddr *socket, struct address *address)
{
    *address = all_ipv4.start;
    if (socket->sa_family == AF_INET)
        memcpy(address->bytes + 12, &((const struct sockaddr_in *)socket)->sin_addr, 4);
    else if (socket->sa_family == AF_INET6)
        memcpy(address->bytes, &((const struct sockaddr_in6 *)socket)->sin6_addr, 16);
    return socket->sa_family == AF_INET || socket->sa_family == AF_INET6;
}

const char *address_format(struct address address, char text[static INET6_ADDRSTRLEN])
{
    if (address_is_in(address, all_ipv4))
        return inet_ntop(AF_INET, address.bytes + 12, text, INET6_ADDRSTRLEN);
    return inet_ntop(AF_INET6, address.bytes, text, INET6_ADDRSTRLEN);
}

bool address_is_in(struct address address, struct address_range range)
{
    size_t whole = range.bits / 8;
    unsigned rest = range.bits % 8;
    return memcmp(address.bytes, range.start.bytes, whole) == 0 &&
           (rest == 0 || (address.bytes[whole] ^ range.start.bytes[whole]) >> (8 - rest) == 0);
}

const char *address_restriction(struct address address)
{
    /* A NAT64 gateway passes these on to the IPv4 address in their last four bytes. */
    if (address_is_in(address, nat64))
        memcpy(address.bytes, all_ipv4.start.bytes, 12);
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (address_is_in(address, ranges[i].range))
            return ranges[i].restriction;
    return "reserved";
}
