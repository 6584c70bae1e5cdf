#include "providers/openapi/media.h"

#include <ctype.h>
#include <stdio.h>

#include "base/members.h"
#include "providers/openapi/schemas.h"

enum media_kind media_kind_of(struct span type)
{
    char text[256] = "";
    for (size_t i = 0; i < type.size && i < sizeof text - 1; i++)
        text[i] = (char)tolower((unsigned char)type.data[i]);
    bool has_charset = strstr(text, "charset=");
    text[strcspn(text, "; ")] = '\0';
    const char *suffix = strrchr(text, strchr(text, '+') ? '+' : '/');
    struct span syntax = span_of(suffix ? suffix + 1 : "");
    if (span_is(syntax, "json"))
        return MEDIA_JSON;
    if (strcmp(text, "multipart/form-data") == 0)
        return MEDIA_MULTIPART;
    if (span_is(syntax, "x-www-form-urlencoded"))
        return MEDIA_FORM;
    if (span_starts_with(span_of(text), SPAN("text/")) ||
        is_one_of(syntax, "xml yaml x-yaml toml javascript graphql jsonl ndjson x-ndjson jwt sql"))
        return MEDIA_TEXT;
    /* Some frameworks give every response a charset, but these types are never text. */
    bool is_binary = is_one_of(syntax, "octet-stream pdf zip gzip") ||
                     !span_starts_with(span_of(text), SPAN("application/"));
    return has_charset && !is_binary ? MEDIA_TEXT : MEDIA_BYTES;
}

bool media_is_header_value(struct span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (iscntrl((unsigned char)text.data[i]) && text.data[i] != '\t')
            return false;
    return true;
}

struct api_media media_choose(struct span content)
{
    struct api_media best = {MEDIA_NONE};
    struct span key, value;
    for (struct scan_cursor at = scan_enter(content); scan_next_member(&at, &key, &value);) {
        AUTO_FREE char *type = scan_text(key);
        if (!type || strlen(type) >= sizeof best.type || !media_is_header_value(span_of(type)))
            continue;
        struct api_media media = {media_kind_of(span_of(type))};
        snprintf(media.type, sizeof media.type, "%s", type);
        MEMBERS_PICK(value, MEMBER("schema", &media.schema), MEMBER("encoding", &media.encoding));
        /* Generators write the range of all types where a handler takes or gives an object. */
        if (strcmp(type, "*/*") == 0 && media.schema.data && !schema_is_binary(media.schema))
            media.kind = MEDIA_JSON;
        if (media.kind < best.kind)
            best = media;
    }
    return best;
}
