/*
 * A stored journal, read back. The input is tried as it is, and also as lines that each stand for
 * an entry: its kind; two digits of flags, one of call, one of number; name, JSON and bytes between
 * tabs.
 */
#include "fuzz.h"
#include "run/journal/digest.h"
#include "run/journal/settings.h"

static void add_entry(struct history *history, struct span line)
{
    struct entry entry = {.kind = fuzz_take_number(&line) + '0'};
    entry.flags = (fuzz_take_number(&line) & 0x1F) << 6;
    entry.flags |= fuzz_take_number(&line) & 0x3F;
    entry.call = fuzz_take_number(&line);
    entry.number = fuzz_take_number(&line);
    entry.name = fuzz_take(&line, '\t');
    entry.value.json = fuzz_take(&line, '\t');
    entry.value.bytes = line;

    struct buf *entries = entry.kind == ENTRY_ANSWER ? &history->answers : &history->journal;
    size_t start = entries->size;
    entry_append(entries, &entry);
    struct span written = span_after(buf_span(entries), start);
    struct entry read;
    REQUIRE(entry_take(&written, &read) && written.size == 0);
    REQUIRE(read.kind == entry.kind && read.call == entry.call && read.number == entry.number);
    REQUIRE(span_equals(read.name, entry.name) && span_equals(read.value.json, entry.value.json));
    REQUIRE(span_equals(read.value.bytes, line) && !read.value.bytes.data == !line.data);
}

static void use(const struct history *history)
{
    AUTO_BUF struct buf result = {0};
    run_result_emit(&result, &history->result);
    REQUIRE(fuzz_is_json(buf_span(&result), SCAN_ANY_BYTES));

    char digest[DIGEST_SIZE];
    for (const struct past_call *call = history->calls; call < history->calls + history->call_count;
         call++) {
        REQUIRE(history_find(history, call->made.call) == call);
        REQUIRE(digest_of(call->made.name, call->made.value, digest));
    }
    struct error error;
    struct settings settings = {0};
    if (settings_parse(&settings, history, &error))
        for (const struct cap_info *cap = cap_table; cap < cap_table + cap_count; cap++)
            REQUIRE(cap_get(&settings.request.caps, cap) <= cap->most);
    settings_free(&settings);
}

static void parse_and_free(struct history *history)
{
    struct error error;
    if (history_parse(history, "0123456789abcdef0123", &error))
        use(history);
    history_free(history);
}

FUZZ_TARGET(input)
{
    struct history raw = {0}, built = {0};
    buf_append(&raw.journal, input);
    parse_and_free(&raw);
    while (input.size)
        add_entry(&built, fuzz_take(&input, '\n'));
    parse_and_free(&built);
}
