/* The restrictions that clients keep outside the servers' entries. */
#include <ctype.h>

#include "base/scan.h"
#include "config/jsonc.h"
#include "config/restrictions_internal.h"

#define MAX_RULE_SIZE 512

struct file_key;

/* A key that the file has. */
struct rule {
    const struct file_key *key;
    struct span value;
};

typedef bool rule_reader(struct restrictions *restrictions, const struct rule *rule,
                         struct error *error);

struct file_key {
    const char *path;
    rule_reader *read;
    enum verdict verdict; /* on what a list names. For servers, to allow some disables the rest */
    /* The client's name for a tool is `before`, the server's name, `between`, and the tool's. */
    const char *before, *between;
};

/* Most clients put _ for each character of a name that a model's API would refuse. */
static bool is_same_letter(char in_rule, char in_name)
{
    return in_rule == in_name || in_rule == '?' ||
           (in_rule == '_' && !isalnum((unsigned char)in_name) && in_name != '-');
}

/*
 * Adds what remains of `glob` once it has matched `prefix`. There can be several such rests, as a
 * star may end anywhere. `reached[i]` says that the first i characters match the prefix so far.
 */
static void add_rests(const char *glob, const char *prefix, struct texts *rests)
{
    size_t size = strlen(glob);
    bool reached[MAX_RULE_SIZE + 1] = {true};
    for (;; prefix++) {
        for (size_t i = 0; i < size; i++)
            reached[i + 1] |= reached[i] && glob[i] == '*';
        if (!*prefix)
            break;
        for (size_t i = size + 1; i-- > 0;)
            reached[i] = (reached[i] && glob[i] == '*') ||
                         (i && reached[i - 1] && is_same_letter(glob[i - 1], *prefix));
    }
    /* The rest that starts at a star covers the one just after it. */
    for (size_t i = 0; i < size; i++)
        if (reached[i] && !(i && reached[i - 1] && glob[i - 1] == '*'))
            texts_add(rests, span_of(glob + i));
}

/* Turns a glob of the client's tool names into patterns of this server's own. */
static bool find_tools(const char *server, const struct file_key *key, const char *glob,
                       struct texts *tools, struct error *error)
{
    if (strlen(glob) > MAX_RULE_SIZE)
        return error_as(error, ERROR_INVALID, "a rule has more than %d bytes", MAX_RULE_SIZE);
    AUTO_BUF struct buf prefix = {0};
    if (key->before)
        buf_printf(&prefix, "%s%s%s", key->before, server, key->between);
    add_rests(glob, buf_text(&prefix), tools);

    /* Claude Code's "mcp__server" means all of that server's tools. */
    size_t same = 0;
    while (glob[same] && same < prefix.size && is_same_letter(glob[same], prefix.data[same]))
        same++;
    if (key->before && *key->before && !glob[same] && same + strlen(key->between) == prefix.size)
        texts_add(tools, SPAN("*"));
    return !(prefix.failed || tools->failed) || error_no_memory(error);
}

static bool read_tool_list(struct restrictions *restrictions, const struct rule *rule,
                           struct error *error)
{
    AUTO_TEXTS struct texts globs = {0}, tools = {0};
    if (!restrictions_read_names(rule->value, &globs, error))
        return false;
    for (size_t i = 0; i < globs.count; i++)
        if (!find_tools(restrictions->server, rule->key, globs.items[i], &tools, error))
            return false;
    for (size_t i = 0; i < tools.count; i++)
        restrictions_add(restrictions, rule->key->verdict, span_of(tools.items[i]));
    return true;
}

/* An object holds verdicts by argument, which hutch cannot tell apart, so the strictest counts. */
static enum verdict verdict_of(struct span value)
{
    if (scan_kind(value) != SCAN_OBJECT) {
        if (is_one_of(value, "true null [] \"allow\""))
            return VERDICT_ALLOW;
        return is_one_of(value, "\"ask\" \"confirm\"") ? VERDICT_ASK : VERDICT_DENY;
    }
    enum verdict strictest = VERDICT_ALLOW;
    struct span key, inner;
    for (struct scan_cursor at = scan_enter(value); scan_next_member(&at, &key, &inner);) {
        enum verdict verdict = scan_is(key, "always_allow") ? VERDICT_ALLOW : verdict_of(inner);
        strictest = verdict > strictest ? verdict : strictest;
    }
    return strictest;
}

/*
 * A map from globs to verdicts, in which the last match wins. After a rule that denies all of a
 * server's tools, the milder rules therefore list the only ones that it offers.
 */
static bool read_verdicts(struct restrictions *restrictions, const struct file_key *key,
                          struct span map, bool denies_all, struct error *error)
{
    AUTO_TEXTS struct texts exceptions = {0};
    struct span quoted, value;
    for (struct scan_cursor at = scan_enter(map); scan_next_member(&at, &quoted, &value);) {
        AUTO_BUF struct buf glob = {0};
        AUTO_TEXTS struct texts tools = {0};
        scan_string(quoted, &glob);
        tools.failed = glob.failed;
        if (!find_tools(restrictions->server, key, buf_text(&glob), &tools, error))
            return false;
        enum verdict verdict = verdict_of(value);
        if (verdict == VERDICT_DENY && texts_contain(&tools, SPAN("*"))) {
            denies_all = true;
            texts_free(&exceptions);
            continue;
        }
        if (verdict != VERDICT_DENY)
            texts_add_all(&exceptions, &tools);
        for (size_t i = 0; i < tools.count; i++)
            restrictions_add(restrictions, verdict, span_of(tools.items[i]));
    }
    if (denies_all && !exceptions.count)
        restrictions_add(restrictions, VERDICT_DENY, SPAN("*"));
    return !denies_all || !exceptions.count || restrictions_limit(restrictions, &exceptions, error);
}

