#include "providers/mcp/mirror.h"

#include "base/scan.h"
#include "mcp/content.h"

/* FastMCP wraps a list as `{"result": [...]}`, and sends a block for each item. */
#define MAX_PART_DEPTH 2
/* Each level scans its bytes again, so deeper values are hashed as they are written. */
#define MAX_HASH_DEPTH 16

/* A server that makes two values collide only hides a block of its own. */
static uint64_t hash_pair(uint64_t first, uint64_t second)
{
    char bytes[sizeof first + sizeof second];
    memcpy(bytes, &first, sizeof first);
    memcpy(bytes + sizeof first, &second, sizeof second);
    return span_hash((struct span){bytes, sizeof bytes});
}

static uint64_t hash_leaf(struct span json, enum scan_kind kind)
{
    AUTO_BUF struct buf text = {0};
    double number;
    /* Integers past 2^53 are hashed by their digits, since a double cannot tell them apart. */
    if (scan_number(json, &number) && number > -0x1p53 && number < 0x1p53)
        buf_append_bytes(&text, &number, sizeof number);
    else if (!scan_string(json, &text))
        scan_compact(json, &text);
    return hash_pair(kind, span_hash(buf_span(&text)));
}

/* Also appends the hash of each part near the top to `parts`, unless that is NULL. */
static uint64_t hash_value(struct span json, unsigned depth, struct buf *parts)
{
    enum scan_kind kind = scan_kind(json);
    struct buf *inner = depth < MAX_PART_DEPTH ? parts : NULL;
    struct scan_cursor at = scan_enter(json);
    struct span key, value;
    uint64_t hash = kind;
    if (kind == SCAN_ARRAY && depth < MAX_HASH_DEPTH) {
        while (scan_next_item(&at, &value))
            hash = hash_pair(hash, hash_value(value, depth + 1, inner));
    } else if (kind == SCAN_OBJECT && depth < MAX_HASH_DEPTH) {
        while (scan_next_member(&at, &key, &value))
            if (scan_kind(value) != SCAN_NULL)
                hash += hash_pair(hash_leaf(key, SCAN_STRING), hash_value(value, depth + 1, inner));
    } else {
        hash = hash_leaf(json, kind);
    }
    if (parts)
        buf_append_bytes(parts, &hash, sizeof hash);
    return hash;
}

static int compare_hashes(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static bool has_part(struct mirror *mirror, struct span json)
{
    struct buf *hashes = &mirror->hashes;
    if (!hashes->size) {
        hash_value(mirror->structured, 0, hashes);
        if (hashes->failed)
            return false;
        qsort(hashes->data, hashes->size / sizeof(uint64_t), sizeof(uint64_t), compare_hashes);
    }
    uint64_t hash = hash_value(json, 0, NULL);
    return !hashes->failed &&
           bsearch(&hash, hashes->data, hashes->size / sizeof hash, sizeof hash, compare_hashes);
}

/* Servers that return one text give it as the only member, in the very same bytes. */
static bool is_first_member(const struct mirror *mirror, struct span string)
{
    struct scan_cursor at = scan_enter(mirror->structured);
    struct span key, first;
    return scan_kind(mirror->structured) == SCAN_OBJECT && scan_next_member(&at, &key, &first) &&
           span_equals(string, first);
}

bool mirror_has_block(struct mirror *mirror, struct span block)
{
    bool is_first = mirror->blocks_seen++ == 0;
    struct span string = mcp_text_block_text(block);
    if (!string.data)
        return has_part(mirror, block);
    /* The usual mirrors are verbatim, and are found without the cost of the hashes. */
    if (span_is(string, "\"\"") || (is_first && is_first_member(mirror, string)))
        return true;
    AUTO_BUF struct buf text = {0}, json = {0};
    struct error ignored;
    scan_string(string, &text);
    if (span_equals(buf_span(&text), mirror->structured))
        return true;
    if (scan_validate(buf_span(&text), 0, &ignored)) {
        scan_compact(buf_span(&text), &json);
        if (span_equals(buf_span(&json), mirror->structured) || has_part(mirror, buf_span(&json)))
            return true;
    }
    return has_part(mirror, string) || has_part(mirror, block);
}

void mirror_free(struct mirror *mirror)
{
    buf_free(&mirror->hashes);
}
