#include "run/regional.h"

#include "base/emit.h"
#include "base/members.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static bool copy_name(char to[static REGIONAL_NAME_SIZE], const char *name, const char *alphabet)
{
    size_t size = strspn(name, alphabet);
    if (!size || name[size] || size >= REGIONAL_NAME_SIZE)
        return false;
    memcpy(to, name, size + 1);
    return true;
}

bool regional_set_time_zone(struct regional *regional, const char *name, struct error *error)
{
    return copy_name(regional->time_zone, name, ALPHANUMERIC "/_+-:") ||
           error_as(error, ERROR_INVALID,
                    "timeZone must be a name such as Europe/Paris or an offset such as +05:30, not "
                    "\"%.80s\"",
                    name);
}

bool regional_set_locale(struct regional *regional, const char *tag, struct error *error)
{
    return copy_name(regional->locale, tag, ALPHANUMERIC "-") ||
           error_as(error, ERROR_INVALID,
                    "locale must be a language tag such as de-CH, not \"%.80s\"", tag);
}

bool regional_read(struct regional *regional, struct span object, struct error *error)
{
    AUTO_FREE char *time_zone = NULL, *locale = NULL;
    return MEMBERS_READ(object, MEMBERS_LENIENT, error, MEMBER("timeZone", &time_zone),
                        MEMBER("locale", &locale)) &&
           (!time_zone || regional_set_time_zone(regional, time_zone, error)) &&
           (!locale || regional_set_locale(regional, locale, error));
}

void regional_emit_members(struct buf *out, const struct regional *regional)
{
    emit_text_field(out, "timeZone", *regional->time_zone ? regional->time_zone : NULL);
    emit_text_field(out, "locale", *regional->locale ? regional->locale : NULL);
}
