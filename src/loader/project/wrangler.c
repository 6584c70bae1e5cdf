#include "loader/project/wrangler.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/emit.h"
#include "base/log.h"
#include "base/members.h"
#include "config/env_file.h"
#include "config/jsonc.h"
#include "config/paths.h"

#define USED_KEYS "name main compatibility_date compatibility_flags vars worker_loaders limits"
/* These concern deployment or wrangler itself, so a Worker runs the same without them. */
#define HARMLESS_KEYS                                                                              \
    "$schema account_id compliance_region dev env keep_names keep_vars logpush migrations minify " \
    "observability placement preview_urls route routes send_metrics tsconfig upload_source_maps "  \
    "workers_dev"

const char *wrangler_find(struct error *error)
{
    static const char *const names[] = {"wrangler.json", "wrangler.jsonc", "wrangler.toml"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (access(names[i], F_OK) == 0)
            return names[i];
    error_as(error, ERROR_INVALID,
             "there is no wrangler.json or wrangler.jsonc here; see --config");
    return NULL;
}

char *wrangler_secrets_path(const char *path)
{
    AUTO_FREE char *folder = path_folder_of(path);
    return folder ? path_resolve(folder, ".dev.vars") : NULL;
}

static void warn_of_the_rest(const char *path, struct span json)
{
    AUTO_BUF struct buf names = {0};
    struct span key, value;
    for (struct scan_cursor cursor = scan_enter(json); scan_next_member(&cursor, &key, &value);) {
        AUTO_FREE char *name = scan_text(key);
        if (name && !is_one_of(span_of(name), USED_KEYS " " HARMLESS_KEYS))
            buf_printf(&names, "%s%s", names.size ? ", " : "", name);
    }
    if (names.size)
        log_notice("warning: %s: hutch does not support, and ignores: %s", path, buf_text(&names));
}

static bool read_main(const char *path, const char *given, struct wrangler *wrangler,
                      struct error *error)
{
    if (!given)
        return error_as(error, ERROR_INVALID, "main must name the Worker's entry module");
    char *folder = wrangler->folder = path_folder_of(path);
    if (!folder)
        return error_errno(error, "cannot find its folder");
    AUTO_FREE char *named = path_resolve(folder, given);
    AUTO_FREE char *main = named ? realpath(named, NULL) : NULL;
    if (!main)
        return error_as(error, ERROR_INVALID, "main: cannot use %s: %s", given, strerror(errno));

    /* The project's folder is the deepest that holds both the config and the entry module. */
    size_t shared = 0;
    for (size_t i = 0; main[i] && (folder[i] == main[i] || !folder[i]); i++) {
        if (main[i] == '/')
            shared = i;
        if (!folder[i])
            break;
    }
    folder[shared ? shared : 1] = '\0';
    wrangler->main = strdup(main + shared + 1);
    return wrangler->main || error_no_memory(error);
}

static bool read_loaders(struct span list, struct texts *bindings, struct error *error)
{
    struct span item;
    for (struct scan_cursor cursor = scan_enter(list); scan_next_item(&cursor, &item);) {
        AUTO_FREE char *binding = NULL;
        if (!MEMBERS_READ(item, MEMBERS_LAST, error, MEMBER("binding", &binding, .required = true)))
            return error_wrap(error,
                              "worker_loaders must be such as [{ \"binding\": \"LOADER\" }]");
        texts_take(bindings, take_pointer(&binding));
    }
    return !bindings->failed || error_no_memory(error);
}

static bool read_vars(const char *path, struct span vars, struct wrangler *wrangler,
                      struct error *error)
{
    AUTO_FREE char *secrets_path = wrangler_secrets_path(path);
    AUTO_TEXTS struct texts secrets = {0};
    if (secrets_path && access(secrets_path, F_OK) == 0 &&
        !env_file_read(secrets_path, &secrets, error))
        return false;

    /* Of two members with one name, the worker gets the later. */
    AUTO_BUF struct buf json = {0};
    scan_compact(vars.data ? vars : SPAN("{}"), &json);
    buf_truncate(&json, json.size - 1);
    for (size_t i = 0; i < secrets.count; i++) {
        struct span name = {secrets.items[i], strcspn(secrets.items[i], "=")};
        emit_item(&json);
        emit_string(&json, name);
        buf_append_char(&json, ':');
        emit_string(&json, span_after(span_of(secrets.items[i]), name.size + 1));
    }
    buf_append_char(&json, '}');
    wrangler->vars = buf_take(&json);
    return wrangler->vars || error_no_memory(error);
}

static bool read_settings(const char *path, struct span json, struct wrangler *wrangler,
                          struct error *error)
{
    AUTO_FREE char *main = NULL;
    struct span loaders = SPAN_NONE, vars = SPAN_NONE;
    if (!MEMBERS_READ(json, MEMBERS_LAST, error, MEMBER("name", &wrangler->name),
                      MEMBER("main", &main), MEMBER("compatibility_date", &wrangler->date),
                      MEMBER("compatibility_flags", &wrangler->flags),
                      MEMBER("worker_loaders", &loaders, .kind = SCAN_ARRAY),
                      MEMBER("vars", &vars, .kind = SCAN_OBJECT),
                      MEMBER_OBJECT("limits", MEMBER("cpu_ms", &wrangler->limits.cpu_ms),
                                    MEMBER("subrequests", &wrangler->limits.subrequests))))
        return false;
    if (wrangler->date && fnmatch("2[0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]", wrangler->date, 0) != 0)
        return error_as(error, ERROR_INVALID, "compatibility_date must be such as \"2026-06-01\"");
    return read_loaders(loaders, &wrangler->loaders, error) &&
           read_main(path, main, wrangler, error) && read_vars(path, vars, wrangler, error);
}

bool wrangler_read(const char *path, struct wrangler *wrangler, struct error *error)
{
    *wrangler = (struct wrangler){.limits = {30000, NO_LIMITS.subrequests}};
    if (fnmatch("*.toml", path, 0) == 0)
        return error_as(error, ERROR_INVALID, "%s: hutch reads wrangler.json or wrangler.jsonc",
                        path);
    AUTO_BUF struct buf json = {0};
    if (!jsonc_read(path, &json, error))
        return false;
    if (!read_settings(path, buf_span(&json), wrangler, error))
        return error_wrap(error, "%s", path);
    warn_of_the_rest(path, buf_span(&json));
    return true;
}

void wrangler_free(struct wrangler *wrangler)
{
    free(wrangler->folder);
    free(wrangler->main);
    free(wrangler->name);
    free(wrangler->date);
    free(wrangler->vars);
    texts_free(&wrangler->flags);
    texts_free(&wrangler->loaders);
    *wrangler = (struct wrangler){0};
}
