#include "run/journal/digest.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>

#include "base/scan.h"

/* Deeper than this, text is taken as it stands, which keeps the work linear in its size. */
#define SORTED_DEPTH 16

struct key_value {
    struct span key, value;
};

static void add(struct sha256_ctx *hash, struct span bytes)
{
    if (bytes.size)
        sha256_update(hash, bytes.size, (const uint8_t *)bytes.data);
}

static int compare_members(const void *left, const void *right)
{
    return span_compare(((const struct key_value *)left)->key,
                        ((const struct key_value *)right)->key);
}

static bool add_json(struct sha256_ctx *hash, struct span json, int depth);

static bool add_object(struct sha256_ctx *hash, struct span json, int depth)
{
    AUTO_BUF struct buf list = {0};
    struct key_value member;
    for (struct scan_cursor at = scan_enter(json);
         scan_next_member(&at, &member.key, &member.value);)
        buf_append_bytes(&list, &member, sizeof member);
    struct key_value *members = (struct key_value *)(void *)list.data;
    size_t count = list.size / sizeof member;
    if (count)
        qsort(members, count, sizeof member, compare_members);
    add(hash, SPAN("{"));
    for (size_t i = 0; i < count; i++) {
        add(hash, i ? SPAN(",") : SPAN(""));
        add(hash, members[i].key);
        add(hash, SPAN(":"));
        if (!add_json(hash, members[i].value, depth + 1))
            return false;
    }
    add(hash, SPAN("}"));
    return !list.failed;
}

static bool add_array(struct sha256_ctx *hash, struct span json, int depth)
{
    struct scan_cursor at = scan_enter(json);
    add(hash, SPAN("["));
    for (struct span item, comma = SPAN(""); scan_next_item(&at, &item); comma = SPAN(",")) {
        add(hash, comma);
        if (!add_json(hash, item, depth + 1))
            return false;
    }
    add(hash, SPAN("]"));
    return true;
}

static bool add_json(struct sha256_ctx *hash, struct span json, int depth)
{
    if (depth < SORTED_DEPTH && scan_kind(json) == SCAN_OBJECT)
        return add_object(hash, json, depth);
    if (depth < SORTED_DEPTH && scan_kind(json) == SCAN_ARRAY)
        return add_array(hash, json, depth);
    add(hash, json);
    return true;
}

bool digest_of(struct span name, struct value value, char digest[static DIGEST_SIZE])
{
    AUTO_BUF struct buf head = {0}, json = {0};
    scan_compact(value.json, &json);
    buf_printf(&head, "%zu %zu %d\n", name.size, json.size, value.tagged);
    struct sha256_ctx hash;
    sha256_init(&hash);
    add(&hash, buf_span(&head));
    add(&hash, name);
    bool ok = add_json(&hash, buf_span(&json), 0);
    add(&hash, value.bytes);

    uint8_t bytes[SHA256_DIGEST_SIZE];
    sha256_digest(&hash, sizeof bytes, bytes);
    base16_encode_update(digest, sizeof bytes, bytes);
    digest[DIGEST_SIZE - 1] = '\0';
    return ok && !head.failed && !json.failed;
}
