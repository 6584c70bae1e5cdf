#include "run/journal/earlier.h"

#include "base/emit.h"
#include "base/members.h"
#include "base/utf8.h"
#include "run/journal/settings.h"

#define DIGEST_LENGTH (DIGEST_SIZE - 1)
#define SHOWN_INPUT_SIZE 200
#define MAX_LIST_SIZE 4000

/* Only the bytes of a module's answer count, if it has any: a response's headers always change. */
static bool digest_answer(struct span namespace, struct value answer,
                          char digest[static DIGEST_SIZE])
{
    if (answer.bytes.size && scan_is_true(scan_member(namespace, "module")))
        answer.json = SPAN_NONE;
    return digest_of(SPAN(""), answer, digest);
}

/* The entry's name: the call's digest, then {call, namespace}. Format 1 has only the digest. */
static void append_name(struct buf *name, const struct entry *made, struct span namespace)
{
    char digest[DIGEST_SIZE];
    AUTO_BUF struct buf call = {0};
    struct span input = utf8_prefix(made->value.json, SHOWN_INPUT_SIZE);
    buf_printf(&call, "%.*s(%.*s%s)", SPAN_ARGS(made->name), SPAN_ARGS(input),
               input.size < made->value.json.size ? "…" : "");
    name->failed = call.failed || !digest_of(made->name, made->value, digest);
    buf_append_bytes(name, digest, DIGEST_LENGTH);
    buf_append_char(name, '{');
    emit_string_field(name, "call", buf_span(&call));
    emit_json_field(name, "namespace", namespace);
    buf_append_char(name, '}');
}

/* False if a retry has no use for the call, and simply makes it as a new one. */
static bool describe_outcome(const struct past_call *call, struct span namespace,
                             struct entry *entry, char digest[static DIGEST_SIZE])
{
    const struct entry *settled = &call->settled;
    if (call->made.flags & ENTRY_READ_ONLY) {
        *entry =
            (struct entry){ENTRY_EARLIER, ENTRY_READ_ONLY, .value.bytes = {digest, DIGEST_LENGTH}};
        return settled->kind && !(settled->flags & ENTRY_VALUE_LOST) &&
               digest_answer(namespace, settled->value, digest);
    }
    if (settled->kind ? settled->flags & ENTRY_UNKNOWN : past_call_was_sent(call)) {
        *entry = (struct entry){ENTRY_EARLIER, ENTRY_UNKNOWN};
        return true;
    }
    *entry =
        (struct entry){ENTRY_EARLIER, settled->flags & ENTRY_VALUE_LOST, .value = settled->value};
    return settled->kind && !(settled->flags & (ENTRY_IS_ERROR | ENTRY_REPLAYED));
}

static void collect_own(const struct history *history, struct buf *entries)
{
    AUTO_BUF struct buf list = {0};
    struct span item;
    struct scan_cursor cursor = scan_enter(scan_member(history->begin.value.json, "namespaces"));
    while (scan_next_item(&cursor, &item))
        buf_append_bytes(&list, &item, sizeof item);
    const struct span *namespaces = (const void *)list.data;
    entries->failed |= list.failed;
    for (const struct past_call *call = history->calls; call < history->calls + history->call_count;
         call++) {
        struct entry entry;
        char digest[DIGEST_SIZE];
        if (call->made.number >= list.size / sizeof item ||
            !describe_outcome(call, namespaces[call->made.number], &entry, digest))
            continue;
        AUTO_BUF struct buf name = {0};
        append_name(&name, &call->made, namespaces[call->made.number]);
        entry.name = buf_span(&name);
        entry_append(entries, &entry);
        entries->failed |= name.failed;
    }
}

struct earlier_call {
    struct entry entry;
    struct span description; /* the JSON after the digest; may be empty */
    struct earlier_server *server;
    bool is_reached;
    size_t used_up; /* in a digest's first call: how many calls with it the retry has passed */
};

/*
 * A provider that the failed run called. Those with one identity act on one thing, such as the
 * files and the container of a workspace, so earlier_progress adds up their progress.
 */
