#include "catalog/observed.h"

#include <dirent.h>
#include <strings.h>

#include "base/cache_file.h"
#include "base/file.h"
#include "base/list.h"
#include "base/scan.h"
#include "base/sha256.h"
#include "base/utf8.h"
#include "catalog/comment.h"
#include "catalog/shape.h"

#define FOLDER "observed-1" /* a new format takes a new folder */
#define MAX_FILE_BYTES (256 * KIB)
#define MAX_RESULT_BYTES (4 * MIB)
#define KEPT_INPUT_BYTES (4 * KIB)
#define KEPT_ABOUT_BYTES (2 * KIB)
#define MAX_TYPES 4096
#define HASH_CHARS 24
#define NAME_SIZE (HASH_CHARS + HASH_CHARS + sizeof ".json")
#define SAMPLER_COUNT 256
#define EAGER_SAMPLES 3 /* that change nothing, before any result is skipped */
#define MAX_SKIP_BITS 10
/* Stands for the type of a tool whose results have the shape that its arguments ask for. */
#define WITHDRAWN "{\"withdrawn\":true}"

/* How often one tenant's results from one tool are sampled. Two tools may share a slot. */
struct sampler {
    uint64_t key;
    unsigned idle_samples; /* samples in a row that did not change the type */
    unsigned skip;         /* results to skip before the next sample */
};

/* What one tenant has seen of one tool. */
struct observed_type {
    struct list link;
    char name[NAME_SIZE]; /* of its file: the server's hash, then its own */
    struct buf schema;
    struct cache_file *file;
};

struct observed {
    uv_loop_t *loop;
    char *folder;
    struct buf server_hash;
    struct list types;
    size_t type_count;
    struct sampler samplers[SAMPLER_COUNT];
};

struct observation {
    struct observed *observed;
    struct sampler *sampler;
    struct buf name, input, about;
};

/* The name of a type's file. A tool whose input schema has changed counts as a new tool. */
static void append_name(struct buf *name, const struct observed *observed, const char *tenant,
                        const struct tool *tool)
{
    AUTO_BUF struct buf key = {0};
    buf_printf(&key, "%s%c%s%c%s%c%s%c", tenant ? "tenant" : "", 0, tenant ? tenant : "", 0,
               tool->name, 0, tool->input_schema ? tool->input_schema : "", 0);
    buf_append_buf(name, &observed->server_hash);
    sha256_append_hex(name, buf_span(&key), HASH_CHARS / 2);
    buf_append_text(name, ".json");
    name->failed |= key.failed;
}

static struct observed_type *find_type(const struct observed *observed, const char *name)
{
    LIST_EACH(link, &observed->types) {
        struct observed_type *type = CONTAINER_OF(link, struct observed_type, link);
        if (strcmp(type->name, name) == 0)
            return type;
    }
    return NULL;
}

/* NULL if there is no room for it. */
static struct observed_type *add_type(struct observed *observed, const char name[static NAME_SIZE])
{
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, "%s/%s", observed->folder, name);
    struct observed_type *type = observed->type_count < MAX_TYPES ? calloc(1, sizeof *type) : NULL;
    if (!type || path.failed || !(type->file = cache_file_new(observed->loop, buf_text(&path)))) {
        free(type);
        return NULL;
    }
    memcpy(type->name, name, NAME_SIZE);
    list_append(&observed->types, &type->link);
    observed->type_count++;
    return type;
}

/* A damaged file counts as empty. */
static void read_schema(struct observed_type *type)
{
    struct error ignored;
    AUTO_BUF struct buf text = {0};
    if (file_read(cache_file_path(type->file), MAX_FILE_BYTES, &text, &ignored) &&
        scan_validate(buf_span(&text), SCAN_UNIQUE_KEYS, &ignored))
        buf_append(&type->schema, buf_span(&text));
}

static void read_types(struct observed *observed)
{
    DIR *files = opendir(observed->folder);
    if (!files)
        return;
    for (const struct dirent *file; (file = readdir(files));) {
        bool is_ours = strlen(file->d_name) == NAME_SIZE - 1 &&
                       span_starts_with(span_of(file->d_name), buf_span(&observed->server_hash));
        struct observed_type *type = is_ours ? add_type(observed, file->d_name) : NULL;
        if (type)
            read_schema(type);
    }
    closedir(files);
}

struct observed *observed_new(uv_loop_t *loop, struct span identity)
{
    char *folder = file_user_path(USER_CACHE, FOLDER);
    struct observed *observed = folder ? calloc(1, sizeof *observed) : NULL;
    if (!observed) {
        free(folder);
        return NULL;
    }
    observed->loop = loop;
    observed->folder = folder;
    list_init(&observed->types);
    sha256_append_hex(&observed->server_hash, identity, HASH_CHARS / 2);
    if (!observed->server_hash.failed)
        read_types(observed);
    return observed;
}

