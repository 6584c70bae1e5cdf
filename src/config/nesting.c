#include "config/nesting.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

#define MAX_GATEWAYS_ABOVE 2
#define MAX_ANCESTORS 256

/* Whether the word names hutch, as a path or as the package that `npx` is to run. */
static bool names_hutch(const struct server_config *server, const char *word)
{
    const char *name = path_last_part(word);
    if (strcmp(name, "hutch") == 0 || strncmp(name, "hutch@", strlen("hutch@")) == 0)
        return true;
    AUTO_FREE char *path = path_resolve(server->folder, word);
    return path_same_file(path, "/proc/self/exe");
}

/* The value of the first item that starts with `prefix`. */
static const char *value_after(char *const *items, const char *prefix)
{
    for (; *items; items++)
        if (strncmp(*items, prefix, strlen(prefix)) == 0)
            return *items + strlen(prefix);
    return NULL;
}

static const char *named_config(const struct server_config *server, char *const *arguments)
{
    for (char *const *argument = arguments; *argument; argument++)
        if (strcmp(*argument, "--config") == 0)
            return argument[1];
    const char *joined = value_after(arguments, "--config=");
    return joined ? joined : value_after(server->environment, "HUTCH_CONFIG=");
}

bool nesting_is_gateway(const struct server_config *server, const char *path)
{
    char *const *argv = server->argv;
    while (argv[0] && argv[1] && !(strcmp(argv[1], "mcp") == 0 && names_hutch(server, argv[0])))
        argv++;
    if (!argv[0] || !argv[1])
        return false;
    const char *named = named_config(server, argv);
    AUTO_FREE char *whole = named ? path_resolve(server->folder, named) : NULL;
    return !named || path_same_file(whole, path);
}

static void append_file_id(struct buf *out, const char *path)
{
    struct stat info;
    if (path && stat(path, &info) == 0)
        buf_printf(out, "[%jx:%jx]", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
    else
        buf_append_text(out, "[]");
}

void nesting_set_variable(struct texts *environment, const char *path)
{
    AUTO_BUF struct buf chain = {0};
    buf_append(&chain, span_of(getenv(NESTING_VARIABLE)));
    append_file_id(&chain, path);
    environment->failed |= chain.failed;
    texts_set(environment, SPAN(NESTING_VARIABLE), buf_span(&chain));
}

/* Returns the parent of `pid`, or 0, and says whether `pid` is a hutch. */
static long read_process(long pid, bool *is_hutch)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/stat", pid);
    AUTO_BUF struct buf status = {0};
    struct error ignored;
    if (!file_read(path, 64 * KIB, &status, &ignored))
        return 0;
    *is_hutch = strstr(buf_text(&status), " (hutch) ") != NULL;
    const char *name_end = strrchr(buf_text(&status), ')');
    size_t skipped = strlen(") S ");
    return name_end && strlen(name_end) > skipped ? strtol(name_end + skipped, NULL, 10) : 0;
}

/* A program between two gateways may have dropped the variable, but it cannot hide the process. */
static size_t count_hutch_ancestors(void)
{
    size_t count = 0;
    long pid = getppid();
    for (size_t step = 0; pid > 0 && step < MAX_ANCESTORS; step++) {
        bool is_hutch = false;
        pid = read_process(pid, &is_hutch);
        count += is_hutch;
    }
    return count;
}

const char *nesting_refusal(const char *path)
{
    const char *chain = getenv(NESTING_VARIABLE);
    AUTO_BUF struct buf id = {0};
    append_file_id(&id, path);
    if (chain && path && strstr(chain, buf_text(&id)))
        return "this hutch was started by another that already serves the same config";
    size_t gateways = 0;
    for (; chain && *chain; chain++)
        gateways += *chain == '[';
    if (gateways > MAX_GATEWAYS_ABOVE || count_hutch_ancestors() > MAX_GATEWAYS_ABOVE)
        return "too many hutch gateways have started one another";
    return NULL;
}