struct earlier_server {
    struct list link;
    struct span namespace, name, identity; /* JSON, from the failed run's settings */
    struct earlier_progress progress;
};

struct earlier {
    struct buf entries;
    struct earlier_call *calls, **by_digest;
    size_t count;
    struct list servers;
};

void earlier_collect(const struct history *history, struct buf *entries)
{
    struct earlier *inherited = NULL;
    struct error ignored;
    entries->failed |= !earlier_open(&inherited, buf_span(&history->journal), &ignored);
    size_t count = inherited ? inherited->count : 0;
    for (size_t i = 0; i < count; i++)
        if (!(inherited->calls[i].entry.flags & ENTRY_READ_ONLY))
            entry_append(entries, &inherited->calls[i].entry);
    collect_own(history, entries);
    /* Where the run made an inherited read again, its own answer is the one to compare with. */
    for (size_t i = 0; i < count; i++)
        if ((inherited->calls[i].entry.flags & ENTRY_READ_ONLY) && !inherited->calls[i].is_reached)
            entry_append(entries, &inherited->calls[i].entry);
    earlier_free(inherited);
}

/* NULL if memory ran out. */
static struct earlier_server *find_or_add_server(struct earlier *earlier, struct span description)
{
    struct earlier_server wanted = {.namespace = scan_member(description, "namespace")};
    MEMBERS_PICK(wanted.namespace, MEMBER("name", &wanted.name),
                 MEMBER("identity", &wanted.identity));
    LIST_EACH(link, &earlier->servers) {
        struct earlier_server *server = CONTAINER_OF(link, struct earlier_server, link);
        if (span_equals(server->name, wanted.name) &&
            span_equals(server->identity, wanted.identity))
            return server;
    }
    struct earlier_server *server = malloc(sizeof *server);
    if (server) {
        *server = wanted;
        list_append(&earlier->servers, &server->link);
    }
    return server;
}

static int compare_calls(const void *left, const void *right)
{
    const struct earlier_call *a = *(struct earlier_call *const *)left;
    const struct earlier_call *b = *(struct earlier_call *const *)right;
    int order = memcmp(a->entry.name.data, b->entry.name.data, DIGEST_LENGTH);
    return order ? order : (a > b) - (a < b);
}

static bool index_calls(struct earlier *earlier)
{
    earlier->calls = calloc(earlier->count, sizeof *earlier->calls);
    earlier->by_digest = calloc(earlier->count, sizeof(struct earlier_call *));
    if (!earlier->calls || !earlier->by_digest || earlier->entries.failed)
        return false;
    struct span rest = buf_span(&earlier->entries);
    for (size_t i = 0; i < earlier->count; i++) {
        struct earlier_call *call = earlier->by_digest[i] = &earlier->calls[i];
        struct error ignored;
        entry_take(&rest, &call->entry);
        call->description = span_after(call->entry.name, DIGEST_LENGTH);
        if (!scan_validate(call->description, SCAN_ANY_BYTES, &ignored))
            call->description = SPAN_NONE;
        if (!(call->server = find_or_add_server(earlier, call->description)))
            return false;
        call->server->progress.ahead += !(call->entry.flags & ENTRY_READ_ONLY);
    }
    qsort(earlier->by_digest, earlier->count, sizeof(struct earlier_call *), compare_calls);
    return true;
}

bool earlier_open(struct earlier **opened, struct span journal, struct error *error)
{
    struct earlier draft = {0};
    struct entry entry;
    for (struct span rest = journal; entry_take(&rest, &entry);) {
        if (entry.kind == ENTRY_EARLIER && entry.name.size >= DIGEST_LENGTH) {
            entry_append(&draft.entries, &entry);
            draft.count++;
        }
    }
    if (!draft.count)
        return true;
    struct earlier *earlier = malloc(sizeof *earlier);
    if (!earlier) {
        buf_free(&draft.entries);
        return error_no_memory(error);
    }
    *earlier = draft;
    list_init(&earlier->servers);
    if (!index_calls(earlier)) {
        earlier_free(earlier);
        return error_no_memory(error);
    }
    for (struct span rest = journal; entry_take(&rest, &entry);)
        if (entry.kind == ENTRY_SETTLE && entry.number && entry.number <= earlier->count)
            earlier_reach(earlier, entry.number);
    *opened = earlier;
    return true;
}

