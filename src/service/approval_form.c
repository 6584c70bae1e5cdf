#include "service/approval_form.h"

#include <inttypes.h>
#include <nettle/memops.h>
#include <stdio.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/members.h"
#include "base/random.h"
#include "base/utf8.h"
#include "service/call_text.h"

#define MAX_MESSAGE_BYTES (64 * KIB)
#define FIELD_NAME_SIZE 32
#define TITLE_ARGUMENT_SIZE 60
#define SIGNATURE_CHARS 44 /* of SHA-256, in base64 */

static void name_field(char name[static FIELD_NAME_SIZE], const struct approval_form *form,
                       size_t at)
{
    if (form->count == 1)
        snprintf(name, FIELD_NAME_SIZE, "approve");
    else
        snprintf(name, FIELD_NAME_SIZE, "approve_%zu", at + 1);
}

/* The function, and the first argument that tells a person something, such as a path. */
static void append_title(struct buf *out, const struct call_record *call)
{
    struct span key, value, leading = call->input.json;
    while (scan_kind(leading) >= SCAN_ARRAY) {
        struct scan_cursor cursor = scan_enter(leading);
        bool is_array = scan_kind(leading) == SCAN_ARRAY;
        leading = SPAN_NONE;
        while (
            scan_kind(leading) != SCAN_STRING &&
            (is_array ? scan_next_item(&cursor, &value) : scan_next_member(&cursor, &key, &value)))
            if (!leading.data || scan_kind(value) == SCAN_STRING)
                leading = value;
    }
    struct span shown = utf8_prefix(leading, TITLE_ARGUMENT_SIZE);
    utf8_append_visible(out, span_of(call->fn));
    buf_append_text(out, shown.size ? " " : "");
    utf8_append_visible(out, shown);
    buf_append_text(out, shown.size < leading.size ? "…" : "");
}

static void append_checkbox(struct buf *out, const struct approval_form *form, size_t at,
                            const struct call_record *call)
{
    char name[FIELD_NAME_SIZE];
    AUTO_BUF struct buf title = {0};
    name_field(name, form, at);
    if (form->count == 1)
        buf_append_text(&title, "Allow ");
    else
        buf_printf(&title, "%zu. ", at + 1);
    append_title(&title, call);
    emit_json_field(out, name, SPAN("{\"type\":\"boolean\",\"default\":true"));
    emit_string_field(out, "title", buf_span(&title));
    buf_append_char(out, '}');
    out->failed |= title.failed;
}

/* `enumNames` is the one way to title the choices that every revision with elicitation knows. */
static void append_scope_field(struct buf *out, bool can_outlast_run, bool has_connection)
{
    static const char *const titles[] = {
        [SCOPE_CALL] = "Only what is listed here",
        [SCOPE_RUN] = "These functions, for the rest of this run",
        [SCOPE_CONNECTION] = "These functions, until this client disconnects",
        [SCOPE_ALWAYS] = "These functions, always",
    };
    emit_json_field(out, "scope",
                    SPAN("{\"type\":\"string\",\"title\":\"Allow\",\"default\":\"call\""));
    for (int is_title = 0; is_title <= 1; is_title++) {
        emit_json_field(out, is_title ? "enumNames" : "enum", SPAN("["));
        for (enum approval_scope scope = 0; scope <= (can_outlast_run ? SCOPE_ALWAYS : SCOPE_RUN);
             scope++) {
            if (scope == SCOPE_CONNECTION && !has_connection)
                continue;
            emit_text_item(out, is_title ? titles[scope] : approval_scope_names[scope]);
        }
        buf_append_char(out, ']');
    }
    buf_append_char(out, '}');
}

/* The fields for all the calls come first, so that a long list of calls does not bury them. */
static void append_form(struct buf *out, const struct approval_form *form,
                        const struct call_record *const *calls, bool has_connection)
{
    bool can_outlast_run = false;
    for (size_t at = 0; at < form->count; at++)
        can_outlast_run |= !calls[at]->is_required;
    buf_append_text(out, "{\"type\":\"object\",\"properties\":{");
    append_scope_field(out, can_outlast_run, has_connection);
    emit_json_field(out, "reason",
                    SPAN("{\"type\":\"string\",\"title\":\"If you refuse a call: why\"}"));
    emit_json_field(out, "stop",
                    SPAN("{\"type\":\"boolean\",\"default\":false,"
                         "\"title\":\"If you refuse a call: stop the program\"}"));
    for (size_t at = 0; at < form->count; at++)
        append_checkbox(out, form, at, calls[at]);
    buf_append_text(out, "}}");
}

static bool append_call(struct buf *message, const struct call_record *call, size_t number)
{
    size_t start = message->size;
    if (call->input.json.size + call->input.bytes.size > MAX_MESSAGE_BYTES)
        return false;
    buf_printf(message, "\n\n%zu. ", number);
    call_text_append(message, call);
    if (message->size <= MAX_MESSAGE_BYTES)
        return true;
    buf_truncate(message, start);
    return false;
}

