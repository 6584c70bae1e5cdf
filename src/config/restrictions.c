#include "config/restrictions.h"

#include <ctype.h>

#include "base/members.h"
#include "base/nearest.h"
#include "config/entries.h"
#include "config/jsonc.h"

#define MAX_RULE_SIZE 512

/* From the mildest to the strictest. */
enum tool_verdict {
    VERDICT_ALLOW,
    VERDICT_ASK,
    VERDICT_DENY,
};

/* A key that a config has, with its value. */
struct restriction {
    const struct restriction_key *key;
    struct span value;
};

/* A row of entry_keys or file_keys. */
struct restriction_key {
    const char *name;
    bool (*read)(struct restrictions *restrictions, const struct restriction *rule,
                 struct error *error);
    enum tool_verdict verdict; /* on what the value names. To allow some is to deny the rest */
    /* The client's name for a tool is `before`, the server's name, `between`, and the tool's. */
    const char *before, *between;
};

void restrictions_free(struct restrictions *restrictions)
{
    texts_free(&restrictions->only);
    texts_free(&restrictions->denied);
    texts_free(&restrictions->ask);
}

/* Records a verdict on the server's tools that match a pattern. To allow records nothing. */
static void add_verdict(struct restrictions *restrictions, enum tool_verdict verdict,
                        struct span tool)
{
    if (verdict == VERDICT_ALLOW || !tool.size)
        return;
    struct texts *list = verdict == VERDICT_DENY ? &restrictions->denied : &restrictions->ask;
    texts_printf(list, "%s.%.*s", restrictions->server, SPAN_ARGS(tool));
    if (list->failed)
        return;
    /* The policy has no wildcard for one character, and a star errs on the safe side. */
    for (char *mark = list->items[list->count - 1]; (mark = strchr(mark, '?'));)
        *mark = '*';
}

/* Limits the server to these tools. A second limit is an error. */
static bool limit_to(struct restrictions *restrictions, const struct texts *tools,
                     struct error *error)
{
    if (texts_contain(tools, SPAN("*")))
        return true;
    if (restrictions->is_limited)
        return error_as(error, ERROR_INVALID, "another key already lists its tools; keep one");
    restrictions->is_limited = true;
    texts_add_all(&restrictions->only, tools);
    return true;
}

/* Leaves out stray spaces, and the arguments that some clients allow, as in "query(select)". */
static bool read_names(struct span list, struct texts *names, struct error *error)
{
    bool fits = scan_kind(list) == SCAN_ARRAY;
    struct span item;
    for (struct scan_cursor at = scan_enter(list); fits && scan_next_item(&at, &item);) {
        AUTO_FREE char *name = scan_text(item);
        fits = name && *name;
        if (fits)
            texts_add(names, span_trim((struct span){name, strcspn(name, "(")}, " "));
    }
    return (fits || error_as(error, ERROR_INVALID, "it must be a list of names")) &&
           (!names->failed || error_no_memory(error));
}

/* Tools */

/* Most clients put _ for each character of a name that a model's API would refuse. */
static bool is_same_letter(char in_rule, char in_name)
{
    return in_rule == in_name || in_rule == '?' ||
           (in_rule == '_' && !isalnum((unsigned char)in_name) && in_name != '-');
}

/*
 * Adds what remains of `glob` once it has matched `prefix`. There can be several such remainders,
 * as a star may end anywhere. `reached[i]` says that the first i characters match the prefix so
 * far.
 */
static void add_remainders(const char *glob, const char *prefix, struct texts *remainders)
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
    /* The remainder that starts at a star covers the one just after it. */
    for (size_t i = 0; i < size; i++)
        if (reached[i] && !(i && reached[i - 1] && glob[i - 1] == '*'))
            texts_add(remainders, span_of(glob + i));
}

/* Turns a glob of the client's tool names into patterns of this server's own. */
static bool find_tools(const char *server, const struct restriction_key *key, const char *glob,
                       struct texts *tools, struct error *error)
{
    if (strlen(glob) > MAX_RULE_SIZE)
        return error_as(error, ERROR_INVALID, "a rule has more than %d bytes", MAX_RULE_SIZE);
    AUTO_BUF struct buf prefix = {0};
    if (key->before)
        buf_printf(&prefix, "%s%s%s", key->before, server, key->between);
    add_remainders(glob, buf_text(&prefix), tools);