void earlier_free(struct earlier *earlier)
{
    if (!earlier)
        return;
    LIST_EACH(link, &earlier->servers)
        free(CONTAINER_OF(link, struct earlier_server, link));
    buf_free(&earlier->entries);
    free(earlier->calls);
    free(earlier->by_digest);
    free(earlier);
}

bool earlier_check_identity(const struct earlier *earlier, const struct provider *provider,
                            struct error *error)
{
    LIST_EACH(link, &earlier->servers) {
        const struct earlier_server *server = CONTAINER_OF(link, struct earlier_server, link);
        if (scan_is(server->name, provider->name) &&
            !settings_check_identity(server->namespace, provider, error))
            return false;
    }
    return true;
}

static int compare_digest(const struct earlier *earlier, size_t at, const char *digest)
{
    return memcmp(earlier->by_digest[at]->entry.name.data, digest, DIGEST_LENGTH);
}

uint32_t earlier_find(struct earlier *earlier, const char digest[static DIGEST_SIZE])
{
    size_t first = 0;
    for (size_t end = earlier->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (compare_digest(earlier, middle, digest) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    if (first == earlier->count)
        return 0;
    for (size_t *used_up = &earlier->by_digest[first]->used_up;; ++*used_up) {
        size_t at = first + *used_up;
        if (at == earlier->count || compare_digest(earlier, at, digest) != 0)
            return 0;
        const struct earlier_call *call = earlier->by_digest[at];
        /* An unknown outcome is never used up, so that no loop of tries can get past it. */
        if (!call->is_reached || (call->entry.flags & ENTRY_UNKNOWN))
            return (uint32_t)(call - earlier->calls) + 1;
    }
}

const struct entry *earlier_reach(struct earlier *earlier, uint32_t number)
{
    struct earlier_call *call = &earlier->calls[number - 1];
    if (!call->is_reached && !(call->entry.flags & ENTRY_READ_ONLY)) {
        call->server->progress.ahead--;
        call->server->progress.reached++;
    }
    call->is_reached = true;
    return &call->entry;
}

bool earlier_has_answer(const struct earlier *earlier, uint32_t number, struct value answer)
{
    const struct entry *entry = &earlier->calls[number - 1].entry;
    struct span namespace = earlier->calls[number - 1].server->namespace;
    char now[DIGEST_SIZE], then[DIGEST_SIZE];
    if (!digest_answer(namespace, answer, now))
        return false;
    if (entry->flags & ENTRY_READ_ONLY)
        return span_is(entry->value.bytes, now);
    return digest_answer(namespace, entry->value, then) && strcmp(then, now) == 0;
}

struct earlier_progress earlier_progress(const struct earlier *earlier,
                                         const struct provider *provider)
{
    struct earlier_progress total = {0};
    LIST_EACH(link, &earlier->servers) {
        const struct earlier_server *server = CONTAINER_OF(link, struct earlier_server, link);
        if (scan_is(server->name, provider->name) ||
            scan_is(server->identity, provider->identity)) {
            total.reached += server->progress.reached;
            total.ahead += server->progress.ahead;
        }
    }
    return total;
}

void earlier_list_effects(const struct earlier *earlier, struct buf *out)
{
    size_t end = out->size + MAX_LIST_SIZE, left_out = 0;
    for (const struct earlier_call *call = earlier->calls; call < earlier->calls + earlier->count;
         call++) {
        if (call->entry.flags & ENTRY_READ_ONLY)
            continue;
        if (out->size > end || !call->description.size) {
            left_out++;
            continue;
        }
        buf_append_text(out, "\n- ");
        scan_string(scan_member(call->description, "call"), out);
        buf_append_text(out, call->entry.flags & ENTRY_UNKNOWN ? " (perhaps)" : "");
    }
    if (left_out)
        buf_printf(out, "\n- and %zu more", left_out);
}
