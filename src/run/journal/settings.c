#include "run/journal/settings.h"

#include "base/base64.h"
#include "base/emit.h"
#include "base/members.h"
#include "base/texts.h"

static void emit_patterns(struct buf *out, const char *key, char *const *patterns)
{
    if (!patterns)
        return;
    emit_json_field(out, key, SPAN("["));
    for (; *patterns; patterns++) {
        emit_item(out);
        emit_string(out, span_of(*patterns));
    }
    buf_append_char(out, ']');
}

static void emit_policy(struct buf *out, const struct policy *policy)
{
    emit_json_field(out, "policy", SPAN("{"));
    emit_patterns(out, "require", policy->require);
    emit_patterns(out, "allow", policy->allow);
    emit_patterns(out, "deny", policy->deny);
    emit_patterns(out, "only", policy->only);
    buf_append_char(out, '}');
}

static void emit_namespaces(struct buf *out, const struct run_request *request)
{
    emit_json_field(out, "namespaces", SPAN("["));
    for (size_t i = 0; i < request->provider_count; i++) {
        const struct provider *provider = request->providers[i];
        emit_item(out);
        buf_append_char(out, '{');
        emit_text_field(out, "name", provider->name);
        emit_text_field(out, "ident", provider->ident);
        emit_boolean_field(out, "module", provider->exposure == EXPOSE_AS_MODULE);
        if (provider->identity[0]) {
            emit_text_field(out, "identity", provider->identity);
            emit_text_field(out, "target", provider->target);
        }
        buf_append_char(out, '}');
    }
    buf_append_char(out, ']');
}

void settings_append(struct buf *journal, const struct run_request *request,
                     const uint8_t seed[static WORKER_SEED_SIZE])
{
    AUTO_BUF struct buf json = {0}, input = {0};
    buf_append_text(&json, "{\"seed\":\"");
    base64_append(&json, (struct span){(const char *)seed, WORKER_SEED_SIZE});
    buf_append_char(&json, '"');
    emit_text_field(&json, "approval", approval_mode_name(request->approval));
    regional_emit_members(&json, &request->regional);
    emit_flag_field(&json, "strict", request->strict);
    emit_boolean_field(&json, "freeze", request->freeze);
    emit_boolean_field(&json, "cloneValue", request->clone_value);
    emit_boolean_field(&json, "logArguments", request->log_arguments);
    emit_key(&json, "caps");
    caps_emit(&json, &request->caps);
    emit_policy(&json, &request->policy);
    emit_namespaces(&json, request);
    if (request->origin.size) {
        emit_key(&json, "origin");
        scan_compact(request->origin, &json);
    }
    buf_append_char(&json, '}');
    scan_compact(request->input.json, &input);

    struct value value = {.json = buf_span(&input), .tagged = request->input.tagged};
    entry_append(journal, &(struct entry){ENTRY_BEGIN, .value = {buf_span(&json), request->code}});
    entry_append(journal, &(struct entry){ENTRY_INPUT, .value = value});
    journal->failed |= json.failed || input.failed;
}

/* A cap that did not exist when the run began keeps its default. */
static bool parse_caps(struct caps *caps, struct span json, struct error *error)
{
    *caps = caps_default();
    for (const struct cap_info *cap = cap_table; cap < cap_table + cap_count; cap++) {
        int64_t value;
        if (scan_integer(scan_member(json, cap->key), &value) && !cap_set(caps, cap, value, error))
            return false;
    }
    return true;
}

static bool parse_patterns(struct span json, const char *key, char *const **patterns)
{
    struct span list = scan_member(json, key), item;
    if (!list.data)
        return true;
    AUTO_TEXTS struct texts texts = {0};
    for (struct scan_cursor cursor = scan_enter(list); scan_next_item(&cursor, &item);)
        texts_take(&texts, scan_text(item));
    *patterns = texts_release(&texts);
    return *patterns;
}

static bool parse_policy(struct policy *policy, struct span json)
{
    return parse_patterns(json, "require", &policy->require) &&
           parse_patterns(json, "allow", &policy->allow) &&
           parse_patterns(json, "deny", &policy->deny) &&
           parse_patterns(json, "only", &policy->only);
}

static bool parse_seed(uint8_t seed[static WORKER_SEED_SIZE], struct span json)
{
    AUTO_BUF struct buf text = {0}, bytes = {0};
    if (!scan_string(json, &text) || !base64_append_decoded(&bytes, buf_span(&text)) ||
        bytes.size != WORKER_SEED_SIZE)
        return false;
    memcpy(seed, bytes.data, bytes.size);
    return true;
}

bool settings_parse(struct settings *settings, const struct history *history, struct error *error)
{
    struct span json = history->begin.value.json;
    struct run_request *request = &settings->request;
    *request = (struct run_request){
        .code = history->begin.value.bytes,
        .input = history->input.value,
        .origin = scan_member(json, "origin"),
        .strict = scan_is_true(scan_member(json, "strict")),
        .freeze = scan_is_true(scan_member(json, "freeze")),
        .clone_value = scan_is_true(scan_member(json, "cloneValue")),
        .log_arguments = scan_is_true(scan_member(json, "logArguments")),
    };
    if (!request->input.json.size)
        request->input.json = SPAN_NONE;
    approval_mode_read(scan_member(json, "approval"), &request->approval);
    settings->namespaces = scan_member(json, "namespaces");
    return (parse_caps(&request->caps, scan_member(json, "caps"), error) &&
            regional_read(&request->regional, json, error) &&
            parse_policy(&request->policy, scan_member(json, "policy")) &&
            parse_seed(settings->seed, scan_member(json, "seed"))) ||
           error_set(error, "the settings of run %s are damaged", history->result.id);
}

void settings_free(struct settings *settings)
{
    const struct policy *policy = &settings->request.policy;
    texts_free_array(policy->require);
    texts_free_array(policy->allow);
    texts_free_array(policy->deny);
    texts_free_array(policy->only);
}

/* A run of format 1 recorded no identity, and is trusted by its providers' names. */
bool settings_check_identity(struct span stored, const struct provider *provider,
                             struct error *error)
{
    struct span identity = SPAN_NONE;
    AUTO_BUF struct buf target = {0};
    MEMBERS_PICK(stored, MEMBER("identity", &identity), MEMBER("target", &target));
    if (!identity.data || scan_is(identity, provider->identity))
        return true;
    if (span_is(buf_span(&target), provider->target))
        return error_as(error, ERROR_CONFLICT,
                        "the settings of %s (%s) have changed since the run began", provider->name,
                        provider->target);
    return error_as(error, ERROR_CONFLICT, "%s was `%s` when the run began, and is `%s` here",
                    provider->name, buf_text(&target), provider->target);
}
