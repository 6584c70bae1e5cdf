#include "front/cli/origin.h"

#include "base/emit.h"
#include "base/scan.h"
#include "base/texts.h"
#include "front/cli/access.h"
#include "store/database.h"

static bool gives_access(const char *name)
{
    static const struct flag flags[] = {ACCESS_FLAGS};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (strcmp(name, flags[i].name) == 0)
            return true;
    return false;
}

void origin_emit(struct buf *out, const struct invocation *invocation, const struct config *config)
{
    buf_append_text(out, "{\"front\":\"run\"");
    emit_text_field(out, "config", config->path);
    emit_json_field(out, "flags", SPAN("["));
    for (size_t i = 0; i < invocation->flag_count; i++) {
        const struct given_flag *flag = &invocation->flags[i];
        if (!gives_access(flag->name))
            continue;
        AUTO_FREE char *folder =
            strcmp(flag->name, "workspace") == 0 ? realpath(flag->value, NULL) : NULL;
        emit_item(out);
        buf_append_char(out, '{');
        emit_text_field(out, "name", flag->name);
        emit_text_field(out, "value", folder ? folder : flag->value);
        buf_append_char(out, '}');
    }
    buf_append_text(out, "]}");
}

bool origin_is_command_line(struct span origin)
{
    return scan_is(scan_member(origin, "front"), "run");
}

static bool apply_flags(struct span origin, struct config *config, struct error *error)
{
    AUTO_TEXTS struct texts words = {0};
    struct scan_cursor cursor = scan_enter(scan_member(origin, "flags"));
    for (struct span flag; scan_next_item(&cursor, &flag);) {
        texts_take(&words, scan_text(scan_member(flag, "name")));
        texts_take(&words, scan_text(scan_member(flag, "value")));
    }
    AUTO_FREE struct given_flag *flags = calloc(words.count + 1, sizeof *flags);
    if (!flags || words.failed)
        return error_no_memory(error);
    struct invocation stored = {.flags = flags, .flag_count = words.count / 2};
    for (size_t i = 0; i < stored.flag_count; i++)
        flags[i] = (struct given_flag){words.items[2 * i], words.items[2 * i + 1]};
    return access_apply_flags(&stored, config, error);
}

static struct config *load(struct span origin, const struct invocation *invocation,
                           const struct config *finder, struct error *error)
{
    AUTO_FREE char *path = scan_text(scan_member(origin, "config"));
    if (invocation_flag(invocation, "config"))
        return config_load(finder->path, error);
    if (!path)
        return config_from_json(SPAN("{}"), finder->folder, error);
    /* A config starts programs, and others than this user may be able to write to a database. */
    if (database_is_postgres(finder->store) && !span_is(span_of(finder->path), path)) {
        error_as(error, ERROR_INVALID, "it is %s; name it with --config if you trust it", path);
        return NULL;
    }
    return config_load(path, error);
}

struct config *origin_config(struct span origin, const struct invocation *invocation,
                             const struct config *finder, struct error *error)
{
    struct config *config = load(origin, invocation, finder, error);
    if (!config) {
        error_wrap(error, "cannot use the config that the run began with");
        return NULL;
    }
    free(config->store);
    config->store = finder->store ? strdup(finder->store) : NULL;
    if ((config->store || !finder->store || error_no_memory(error)) &&
        apply_flags(origin, config, error))
        return config;
    config_free(config);
    return NULL;
}

void origin_append_config_flag(struct buf *out, const struct config *config)
{
    if (!config->store || !config->path)
        return;
    buf_append_text(out, " --config '");
    for (const char *at = config->path; *at; at++)
        buf_append(out, *at == '\'' ? SPAN("'\\''") : (struct span){at, 1});
    buf_append_char(out, '\'');
}
