#include "front/cli/surface.h"

#include "base/file.h"
#include "base/log.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "front/cli/session.h"
#include "run/api.h"

#define MAX_LIST_BYTES (256 * MIB)

static bool fill_catalog(struct catalog *catalog, struct span text, struct error *error)
{
    struct span json = utf8_without_bom(text), tool;
    if (!scan_validate(json, 0, error))
        return false;
    /* People also save the whole reply to `tools/list`, or only its array. */
    struct span result = scan_member(json, "result");
    struct span tools = scan_member(result.data ? result : json, "tools");
    tools = tools.data ? tools : json;
    if (scan_kind(tools) != SCAN_ARRAY)
        return error_set(error, "it has no \"tools\" array");

    size_t number = 1;
    for (struct scan_cursor cursor = scan_enter(tools); scan_next_item(&cursor, &tool); number++) {
        if (catalog_add_mcp(catalog, tool, error))
            continue;
        if (error->kind != ERROR_INVALID)
            return false;
        log_notice("skipped item %zu: %s", number, error->message);
    }
    return catalog_seal(catalog, error);
}

static bool write_saved(struct buf *out, const char *path, surface_writer *write, const void *owner,
                        struct error *error)
{
    AUTO_BUF struct buf text = {0};
    bool read = strcmp(path, "-") == 0 ? file_read_fd(STDIN_FILENO, MAX_LIST_BYTES, &text, error)
                                       : file_read(path, MAX_LIST_BYTES, &text, error);
    struct view_namespace space = {"tools", "tools", .catalog = catalog_new(NAMING_FLAT)};
    if (!space.catalog)
        return error_no_memory(error);
    bool filled = read && (fill_catalog(space.catalog, buf_span(&text), error) ||
                           error_wrap(error, "%s", path));
    if (filled)
        write(out, &(struct view){&space, 1}, owner);
    else
        error->kind = ERROR_INVALID;
    catalog_release(space.catalog);
    return filled;
}

static void on_ready(void *owner)
{
    session_stop(owner);
}

static bool write_live(struct buf *out, struct config *config, surface_writer *write,
                       const void *owner, struct error *error)
{
    struct session session;
    config->pool.size = 0; /* nothing will run */
    if (!session_open(&session, config, error))
        return false;
    struct run_request request = supervisor_request(session.supervisor);
    struct api_patience patience = {.most_ms = 30000, .straggler_ms = 10000, .needs_fresh = true};
    if (api_wait_start(&session.loop, &request, patience, on_ready, &session))
        session_run(&session);

    AUTO_VIEW struct view view = {0};
    bool viewed = api_view(&request, &view, error);
    if (viewed)
        write(out, &view, owner);
    session_close(&session);
    return viewed;
}

int surface_print(const struct invocation *invocation, surface_writer *write, const void *owner)
{
    struct error error;
    AUTO_BUF struct buf out = {0};
    const char *path = invocation_flag(invocation, "tools");
    struct config *config = path ? NULL : invocation_config(invocation, &error);
    bool written = path ? write_saved(&out, path, write, owner, &error)
                        : config && write_live(&out, config, write, owner, &error);
    return written ? command_print(&out) : command_fail(&error);
}
