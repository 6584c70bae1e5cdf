#include "providers/workspace/paths.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

bool path_next_part(const char **path, struct span *part)
{
    *path += strspn(*path, "/");
    *part = (struct span){*path, strcspn(*path, "/")};
    *path += part->size;
    return part->size > 0;
}

void path_step(struct buf *absolute, struct span part)
{
    if (span_is(part, "..")) {
        const char *text = buf_text(absolute), *slash = strrchr(text, '/');
        buf_truncate(absolute, slash ? (size_t)(slash - text) : 0);
    } else if (!span_is(part, ".")) {
        buf_append_char(absolute, '/');
        buf_append(absolute, part);
    }
}

static bool normalize(const char *given, struct buf *clean, struct fault *fault)
{
    if (!*given)
        return fault_set(fault, ENOENT, NULL);
    if (strnlen(given, PATH_MAX) == PATH_MAX)
        return fault_set(fault, ENAMETOOLONG, NULL);
    if (*given != '/')
        buf_append_text(clean, GUEST_ROOT);
    for (struct span part; path_next_part(&given, &part);)
        path_step(clean, part);
    if (!path_contains(GUEST_ROOT, buf_text(clean)))
        return fault_set(fault, EACCES, "the path is outside " GUEST_ROOT);
    if (clean->size == strlen(GUEST_ROOT))
        buf_append_text(clean, "/.");
    buf_remove(clean, 0, strlen(GUEST_ROOT "/"));
    return !clean->failed || fault_set(fault, ENOMEM, NULL);
}

char *path_normalize(const char *given, struct fault *fault)
{
    AUTO_BUF struct buf clean = {0};
    return normalize(given, &clean, fault) ? buf_take(&clean) : NULL;
}

bool path_enters_git(const char *path)
{
    /* FAT and SMB drop trailing dots and spaces, and git reads ".git.git" as a name for ".git". */
    for (struct span part; path_next_part(&path, &part);) {
        if (part.size < 4 || strncasecmp(part.data, ".git", 4) != 0)
            continue;
        struct span rest = span_after(part, 4);
        if (strspn(rest.data, ". ") == rest.size || span_is(rest, ".git"))
            return true;
    }
    return false;
}

bool path_contains(const char *outer, const char *inner)
{
    size_t size = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
    return strncmp(outer, inner, size) == 0 && (inner[size] == '/' || inner[size] == '\0');
}

mode_t path_type(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat info;
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX;
    return fits && lstat(path, &info) == 0 ? info.st_mode & S_IFMT : 0;
}

void path_follow(struct buf *absolute, const char *path,
                 void (*on_link)(void *owner, const char *link), void *owner)
{
    AUTO_FREE char *spliced = NULL; /* the last link's target, and then the rest of the path */
    char target[PATH_MAX];
    int links = 0;
    if (*path == '/')
        buf_truncate(absolute, 0);
    for (struct span part; path_next_part(&path, &part);) {
        path_step(absolute, part);
        ssize_t size = readlink(buf_text(absolute), target, sizeof target);
        if (size <= 0 || ++links > PATH_MAX_LINKS)
            continue;
        if (on_link)
            on_link(owner, buf_text(absolute));
        path_step(absolute, SPAN(".."));
        if (*target == '/')
            buf_truncate(absolute, 0);
        AUTO_BUF struct buf rest = {0};
        buf_printf(&rest, "%.*s%s", (int)size, target, path);
        absolute->failed |= rest.failed;
        free(spliced);
        spliced = buf_take(&rest);
        path = spliced ? spliced : "";
    }
}

char *path_canonical(const char *path)
{
    AUTO_BUF struct buf canonical = {0};
    path_follow(&canonical, path, NULL, NULL);
    if (canonical.size == 0)
        buf_append_char(&canonical, '/');
    return buf_take(&canonical);
}

char *path_from_config(const struct config *config, const char *path)
{
    AUTO_FREE char *absolute = config_resolve_path(config, path);
    return absolute ? path_canonical(absolute) : NULL;
}

void path_append_tenant(struct buf *path, const char *tenant)
{
    buf_append_text(path, *tenant ? "/" : "/%");
    for (const char *at = tenant; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        if ((byte < 0x80 && isalnum(byte)) || byte == '-' || byte == '_' ||
            (byte == '.' && at != tenant))
            buf_append_char(path, *at);
        else
            buf_printf(path, "%%%02X", byte);
    }
}
