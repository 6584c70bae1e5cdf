#include "config/oauth_entry.h"

#include <strings.h>

#include "base/emit.h"
#include "base/scan.h"
#include "config/jsonc.h"
#include "config/secrets.h"
#include "oauth/oauth.h"

static bool has_authorization(const struct texts *headers)
{
    for (size_t i = 0; i < headers->count; i++)
        if (strncasecmp(headers->items[i], "Authorization:", strlen("Authorization:")) == 0)
            return true;
    return false;
}

/* A value that expands to nothing, as "${SECRET:-}" may, is left out. */
static bool expand_member(struct buf *out, const char *key, struct span value,
                          const struct variables *variables, struct error *error)
{
    AUTO_BUF struct buf raw = {0}, text = {0};
    if (!scan_string(value, &raw)) {
        emit_json_field(out, key, value);
        return true;
    }
    if (!variables_expand(variables, buf_span(&raw), &text, error))
        return error_wrap(error, "\"oauth\"");
    if (is_one_of(span_of(key), "clientSecret CLIENT_SECRET privateKey"))
        secrets_note(&variables->config->secrets, SPAN("secret"), buf_span(&text));
    if (text.size)
        emit_string_field(out, key, buf_span(&text));
    out->failed |= raw.failed || text.failed;
    return true;
}

bool oauth_entry_read(struct span entry, const char *url, const struct texts *headers,
                      const struct variables *variables, char **settings, struct error *error)
{
    struct span object = jsonc_member(entry, "oauth"), cursor_auth = jsonc_member(entry, "auth");
    /* Cursor keeps a registered client under "auth". */
    if (!object.data && scan_member(cursor_auth, "CLIENT_ID").data)
        object = cursor_auth;
    /* OpenCode has the first of these switches, and Gemini CLI the second. */
    if (is_one_of(object, "false") || is_one_of(scan_member(object, "enabled"), "false") ||
        has_authorization(headers))
        return true;
    if (scan_kind(object) > SCAN_BOOLEAN && scan_kind(object) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "\"oauth\" must be an object, or false");

    AUTO_BUF struct buf json = {0};
    struct span quoted, value;
    buf_append_char(&json, '{');
    for (struct scan_cursor at = scan_enter(object); scan_next_member(&at, &quoted, &value);) {
        AUTO_FREE char *key = scan_text(quoted);
        if (key && !expand_member(&json, key, value, variables, error))
            return false;
    }
    buf_append_char(&json, '}');
    if (!json.failed && !oauth_check_settings(url, buf_span(&json), error))
        return false;
    *settings = buf_take(&json);
    return *settings || error_no_memory(error);
}
