#include "config/machine_zone.h"

#include <limits.h>

#define ZONE_FOLDER "zoneinfo/"

/* The name in a path such as /usr/share/zoneinfo/posix/Europe/Oslo, or NULL. */
static const char *name_in_path(const char *path)
{
    const char *folder = strstr(path, ZONE_FOLDER);
    const char *name = folder ? folder + strlen(ZONE_FOLDER) : NULL;
    bool is_variant = span_starts_with(span_of(name), SPAN("posix/")) ||
                      span_starts_with(span_of(name), SPAN("right/"));
    return is_variant ? strchr(name, '/') + 1 : name;
}

bool machine_zone_read(struct regional *regional)
{
    const char *given = getenv("TZ");
    const char *name = given ? given + (*given == ':') : "/etc/localtime";
    char target[PATH_MAX] = "";
    if (*name == '/')
        name = name_in_path(readlink(name, target, sizeof target - 1) > 0 ? target : name);
    else if (!strchr(name, '/') && strcmp(name, "UTC") != 0)
        name = NULL; /* It may be a POSIX rule such as CET-1CEST, which names no zone. */
    struct error unused;
    return name && regional_set_time_zone(regional, name, &unused);
}