    /* Claude Code's "mcp__server" means all of that server's tools. */
    size_t same = 0;
    while (glob[same] && same < prefix.size && is_same_letter(glob[same], prefix.data[same]))
        same++;
    if (key->before && *key->before && !glob[same] && same + strlen(key->between) == prefix.size)
        texts_add(tools, SPAN("*"));
    return !(prefix.failed || tools->failed) || error_no_memory(error);
}

static bool read_tool_list(struct restrictions *restrictions, const struct restriction *rule,
                           struct error *error)
{
    AUTO_TEXTS struct texts globs = {0}, tools = {0};
    if (!read_names(rule->value, &globs, error))
        return false;
    for (size_t i = 0; i < globs.count; i++)
        if (!find_tools(restrictions->server, rule->key, globs.items[i], &tools, error))
            return false;
    for (size_t i = 0; i < tools.count; i++)
        add_verdict(restrictions, rule->key->verdict, span_of(tools.items[i]));
    return true;
}

static bool read_only_list(struct restrictions *restrictions, const struct restriction *rule,
                           struct error *error)
{
    AUTO_TEXTS struct texts tools = {0};
    return scan_is(rule->value, "*") ||
           (read_names(rule->value, &tools, error) && limit_to(restrictions, &tools, error));
}

/* OpenClaw's {include, exclude}, or mcp-proxy's {mode, list}. */
static bool read_filter(struct restrictions *restrictions, const struct restriction *rule,
                        struct error *error)
{
    struct restriction include = {rule->key}, exclude = {rule->key}, list = {rule->key};
    bool blocks = false;
    if (!MEMBERS_READ(rule->value, MEMBERS_STRICT, error, MEMBER("include", &include.value),
                      MEMBER("exclude", &exclude.value), MEMBER("list", &list.value),
                      MEMBER("mode", &blocks, .names = NAMES("allow", "block"))))
        return false;
    return (!include.value.data || read_only_list(restrictions, &include, error)) &&
           (!exclude.value.data || read_tool_list(restrictions, &exclude, error)) &&
           (!list.value.data ||
            (blocks ? read_tool_list : read_only_list)(restrictions, &list, error));
}

/* Of Codex's modes, "writes" spares read-only tools. No pattern can, so it asks about all. */
static bool add_codex_mode(struct restrictions *restrictions, struct span tool, struct span mode,
                           struct error *error)
{
    if (is_one_of(mode, "\"prompt\" \"writes\""))
        add_verdict(restrictions, VERDICT_ASK, tool);
    else if (mode.data && !is_one_of(mode, "\"auto\" \"approve\""))
        return error_as(error, ERROR_INVALID, "hutch does not know this approval mode");
    return true;
}

static bool read_codex_mode(struct restrictions *restrictions, const struct restriction *rule,
                            struct error *error)
{
    return add_codex_mode(restrictions, SPAN("*"), rule->value, error);
}

/* Copilot's list of tools, or Codex's settings for each tool. */
static bool read_tools(struct restrictions *restrictions, const struct restriction *rule,
                       struct error *error)
{
    if (scan_kind(rule->value) != SCAN_OBJECT)
        return read_only_list(restrictions, rule, error);
    struct span key, value;
    for (struct scan_cursor at = scan_enter(rule->value); scan_next_member(&at, &key, &value);) {
        AUTO_BUF struct buf tool = {0};
        struct span mode = SPAN_NONE, unused;
        bool enabled = true;
        scan_string(key, &tool);
        if (!MEMBERS_READ(value, MEMBERS_STRICT, error, MEMBER("approval_mode", &mode),
                          MEMBER("enabled", &enabled), MEMBER("output_token_limit", &unused)) ||
            !add_codex_mode(restrictions, buf_span(&tool), mode, error))
            return error_wrap(error, "%s", buf_text(&tool));
        add_verdict(restrictions, enabled ? VERDICT_ALLOW : VERDICT_DENY, buf_span(&tool));
        restrictions->denied.failed |= tool.failed;
    }
    return true;
}

