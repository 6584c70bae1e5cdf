/* The restrictions inside a server's entry. restrictions_file.c has those around it. */
#include "config/restrictions.h"

#include "base/members.h"
#include "base/nearest.h"
#include "config/jsonc.h"
#include "config/restrictions_internal.h"

typedef bool key_reader(struct restrictions *restrictions, struct span value, struct error *error);

void restrictions_free(struct restrictions *restrictions)
{
    texts_free(&restrictions->only);
    texts_free(&restrictions->denied);
    texts_free(&restrictions->ask);
}

void restrictions_add(struct restrictions *restrictions, enum verdict verdict, struct span tool)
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

bool restrictions_limit(struct restrictions *restrictions, const struct texts *tools,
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

/* Without stray spaces, or the arguments that some clients allow, as in "query(select)". */
static struct span plain_name(const char *text)
{
    text += strspn(text, " ");
    struct span name = {text, strcspn(text, "(")};
    while (name.size && name.data[name.size - 1] == ' ')
        name.size--;
    return name;
}

bool restrictions_read_names(struct span list, struct texts *names, struct error *error)
{
    bool fits = scan_kind(list) == SCAN_ARRAY;
    struct span item;
    for (struct scan_cursor at = scan_enter(list); fits && scan_next_item(&at, &item);) {
        AUTO_FREE char *name = scan_text(item);
        fits = name && *name;
        if (fits)
            texts_add(names, plain_name(name));
    }
    return (fits || error_as(error, ERROR_INVALID, "it must be a list of names")) &&
           (!names->failed || error_no_memory(error));
}

static bool read_only_list(struct restrictions *restrictions, struct span list, struct error *error)
{
    AUTO_TEXTS struct texts tools = {0};
    return scan_is(list, "*") || (restrictions_read_names(list, &tools, error) &&
                                  restrictions_limit(restrictions, &tools, error));
}

static bool add_list(struct restrictions *restrictions, enum verdict verdict, struct span list,
                     struct error *error)
{
    AUTO_TEXTS struct texts tools = {0};
    if (!restrictions_read_names(list, &tools, error))
        return false;
    for (size_t i = 0; i < tools.count; i++)
        restrictions_add(restrictions, verdict, span_of(tools.items[i]));
    return true;
}

static bool read_deny_list(struct restrictions *restrictions, struct span list, struct error *error)
{
    return add_list(restrictions, VERDICT_DENY, list, error);
}

static bool read_ask_list(struct restrictions *restrictions, struct span list, struct error *error)
{
    return add_list(restrictions, VERDICT_ASK, list, error);
}

/* Sets `is_disabled` if the switch is in the position `off`. People put booleans in quotes. */
static bool read_switch(struct restrictions *restrictions, struct span value, bool off,
                        struct error *error)
{
    bool is_true = is_one_of(value, "true \"true\"");
    restrictions->is_disabled |= is_true ? off : !off && is_one_of(value, "false \"false\"");
    return is_true || is_one_of(value, "false \"false\"") ||
           error_as(error, ERROR_INVALID, "it must be true or false");
}

static bool read_disabled(struct restrictions *restrictions, struct span value, struct error *error)
{
    return read_switch(restrictions, value, true, error);
}

static bool read_enabled(struct restrictions *restrictions, struct span value, struct error *error)
{
    return read_switch(restrictions, value, false, error);
}

/* OpenClaw's {include, exclude}, or mcp-proxy's {mode, list}. */
static bool read_filter(struct restrictions *restrictions, struct span filter, struct error *error)
{
    struct span include = SPAN_NONE, exclude = SPAN_NONE, list = SPAN_NONE;
    bool blocks = false;
    if (!MEMBERS_READ(filter, MEMBERS_STRICT, error, MEMBER("include", &include),
                      MEMBER("exclude", &exclude), MEMBER("list", &list),
                      MEMBER("mode", &blocks, .names = NAMES("allow", "block"))))
        return false;
    return (!include.data || read_only_list(restrictions, include, error)) &&
           (!exclude.data || read_deny_list(restrictions, exclude, error)) &&
           (!list.data || (blocks ? read_deny_list : read_only_list)(restrictions, list, error));
}

/* Of Codex's modes, "writes" spares read-only tools. No pattern can, so it asks about all. */
static bool add_codex_mode(struct restrictions *restrictions, struct span tool, struct span mode,
                           struct error *error)
{
    if (is_one_of(mode, "\"prompt\" \"writes\""))
        restrictions_add(restrictions, VERDICT_ASK, tool);
    else if (mode.data && !is_one_of(mode, "\"auto\" \"approve\""))
        return error_as(error, ERROR_INVALID, "hutch does not know this approval mode");
    return true;
}

static bool read_codex_mode(struct restrictions *restrictions, struct span mode,
                            struct error *error)
{
    return add_codex_mode(restrictions, SPAN("*"), mode, error);
}

/* Copilot's list of tools, or Codex's settings for each tool. */
static bool read_tools(struct restrictions *restrictions, struct span tools, struct error *error)
{
    if (scan_kind(tools) != SCAN_OBJECT)
        return read_only_list(restrictions, tools, error);
    struct span key, value;
    for (struct scan_cursor at = scan_enter(tools); scan_next_member(&at, &key, &value);) {
        AUTO_BUF struct buf tool = {0};
        struct span mode = SPAN_NONE, unused;
        bool enabled = true;
        scan_string(key, &tool);
        if (!MEMBERS_READ(value, MEMBERS_STRICT, error, MEMBER("approval_mode", &mode),
                          MEMBER("enabled", &enabled), MEMBER("output_token_limit", &unused)) ||
            !add_codex_mode(restrictions, buf_span(&tool), mode, error))
            return error_wrap(error, "%s", buf_text(&tool));
        restrictions_add(restrictions, enabled ? VERDICT_ALLOW : VERDICT_DENY, buf_span(&tool));
        restrictions->denied.failed |= tool.failed;
    }
    return true;
}

static bool refuse(struct restrictions *restrictions, struct span value, struct error *error)
{
    (void)restrictions;
    return is_one_of(value, "false \"local\"") ||
           error_as(error, ERROR_INVALID,
                    "hutch cannot enforce this; remove the key to run the server without it");
}

/* Letter case, - and _ do not matter in a key, so `includeTools` stands for `include_tools` too. */
static const struct {
    const char *key;
    key_reader *read; /* NULL for a key that only sounds like a restriction */
} entry_keys[] = {
    {"disabled", read_disabled},                      /* Cline, Roo Code, Kiro */
    {"enabled", read_enabled},                        /* Codex, OpenCode, Zed */
    {"isActive", read_enabled},                       /* Cherry Studio */
    {"includeTools", read_only_list},                 /* Gemini CLI */
    {"enabledTools", read_only_list},                 /* Codex */
    {"allowedTools", read_only_list},                 /* gateways and proxies */
    {"tools", read_tools},                            /* GitHub Copilot, Codex */
    {"excludeTools", read_deny_list},                 /* Gemini CLI */
    {"disabledTools", read_deny_list},                /* Codex, Roo Code, Cherry Studio */
    {"blockedTools", read_deny_list},                 /* gateways and proxies */
    {"toolFilter", read_filter},                      /* OpenClaw, mcp-proxy */
    {"options", restrictions_read_entry},             /* where mcp-proxy has its filter */
    {"disabledAutoApproveTools", read_ask_list},      /* Cherry Studio */
    {"default_tools_approval_mode", read_codex_mode}, /* Codex */
    {"sandboxEnabled", refuse},                       /* VS Code */
    {"environment_id", refuse},                       /* Codex: it runs on another machine */
    {"readOnly", refuse},
    {"alwaysAllow", NULL},
    {"autoApprove", NULL},
    {"autoApprovedTools", NULL},
    {"directTools", NULL},
    {"logEnabled", NULL},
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
        if (entry_keys[i].read && nearest_distance(span_of(key), span_of(entry_keys[i].key)) == 1)
            return true;
    return false;
}

static bool read_key(struct restrictions *restrictions, const char *key, struct span value,
                     struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(entry_keys); i++)
        if (nearest_distance(span_of(key), span_of(entry_keys[i].key)) == 0)
            return !entry_keys[i].read || entry_keys[i].read(restrictions, value, error);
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
    /* It reads on after a fault, since a later key may switch the server off. */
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
