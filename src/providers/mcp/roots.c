/* The folders that a server is told to work in. docs/servers.md has the rules. */
#include <ctype.h>
#include <sys/stat.h>

#include "base/emit.h"
#include "base/scan.h"
#include "config/paths.h"
#include "http/url.h"
#include "providers/identity.h"
#include "providers/mcp/upstream.h"

/* Launchers such as uv and npm take the folder of the server's own code with these options. */
#define PROGRAM_OPTIONS "--directory --project --prefix --from"

static bool is_folder(const char *start, const char *path)
{
    struct stat status;
    AUTO_FREE char *whole = *path ? path_resolve(start, path) : NULL;
    return whole && stat(whole, &status) == 0 && S_ISDIR(status.st_mode);
}

/* The argument itself, or a path in it, as in `sh -c "server /srv/notes"` or `--root=/srv`. */
static bool names_folder(const struct server_config *server, const char *argument)
{
    static const char separators[] = " \t\"'=";
    if (is_folder(server->folder, argument))
        return true;
    for (const char *at = argument; *(at += strspn(at, separators));) {
        struct span word = {at, strcspn(at, separators)};
        AUTO_FREE char *path = strchr("/~.", *at) ? span_dup(word) : NULL;
        if (path && is_folder(server->folder, path))
            return true;
        at += word.size;
    }
    return false;
}

/*
 * The reference filesystem server replaces the folders of its arguments with any roots that it
 * gets. That would undo a limit which the user has set.
 */
bool roots_are_offered(const struct server_config *server)
{
    if (server->roots != ROOTS_BY_ARGUMENTS)
        return server->roots == ROOTS_ALWAYS;
    for (char *const *argument = server->argv; *argument && argument[1]; argument++)
        if (!is_one_of(span_of(argument[0]), PROGRAM_OPTIONS) && names_folder(server, argument[1]))
            return false;
    return true;
}

static void append_root(struct buf *out, const char *folder)
{
    buf_append_text(out, "{\"uri\":\"file://");
    for (const char *at = folder; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        bool is_plain = (byte < 0x80 && isalnum(byte)) || strchr("/-._~", byte);
        buf_printf(out, is_plain ? "%c" : "%%%02X", byte);
    }
    buf_append_char(out, '"');
    emit_text_field(out, "name", path_last_part(folder));
    buf_append_char(out, '}');
}

/* A desktop client starts hutch in `/` or the home folder, and neither is a project. */
static void append_project(struct buf *out, const char *project)
{
    if (!path_same_file(project, "/") && !path_is_home(project))
        append_root(out, project);
}

static void append_result(struct buf *out, const struct upstream *upstream)
{
    const struct server_config *server = upstream->server;
    const struct mcp_relay *relay = upstream->questions.relay;
    if (relay && relay->roots.size) {
        buf_printf(out, "{\"roots\":%s}", buf_text(&relay->roots));
        return;
    }
    buf_append_text(out, "{\"roots\":[");
    /* The project's path means nothing to a server on another machine. */
    if (!server->url || url_is_loopback(server->url) || server->roots == ROOTS_ALWAYS)
        append_project(out, upstream->config->location.workspace);
    buf_append_text(out, "]}");
}

/* Appends the paths in a result of `roots/list`, decoded, since clients differ in escaping. */
static void describe(struct buf *out, struct span result)
{
    struct span root, scheme = SPAN("file://");
    struct scan_cursor roots = scan_enter(scan_member(result, "roots"));
    for (const char *separator = ""; scan_next_item(&roots, &root); separator = ", ") {
        AUTO_FREE char *uri = scan_text(scan_member(root, "uri"));
        bool is_path = uri && http_unescape(uri) && span_starts_with(span_of(uri), scheme);
        buf_append_text(out, separator);
        buf_append(out, is_path ? span_after(span_of(uri), scheme.size) : root);
    }
}

bool roots_update(struct upstream *upstream, bool *have_changed)
{
    struct questions *questions = &upstream->questions;
    AUTO_BUF struct buf roots = {0}, words = {0};
    if (questions->offers_roots)
        append_result(&roots, upstream);
    describe(&words, buf_span(&roots));
    if (roots.failed || words.failed ||
        !identity_assign(&upstream->provider, upstream->config, upstream->server, buf_span(&words)))
        return false;
    *have_changed = !span_equals(buf_span(&roots), buf_span(&questions->roots));
    buf_free(&questions->roots);
    questions->roots = buf_move(&roots);
    return true;
}
