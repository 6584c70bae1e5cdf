#include "config/api_entry.h"

bool api_entry_is_url(const char *text)
{
    return path_is_url(text);
}

const char *api_entry_file(const struct server_config *server)
{
    return server->is_api && !server->problem && !path_is_url(server->spec) ? server->spec : NULL;
}

static char **copy_list(char *const *list)
{
    struct texts copy = {0};
    texts_add_list(&copy, (const char *const *)list);
    return texts_release(&copy);
}

bool api_entry_copy(struct server_config *copy, const struct server_config *api,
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
