#include "front/cli/access.h"

#include <errno.h>

#include "base/emit.h"
#include "base/scan.h"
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

static bool set_text(char **section, const char *key, const char *text, struct error *error)
{
    AUTO_BUF struct buf out = {0};
    begin_section(&out, *section, key);
    emit_string(&out, span_of(text));
    return end_section(&out, section, error);
}

/* From the current folder, where the config's own paths start at the config's. */
static bool set_root(struct config *config, const char *folder, struct error *error)
{
    AUTO_FREE char *root = realpath(folder, NULL);
    if (!root)
        return error_as(error, ERROR_INVALID, "--workspace: cannot use %s: %s", folder,
                        strerror(errno));
    return set_text(&config->workspace, "root", root, error);
}

/* Now, since a later complaint would blame the config. */
static bool check_host(const char *entry, struct error *error)
{
    struct network_policy policy = {0};
    bool is_good = network_policy_allow(&policy, entry, error);
    network_policy_free(&policy);
    return is_good || error_wrap(error, "--allow-net");
}

static bool add_hosts(const struct invocation *invocation, struct config *config,
                      struct error *error)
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
    invocation_list(invocation, "allow-net", &hosts);
    out.failed |= hosts.failed;
    for (size_t i = 0; i < hosts.count; i++) {
        if (!check_host(hosts.items[i], error))
            return false;
        emit_item(&out);
        emit_string(&out, span_of(hosts.items[i]));
    }
    buf_append_char(&out, ']');
    return end_section(&out, &config->network, error);
}

bool access_apply_flags(const struct invocation *invocation, struct config *config,
                        struct error *error)
{
    const char *folder = invocation_flag(invocation, "workspace");
    if (folder && !set_root(config, folder, error))
        return false;
    if (invocation_flag(invocation, "read-only") && config->workspace &&
        !set_text(&config->workspace, "access", "read-only", error))
        return false;
    return !invocation_flag(invocation, "allow-net") || add_hosts(invocation, config, error);
}