/* An object holds verdicts by argument, which hutch cannot tell apart, so the strictest counts. */
static enum tool_verdict verdict_of(struct span value)
{
    if (scan_kind(value) != SCAN_OBJECT) {
        if (is_one_of(value, "true null [] \"allow\""))
            return VERDICT_ALLOW;
        return is_one_of(value, "\"ask\" \"confirm\"") ? VERDICT_ASK : VERDICT_DENY;
    }
    enum tool_verdict strictest = VERDICT_ALLOW;
    struct span key, inner;
    for (struct scan_cursor at = scan_enter(value); scan_next_member(&at, &key, &inner);) {
        enum tool_verdict verdict =
            scan_is(key, "always_allow") ? VERDICT_ALLOW : verdict_of(inner);
        strictest = verdict > strictest ? verdict : strictest;
    }
    return strictest;
}

/*
 * A map from globs to verdicts, in which the last match wins. After a rule that denies all of a
 * server's tools, the milder rules therefore list the only ones that it offers.
 */
static bool read_verdicts(struct restrictions *restrictions, const struct restriction_key *key,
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
        enum tool_verdict verdict = verdict_of(value);
        if (verdict == VERDICT_DENY && texts_contain(&tools, SPAN("*"))) {
            denies_all = true;
            texts_free(&exceptions);
            continue;
        }
        if (verdict != VERDICT_DENY)
            texts_add_all(&exceptions, &tools);
        for (size_t i = 0; i < tools.count; i++)
            add_verdict(restrictions, verdict, span_of(tools.items[i]));
    }
    if (denies_all && !exceptions.count)
        add_verdict(restrictions, VERDICT_DENY, SPAN("*"));
    return !denies_all || !exceptions.count || limit_to(restrictions, &exceptions, error);
}

static bool read_tool_map(struct restrictions *restrictions, const struct restriction *rule,
                          struct error *error)
{
    if (is_one_of(rule->value, "\"ask\" \"deny\""))
        add_verdict(restrictions, verdict_of(rule->value), SPAN("*"));
    return scan_kind(rule->value) != SCAN_OBJECT ||
           read_verdicts(restrictions, rule->key, rule->value, false, error);
}