bool approval_form_make(struct approval_form *form, const struct run_result *result,
                        bool has_connection, struct buf *question)
{
    AUTO_BUF struct buf listing = {0}, message = {0};
    const struct call_record *calls[APPROVAL_FORM_MAX_CALLS];
    *form = (struct approval_form){0};
    memcpy(form->run_id, result->id, RUN_ID_SIZE);
    LIST_EACH(link, &result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        if (call->wait != WAIT_APPROVAL)
            continue;
        if (form->count == APPROVAL_FORM_MAX_CALLS || !append_call(&listing, call, form->count + 1))
            break;
        calls[form->count] = call;
        form->seqs[form->count++] = call->seq;
    }
    buf_append_text(&message, "A program asks to call:\n\n");
    call_text_append_summary(&message, calls, form->count);
    buf_printf(&message, "\nWith exactly these arguments:%s", buf_text(&listing));
    buf_append_char(question, '{');
    emit_string_field(question, "message", buf_span(&message));
    emit_key(question, "requestedSchema");
    append_form(question, form, calls, has_connection);
    buf_append_char(question, '}');
    return form->count > 0 && !listing.failed && !message.failed && !question->failed;
}

bool approval_form_is_open(const struct approval_form *form, const struct run_result *result)
{
    size_t open = 0;
    LIST_EACH(link, &result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        open += open < form->count && call->seq == form->seqs[open] && call->wait == WAIT_APPROVAL;
    }
    return open == form->count;
}

/* A field that is left out keeps its default. Anything in it but `true` is a refusal. */
static bool is_ticked(struct span content, const char *name)
{
    struct span value = scan_member(content, name);
    return !value.data || scan_is_true(value);
}

bool approval_form_read_answer(const struct approval_form *form, struct span answer,
                               struct answers *answers, struct error *error)
{
    struct span action = SPAN_NONE, content = SPAN_NONE;
    struct answer approval = {.kind = ANSWER_APPROVE}, rejection = {.kind = ANSWER_REJECT};
    MEMBERS_PICK(answer, MEMBER("action", &action), MEMBER("content", &content));
    if (!scan_is(action, "accept") && !scan_is(action, "decline"))
        return true;
    MEMBERS_PICK(content, MEMBER("scope", &approval.scope, .names = approval_scope_names),
                 MEMBER("reason", &answers->reason), MEMBER("stop", &rejection.stops));
    rejection.reason = utf8_prefix(buf_span(&answers->reason), MAX_REASON_BYTES);
    bool accepts = scan_is(action, "accept") && is_ticked(content, "approve");
    for (size_t at = 0; at < form->count; at++) {
        char name[FIELD_NAME_SIZE];
        name_field(name, form, at);
        struct answer decision = accepts && is_ticked(content, name) ? approval : rejection;
        decision.seq = form->seqs[at];
        if (!answers_add(answers, decision, error))
            return false;
    }
    return true;
}

bool approval_form_key_make(struct approval_form_key *key, struct span secret, const char *tenant,
                            struct error *error)
{
    char random[SHA256_DIGEST_SIZE];
    if (!secret.size && !random_fill(random, sizeof random, error))
        return false;
    if (!secret.size)
        secret = (struct span){random, sizeof random};
    hmac_sha256_set_key(&key->hmac, secret.size, (const uint8_t *)secret.data);
    tenant = tenant ? tenant : "";
    hmac_sha256_update(&key->hmac, strlen(tenant) + 1, (const uint8_t *)tenant);
    return true;
}

static void append_signature(struct buf *out, const struct approval_form_key *key, struct span text)
{
    struct hmac_sha256_ctx hmac = key->hmac;
    uint8_t digest[SHA256_DIGEST_SIZE];
    hmac_sha256_update(&hmac, text.size, (const uint8_t *)text.data);
    hmac_sha256_digest(&hmac, sizeof digest, digest);
    base64_append(out, (struct span){(const char *)digest, sizeof digest});
}

/* The state is a signature, then the JSON that it signs: [runId, expiry, seq...]. */
void approval_form_seal(const struct approval_form *form, const struct approval_form_key *key,
                        double life_ms, struct buf *state)
{
    AUTO_BUF struct buf json = {0};
    buf_printf(&json, "[\"%s\",%" PRId64, form->run_id, (int64_t)(clock_epoch_ms() + life_ms));
    for (size_t at = 0; at < form->count; at++)
        buf_printf(&json, ",%" PRIu32, form->seqs[at]);
    buf_append_char(&json, ']');
    append_signature(state, key, buf_span(&json));
    buf_append_buf(state, &json);
}

bool approval_form_unseal(struct approval_form *form, const struct approval_form_key *key,
                          struct span state)
{
    struct span json = span_after(state, SIGNATURE_CHARS), item = SPAN_NONE;
    struct scan_cursor cursor = scan_enter(json);
    AUTO_FREE char *id = scan_next_item(&cursor, &item) ? scan_text(item) : NULL;
    if (!id || strlen(id) >= RUN_ID_SIZE)
        return false;
    *form = (struct approval_form){0};
    memcpy(form->run_id, id, strlen(id));

    AUTO_BUF struct buf signature = {0};
    int64_t expiry, seq;
    append_signature(&signature, key, json);
    if (signature.size != SIGNATURE_CHARS ||
        !memeql_sec(signature.data, state.data, SIGNATURE_CHARS) ||
        !scan_next_item(&cursor, &item) || !scan_integer(item, &expiry) ||
        (double)expiry < clock_epoch_ms())
        return true;
    while (form->count < APPROVAL_FORM_MAX_CALLS && scan_next_item(&cursor, &item) &&
           scan_integer(item, &seq))
        form->seqs[form->count++] = (uint32_t)seq;
    return true;
}
