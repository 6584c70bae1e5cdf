#include "run/journal/settings.h"

#include "base/base64.h"
#include "base/emit.h"
#include "base/members.h"
#include "base/texts.h"

/* An absent list differs from an empty one, which for `only` permits nothing. */
static void emit_patterns(struct buf *out, const char *key, char *const *patterns)
{
    if (patterns)
        emit_texts_field(out, key, patterns);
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
        emit_flag_field(out, "content", provider->gives_content);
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
    emit_text_field(&json, "approval", approval_mode_names[request->approval]);
    regional_emit_members(&json, &request->regional);
    emit_text_field(&json, "session", request->session);
    emit_flag_field(&json, "strict", request->strict);
    emit_flag_field(&json, "wholeResults", request->gives_whole_results);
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
    struct run_request *request = &settings->request;
    struct policy *policy = &request->policy;
    struct span json = history->begin.value.json, caps = SPAN_NONE, seed = SPAN_NONE;
    *request =
        (struct run_request){.code = history->begin.value.bytes, .input = history->input.value};
    if (!request->input.json.size)
        request->input.json = SPAN_NONE;
    return (MEMBERS_READ(
                json, MEMBERS_LENIENT, error, MEMBER("origin", &request->origin),
                MEMBER("approval", &request->approval, .names = approval_mode_names),
                MEMBER("session", &settings->session), MEMBER("strict", &request->strict),
                MEMBER("wholeResults", &request->gives_whole_results),
                MEMBER("freeze", &request->freeze), MEMBER("cloneValue", &request->clone_value),
                MEMBER("logArguments", &request->log_arguments),
                MEMBER("namespaces", &settings->namespaces), MEMBER("caps", &caps),
                MEMBER("seed", &seed),
                MEMBER_OBJECT("policy", MEMBER("require", &policy->require),
                              MEMBER("allow", &policy->allow), MEMBER("deny", &policy->deny),
                              MEMBER("only", &policy->only))) &&
            parse_caps(&request->caps, caps, error) &&
            regional_read(&request->regional, json, error) && parse_seed(settings->seed, seed)) ||
           error_set(error, "the settings of run %s are damaged", history->result.id);
}

void settings_apply(const struct settings *settings, struct run_request *request)
{
    const struct run_request *stored = &settings->request;
    request->code = stored->code;
    request->input = stored->input;
    request->origin = stored->origin;
    request->caps = stored->caps;
    request->regional = stored->regional;
    request->session = settings->session;
    request->strict = stored->strict;
    request->gives_whole_results = stored->gives_whole_results;
    request->freeze = stored->freeze;
    request->clone_value = stored->clone_value;
    request->log_arguments = stored->log_arguments;
    request->policy.also = &stored->policy;
    if (request->approval == APPROVAL_DENY)
        request->approval = stored->approval == APPROVAL_PAUSE ? APPROVAL_LATER : stored->approval;
}

void settings_free(struct settings *settings)
{
    const struct policy *policy = &settings->request.policy;
    free(settings->session);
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
