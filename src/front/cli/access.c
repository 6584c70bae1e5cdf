#include "front/cli/access.h"

#include <errno.h>

#include "base/emit.h"
#include "base/members.h"
#include "providers/network/policy.h"

/* Starts an object with the members of `section` but one. The caller adds that one's value. */
static void begin_section(struct buf *out, const char *section, const char *replaced)
{
    buf_append_char(out, '{');
    struct span key, value;
    for (struct scan_cursor at = scan_enter(span_of(section));
         scan_next_member(&at, &key, &value);) {
        if (!scan_is(key, replaced)) {
            emit_item(out);
            buf_printf(out, "%.*s:%.*s", SPAN_ARGS(key), SPAN_ARGS(value));
        }
    }
    emit_key(out, replaced);
}

static bool end_section(struct buf *out, char **section, struct error *error)
{
    buf_append_char(out, '}');
    if (out->failed)
        return error_no_memory(error);
    free(*section);
    *section = buf_take(out);
    return true;
}

static bool set_section_text(char **section, const char *key, const char *text, struct error *error)
{
    AUTO_BUF struct buf out = {0};
    begin_section(&out, *section, key);
    emit_string(&out, span_of(text));
    return end_section(&out, section, error);
}

/* The flag's path is relative to the current folder, unlike the paths in a config. */
static bool set_root(struct config *config, const char *folder, struct error *error)
{
    AUTO_FREE char *root = realpath(folder, NULL);
    if (!root)
        return error_as(error, ERROR_INVALID, "--workspace: cannot use %s: %s", folder,
                        strerror(errno));
    return set_section_text(&config->workspace, "root", root, error);
}

/* Checked here, since an error from the provider would blame the config. */
static bool check_host(const char *entry, struct error *error)
{
    struct network_policy policy = {0};
    bool is_good = network_policy_allow(&policy, entry, error);
    network_policy_free(&policy);
    return is_good || error_wrap(error, "--allow-net");
}

static bool add_hosts(const struct args *args, struct config *config, struct error *error)
{
    AUTO_BUF struct buf out = {0};
    begin_section(&out, config->network, "allow");
    buf_append_char(&out, '[');
    struct scan_cursor listed = scan_enter(scan_member(span_of(config->network), "allow"));
    for (struct span entry; scan_next_item(&listed, &entry);) {
        emit_item(&out);
        buf_append(&out, entry);
    }
    AUTO_TEXTS struct texts hosts = {0};
    args_list(args, "allow-net", &hosts);
    out.failed |= hosts.failed;
    for (size_t i = 0; i < hosts.count; i++) {
        if (!check_host(hosts.items[i], error))
            return false;
        emit_text_item(&out, hosts.items[i]);
    }
    buf_append_char(&out, ']');
    return end_section(&out, &config->network, error);
}

bool access_apply_flags(const struct args *args, struct config *config, struct error *error)
{
    const char *folder = args_flag(args, "workspace");
    if (folder && !set_root(config, folder, error))
        return false;
    if (args_flag(args, "read-only") && config->workspace &&
        !set_section_text(&config->workspace, "access", "read-only", error))
        return false;
    return !args_flag(args, "allow-net") || add_hosts(args, config, error);
}

static bool gives_access(const char *name)
{
    static const struct flag flags[] = {ACCESS_FLAGS};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (strcmp(name, flags[i].name) == 0)
            return true;
    return false;
}

void access_emit_flags(struct buf *out, const struct args *args)
{
    buf_append_char(out, '[');
    for (size_t i = 0; i < args->flag_count; i++) {
        const struct given_flag *flag = &args->flags[i];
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
    buf_append_char(out, ']');
}

bool access_apply_stored(struct span json, struct config *config, struct error *error)
{
    AUTO_TEXTS struct texts words = {0};
    struct scan_cursor cursor = scan_enter(json);
    for (struct span flag; scan_next_item(&cursor, &flag);) {
        char *name = NULL, *value = NULL;
        MEMBERS_PICK(flag, MEMBER("name", &name), MEMBER("value", &value));
        texts_take(&words, name);
        texts_take(&words, value);
    }
    AUTO_FREE struct given_flag *flags = calloc(words.count + 1, sizeof *flags);
    if (!flags || words.failed)
        return error_no_memory(error);
    struct args stored = {.flags = flags, .flag_count = words.count / 2};
    for (size_t i = 0; i < stored.flag_count; i++)
        flags[i] = (struct given_flag){words.items[2 * i], words.items[2 * i + 1]};
    return access_apply_flags(&stored, config, error);
}
