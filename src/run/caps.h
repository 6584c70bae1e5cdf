/* The limits of one run. One table names them for the config, the flags and the protocols. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

struct caps {
    int64_t timeout_ms;
    int64_t busy_ms;
    int64_t memory_mb;
    int64_t max_ops;
    int64_t max_file_ops;
    int64_t max_input_bytes;
    int64_t max_output_bytes;
    int64_t max_concurrent_ops;
    int64_t max_log_lines;
    int64_t max_log_chars;
    int64_t approval_timeout_ms;
};

struct cap_info {
    const char *key;  /* timeoutMs */
    const char *flag; /* timeout-ms */
    size_t offset;    /* in struct caps */
    int64_t initial, least, most;
    const char *summary;
};

extern const struct cap_info cap_table[];
extern const size_t cap_count;

struct caps caps_default(void);
/* By key or by flag. NULL if there is none. */
const struct cap_info *cap_find(struct span name);
int64_t cap_get(const struct caps *caps, const struct cap_info *cap);
/* Refuses a value outside the cap's range. */
MUST_USE bool cap_set(struct caps *caps, const struct cap_info *cap, int64_t value,
                      struct error *error);

/* Sets the caps that a valid JSON object names. An absent span or null changes nothing. */
MUST_USE bool caps_read(struct caps *caps, struct span json, struct error *error);
/* Lowers each cap to at most the ceiling's. */
void caps_lower_to(struct caps *caps, const struct caps *ceiling);
/* Every cap, as a JSON object. */
void caps_emit(struct buf *out, const struct caps *caps);
