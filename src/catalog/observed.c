#include "catalog/observed.h"

#include <nettle/sha2.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "catalog/shape.h"

#define FOLDER "observed-1" /* a new format takes a new folder */
#define MAX_FILE_BYTES (256 * KIB)
#define MAX_RESULT_BYTES (4 * MIB)
#define KEPT_INPUT_BYTES (4 * KIB)
#define PACE_COUNT 256
#define EAGER_LOOKS 3
#define LONGEST_PAUSE_BITS 10

/* How often one tenant's results from one tool are looked at. Two that share a slot take turns. */
struct pace {
    uint64_t key;
    unsigned idle_looks; /* in a row, that taught nothing */
    unsigned skip;       /* results to let pass before the next look */
};

struct observed {
    char *folder;
    struct sha256_ctx identity;
    struct pace paces[PACE_COUNT];
};

struct observation {
    struct pace *pace;
    struct buf path, input;
};

struct observed *observed_new(struct span identity)
{
    char *folder = file_user_path(USER_CACHE, FOLDER);
    struct observed *observed = folder ? calloc(1, sizeof *observed) : NULL;
    if (!observed) {
        free(folder);
        return NULL;
    }
    observed->folder = folder;
    sha256_init(&observed->identity);
    sha256_update(&observed->identity, sizeof identity.size, (const uint8_t *)&identity.size);
    sha256_update(&observed->identity, identity.size, (const uint8_t *)identity.data);
    return observed;
}

void observed_free(struct observed *observed)
{
    if (observed)
        free(observed->folder);
    free(observed);
}

/* A tool whose input has changed is taken for a new one. */
static void append_path(struct buf *path, const struct observed *observed, const char *tenant,
                        const struct tool *tool)
{
    struct sha256_ctx hash = observed->identity;
    const char *parts[] = {tenant ? "tenant" : "", tenant ? tenant : "", tool->name,
                           tool->input_schema ? tool->input_schema : ""};
    for (size_t at = 0; at < COUNT_OF(parts); at++)
        sha256_update(&hash, strlen(parts[at]) + 1, (const uint8_t *)parts[at]);
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(&hash, sizeof digest, digest);
    buf_printf(path, "%s/", observed->folder);
    for (size_t at = 0; at < 16; at++)
        buf_printf(path, "%02x", digest[at]);
    buf_append_text(path, ".json");
}

/* A file that is missing or damaged is as good as empty. */
static void read_schema(const struct buf *path, struct buf *schema)
{
    struct error ignored;
    AUTO_BUF struct buf text = {0};
    if (!path->failed && file_read(buf_text(path), MAX_FILE_BYTES, &text, &ignored) &&
        scan_validate(buf_span(&text), SCAN_UNIQUE_KEYS, &ignored))
        buf_append(schema, buf_span(&text));
}

struct observation *observed_begin(struct observed *observed, const char *tenant,
                                   const struct tool *tool, struct span input)
{
    if (!observed || tool->output_schema)
        return NULL;
    uint64_t key = span_hash(span_of(tenant)) * 31 + span_hash(span_of(tool->name));
    struct pace *pace = &observed->paces[key % PACE_COUNT];
    if (pace->key != key)
        *pace = (struct pace){.key = key};
    if (pace->skip) {
        pace->skip--;
        return NULL;
    }
    struct observation *observation = calloc(1, sizeof *observation);
    if (!observation)
        return NULL;
    observation->pace = pace;
    append_path(&observation->path, observed, tenant, tool);
    buf_append(&observation->input, utf8_prefix(input, KEPT_INPUT_BYTES));
    return observation;
}

/* Whether the result taught anything that could be kept. */
static bool learn(const struct observation *observation, struct span result)
{
    struct error ignored;
    AUTO_BUF struct buf known = {0}, widened = {0};
    if (result.size == 0 || result.size > MAX_RESULT_BYTES || observation->path.failed)
        return false;
    read_schema(&observation->path, &known);
    shape_widen(&widened, buf_span(&known), result, buf_span(&observation->input));
    return !widened.failed && !span_equals(buf_span(&known), buf_span(&widened)) &&
           file_replace(buf_text(&observation->path), buf_span(&widened), &ignored);
}

void observed_finish(struct observation *observation, struct span result)
{
    if (!observation)
        return;
    struct pace *pace = observation->pace;
    if (learn(observation, result))
        pace->idle_looks = 0;
    else if (pace->idle_looks < EAGER_LOOKS + LONGEST_PAUSE_BITS)
        pace->idle_looks++;
    pace->skip = pace->idle_looks > EAGER_LOOKS ? 1U << (pace->idle_looks - EAGER_LOOKS) : 0;
    buf_free(&observation->path);
    buf_free(&observation->input);
    free(observation);
}

void observed_append_schema(const struct observed *observed, const char *tenant,
                            const struct tool *tool, struct buf *schema)
{
    if (!observed)
        return;
    AUTO_BUF struct buf path = {0};
    append_path(&path, observed, tenant, tool);
    read_schema(&path, schema);
}
