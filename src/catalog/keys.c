#include "catalog/keys.h"

#include <strings.h>

#include "base/scan.h"

#define MAX_NAME_BYTES 48
#define MAX_NAME_DIGITS 3 /* sha256 */
#define SEARCHED_BYTES (4 * KIB)
/*
 * An object with this many values of one kind is a map, not a record. Records that hold only
 * strings are common.
 */
#define MANY_NUMBERS 8
#define MANY_STRINGS 16

static const char field_words[] =
    "account action active address after amount answer args at attributes author available "
    "average base before body branch bytes category changed children city code color column "
    "comment completed config content context cost count country created currency cursor data "
    "date day default deleted description details done duration email enabled end entry error "
    "event exists failed field file first format found from group has hash head height host href "
    "id index info input is item key kind label language last lat latitude length level limit "
    "line link list location login lon longitude match max message meta metadata method min mode "
    "month more ms n name next node note number offset ok options order output owner page parent "
    "path payload previous price priority properties qty quantity query rate reason record ref "
    "remaining response result role row score sha size sku slug source start state stats status "
    "stderr stdout subject success sum summary tag target text time timestamp title to token "
    "total type unit updated uri url user username uuid value version weight width x y year";

static bool is_lower(char byte)
{
    return byte >= 'a' && byte <= 'z';
}

static bool is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/*
 * Whether a key looks like a field's name, and not like an id, a date, a path, an address, a
 * person's name or a ticker symbol.
 */
static bool looks_like_field(struct span key)
{
    struct span name = {key.data + 1, key.size - 2};
    /* GitHub's counts of reactions. */
    if (span_is(name, "+1") || span_is(name, "-1"))
        return true;
    if (name.size && strchr("$@_", name.data[0]))
        name = span_after(name, 1);
    if (name.size == 0 || name.size > MAX_NAME_BYTES || is_digit(name.data[0]))
        return false;

    size_t digits = 0, numbers = 0, lower = 0, upper = 0;
    for (size_t at = 0; at < name.size; at++) {
        char byte = name.data[at];
        bool starts_number = is_digit(byte) && !is_digit(name.data[at - 1]);
        if (starts_number && (name.data[at - 1] == '-' || name.data[at - 1] == '_'))
            return false;
        if (!is_lower(byte) && !is_upper(byte) && !is_digit(byte) && byte != '_' && byte != '-')
            return false;
        digits += is_digit(byte);
        numbers += starts_number;
        lower += is_lower(byte);
        upper += is_upper(byte);
    }
    bool is_acronym = span_is(name, "ID") || span_is(name, "URL") || span_is(name, "URI");
    return digits <= MAX_NAME_DIGITS && numbers <= 1 && (lower * 2 >= upper || upper <= 4) &&
           (lower > 0 || is_acronym);
}

/* Whether the JSON has that string as a value, near its start. */
static bool holds_string(struct span json, struct span string)
{
    struct span rest = {json.data, json.size < SEARCHED_BYTES ? json.size : SEARCHED_BYTES};
    const char *at;
    while (rest.size && (at = memmem(rest.data, rest.size, string.data, string.size))) {
        rest = span_between(at + string.size, rest.data + rest.size);
        const char *next = scan_skip_space(rest.data, json.data + json.size);
        if (next == json.data + json.size || *next != ':')
            return true;
    }
    return false;
}

/*
 * A hash that is equal for objects with the same keys, in any order. 0 for an empty object, or any
 * other value.
 */
static uint64_t layout_of(struct span value)
{
    uint64_t layout = 0;
    struct span key, item;
    struct scan_cursor cursor = scan_enter(value);
    while (scan_kind(value) == SCAN_OBJECT && scan_next_member(&cursor, &key, &item))
        layout += span_hash(key);
    return layout;
}

struct key_stats {
    size_t count, echoes; /* keys; those of them that the request or their own value repeats */
    enum scan_kind kind;  /* of every value, or SCAN_ABSENT if they differ */
    uint64_t layout;      /* of every value, or 0 if they differ */
};

static void count_member(struct key_stats *stats, struct span key, struct span value,
                         struct span request)
{
    bool is_first = stats->count++ == 0;
    enum scan_kind kind = scan_kind(value);
    stats->kind = is_first || kind == stats->kind ? kind : SCAN_ABSENT;
    if (is_first || stats->layout) {
        uint64_t layout = layout_of(value);
        stats->layout = is_first || layout == stats->layout ? layout : 0;
    }
    stats->echoes +=
        holds_string(request, key) || (kind == SCAN_OBJECT && holds_string(value, key));
}

bool keys_are_data(struct span object, struct span request)
{
    struct key_stats stats = {0};
    struct span key, value;
    for (struct scan_cursor cursor = scan_enter(object); scan_next_member(&cursor, &key, &value);) {
        if (stats.count == KEYS_MOST_FIELDS || !looks_like_field(key))
            return true;
        count_member(&stats, key, value, request);
    }
    size_t many = stats.kind == SCAN_STRING ? MANY_STRINGS : MANY_NUMBERS;
    return (stats.count > 0 && stats.echoes == stats.count) || (stats.count > 1 && stats.layout) ||
           (stats.count >= many && stats.kind != SCAN_ABSENT);
}

/* Takes the next run of letters, which ends where camelCase starts another. Empty at the end. */
static struct span take_word(struct span *rest)
{
    while (rest->size && !is_lower(rest->data[0]) && !is_upper(rest->data[0]))
        *rest = span_after(*rest, 1);
    struct span word = {rest->data, 0};
    while (word.size < rest->size && is_upper(word.data[word.size]))
        word.size++;
    while (word.size < rest->size && is_lower(word.data[word.size]))
        word.size++;
    *rest = span_after(*rest, word.size);
    return word;
}

static bool has_word(struct span text, struct span wanted)
{
    for (struct span word; (word = take_word(&text)).size;)
        if (word.size == wanted.size && strncasecmp(word.data, wanted.data, word.size) == 0)
            return true;
    return false;
}

static bool is_familiar(struct span key, enum scan_kind kind, struct span about)
{
    for (struct span word; (word = take_word(&key)).size;) {
        bool names_a_list = kind == SCAN_ARRAY && word.data[word.size - 1] == 's';
        if (names_a_list || has_word(span_of(field_words), word) || has_word(about, word))
            return true;
    }
    return false;
}

bool keys_are_unfamiliar(struct span object, struct span about)
{
    size_t count = 0, familiar = 0;
    enum scan_kind common = SCAN_NULL;
    struct span key, value;
    for (struct scan_cursor cursor = scan_enter(object); scan_next_member(&cursor, &key, &value);) {
        enum scan_kind kind = scan_kind(value);
        if (kind != SCAN_NULL && common != SCAN_NULL && kind != common)
            return false;
        common = kind == SCAN_NULL ? common : kind;
        count++;
        familiar += is_familiar(key, kind, about);
    }
    return count > 0 && familiar * 2 <= count;
}
