#include "service/rights.h"

#include "service/origin.h"

/* The configured provider that the function belongs to. NULL if this config has none. */
static const struct provider *provider_of(const struct service_client *client, const char *fn)
{
    for (size_t at = 0; at < client->defaults.provider_count; at++) {
        const struct provider *provider = client->defaults.providers[at];
        size_t size = strlen(provider->ident);
        if (strncmp(fn, provider->ident, size) == 0 && (fn[size] == '.' || !fn[size]))
            return provider;
    }
    return NULL;
}

bool rights_cover_function(const struct service_client *client, const char *fn)
{
    const struct policy tools = {.only = client->defaults.policy.only};
    if (!tools.only)
        return true;
    const struct provider *provider = provider_of(client, fn);
    if (!provider)
        return false;
    struct span name = span_after(span_of(fn), strlen(provider->ident) + 1);
    const struct catalog *catalog = provider_known_catalog(provider);
    const struct tool *tool = catalog ? catalog_find(catalog, name) : NULL;
    /* A tool that the server has not listed is judged by its identifier alone. */
    struct tool unlisted = {.name = (char *)name.data, .ident = (char *)name.data};
    return policy_judge(&tools, provider, tool ? tool : &unlisted) != POLICY_DENY;
}

static bool is_decision(const struct answer *answer)
{
    return answer->kind != ANSWER_RESULT && answer->kind != ANSWER_ERROR;
}

bool rights_restrict_answers(const struct service_client *client, const struct answers *answers)
{
    for (size_t at = 0; at < answers->count; at++)
        if (is_decision(&answers->items[at]))
            return !client->may_decide || client->defaults.policy.only;
    return false;
}

/*
 * Whether an HTTP client brought the function with its run. A host function of another front has no
 * target either. A function that has one is a server's, which this config may lack.
 */
static bool is_clients_own(const struct service_client *client, const struct stored_run *run,
                           const struct call_record *call)
{
    return origin_read(run->origin).front == FRONT_HTTP && !provider_of(client, call->fn) &&
           !span_of(call->target).size;
}

static bool check_decision(const struct service_client *client, const struct stored_run *run,
                           const struct call_record *call, const struct answer *answer,
                           struct error *error)
{
    /* A stored grant would also cover the host function of that name in another front's runs. */
    if (is_clients_own(client, run, call))
        return answer->kind != ANSWER_APPROVE || answer->scope != SCOPE_ALWAYS ||
               rights_cover_function(client, call->fn) ||
               error_as(error, ERROR_FORBIDDEN,
                        "a token with tools may not approve %s always: use the scope run",
                        call->fn);
    /* Calling an input invalid rejects the call, so only the function's own client may do that. */
    if (!client->may_decide)
        return error_as(error, ERROR_FORBIDDEN,
                        "this token may not reject call %u: %s is not a function of the client's",
                        call->seq, call->fn);
    return rights_cover_function(client, call->fn) ||
           error_as(error, ERROR_FORBIDDEN,
                    "this token may not approve or reject call %u: its tools do not include %s",
                    call->seq, call->fn);
}

static const struct call_record *call_of(struct list *link)
{
    return CONTAINER_OF(link, struct call_record, link);
}

bool rights_check_answers(const struct service_client *client, const struct answers *answers,
                          const struct stored_run *stored, struct error *error)
{
    const struct run_result *run = stored->result;
    if (!rights_restrict_answers(client, answers))
        return true;
    if (!client->may_decide && answers_decide(answers))
        return error_as(error, ERROR_FORBIDDEN, "this token may not approve or reject calls");
    struct list *link = run->calls.next;
    for (size_t at = 0; at < answers->count; at++) {
        const struct answer *answer = &answers->items[at];
        if (!is_decision(answer))
            continue;
        while (link != &run->calls && call_of(link)->seq < answer->seq)
            link = link->next;
        /* The run may yet make that call before the answer is stored, unchecked. */
        if (link == &run->calls || call_of(link)->seq != answer->seq)
            return error_as(error, ERROR_INVALID, "call %u of run %s does not wait for approval",
                            answer->seq, run->id);
        if (!check_decision(client, stored, call_of(link), answer, error))
            return false;
    }
    return true;
}
