#include "front/gateway/consent.h"

#include <inttypes.h>
#include <nettle/memops.h>
#include <stdio.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/random.h"
#include "base/scan.h"
#include "front/call_text.h"

#define MAX_MESSAGE_BYTES (64 * KIB)
#define FIELD_NAME_SIZE 32
#define SIGNATURE_CHARS 44 /* of SHA-256, in base64 */

static void name_field(char name[static FIELD_NAME_SIZE], const struct consent *consent, size_t at)
{
    if (consent->count == 1)
        snprintf(name, FIELD_NAME_SIZE, "approve");
    else
        snprintf(name, FIELD_NAME_SIZE, "approve_%zu", at + 1);
}

static void append_form(struct buf *out, const struct consent *consent)
{
    buf_append_text(out, "{\"type\":\"object\",\"properties\":{");
    for (size_t at = 0; at < consent->count; at++) {
        char name[FIELD_NAME_SIZE];
        name_field(name, consent, at);
        emit_key(out, name);
        buf_printf(out, "{\"type\":\"boolean\",\"title\":\"Allow call %zu\",\"default\":true}",
                   at + 1);
    }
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

bool consent_ask(struct consent *consent, const struct run_result *result, struct buf *question)
{
    AUTO_BUF struct buf message = {0};
    *consent = (struct consent){0};
    memcpy(consent->run_id, result->id, RUN_ID_SIZE);
    buf_append_text(&message, "A program asks to make these calls, with exactly these arguments:");
    LIST_EACH(link, &result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        if (call->wait != WAIT_APPROVAL)
            continue;
        if (consent->count == CONSENT_MAX_CALLS || !append_call(&message, call, consent->count + 1))
            break;
        consent->seqs[consent->count++] = call->seq;
    }
    buf_append_char(question, '{');
    emit_string_field(question, "message", buf_span(&message));
    emit_key(question, "requestedSchema");
    append_form(question, consent);
    buf_append_char(question, '}');
    return consent->count > 0 && !message.failed && !question->failed;
}

/* A field that is left out keeps its default. Anything in it but `true` is a refusal. */
static bool allows(struct span content, const char *name)
{
    struct span value = scan_member(content, name);
    return !value.data || scan_is_true(value);
}

bool consent_read_answer(const struct consent *consent, struct span answer, struct answers *answers,
                         struct error *error)
{
    struct span action = scan_member(answer, "action"), content = scan_member(answer, "content");
    if (!scan_is(action, "accept") && !scan_is(action, "decline"))
        return true;
    for (size_t at = 0; at < consent->count; at++) {
        char name[FIELD_NAME_SIZE];
        name_field(name, consent, at);
        bool approved =
            scan_is(action, "accept") && allows(content, name) && allows(content, "approve");
        struct answer decision = {consent->seqs[at], approved ? ANSWER_APPROVE : ANSWER_REJECT};
        if (!answers_add(answers, decision, error))
            return false;
    }
    return true;
}

bool consent_key_make(struct consent_key *key, struct span secret, const char *tenant,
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

static void append_signature(struct buf *out, const struct consent_key *key, struct span text)
{
    struct hmac_sha256_ctx hmac = key->hmac;
    uint8_t digest[SHA256_DIGEST_SIZE];
    hmac_sha256_update(&hmac, text.size, (const uint8_t *)text.data);
    hmac_sha256_digest(&hmac, sizeof digest, digest);
    base64_append(out, (struct span){(const char *)digest, sizeof digest});
}

/* The state is a signature, then the JSON that it signs: [runId, expiry, seq...]. */
void consent_seal(const struct consent *consent, const struct consent_key *key, double life_ms,
                  struct buf *state)
{
    AUTO_BUF struct buf json = {0};
    buf_printf(&json, "[\"%s\",%" PRId64, consent->run_id, (int64_t)(clock_epoch_ms() + life_ms));
    for (size_t at = 0; at < consent->count; at++)
        buf_printf(&json, ",%" PRIu32, consent->seqs[at]);
    buf_append_char(&json, ']');
    append_signature(state, key, buf_span(&json));
    buf_append(state, buf_span(&json));
    state->failed = state->failed || json.failed;
}

bool consent_unseal(struct consent *consent, const struct consent_key *key, struct span state)
{
    struct span json = span_after(state, SIGNATURE_CHARS), item = SPAN_NONE;
    struct scan_cursor cursor = scan_enter(json);
    AUTO_FREE char *id = scan_next_item(&cursor, &item) ? scan_text(item) : NULL;
    if (!id || strlen(id) >= RUN_ID_SIZE)
        return false;
    *consent = (struct consent){0};
    memcpy(consent->run_id, id, strlen(id));

    AUTO_BUF struct buf signature = {0};
    int64_t expiry, seq;
    append_signature(&signature, key, json);
    if (signature.size != SIGNATURE_CHARS ||
        !memeql_sec(signature.data, state.data, SIGNATURE_CHARS) ||
        !scan_next_item(&cursor, &item) || !scan_integer(item, &expiry) ||
        (double)expiry < clock_epoch_ms())
        return true;
    while (consent->count < CONSENT_MAX_CALLS && scan_next_item(&cursor, &item) &&
           scan_integer(item, &seq))
        consent->seqs[consent->count++] = (uint32_t)seq;
    return true;
}