static bool read_zed_profile(struct restrictions *restrictions, const struct restriction *rule,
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

/* Whole servers */

/* A switch whose verdict applies when it is on. People put booleans in quotes. */
static bool read_switch(struct restrictions *restrictions, const struct restriction *rule,
                        struct error *error)
{
    bool is_on = is_one_of(rule->value, "true \"true\"");
    if (!is_on && !is_one_of(rule->value, "false \"false\""))
        return error_as(error, ERROR_INVALID, "it must be true or false");
    restrictions->is_disabled |= is_on == (rule->key->verdict == VERDICT_DENY);
    return true;
}

/* An item of the list is a server's name, or Claude Code's {serverName}. */
static bool read_server_list(struct restrictions *restrictions, const struct restriction *rule,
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
static bool read_optional_server_list(struct restrictions *restrictions,
                                      const struct restriction *rule, struct error *error)
{
    return span_is(rule->value, "[]") || read_server_list(restrictions, rule, error);
}

static bool refuse(struct restrictions *restrictions, const struct restriction *rule,
                   struct error *error)
{
    (void)restrictions;
    return is_one_of(rule->value, "false \"local\"") ||
           error_as(error, ERROR_INVALID,
                    "hutch cannot enforce this; remove the key to run the server without it");
}

/* In a server's entry */

static bool read_nested_entry(struct restrictions *restrictions, const struct restriction *rule,
                              struct error *error)
{
    return restrictions_read_entry(restrictions, rule->value, error);
}

/* Letter case, - and _ do not matter in a key, so `includeTools` stands for `include_tools` too. */
static const struct restriction_key entry_keys[] = {
    {"disabled", read_switch, VERDICT_DENY},                   /* Cline, Roo Code, Kiro */
    {"enabled", read_switch, VERDICT_ALLOW},                   /* Codex, OpenCode, Zed */
    {"isActive", read_switch, VERDICT_ALLOW},                  /* Cherry Studio */
    {"includeTools", read_only_list},                          /* Gemini CLI */
    {"enabledTools", read_only_list},                          /* Codex */
    {"allowedTools", read_only_list},                          /* gateways and proxies */
    {"tools", read_tools},                                     /* GitHub Copilot, Codex */
    {"excludeTools", read_tool_list, VERDICT_DENY},            /* Gemini CLI */
    {"disabledTools", read_tool_list, VERDICT_DENY},           /* Codex, Roo Code, Cherry Studio */
    {"blockedTools", read_tool_list, VERDICT_DENY},            /* gateways and proxies */
    {"toolFilter", read_filter, VERDICT_DENY},                 /* OpenClaw, mcp-proxy */
    {"options", read_nested_entry},                            /* where mcp-proxy has its filter */
    {"disabledAutoApproveTools", read_tool_list, VERDICT_ASK}, /* Cherry Studio */
    {"default_tools_approval_mode", read_codex_mode},          /* Codex */
    {"sandboxEnabled", refuse},                                /* VS Code */
    {"environment_id", refuse}, /* Codex: it runs on another machine */
    {"readOnly", refuse},
    /* These only sound like restrictions. */
    {"alwaysAllow"},
    {"autoApprove"},
    {"autoApprovedTools"},
    {"directTools"},
    {"logEnabled"},
};

static bool sounds_like_restriction(const char *key)
{
    static const char *const words[] = {
        "allow",  "deny",    "denied",   "block",      "includ",    "exclud",    "enable",
        "disab",  "forbid",  "restrict", "permission", "whitelist", "blacklist", "filter",
        "hidden", "sandbox", "only",     "approval",   "confirm",   "policy",    "tools",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(key, words[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(entry_keys); i++)
        if (entry_keys[i].read && nearest_distance(span_of(key), span_of(entry_keys[i].name)) == 1)
            return true;
    return false;
}

static bool read_key(struct restrictions *restrictions, const char *key, struct span value,
                     struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(entry_keys); i++)
        if (nearest_distance(span_of(key), span_of(entry_keys[i].name)) == 0)
            return !entry_keys[i].read ||
                   entry_keys[i].read(restrictions, &(struct restriction){&entry_keys[i], value},
                                      error);
    return !sounds_like_restriction(key) ||
           error_as(error, ERROR_INVALID,
                    "hutch does not know this key, which reads like a restriction; "
                    "use \"includeTools\" or \"excludeTools\", or remove it");
}

bool restrictions_read_entry(struct restrictions *restrictions, struct span entry,
                             struct error *error)
{
    bool is_honoured = true;
    struct span quoted, value;
    struct scan_cursor at = scan_enter(scan_kind(entry) == SCAN_OBJECT ? entry : SPAN_NONE);
    /* Reading goes on after a fault, since a later key may switch the server off. */
    while (scan_next_member(&at, &quoted, &value)) {
        AUTO_BUF struct buf key = {0};
        scan_string(quoted, &key);
        if (key.failed)
            return error_no_memory(error);
        if (!scan_is_unset(value) && !jsonc_is_comment_key(buf_text(&key)) &&
            !read_key(restrictions, buf_text(&key), value, error))
            is_honoured = error_wrap(error, "\"%s\"", buf_text(&key));
    }
    return is_honoured;
}

/* Outside the entries. A name here is a path for jsonc_find. */

static const struct restriction_key file_keys[] = {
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

static void find_keys(struct span object, struct buf *rules)
{
    for (const struct restriction_key *key = file_keys; key < file_keys + COUNT_OF(file_keys);
         key++) {
        struct restriction rule = {key, jsonc_find(object, key->name)};
        if (rule.value.data)
            buf_append_bytes(rules, &rule, sizeof rule);
    }
}

void restrictions_find_in_file(struct span root, const char *project, struct buf *rules)
{
    find_keys(root, rules);
    find_keys(entries_project_section(root, project), rules);
}

bool restrictions_read_file(struct restrictions *restrictions, const struct buf *rules,
                            struct error *error)
{
    const struct restriction *rule = (const void *)rules->data;
    for (size_t left = rules->size / sizeof *rule; left; left--, rule++)
        if (!rule->key->read(restrictions, rule, error))
            return error_wrap(error, "\"%s\"", rule->key->name);
    return !rules->failed || error_no_memory(error);
}
