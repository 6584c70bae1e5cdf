#include "run/caps.h"

#include <inttypes.h>

#include "base/emit.h"
#include "base/scan.h"
#include "wire/frame.h"

#define AT(member) offsetof(struct caps, member)

const struct cap_info cap_table[] = {
    {"timeoutMs", "timeout-ms", AT(timeout_ms), 60000, 1, INT32_MAX,
     "Wall time, not counting waits for a person"},
    {"busyMs", "busy-ms", AT(busy_ms), 10000, 1, INT32_MAX, "CPU time"},
    {"memoryMb", "memory-mb", AT(memory_mb), 256, 1, 65536, "The worker's memory"},
    {"maxOps", "max-ops", AT(max_ops), 1000, 0, INT32_MAX / 2, "Calls"},
    {"maxFileOps", "max-file-ops", AT(max_file_ops), 100000, 0, INT32_MAX / 2,
     "Workspace operations"},
    {"maxInputBytes", "max-input-bytes", AT(max_input_bytes), 8 * MIB, 1, FRAME_MAX_PART / 2,
     "The code, and each call's arguments"},
    {"maxOutputBytes", "max-output-bytes", AT(max_output_bytes), 32 * MIB, 1, FRAME_MAX_PART / 2,
     "Each call's result, and the final value"},
    {"maxConcurrentOps", "max-concurrent-ops", AT(max_concurrent_ops), 32, 1, INT32_MAX,
     "Calls in flight; the rest queue"},
    {"maxLogLines", "max-log-lines", AT(max_log_lines), 200, 0, 1000000, "Log lines kept"},
    {"maxLogChars", "max-log-chars", AT(max_log_chars), 256 * KIB, 0, 64 * MIB,
     "Log characters kept"},
    {"approvalTimeoutMs", "approval-timeout-ms", AT(approval_timeout_ms), 600000, 1, INT32_MAX,
     "The wait for a person who is being asked; then the calls are rejected"},
};

const size_t cap_count = COUNT_OF(cap_table);

static int64_t *slot(struct caps *caps, const struct cap_info *cap)
{
    return (int64_t *)(void *)((char *)caps + cap->offset);
}

int64_t cap_get(const struct caps *caps, const struct cap_info *cap)
{
    return *(const int64_t *)(const void *)((const char *)caps + cap->offset);
}

struct caps caps_default(void)
{
    struct caps caps;
    for (size_t i = 0; i < cap_count; i++)
        *slot(&caps, &cap_table[i]) = cap_table[i].initial;
    return caps;
}

const struct cap_info *cap_find(struct span name)
{
    for (size_t i = 0; i < cap_count; i++)
        if (span_is(name, cap_table[i].key) || span_is(name, cap_table[i].flag))
            return &cap_table[i];
    return NULL;
}

bool cap_set(struct caps *caps, const struct cap_info *cap, int64_t value, struct error *error)
{
    if (value < cap->least || value > cap->most)
        return error_as(error, ERROR_INVALID,
                        "%s must be a whole number from %" PRId64 " to %" PRId64, cap->key,
                        cap->least, cap->most);
    *slot(caps, cap) = value;
    return true;
}

/* Accepts any spelling of a whole number, such as 1e6. Anything else is -1, which no cap allows. */
static int64_t whole_number(struct span json)
{
    double number;
    if (!scan_number(json, &number) || !(number >= 0 && number < 0x1p53))
        return -1;
    return (double)(int64_t)number == number ? (int64_t)number : -1;
}

bool caps_read(struct caps *caps, struct span json, struct error *error)
{
    if (!scan_is_unset(json) && scan_kind(json) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "caps must be an object");
    struct scan_cursor cursor = scan_enter(json);
    struct span key, value;
    while (scan_next_member(&cursor, &key, &value)) {
        const struct cap_info *cap = cap_table;
        while (cap < cap_table + cap_count && !scan_is(key, cap->key))
            cap++;
        if (cap == cap_table + cap_count)
            return error_as(error, ERROR_INVALID, "there is no cap named %.*s", SPAN_ARGS(key));
        if (!cap_set(caps, cap, whole_number(value), error))
            return false;
    }
    return true;
}

void caps_lower_to(struct caps *caps, const struct caps *ceiling)
{
    for (size_t i = 0; i < cap_count; i++) {
        int64_t most = cap_get(ceiling, &cap_table[i]);
        if (cap_get(caps, &cap_table[i]) > most)
            *slot(caps, &cap_table[i]) = most;
    }
}

void caps_emit(struct buf *out, const struct caps *caps)
{
    buf_append_char(out, '{');
    for (const struct cap_info *cap = cap_table; cap < cap_table + cap_count; cap++)
        emit_integer_field(out, cap->key, cap_get(caps, cap));
    buf_append_char(out, '}');
}