void observed_free(struct observed *observed)
{
    if (!observed)
        return;
    LIST_EACH(link, &observed->types) {
        struct observed_type *type = CONTAINER_OF(link, struct observed_type, link);
        cache_file_free(type->file);
        buf_free(&type->schema);
        free(type);
    }
    buf_free(&observed->server_hash);
    free(observed->folder);
    free(observed);
}

struct observation *observed_begin(struct observed *observed, const char *tenant,
                                   const struct tool *tool, struct span input)
{
    if (!observed || tool->output_schema)
        return NULL;
    uint64_t key = span_hash(span_of(tenant)) * 31 + span_hash(span_of(tool->name));
    struct sampler *sampler = &observed->samplers[key % SAMPLER_COUNT];
    if (sampler->key != key)
        *sampler = (struct sampler){.key = key};
    if (sampler->skip) {
        sampler->skip--;
        return NULL;
    }
    struct observation *observation = calloc(1, sizeof *observation);
    if (!observation)
        return NULL;
    observation->sampler = sampler;
    observation->observed = observed;
    append_name(&observation->name, observed, tenant, tool);
    buf_printf(&observation->about, "%s %.*s", tool->name,
               SPAN_ARGS(utf8_prefix(span_of(tool->description), KEPT_ABOUT_BYTES)));
    buf_append(&observation->input, utf8_prefix(input, KEPT_INPUT_BYTES));
    return observation;
}

static bool is_query_text(struct span json)
{
    static const char *const openings[] = {"select ", "pragma ", "query {", "query("};
    AUTO_BUF struct buf text = {0}, line = {0};
    scan_string(json, &text);
    comment_append_tidy(&line, buf_span(&text), KEPT_INPUT_BYTES, false);
    for (size_t at = 0; at < COUNT_OF(openings); at++)
        if (strncasecmp(buf_text(&line), openings[at], strlen(openings[at])) == 0)
            return true;
    return strcasestr(buf_text(&line), "(select ") != NULL;
}

/* Whether an argument is a query in SQL or the like, or names the table or the fields to return. */
static bool chooses_shape(struct span input)
{
    static const char *const names[] = {"sql",     "table",      "table_name", "tableName",
                                        "columns", "collection", "fields",     "projection",
                                        "select",  "expression", "script"};
    struct span key, value;
    for (struct scan_cursor cursor = scan_enter(input); scan_next_member(&cursor, &key, &value);) {
        for (size_t at = 0; at < COUNT_OF(names); at++)
            if (scan_is(key, names[at]) && scan_kind(value) != SCAN_OBJECT)
                return true;
        if (is_query_text(value))
            return true;
    }
    return false;
}

static void widen(struct buf *out, struct span known, struct span result,
                  const struct observation *observation)
{
    struct key_clues clues = {buf_span(&observation->input), buf_span(&observation->about)};
    bool is_alike = shape_widen(out, known, result, &clues);
    bool has_arguments = memchr(clues.request.data, ':', clues.request.size) != NULL;
    if (is_alike ? scan_kind(result) >= SCAN_ARRAY && chooses_shape(clues.request)
                 : has_arguments) {
        buf_truncate(out, 0);
        buf_append_text(out, WITHDRAWN);
    }
}

/* Widens the type by the result. Returns whether it changed, and could be stored. */
static bool learn(const struct observation *observation, struct span result)
{
    if (result.size == 0 || result.size > MAX_RESULT_BYTES || observation->input.failed ||
        observation->name.failed)
        return false;
    struct observed_type *type = find_type(observation->observed, buf_text(&observation->name));
    if (!type && !(type = add_type(observation->observed, buf_text(&observation->name))))
        return false;
    if (span_is(buf_span(&type->schema), WITHDRAWN))
        return false;
    AUTO_BUF struct buf widened = {0};
    widen(&widened, buf_span(&type->schema), result, observation);
    if (widened.failed || span_equals(buf_span(&type->schema), buf_span(&widened)))
        return false;
    cache_file_write(type->file, buf_span(&widened));
    buf_free(&type->schema);
    type->schema = buf_move(&widened);
    return true;
}

void observed_finish(struct observation *observation, struct span result)
{
    if (!observation)
        return;
    struct sampler *sampler = observation->sampler;
    if (learn(observation, result))
        sampler->idle_samples = 0;
    else if (sampler->idle_samples < EAGER_SAMPLES + MAX_SKIP_BITS)
        sampler->idle_samples++;
    sampler->skip =
        sampler->idle_samples > EAGER_SAMPLES ? 1U << (sampler->idle_samples - EAGER_SAMPLES) : 0;
    buf_free(&observation->name);
    buf_free(&observation->about);
    buf_free(&observation->input);
    free(observation);
}

void observed_append_schema(const struct observed *observed, const char *tenant,
                            const struct tool *tool, struct buf *schema)
{
    if (!observed || list_empty(&observed->types))
        return;
    AUTO_BUF struct buf name = {0};
    append_name(&name, observed, tenant, tool);
    const struct observed_type *type = name.failed ? NULL : find_type(observed, buf_text(&name));
    if (type && !span_is(buf_span(&type->schema), WITHDRAWN))
        buf_append(schema, buf_span(&type->schema));
}