static bool read_tool_map(struct restrictions *restrictions, const struct rule *rule,
                          struct error *error)
{
    if (is_one_of(rule->value, "\"ask\" \"deny\""))
        restrictions_add(restrictions, verdict_of(rule->value), SPAN("*"));
    return scan_kind(rule->value) != SCAN_OBJECT ||
           read_verdicts(restrictions, rule->key, rule->value, false, error);
}

static bool read_zed_profile(struct restrictions *restrictions, const struct rule *rule,
                             struct error *error)
{
    AUTO_FREE char *name = scan_text(jsonc_member(rule->value, "default_profile"));
    struct span profiles = jsonc_member(rule->value, "profiles");
    struct span profile = jsonc_member(profiles, name ? name : "write");
    struct span server =
        jsonc_member(jsonc_member(profile, "context_servers"), restrictions->server);
    struct span tools = jsonc_member(server, "tools");
    bool denies_all = span_is(jsonc_member(profile, "enable_all_context_servers"), "false");
    return read_verdicts(restrictions, rule->key, tools, denies_all, error);
}

/* An item is a name, or Claude Code's {serverName}. */
static bool read_server_list(struct restrictions *restrictions, const struct rule *rule,
                             struct error *error)
{
    bool fits = scan_kind(rule->value) == SCAN_ARRAY, is_listed = false;
    struct span item;
    for (struct scan_cursor at = scan_enter(rule->value); fits && scan_next_item(&at, &item);) {
        struct span name = scan_kind(item) == SCAN_OBJECT ? jsonc_member(item, "serverName") : item;
        fits = scan_kind(name) == SCAN_STRING;
        is_listed |= scan_is(name, restrictions->server);
    }
    if (!fits)
        return error_as(error, ERROR_INVALID, "hutch can honour only a list of servers' names");
    restrictions->is_disabled |= is_listed == (rule->key->verdict == VERDICT_DENY);
    return true;
}

/* To Gemini CLI, an empty list of allowed servers is no limit. */
static bool read_optional_server_list(struct restrictions *restrictions, const struct rule *rule,
                                      struct error *error)
{
    return span_is(rule->value, "[]") || read_server_list(restrictions, rule, error);
}

static const struct file_key file_keys[] = {
    /* Claude Code */
    {"disabledMcpServers", read_server_list, VERDICT_DENY},
    {"disabledMcpjsonServers", read_server_list, VERDICT_DENY},
    {"deniedMcpServers", read_server_list, VERDICT_DENY},
    {"allowedMcpServers", read_server_list, VERDICT_ALLOW},
    {"permissions.deny", read_tool_list, VERDICT_DENY, "mcp__", "__"},
    {"permissions.ask", read_tool_list, VERDICT_ASK, "mcp__", "__"},
    /* Gemini CLI, whose keys and tool names have changed between releases */
    {"mcp.allowed", read_optional_server_list, VERDICT_ALLOW},
    {"allowMCPServers", read_optional_server_list, VERDICT_ALLOW},
    {"mcp.excluded", read_server_list, VERDICT_DENY},
    {"excludeMCPServers", read_server_list, VERDICT_DENY},
    {"tools.exclude", read_tool_list, VERDICT_DENY, "mcp_", "_"},
    {"tools.exclude", read_tool_list, VERDICT_DENY, "", "__"},
    {"tools.exclude", read_tool_list, VERDICT_DENY},
    {"excludeTools", read_tool_list, VERDICT_DENY, "", "__"},
    {"excludeTools", read_tool_list, VERDICT_DENY},
    /* OpenCode */
    {"tools", read_tool_map, .before = "", "_"},
    {"permission", read_tool_map, .before = "", "_"},
    /* Zed */
    {"agent.tool_permissions.tools", read_tool_map, .before = "mcp:", ":"},
    {"agent", read_zed_profile},
};

void restrictions_find_in_file(struct span root, struct buf *rules)
{
    for (const struct file_key *key = file_keys; key < file_keys + COUNT_OF(file_keys); key++) {
        struct rule rule = {key, jsonc_find(root, key->path)};
        if (rule.value.data)
            buf_append_bytes(rules, &rule, sizeof rule);
    }
}

bool restrictions_read_file(struct restrictions *restrictions, const struct buf *rules,
                            struct error *error)
{
    const struct rule *rule = (const void *)rules->data;
    for (size_t left = rules->size / sizeof *rule; left; left--, rule++)
        if (!rule->key->read(restrictions, rule, error))
            return error_wrap(error, "\"%s\"", rule->key->path);
    return !rules->failed || error_no_memory(error);
}
