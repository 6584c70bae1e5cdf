#include "base/cut.h"

#include "base/scan.h"

#define MARK_ROOM 56 /* for the note that says what was left out */
#define MAX_DEPTH 12
/* A reader gains more from a few whole items than from a fragment of every item. */
#define LEAST_ITEM_ROOM 1000

/* How many code units the character that starts with this byte has. 0 within a character. */
static size_t units_of(char byte)
{
    unsigned char bits = (unsigned char)byte;
    return bits >= 0xF0 ? 2 : (bits & 0xC0) != 0x80;
}

size_t cut_length(struct span text, size_t most)
{
    size_t length = 0;
    for (size_t at = 0; at < text.size && length <= most; at++)
        length += units_of(text.data[at]);
    return length <= most ? length : most + 1;
}

static bool fits(struct span text, size_t room)
{
    return text.size <= room || cut_length(text, room) <= room;
}

static struct span prefix(struct span text, size_t room)
{
    size_t size = 0;
    for (size_t length = 0; size < text.size && (length += units_of(text.data[size])) <= room;)
        size++;
    return (struct span){text.data, size};
}

bool cut_text(struct buf *out, struct span text, size_t room)
{
    if (fits(text, room)) {
        buf_append(out, text);
        return false;
    }
    buf_append(out, prefix(text, room - MARK_ROOM));
    buf_printf(out, "… [truncated: %zu characters in all]", cut_length(text, SIZE_MAX - 1));
    return true;
}

static void cut_string(struct buf *out, struct span json, size_t room)
{
    struct span head = prefix(json, room - MARK_ROOM);
    size_t whole = 0; /* the end of the last escape or byte that `head` holds all of */
    for (size_t next = 0; next <= head.size;) {
        whole = next;
        next += json.data[next] != '\\' ? 1 : json.data[next + 1] == 'u' ? 6 : 2;
    }
    buf_append_bytes(out, json.data, whole);
    buf_printf(out, "… [truncated: about %zu characters in all]\"",
               cut_length(json, SIZE_MAX - 1) - 2);
}

struct cut_item {
    struct span key, value; /* an array's items have no key */
    size_t overhead;        /* the length of the key and the punctuation */
    size_t length;          /* of the value */
};

struct cut_container {
    bool is_object;
    struct cut_item *members;
    size_t listed, count; /* those past `listed` cannot fit, whatever is cut */
};

static bool read_container(struct cut_container *container, struct span json, size_t room)
{
    size_t capacity = room / 2 + 1;
    *container = (struct cut_container){scan_kind(json) == SCAN_OBJECT,
                                        calloc(capacity, sizeof(struct cut_item))};
    struct scan_cursor cursor = scan_enter(json);
    struct span key = SPAN_NONE, value;
    while (container->members && (container->is_object ? scan_next_member(&cursor, &key, &value)
                                                       : scan_next_item(&cursor, &value))) {
        if (container->count++ < capacity)
            container->members[container->listed++] = (struct cut_item){
                key, value, cut_length(key, room) + (key.data ? 2 : 1), cut_length(value, room)};
    }
    return container->members != NULL;
}

static size_t length_with_share(const struct cut_container *container, size_t share)
{
    size_t total = 0;
    for (size_t at = 0; at < container->listed; at++) {
        const struct cut_item *member = &container->members[at];
        total += member->overhead + (member->length < share ? member->length : share);
    }
    return total;
}

/* The most room that each member may take. Small members stay whole; large ones share the rest. */
static size_t fair_share(const struct cut_container *container, size_t room)
{
    size_t low = 0, high = room;
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if (length_with_share(container, middle) <= room)
            low = middle;
        else
            high = middle - 1;
    }
    if (container->is_object)
        return low > CUT_LEAST_ROOM ? low : CUT_LEAST_ROOM;
    if (low >= LEAST_ITEM_ROOM)
        return low;
    return room / 4 > LEAST_ITEM_ROOM ? room / 4 : LEAST_ITEM_ROOM;
}

static void cut_value(struct buf *out, struct span json, size_t room, unsigned depth);

static void cut_container(struct buf *out, struct span json, size_t room, unsigned depth)
{
    struct cut_container container;
    out->failed = !read_container(&container, json, room) || out->failed;
    room -= MARK_ROOM;
    size_t share = fair_share(&container, room), kept = 0;
    buf_append_char(out, container.is_object ? '{' : '[');
    for (; kept < container.listed; kept++) {
        const struct cut_item *member = &container.members[kept];
        size_t given = member->length < share ? member->length : share;
        if (kept == 0 && room >= member->overhead + CUT_LEAST_ROOM &&
            member->overhead + given > room)
            given = room - member->overhead;
        if (member->overhead + given > room)
            break;
        room -= member->overhead + given;
        buf_printf(out, "%s%.*s%s", kept ? "," : "", SPAN_ARGS(member->key),
                   container.is_object ? ":" : "");
        cut_value(out, member->value, given, depth + 1);
    }
    if (kept < container.count)
        buf_printf(out,
                   container.is_object ? "%s\"…\":\"[truncated: %zu more keys]\""
                                       : "%s\"… [truncated: %zu more items]\"",
                   kept ? "," : "", container.count - kept);
    buf_append_char(out, container.is_object ? '}' : ']');
    free(container.members);
}

static void cut_value(struct buf *out, struct span json, size_t room, unsigned depth)
{
    enum scan_kind kind = scan_kind(json);
    if (fits(json, room))
        buf_append(out, json);
    else if (kind == SCAN_STRING)
        cut_string(out, json, room);
    else if ((kind == SCAN_ARRAY || kind == SCAN_OBJECT) && depth < MAX_DEPTH)
        cut_container(out, json, room, depth);
    else
        buf_printf(out, "\"[truncated: %zu bytes]\"", json.size);
}

bool cut_json(struct buf *out, struct span json, size_t room)
{
    cut_value(out, json, room, 0);
    return !fits(json, room);
}
