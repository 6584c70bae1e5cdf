#include "run/grants.h"

#include <stdio.h>

#include "base/emit.h"
#include "base/members.h"
#include "run/durability/query.h"

bool grant_key_make(struct grant_key *key, const char *tenant, const struct provider *provider,
                    const struct tool *tool)
{
    AUTO_BUF struct buf subject = {0}, signature = {0};
    buf_append_char(&subject, '{');
    emit_text_field(&subject, "tenant", tenant);
    emit_text_field(&subject, "provider", provider->name);
    emit_text_field(&subject, "identity", provider->identity);
    emit_text_field(&subject, "function", tool->name);
    buf_append_char(&subject, '}');
    buf_append_char(&signature, '{');
    emit_json_field(&signature, "input", span_of(tool->input_schema));
    emit_json_field(&signature, "output", span_of(tool->output_schema));
    emit_json_field(&signature, "annotations", span_of(tool->annotations));
    buf_append_char(&signature, '}');
    return !subject.failed && !signature.failed &&
           digest_of(SPAN(""), (struct value){buf_span(&subject)}, key->subject) &&
           digest_of(SPAN(""), (struct value){buf_span(&signature)}, key->signature);
}

void grant_describe(struct buf *json, const struct call_record *call, const struct grant_key *key)
{
    buf_append_char(json, '{');
    emit_text_field(json, "target", call->target);
    if (key) {
        emit_text_field(json, "fn", call->fn);
        emit_text_field(json, "subject", key->subject);
        emit_text_field(json, "signature", key->signature);
    }
    buf_append_char(json, '}');
}

bool grant_store(struct database *database, const char *run_id, struct span description,
                 struct error *error)
{
    AUTO_BUF struct buf subject = {0}, signature = {0}, fn = {0}, target = {0};
    if (!MEMBERS_READ(description.size ? description : SPAN_NONE, MEMBERS_LENIENT, error,
                      MEMBER("subject", &subject), MEMBER("signature", &signature),
                      MEMBER("fn", &fn), MEMBER("target", &target)))
        return false;
    struct statement upsert = {
        "INSERT INTO hutch_grants (subject, signature, tenant, fn, target, created_ms)"
        " VALUES ($1, $2, (SELECT tenant FROM hutch_runs WHERE id = $3), $4, $5, {now})"
        " ON CONFLICT (subject) DO UPDATE"
        " SET signature = excluded.signature, created_ms = excluded.created_ms",
        {SQL_TEXT(buf_text(&subject)), SQL_TEXT(buf_text(&signature)), SQL_TEXT(run_id),
         SQL_BYTES(buf_span(&fn)), SQL_BYTES(buf_span(&target))},
    };
    return !subject.size || database_run(database, &upsert, error);
}

static struct grant_key *find_subject(const struct grant_set *set, const struct grant_key *key)
{
    struct grant_key *keys = (void *)set->keys.data;
    for (size_t i = 0; i < set->keys.size / sizeof *keys; i++)
        if (strcmp(keys[i].subject, key->subject) == 0)
            return &keys[i];
    return NULL;
}

void grant_set_add(struct grant_set *set, const struct grant_key *key)
{
    struct grant_key *present = find_subject(set, key);
    if (present)
        *present = *key;
    else
        buf_append_bytes(&set->keys, key, sizeof *key);
}

enum grant_state grant_set_check(const struct grant_set *set, const struct grant_key *key)
{
    const struct grant_key *present = find_subject(set, key);
    if (!present)
        return GRANT_NONE;
    return strcmp(present->signature, key->signature) == 0 ? GRANT_HOLDS : GRANT_LAPSED;
}

void grant_set_free(struct grant_set *set)
{
    buf_free(&set->keys);
}

void grant_emit(struct buf *out, const struct stored_grant *grant)
{
    buf_append_char(out, '{');
    emit_string_field(out, "id", (struct span){grant->key.subject, GRANT_ID_LENGTH});
    emit_text_field(out, "fn", grant->fn);
    emit_text_field(out, "target", *grant->target ? grant->target : NULL);
    emit_text_field(out, "tenant", *grant->tenant ? grant->tenant : NULL);
    emit_time_field(out, "createdAt", grant->created_ms);
    buf_append_char(out, '}');
}

