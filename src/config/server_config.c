/* Copies, compares and frees a struct server_config. server.c makes one from an entry. */
#include <fnmatch.h>

#include "config/nesting.h"

static char **copy_list(char *const *list)
{
    struct texts copy = {0};
    texts_add_list(&copy, (const char *const *)list);
    return texts_release(&copy);
}

bool server_config_copy_api(struct server_config *copy, const struct server_config *api,
                            struct error *error)
{
    *copy = (struct server_config){
        .spec = strdup(api->spec),
        .url = api->url ? strdup(api->url) : NULL,
        .oauth = api->oauth ? strdup(api->oauth) : NULL,
        .only_tools = api->only_tools ? copy_list(api->only_tools) : NULL,
        .headers = copy_list(api->headers),
        .credentials = copy_list(api->credentials),
        .url_variables = copy_list(api->url_variables),
    };
    return (copy->spec && !copy->url == !api->url && !copy->oauth == !api->oauth &&
            !copy->only_tools == !api->only_tools && copy->headers && copy->credentials &&
            copy->url_variables) ||
           error_no_memory(error);
}

const char *server_config_spec_file(const struct server_config *server)
{
    return server->is_api && !server->problem && !path_is_url(server->spec) ? server->spec : NULL;
}

void server_config_free(struct server_config *server)
{
    free(server->name);
    free(server->entry);
    free(server->problem);
    texts_free_array(server->argv);
    texts_free_array(server->environment);
    free(server->folder);
    free(server->url);
    free(server->oauth);
    texts_free_array(server->headers);
    free(server->spec);
    texts_free_array(server->credentials);
    texts_free_array(server->url_variables);
    free(server->protocol);
    texts_free_array(server->only_tools);
}

/* NESTING_VARIABLE is passed over: it changes whenever the config file is replaced. */
static bool are_same_lists(char *const *a, char *const *b)
{
    struct span chain = SPAN(NESTING_VARIABLE "=");
    for (; a && b && *a && *b; a++, b++)
        if (strcmp(*a, *b) != 0 &&
            !(span_starts_with(span_of(*a), chain) && span_starts_with(span_of(*b), chain)))
            return false;
    return a && b ? !*a && !*b : a == b;
}

/* Equal entries have equal options, but their variables, files and restrictions may differ. */
bool server_config_equals(const struct server_config *a, const struct server_config *b)
{
    return strcmp(a->entry, b->entry) == 0 && strcmp(a->folder, b->folder) == 0 &&
           a->is_api == b->is_api && a->spec_changed_ns == b->spec_changed_ns &&
           span_is(span_of(a->spec), b->spec) && are_same_lists(a->credentials, b->credentials) &&
           are_same_lists(a->url_variables, b->url_variables) &&
           span_is(span_of(a->problem), b->problem) && span_is(span_of(a->url), b->url) &&
           span_is(span_of(a->oauth), b->oauth) && are_same_lists(a->argv, b->argv) &&
           are_same_lists(a->environment, b->environment) &&
           are_same_lists(a->headers, b->headers) && are_same_lists(a->only_tools, b->only_tools);
}

bool server_config_offers(const struct server_config *server, const char *tool)
{
    for (char *const *pattern = server->only_tools; pattern && *pattern; pattern++)
        if (strcmp(*pattern, tool) == 0 || fnmatch(*pattern, tool, FNM_NOESCAPE) == 0)
            return true;
    return !server->only_tools;
}