struct grants_query {
    struct query base;
    char *which;       /* as for grants_revoke */
    struct buf grants; /* of struct stored_grant */
    grants_callback *done;
};

static struct stored_grant *grants_of(const struct grants_query *query, size_t *count)
{
    *count = query->grants.size / sizeof(struct stored_grant);
    return (void *)query->grants.data;
}

static void forget_grants(struct grants_query *query)
{
    size_t count;
    struct stored_grant *grants = grants_of(query, &count);
    for (size_t i = 0; i < count; i++) {
        free(grants[i].tenant);
        free(grants[i].fn);
        free(grants[i].target);
    }
    buf_free(&query->grants);
}

static void clear(void *query)
{
    forget_grants(query);
    free(((struct grants_query *)query)->which);
}

static void read_grant(void *owner, const struct cell *cells)
{
    struct grants_query *query = owner;
    struct stored_grant grant = {.created_ms = cells[5].integer};
    snprintf(grant.key.subject, DIGEST_SIZE, "%.*s", SPAN_ARGS(cells[0].span));
    snprintf(grant.key.signature, DIGEST_SIZE, "%.*s", SPAN_ARGS(cells[1].span));
    bool matches = strcmp(query->which, "*") == 0 || span_is(cells[3].span, query->which) ||
                   is_one_of((struct span){grant.key.subject, GRANT_ID_LENGTH}, query->which);
    if (!matches || !buf_reserve(&query->grants, sizeof grant))
        return;
    grant.tenant = span_dup(cells[2].span);
    grant.fn = span_dup(cells[3].span);
    grant.target = span_dup(cells[4].span);
    buf_append_bytes(&query->grants, &grant, sizeof grant);
    query->grants.failed |= !grant.tenant || !grant.fn || !grant.target;
}

#define SELECT_GRANTS "SELECT subject, signature, tenant, fn, target, created_ms FROM hutch_grants "
#define OLDEST_FIRST " ORDER BY created_ms, subject"

static bool select_grants(void *data, struct database *database, struct error *error)
{
    struct grants_query *query = data;
    const char *tenant = query->base.key.tenant;
    struct statement select = {
        tenant ? SELECT_GRANTS "WHERE tenant = $1" OLDEST_FIRST
               : SELECT_GRANTS "WHERE CAST($1 AS TEXT) IS NULL" OLDEST_FIRST,
        {SQL_TEXT(tenant)},
        read_grant,
        query,
    };
    forget_grants(query);
    return database_run(database, &select, error) &&
           (!query->grants.failed || error_no_memory(error));
}

static bool delete_grants(void *query, struct database *database, struct error *error)
{
    if (!select_grants(query, database, error))
        return false;
    size_t count;
    const struct stored_grant *grants = grants_of(query, &count);
    for (size_t i = 0; i < count; i++) {
        struct statement delete = {"DELETE FROM hutch_grants WHERE subject = $1",
                                   {SQL_TEXT(grants[i].key.subject)}};
        if (!database_run(database, &delete, error))
            return false;
    }
    return true;
}

static void deliver(void *data, const struct error *error)
{
    const struct grants_query *query = data;
    size_t count;
    const struct stored_grant *grants = grants_of(query, &count);
    if (query->done)
        query->done(query->base.owner, grants, error ? 0 : count, error);
}

/* `query` is NULL if query_new has failed. */
static struct query *submit(struct grants_query *query, struct span which, grants_callback *done,
                            struct error *error)
{
    if (!query)
        return NULL;
    query->done = done;
    query->which = span_dup(which);
    return query_submit(&query->base, query->which || error_no_memory(error), error);
}

struct query *grants_list(const struct run_context *context, struct stored_scope scope,
                          grants_callback *done, void *owner, struct error *error)
{
    static const struct query_type type = {sizeof(struct grants_query), JOB_READS, select_grants,
                                           deliver, clear};
    return submit(query_new(context, &type, scope, NULL, owner, error), SPAN("*"), done, error);
}

struct query *grants_revoke(const struct run_context *context, struct stored_scope scope,
                            struct span which, grants_callback *done, void *owner,
                            struct error *error)
{
    static const struct query_type type = {sizeof(struct grants_query), JOB_CHANGES, delete_grants,
                                           deliver, clear};
    return submit(query_new(context, &type, scope, NULL, owner, error), which, done, error);
}
